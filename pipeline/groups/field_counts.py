"""Counting a field's documents by group and period. Each query reads the records once at most."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

import sqlalchemy as sa

from pipeline.errors import UsageError
from pipeline.store import job_settings, jobs
from pipeline.store.engine.dialect import Tx
from pipeline.store.filter import Filter, Named
from pipeline.store.tables import UNFINISHED, documents, groups, records, tasks
from pipeline.store.views import field_paths
from pipeline.store.views.field_paths import ViewPath
from pipeline.store.views.grouped import grouped_fields
from pipeline.store.views.row_columns import DATE

Key = int | str
"""A group's id or, in a field that is not grouped, a value."""

_LATEST_VALUES = 5000


class Example(NamedTuple):
    key: Key
    document_id: str
    value: str
    quote: str | None


class FieldCounts:
    """Counts a field's documents by group and period.

    `edges` divide time into periods, the latest first. With none, all is one period. In `where`, a
    column chooses among the documents, and a field among their values.
    """

    def __init__(self, tx: Tx, job: str, field: str, where: Mapping[str, Any] | None = None):
        self._tx, self._job = tx, job
        self._schema = jobs.current_schema(tx, job)
        self._path = field_paths.countable_path(self._schema, field)
        self._grouped = grouped_fields(tx, job, self._schema).get(field)
        self._filter = Filter(tx, job, where or {}, self._path)
        self._is_filtered = bool(where)
        self.is_grouped = self._grouped is not None
        self.is_dated = DATE in job_settings.load(tx, job).column_kinds
        """If not, a document's day is the one on which it was first enqueued."""
        self.edges: Sequence[date] = ()

    def documents_by_day(self) -> dict[date | None, int]:
        """Count by day the documents that have a record, with or without a value in the field."""
        days = sa.select(self._day.label("day")).join_from(records, documents, self._is(records))
        dated = days.where(records.c.job == self._job, self._filter.row_matches()).subquery()
        found = self._tx.run(sa.select(dated.c.day, sa.func.count()).group_by(dated.c.day))
        return {date.fromisoformat(day) if day else None: count for day, count in found}

    def without_record_by_day(self) -> tuple[Counter[date | None], Counter[date | None]]:
        """Count by day the documents that have no record: the failed, and those that wait."""
        has_record = sa.exists().where(records.c.job == self._job, self._is(records))
        rows = (
            sa.select(self._day.label("day"), tasks.c.state)
            .join_from(tasks, documents, documents.c.task_id == tasks.c.id)
            .where(tasks.c.job == self._job, tasks.c.state.in_(("failed", *UNFINISHED)))
            .where(~has_record, self._filter.row_matches())
            .subquery()
        )
        failed, waiting = Counter[date | None](), Counter[date | None]()
        for day, state, count in self._tx.run(sa.select(rows, sa.func.count()).group_by(*rows.c)):
            counted = failed if state == "failed" else waiting
            counted[date.fromisoformat(day) if day else None] += count
        return failed, waiting

    def by_period(self) -> list[tuple[Key | None, int, int, str]]:
        """A key, a period's number, its documents there, and one of their ids."""
        rows = self._rows(len(self.edges) - 1)
        counted = sa.select(*rows.c["key", "period"], _documents(rows), sa.func.min(rows.c.id))
        return [(*row,) for row in self._tx.run(counted.group_by(*rows.c["key", "period"]))]

    def split(self, keys: Collection[Key], by: str) -> list[tuple[Key, object, int]]:
        """The latest period's documents for each key and each value of a column or field."""
        part = self._filter.target(self._tx, self._job, by, "--by")
        if isinstance(part, ViewPath) and (
            part.kind == "json" or part.to_list not in (None, self._path.to_list)
        ):
            raise UsageError(
                f"{self._path.name} has no single {part.name} beside it: give --by a column, "
                "or a field of the record or of the same item."
            )
        rows = self._rows(1, part)
        counted = sa.select(*rows.c["key", "part"], _documents(rows)).where(rows.c.key.in_(keys))
        return [(*row,) for row in self._tx.run(counted.group_by(*rows.c["key", "part"]))]

    def examples(self, keys: Collection[Key], ids: Collection[str]) -> list[Example]:
        """The latest values of these keys, and then those of the documents `ids`."""
        quote = self._path.sibling(self._schema, "quote")
        rows = self._rows(1, part=quote if quote and quote.kind == "text" else None)
        wanted = sa.select(*rows.c["key", "id", "value", "part"]).where(rows.c.key.in_(keys))
        latest = wanted.order_by(rows.c.seq.desc()).limit(_LATEST_VALUES)
        queries = (latest, wanted.where(rows.c.id.in_(ids)))
        return [Example(*row) for query in queries for row in self._tx.run(query)]

    def names(self, keys: Collection[Key]) -> dict[Key, str]:
        if not self.is_grouped:
            return {key: str(key) for key in keys}
        named = sa.select(*groups.c["id", "name"]).where(groups.c.id.in_(keys))
        return {row.id: row.name for row in self._tx.run(named)}

    def _rows(self, periods: int, part: Named | None = None) -> sa.Subquery:
        """Select the values in the latest `periods`, each with the value of `part` beside it."""
        tx, beside = self._tx, {"part": part} if isinstance(part, ViewPath) else {}
        if self._grouped:
            found = self._grouped.rows(tx, **beside).alias("counted")
        else:
            found = field_paths.rows(tx, self._job, self._path, **beside).alias("counted")
        of_row = None if part is None or isinstance(part, ViewPath) else self._filter.value(part)
        edges = [edge.isoformat() for edge in self.edges[: periods + 1]]
        cases = [(self._day >= edge, number) for number, edge in enumerate(edges[1:])]
        query = sa.select(
            found.c["group_id" if self._grouped else "value"].label("key"),
            found.c.document_id.label("id"),
            *found.c["seq", "value"],
            (found.c.part if beside else sa.null() if of_row is None else of_row).label("part"),
            (sa.case(*cases) if cases else sa.literal_column("0 + 0")).label("period"),
        )
        if edges or of_row is not None or self._is_filtered:
            query = query.join_from(found, documents, self._is(found)).where(
                self._filter.row_matches(), self._filter.record_matches("counted.item_index")
            )
        if edges:
            query = query.where(self._day >= edges[-1], self._day < edges[0])
        return query.subquery()

    def _is(self, rows: sa.FromClause) -> sa.ColumnElement[bool]:
        return sa.and_(documents.c.job == self._job, documents.c.id == rows.c.document_id)

    @property
    def _day(self) -> sa.ColumnElement[str]:
        if self.is_dated:
            return sa.cast(documents.c["columns"][DATE].as_string(), sa.Text)
        time = documents.c.created_at
        in_utc = time if self._tx.is_sqlite else sa.func.timezone("UTC", time)
        return sa.func.substr(sa.cast(in_utc, sa.Text), 1, 10)


def _documents(rows: sa.Subquery) -> sa.ColumnElement[int]:
    return sa.func.count(rows.c.id.distinct())
