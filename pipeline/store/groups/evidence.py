"""What the records and documents say about a field's values."""

import json
from collections.abc import Collection, Iterator
from itertools import groupby

import sqlalchemy as sa

from pipeline.store import jobs
from pipeline.store.engine.dialect import DbRow, Tx
from pipeline.store.groups.values import Key
from pipeline.store.tables import documents
from pipeline.store.views.grouped import GroupedField


def together(tx: Tx, field: GroupedField, after: int) -> Iterator[set[Key]]:
    """The names of each record beyond that `seq`."""
    rows = field.rows(tx)
    query = sa.select(rows.c.seq, rows.c.key, rows.c.type).where(rows.c.seq > after)
    found = tx.run(query.order_by(rows.c.seq).execution_options(yield_per=5000))
    for _, of_record in groupby(found, lambda row: row[0]):
        yield {(text, type) for _, text, type in of_record}


def aliases(tx: Tx, field: GroupedField) -> set[tuple[Key, str]]:
    """Each name with each of the `aliases` that any current record lists beside it."""
    schema = jobs.current_schema(tx, field.job)
    if not (path := field.path.sibling(schema, "aliases")) or path.kind != "json":
        return set()
    rows = field.rows(tx, aliases=path)
    listed = sa.cast(rows.c.aliases, sa.Text)
    query = sa.select(rows.c.key, rows.c.type, listed).where(listed.like("[_%]")).distinct()
    return {
        ((text, type), alias)
        for text, type, written in tx.run(query)
        for alias in json.loads(written)
        if isinstance(alias, str)
    }


def documents_among(tx: Tx, job: str, ids: Collection[str]) -> list[DbRow]:
    query = sa.select(*documents.c["id", "text", "context", "task_id"]).filter_by(job=job)
    return list(tx.run(query.where(tx.among(documents.c.id, ids))))


def documents_by_group(tx: Tx, field: GroupedField) -> dict[int | None, int]:
    rows = field.rows(tx)
    query = sa.select(rows.c.group_id, sa.func.count(rows.c.document_id.distinct()))
    return {row[0]: row[1] for row in tx.run(query.group_by(rows.c.group_id))}
