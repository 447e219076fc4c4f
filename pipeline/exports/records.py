"""Records out: all of a job's, or one input's as the table that it came in."""

import logging
import pickle
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from anyio import from_thread, to_thread

from pipeline.contract.schema.walk import Json
from pipeline.exports.cells import Column
from pipeline.exports.where import Where
from pipeline.exports.writers import open_table
from pipeline.options import ExportOptions
from pipeline.sources.columns.names import unique_names
from pipeline.sources.rows import PASSED_OVER, Row
from pipeline.sources.spool import Spool
from pipeline.store import jobs
from pipeline.store.engine.database import Database
from pipeline.store.queries import reads
from pipeline.store.queries.reads import Item
from pipeline.store.views import row_columns
from pipeline.store.views.fields import Field, fields_of

log = logging.getLogger("pipeline")

_PAGE = 500
_PROVENANCE = [
    Column("warnings", "json"),
    Column("model", "text"),
    Column("job_version", "text"),
    Column("seq", "integer"),
    Column("extracted_at", "text"),
]
_ID, _TEXT = Column("id", "text"), Column("text", "text")
_NESTED = [
    _ID,
    Column("record", "json"),
    Column("spans", "json"),
    *_PROVENANCE,
    Column("fields", "json"),
    _TEXT,
]


async def current_items(database: Database, job: str, after: int) -> AsyncIterator[Item]:
    await database.read(jobs.require, job)
    after = min(after, 2**62)
    while page := await database.read(reads.items_after, job, after, _PAGE):
        after = page[-1].seq
        for item in page:
            yield item


async def export(
    database: Database, job: str, path: Path | None, format: str, options: ExportOptions
) -> tuple[int, int]:
    """Returns how many records were written, and the `seq` to go on from."""
    count, after = 0, min(options.after, 2**62)
    if options.removed:
        if not await database.read(reads.removals_after, job, 0, 1):  # A dropped job has some.
            await database.read(jobs.require, job)
        gone = await database.read(reads.removals_after, job, after, options.limit)
        await to_thread.run_sync(_write_removals, gone, path, format)
        return len(gone), gone[-1].seq if gone else after
    fields = await _fields(database, job)
    wanted = Where(options.where or {}, fields)
    await database.read(row_columns.require_columns, [job], where := wanted.columns)

    def items() -> Iterator[Item]:
        nonlocal count, after
        while page := from_thread.run(database.read, reads.items_after, job, after, _PAGE, where):
            for item in page:
                if count == options.limit:
                    return
                after = item.seq
                if wanted.admits(item):
                    count += 1
                    yield item

    await to_thread.run_sync(_write_items, items(), fields, path, format)
    return count, after


def _write_removals(gone: list[Any], path: Path | None, format: str) -> None:
    columns = [_ID, Column("seq", "integer"), Column("removed_at", "text")]
    with open_table(path, format, columns) as write:
        for id, seq, removed_at in gone:
            write([id, seq, removed_at.isoformat()])


def _write_items(
    items: Iterator[Item], fields: list[Field], path: Path | None, format: str
) -> None:
    if format == "jsonl":
        with open_table(path, format, _NESTED) as write:
            for item in items:
                write([_value(item, column) for column in _NESTED])
    elif format == "table":
        with open_table(path, format, [_ID, _TEXT, *map(_column, fields)]) as write:
            for item in items:
                write([item.id, item.text, *(field.value_in(item.record) for field in fields)])
    else:
        _write_flat(items, fields, path, format)


def _write_flat(items: Iterator[Item], fields: list[Field], path: Path | None, format: str) -> None:
    # A table needs its header first, and only the last row shows which columns the rows brought.
    own: dict[str, None] = {}
    with TemporaryFile() as held:
        for item in items:
            pickle.dump(item, held)
            own |= dict.fromkeys(item.fields)
        end = held.tell()
        held.seek(0)
        ours = [_ID, *map(_column, fields), *_PROVENANCE, _TEXT]
        with open_table(
            path, format, _distinct(ours + [Column(name, "any") for name in own])
        ) as write:
            while held.tell() < end:
                from_thread.check_cancelled()
                item = pickle.load(held)
                record = [field.value_in(item.record) for field in fields]
                rest = [_value(item, column) for column in (*_PROVENANCE, _TEXT)]
                write([item.id, *record, *rest, *map(item.fields.get, own)])


async def write_back(database: Database, job: str, spool: Spool, path: Path, format: str) -> None:
    """Every input row in order: its own columns, the job's fields, and why it has none."""
    fields, own = await _fields(database, job), spool.columns
    columns = [
        *(Column(name, "any") for name in own),
        *map(_column, fields),
        Column("error", "text"),
    ]
    named = _distinct(columns)
    for wanted, given in zip(columns, named, strict=True):
        if wanted.name != given.name:
            log.warning("The input has a column %s, so the new one is %s.", wanted.name, given.name)
    required = set((await database.read(jobs.current_schema, job)).get("required", ()))

    def write_rows() -> None:
        with open_table(path, format, named) as write:
            for page in spool.row_pages():
                ids = [row.id for row in page if row.problem is None]
                outcomes = from_thread.run(database.read, reads.outcomes, job, ids)
                for row in page:
                    outcome = outcomes.get(row.id)
                    error = _error(row, outcome, required)
                    record = outcome.record if outcome and not error else None
                    write([*map(row.cells.get, own), *(f.value_in(record) for f in fields), error])

    await to_thread.run_sync(write_rows)


def _error(row: Row, outcome: Any, required: set[str]) -> str | None:
    if row.problem == PASSED_OVER:
        return f"skipped: {PASSED_OVER}"
    if row.problem or outcome is None:
        return f"bad_row: {row.where}: {row.problem}" if row.problem else "forgotten"
    if outcome.state == "failed":
        return f"{outcome.code}: {outcome.message}"
    if outcome.state != "succeeded":
        return "queued: not extracted yet"
    if isinstance(outcome.record, dict) and required - outcome.record.keys():
        return "outdated: a person's record for an earlier version of the job; resolve it again"
    return None


async def _fields(database: Database, job: str) -> list[Field]:
    schema = await database.read(jobs.current_schema, job)
    return fields_of(schema, schema)


def _value(item: Item, column: Column) -> Json:
    value = getattr(item, column.name)
    return value.isoformat() if column.name == "extracted_at" else value


def _column(field: Field) -> Column:
    kind = field.kind
    return Column(field.name, "text" if kind == "date" or kind == "timestamp" else kind)


def _distinct(columns: list[Column]) -> list[Column]:
    names = unique_names(column.name for column in columns)
    return [column._replace(name=name) for column, name in zip(columns, names, strict=True)]
