"""Documents from a query on SQLite or PostgreSQL."""

import math
import os
import re
from collections.abc import AsyncIterator, Iterable
from dataclasses import KW_ONLY, dataclass, field
from datetime import timedelta
from typing import Any

from pipeline.contract.schema.walk import Json
from pipeline.errors import UsageError
from pipeline.extraction.hashing import value_hash
from pipeline.intake.columns.detection import find_columns
from pipeline.intake.columns.dotted_paths import with_paths
from pipeline.intake.columns.first_rows import SAMPLE_ROWS
from pipeline.intake.documents import RowMaker
from pipeline.intake.rows import Origin, Row, json_safe
from pipeline.intake.sql.bookmark import BUCKET, TOTALS, Bookmark
from pipeline.intake.sql.cursors import Cursor, LookBack, Since
from pipeline.intake.sql.snapshot import Snapshot, snapshot_of
from pipeline.options.sections import ReadOptions
from pipeline.store.cells import listed, named, quoted, unique_names
from pipeline.store.engine.address import postgres_parameters, sqlite_path
from pipeline.store.views.row_columns import DATE

# These decide what becomes of a row, so with other values every row is read again.
_ROW_OPTIONS = {*ReadOptions.model_fields} - {"mask", "phone_regions"}

# These decide which rows a query finds. Each has a variable that stands in for it.
_ADDRESS_VARIABLES = {
    "host": "PGHOST",
    "hostaddr": "PGHOSTADDR",
    "port": "PGPORT",
    "dbname": "PGDATABASE",
    "user": "PGUSER",
    "options": "PGOPTIONS",
    "service": "PGSERVICE",
}


@dataclass(frozen=True)
class SqlSource:
    """A query whose rows are documents. It needs an id column."""

    url: str = field(repr=False)
    """A SQLite file, or any address that psql takes. It is only ever read."""
    query: str
    cursor: str | None = None
    """A time or number column that grows when a row is added or changed."""
    _: KW_ONLY
    since: Since = None
    """The cursor's value to start from, itself included."""
    look_back: LookBack = None
    """How far behind the latest row to look for edits that leave the cursor as it is.

    Seconds for a time, by default 10 minutes (a day for a date); by default 1,000 for a number.
    """

    def __post_init__(self) -> None:
        if not self._statement:
            raise UsageError("--source needs --query, such as 'SELECT id, text FROM reviews'.")
        if self.cursor is None and (self.since is not None or self.look_back is not None):
            raise UsageError(
                "--since and --look-back need --cursor: name the column they apply to."
            )
        span = self.look_back or 0
        if not 0 <= (span.total_seconds() if isinstance(span, timedelta) else span) < math.inf:
            raise UsageError("--look-back must be zero or more.")

    @property
    def key(self) -> str:
        """Identifies the source, and stays the same when its password changes."""
        return value_hash([_address_key(self.url), self._statement, self.cursor])

    @property
    def origin(self) -> str:
        """The same, whichever cursor it is read with."""
        return value_hash([_address_key(self.url), self._statement])

    @property
    def _statement(self) -> str:
        return re.sub(r";(\s|;|--[^\n']*(?=\n|\Z))*\Z", "", self.query).strip()


