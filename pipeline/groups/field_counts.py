"""Counting a field's documents by group and period. A query reads only the periods it is about."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

import sqlalchemy as sa

from pipeline.errors import UsageError
from pipeline.store import job_settings, jobs
from pipeline.store.engine.dialect import Select, Tx
from pipeline.store.filter import Filter, Named
from pipeline.store.tables import (
    IS_WITHDRAWN,
    UNFINISHED,
    documents,
    group_values,
    records,
    tasks,
)
from pipeline.store.views import field_paths
from pipeline.store.views.field_paths import ViewPath
from pipeline.store.views.grouped import grouped_fields
from pipeline.store.views.row_columns import DATE

Key = int | str
"""A group's id or, in a field that is not grouped, a value."""

_LATEST_VALUES = 5000


class Days(NamedTuple):
    """The days from `start` up to, but not including, `end`."""

    start: date
    end: date


class Example(NamedTuple):
    key: Key
    document_id: str
    value: str
    quote: str | None


class Split(NamedTuple):
    """A group's documents with one value of what it is split by, and the id of one of them."""

    key: Key
    value: str
    documents: int
    document_id: str


class FieldCounts:
    """Counts a field's documents by group and period. With no period, all documents count.

    In `where`, a column chooses among the documents, and a field among their values.
    """

    def __init__(self, tx: Tx, job: str, field: str, where: Mapping[str, Any] | None = None):
        self._tx, self._job = tx, job
        self._schema = jobs.current_schema(tx, job)
        self._path = field_paths.countable_path(self._schema, field)
        self.grouped = grouped_fields(tx, job, self._schema).get(field)
        self._filter = Filter(tx, job, where or {}, self._path)
        self._is_filtered = bool(where)
        self.is_dated = DATE in job_settings.load(tx, job).column_kinds
        """If not, a document's day is the one on which it was first enqueued."""
        dateless = sa.select(documents.c.id).where(documents.c.job == job, self._is_dateless)
        self._has_dateless = self.is_dated and bool(tx.run(dateless.limit(1)).first())

    def first_and_last_day(self, period: Days) -> list[date]:
        """Find the first and the last day of a period that have a document, if any has."""
        conditions = documents.c.job == self._job, ~IS_WITHDRAWN, self._filter.row_matches()
        ends = (
            sa.select(extreme(self._day)).where(*conditions, self._within(period))
            for extreme in (sa.func.min, sa.func.max)
        )
        return [day for query in ends if (day := self._tx.run(query).scalar())]

    def count_recorded(self, period: Days | None) -> int:
        """Count the documents that have a record, with or without a value in the field."""
        return self._count(self._within(period))

    def past_counts(self, periods: Sequence[Days]) -> tuple[list[int], dict[Key, list[int]]]:
        """Count the documents with a record, and each group's, in periods that run back in time.

        One query serves all the periods, since it must read every document if they are undated.
        """
        totals, counts = [0] * len(periods), dict[Key, list[int]]()
        if not periods:
            return totals, counts
        span = Days(periods[-1].start, periods[0].end)
        cases = [(self._day >= period.start, at) for at, period in enumerate(periods)]
        number = sa.case(*cases).label("period")
        dated = self._with_record(number).where(self._within(span)).subquery()
        for at, count in self._tx.run(sa.select(dated, sa.func.count()).group_by(dated.c.period)):
            totals[at] = count
        rows = self._rows(span).add_columns(number).subquery()
        counted = sa.select(*rows.c["key", "period"], _documents(rows))
        for key, at, count in self._tx.run(counted.group_by(*rows.c["key", "period"])):
            if key is not None:
                counts.setdefault(key, [0] * len(periods))[at] = count
        return totals, counts

    def count_undated(self) -> int:
        return self._count(self._day.is_(None)) if self.is_dated else 0

    def count_dateless(self, period: Days) -> int:
        """Count the documents that go by the day on which they were enqueued."""
        return self._count(self._within(period), self._is_dateless) if self._has_dateless else 0

    def count_unrecorded(self, period: Days | None) -> tuple[int, int]:
        """Count the documents that have no record: the failed, and the waiting."""
        state = sa.select(tasks.c.state).where(tasks.c.id == documents.c.task_id).scalar_subquery()
        query = sa.select(state.label("state")).where(
            documents.c.job == self._job,
            self._within(period),
            ~sa.exists().where(records.c.job == self._job, self._is(records)),
            self._filter.row_matches(),
        )
        rows = query.subquery()
        found = self._tx.run(sa.select(rows.c.state, sa.func.count()).group_by(rows.c.state))
        counts = Counter(dict(found.all()))
        return counts["failed"], sum(counts[state] for state in UNFINISHED)

    def by_group(self, period: Days | None) -> dict[Key | None, tuple[int, str]]:
        """Count each group's documents, and give one of their ids. None is for the ungrouped."""
        rows = self._rows(period).subquery()
        counted = sa.select(rows.c.key, _documents(rows), sa.func.min(rows.c.id))
        return {key: (count, id) for key, count, id in self._tx.run(counted.group_by(rows.c.key))}

    def split(self, keys: Collection[Key], by: str, period: Days | None) -> list[Split]:
        """Count these groups' documents for each value of a column or field."""
        part = self._filter.target(self._tx, self._job, by, "--by")
        if isinstance(part, ViewPath) and (
            part.kind == "json" or part.to_list not in (None, self._path.to_list)
        ):
            raise UsageError(
                f"{self._path.name} has no single {part.name} beside it: give --by a column, "
                "or a field of the record or of the same item."
            )
        rows = self._rows(period, part).subquery()
        counted = sa.select(*rows.c["key", "part"], _documents(rows), sa.func.min(rows.c.id))
        found = self._tx.run(counted.where(rows.c.key.in_(keys)).group_by(*rows.c["key", "part"]))
        return [
            Split(key, "" if value is None else str(value), *rest) for key, value, *rest in found
        ]

    def examples(
        self, keys: Collection[Key], ids: Collection[str], period: Days | None
    ) -> list[Example]:
        """The latest values of these keys and of the documents `ids`, the most typical first."""
        quote = self._path.sibling(self._schema, "quote")
        rows = self._rows(period, quote if quote and quote.kind == "text" else None).subquery()
        wanted = sa.select(*rows.c["key", "id", "value", "part"]).where(rows.c.key.in_(keys))
        # In the order of the bare `seq`, SQLite would walk all records to find the period's.
        newest_first = (rows.c.seq + 0 if period else rows.c.seq).desc()
        latest = wanted.order_by(newest_first).limit(_LATEST_VALUES)
        queries = (latest, wanted.where(rows.c.id.in_(ids)))
        found = [Example(*row) for query in queries for row in self._tx.run(query)]
        if not self.grouped:
            return found
        members = sa.select(*group_values.c["value", "typicality"]).where(
            group_values.c.job == self._job,
            group_values.c.group_id.in_(keys),
            self._tx.among(group_values.c.value, {example.value for example in found}),
        )
        typicality = {row.value: row.typicality for row in self._tx.run(members)}
        return sorted(found, key=lambda example: -typicality.get(example.value, 0))

    def _rows(self, period: Days | None, part: Named | None = None) -> Select:
        """Select the period's values, each with the value of `part` beside it."""
        tx, beside = self._tx, {"part": part} if isinstance(part, ViewPath) else {}
        if self.grouped:
            found = self.grouped.rows(tx, **beside).alias("counted")
        else:
            found = field_paths.rows(tx, self._job, self._path, **beside).alias("counted")
        of_row = None if part is None or isinstance(part, ViewPath) else self._filter.value(part)
        query = sa.select(
            found.c["group_id" if self.grouped else "value"].label("key"),
            found.c.document_id.label("id"),
            *found.c["seq", "value"],
            (found.c.part if beside else sa.null() if of_row is None else of_row).label("part"),
        )
        if period or of_row is not None or self._is_filtered:
            query = query.join_from(found, documents, self._is(found)).where(
                self._filter.row_matches(),
                self._filter.record_matches("counted.item_index"),
                self._within(period),
            )
        return query

    def _is(self, rows: sa.FromClause) -> sa.ColumnElement[bool]:
        return sa.and_(documents.c.job == self._job, documents.c.id == rows.c.document_id)

    def _with_record(self, column: sa.ColumnElement[Any]) -> Select:
        query = sa.select(column).join_from(records, documents, self._is(records))
        return query.where(records.c.job == self._job, self._filter.row_matches())

    def _count(self, *conditions: sa.ColumnElement[bool]) -> int:
        return int(self._tx.run(self._with_record(sa.func.count()).where(*conditions)).scalar_one())

    def _within(self, period: Days | None) -> sa.ColumnElement[bool]:
        return (self._day >= period.start) & (self._day < period.end) if period else sa.true()

    @property
    def _is_dateless(self) -> sa.ColumnElement[bool]:
        """A text file has no date at all, unlike a row whose date was left empty."""
        if self._tx.is_sqlite:
            written: Any = sa.func.json_type(documents.c["columns"], f"$.{DATE}")
        else:
            written = documents.c["columns"].op("->")(sa.literal_column(f"'{DATE}'"))
        return sa.and_(documents.c.day.is_(None), written.is_(None))

    @property
    def _day(self) -> sa.ColumnElement[date]:
        time = documents.c.created_at
        in_utc = time if self._tx.is_sqlite else sa.func.timezone("UTC", time)
        enqueued = sa.func.date(in_utc, type_=sa.Date)
        if not self.is_dated:
            return enqueued
        own = sa.type_coerce(documents.c.day, sa.Date)
        # Only the bare column can be read by its index.
        return sa.case((self._is_dateless, enqueued), else_=own) if self._has_dateless else own


def _documents(rows: sa.Subquery) -> sa.ColumnElement[int]:
    return sa.func.count(rows.c.seq.distinct())
