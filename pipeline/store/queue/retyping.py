"""Giving the views of stored records the column types that their values need, with no calls."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

import sqlalchemy as sa

from pipeline.contract.numbers import DECIMAL, as_decimal
from pipeline.contract.schema.walk import Json, Schema, items_of, properties_of
from pipeline.errors import UsageError
from pipeline.store import jobs
from pipeline.store.engine.dialect import Tx, ViewInUse
from pipeline.store.tables import jobs as jobs_table
from pipeline.store.tables import records, results, versions
from pipeline.store.views.fields import big_integers

MAY_HOLD_BIG_INTEGER = re.compile("[0-9]{19}")
_PAGE = 1000


def widen(tx: Tx, job: str, stored: Iterable[Json]) -> None:
    """Make room in the views for the integers of these records. It needs the job's lock."""
    if _note_big_integers(tx, job, stored):
        # Paid results must not wait for a view. The next command that enqueues will see to it.
        with suppress(ViewInUse, UsageError, sa.exc.ProgrammingError), tx.connection.begin_nested():
            jobs.refresh_views(tx, job)


def after_upgrade(tx: Tx) -> None:
    for job in jobs.names(tx):
        schema = jobs.current_schema(tx, job)
        if _mark_decimals(schema, _current_records(tx, job)):
            own = versions.update().filter_by(job=job, version=jobs.require(tx, job).version)
            tx.run(own.values(schema=schema))
        _note_big_integers(tx, job, _current_records(tx, job))
        jobs.refresh_views(tx, job)


def _note_big_integers(tx: Tx, job: str, stored: Iterable[Json]) -> bool:
    known = set(jobs.require(tx, job).big_integers or ())
    if new := big_integers(stored, jobs.current_schema(tx, job)) - known:
        tx.run(jobs_table.update().filter_by(name=job).values(big_integers=sorted(known | new)))
    return bool(new)


def _mark_decimals(schema: Schema, stored: Iterable[Json]) -> bool:
    """Release 0.1.0 stored a decimal's schema as "a number or a text". Only the values tell."""
    holds_decimals: dict[int, tuple[Schema, bool]] = {}

    def visit(values: list[Json], node: Schema) -> None:
        types = [branch.get("type") for branch in node.get("anyOf", ()) if isinstance(branch, dict)]
        if types in (["number", "string"], ["number", "string", "null"]):
            fits = all(isinstance(value, str) and as_decimal(value) is not None for value in values)
            holds_decimals[id(node)] = node, fits and holds_decimals.get(id(node), (0, True))[1]
        for name, child in properties_of(node, schema).items():
            held = [each.get(name) for each in values if isinstance(each, dict)]
            if held := [value for value in held if value is not None]:
                visit(held, child)
        listed = [item for each in values if isinstance(each, list) for item in each]
        if listed and (items := items_of(node, schema)):
            visit([item for item in listed if item is not None], items)

    visit([record for record, _ in zip(stored, range(_PAGE), strict=False)], schema)
    decimals = [node for node, fits in holds_decimals.values() if fits]
    for node in decimals:
        others = node.pop("anyOf")[2:]
        node |= {"anyOf": [DECIMAL, *others]} if others else DECIMAL
    return bool(decimals)


def _current_records(tx: Tx, job: str) -> Iterator[Json]:
    """The newest first."""
    query = (
        sa.select(records.c.seq, results.c.record)
        .join(results, results.c.id == records.c.result_id)
        .where(records.c.job == job, records.c.seq < sa.bindparam("before"))
        .order_by(records.c.seq.desc())
        .limit(_PAGE)
    )
    before = 2**62
    while page := tx.run(query, before=before).all():
        before = page[-1].seq
        yield from (row.record for row in page)
