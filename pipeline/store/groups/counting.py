"""Each value's count of documents, stored so that only new records need be read."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from pipeline.extraction.hashing import text_hash
from pipeline.store.engine.dialect import DbRow, Tx
from pipeline.store.groups import groupings
from pipeline.store.groups.groupings import of_field
from pipeline.store.jobs import count_records
from pipeline.store.tables import group_values, records
from pipeline.store.tables import groupings as grouping_rows
from pipeline.store.views import paths
from pipeline.store.views.grouped import GroupedField


class Mark(NamedTuple):
    """Which records the stored counts are of."""

    seq: int
    records: int
    """How many there were up to `seq`. One that is replaced gets a later `seq`, and is missed."""
    query: str
    """A hash of the SQL that found their values, which a new schema may change."""


def mark_at(tx: Tx, field: GroupedField, seq: int) -> Mark:
    query = text_hash(field.rows_sql(paths.dialect_of(tx)))
    return Mark(seq, count_records(tx, field.job, records.c.seq <= seq), query)


def stored_mark(tx: Tx, field: GroupedField) -> Mark | None:
    """None if the stored counts no longer hold."""
    grouping = groupings.find(tx, field.job, field.path.name)
    mark = Mark(*grouping.counted) if grouping and grouping.counted else None
    return mark if mark and mark == mark_at(tx, field, mark.seq) else None


def save_mark(tx: Tx, field: GroupedField, mark: Mark) -> None:
    tx.run(grouping_rows.update().where(of_field(grouping_rows, field)).values(counted=list(mark)))


def beyond(tx: Tx, field: GroupedField, mark: Mark | None) -> list[DbRow]:
    """The text, type, count and one document's id of each value in the records not yet counted."""
    rows = field.rows(tx)
    usage = sa.func.count(rows.c.document_id.distinct()), sa.func.min(rows.c.document_id)
    query = sa.select(rows.c.key, rows.c.type, *usage).group_by(rows.c.key, rows.c.type)
    return list(tx.run(query.where(rows.c.seq > mark.seq) if mark else query))


def in_use(tx: Tx, field: GroupedField, value_ids: Collection[int]) -> set[int]:
    """Those of the values that a current record has."""
    rows, mark = field.rows(tx), stored_mark(tx, field)
    is_wanted = tx.among(sa.cast(rows.c.value_id, sa.BigInteger), value_ids)
    found = sa.select(rows.c.value_id).where(is_wanted).distinct()
    if not mark:
        return set(tx.run(found).scalars())
    counted = sa.select(group_values.c.id).where(
        tx.among(group_values.c.id, value_ids), group_values.c.documents > 0
    )
    return set(tx.run(sa.union(counted, found.where(rows.c.seq > mark.seq))).scalars())


def leave_out(tx: Tx, field: GroupedField, ids: Collection[str]) -> None:
    """Take these documents off the counts, before their records are deleted."""
    if not (mark := stored_mark(tx, field)):
        return
    rows = field.rows(tx)
    # With no `+ 0`, SQLite would go through all the records by their `seq`.
    counts = sa.select(rows.c.value_id, sa.func.count(rows.c.document_id.distinct())).where(
        rows.c.document_id.in_(ids), rows.c.seq + 0 <= mark.seq
    )
    for id, count in tx.run(counts.group_by(rows.c.value_id)).all():
        fewer = group_values.c.documents - count
        tx.run(group_values.update().filter_by(id=id).values(documents=fewer))
    is_gone = records.c.document_id.in_(ids) & (records.c.seq + 0 <= mark.seq)
    save_mark(
        tx, field, mark._replace(records=mark.records - count_records(tx, field.job, is_gone))
    )