class SqlReader:
    """One reading of a source, in one snapshot."""

    def __init__(
        self, source: SqlSource, options: ReadOptions, bookmark: Bookmark | None = None
    ) -> None:
        self._source = source
        self._options = options
        self._bookmark = bookmark
        # As a subquery, it can be nothing but a query. The line break ends a last comment.
        self._from = f"FROM (\n{source._statement}\n) AS source"
        saved = bookmark.since if bookmark else None
        self._since = saved if source.since is None else str(source.since)
        self._reading = value_hash([options.model_dump(include=_ROW_OPTIONS), self._since])

    async def pages(self) -> AsyncIterator[list[Row]]:
        async with snapshot_of(self._source.url) as snapshot:
            async for page in self._read(snapshot):
                yield page

    async def id_pages(self, id_column: str) -> AsyncIterator[list[str]]:
        """Yield the ids of all the query's rows, those before `since` too."""
        maker = RowMaker(Origin("", "", id_column), self._options)
        async with snapshot_of(self._source.url) as snapshot:
            name = _column_with(id_column, await self._names(snapshot))
            query = f"SELECT {_quoted(name)} {self._from}"
            async for page in snapshot.pages(query, has_texts=False):
                yield [
                    maker.id_of(with_paths({name: json_safe(id)}, [id_column])) for (id,) in page
                ]

    async def _names(self, snapshot: Snapshot) -> list[str]:
        return list((await snapshot.run(f"SELECT * {self._from} LIMIT 0")).keys())

    async def _read(self, snapshot: Snapshot) -> AsyncIterator[list[Row]]:
        names, bookmark = await self._names(snapshot), self._bookmark
        types = await snapshot.types(f"SELECT * {self._from}")
        cursor = await self._cursor(snapshot, names)
        chosen = f"{self._from} WHERE {cursor.from_start if cursor else '1 = 1'}"
        keys, cursor_at = unique_names(names), names.index(cursor.column) if cursor else 0
        paths = self._options.dotted_paths
        if bookmark:
            bookmark.begin(self._reading, self._since)

        def cells(row: Any) -> dict[str, Json]:
            return with_paths(dict(zip(keys, map(json_safe, row), strict=False)), paths)

        first: list[dict[str, Json]] = []
        if bookmark is None or bookmark.reads_all:  # Otherwise an earlier reading has checked them.
            async for values in snapshot.pages(f"SELECT * {chosen} LIMIT {SAMPLE_ROWS}"):
                first = first or list(map(cells, values))
        origin = self._origin(names, first)._replace(types=types)
        maker = RowMaker(origin, self._options.model_copy(update={"id_field": origin.id_column}))
        queries: Iterable[str] = [f"SELECT * {chosen}"]
        if bookmark:
            bookmark.id_column = origin.id_column or ""
            checksum = await self._checksum(snapshot, names, bookmark.id_column, cursor)
            queries = await _changed(snapshot, bookmark, checksum, chosen)
        count = 0
        for query in queries:
            async for found in snapshot.pages(query):
                values = [v for v in found if cursor is None or cursor.takes(v[cursor_at])]
                rows = [maker.row(n, cells(row)) for n, row in enumerate(values, count + 1)]
                self._date_as_the_source_does(rows, values, keys)
                if bookmark:
                    ids = {row[-1]: made.id for row, made in zip(values, rows, strict=True)}
                    bookmark.note_read((ids.get(row[-1], ""), row[-1]) for row in found)
                count += len(rows)
                if rows:
                    yield rows

    async def _checksum(
        self, snapshot: Snapshot, names: list[str], id_column: str, cursor: Cursor | None
    ) -> str:
        """Build the SQL for a row's checksum: of its id and cursor or, if it is recent, of it all.

        A row can be edited twice within one tick of its cursor.
        """
        whole = snapshot.checksum(self._reading, list(map(_quoted, names)), is_whole_row=True)
        if cursor is None:
            return whole
        id, column = _quoted(_column_with(id_column, names)), _quoted(cursor.column)
        latest = await snapshot.run(f"SELECT max({column}) {self._from} WHERE {cursor.until_now}")
        brief = snapshot.checksum(self._reading, [id, column])
        return f"CASE WHEN {cursor.recent(latest.scalar())} THEN {whole} ELSE {brief} END"

    def _date_as_the_source_does(self, rows: list[Row], values: list[Any], keys: list[str]) -> None:
        """A row's cells hold times in UTC, but its date is the day in the server's zone."""
        for at in map(keys.index, named(self._options.date_field or "", keys)[:1]):
            for row, own in zip(rows, values, strict=True):
                if row.columns and (day := getattr(own[at], "day_at_source", None)):
                    row.columns[DATE] = day.isoformat()

    def _origin(self, names: list[str], sample: list[dict[str, Json]]) -> Origin:
        paths = [path for path in self._options.dotted_paths if not named(path, names)]
        names = names + [path for path in paths if named(path.partition(".")[0], names)]
        origin = find_columns(Origin("the query's result", "row"), names, sample, self._options)
        if origin.id_column is None:
            raise UsageError(
                f"A SQL source needs an id column: give --id-field "
                f"{quoted(origin.likely_id or names[0])}, or another of {listed(names)}."
            )
        return origin

    async def _cursor(self, snapshot: Snapshot, names: list[str]) -> Cursor | None:
        source = self._source
        if source.cursor is None:
            return None
        columns = named(source.cursor, names)
        if len(columns) != 1:
            raise UsageError(
                f"The query must select the --cursor column {source.cursor!r} once, "
                f"but its columns are {listed(names)}."
            )
        column = _quoted(columns[0])
        query = f"SELECT {column} {self._from} WHERE {column} IS NOT NULL LIMIT 1"
        example = (await snapshot.run(query)).scalar()
        if example is None:
            return None
        return Cursor(columns[0], column, example, self._since, source.look_back)


async def _changed(
    snapshot: Snapshot, bookmark: Bookmark, checksum: str, chosen: str
) -> Iterable[str]:
    """Build the queries for the rows that the bookmark lacks. Each row ends in its checksum."""
    rows = f"SELECT source.*, {checksum} {chosen}"
    if bookmark.reads_all:
        return [rows]
    listed = f"FROM (SELECT DISTINCT {checksum} AS checksum {chosen}) AS checksums"
    totals = await snapshot.run(f"SELECT {TOTALS} {listed} GROUP BY {BUCKET}")
    if not (buckets := await bookmark.differing(totals)):
        return []
    query = f"SELECT checksum FROM (SELECT {checksum} AS checksum {chosen}) AS checksums"
    async for page in snapshot.pages(f"{query} WHERE {BUCKET} {_among(buckets)}", has_texts=False):
        bookmark.note_found(map(tuple, page))
    await bookmark.compare(buckets)
    return (f"{rows} AND {checksum} {_among(page)}" for page in bookmark.wanted())


def _among(numbers: Iterable[int]) -> str:
    return f"IN ({', '.join(map(str, numbers))})"


def _column_with(id_column: str, names: list[str]) -> str:
    """The query's column that holds the id, which may be a path into it."""
    return (named(id_column, names) or named(id_column.partition(".")[0], names))[0]


def _quoted(column: str) -> str:
    return 'source."{}"'.format(column.replace('"', '""'))


def _address_key(address: str) -> str | list[str | None]:
    if path := sqlite_path(address):
        return str(path)
    given = postgres_parameters(address)
    return [
        given.get(key, os.environ.get(variable)) for key, variable in _ADDRESS_VARIABLES.items()
    ]
