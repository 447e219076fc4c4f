"""Documents from a query on SQLite or PostgreSQL."""

import math
import os
import re
from collections.abc import AsyncGenerator, AsyncIterator, Iterable
from contextlib import aclosing, asynccontextmanager
from dataclasses import KW_ONLY, dataclass, field
from datetime import timedelta
from typing import Any

from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.ext.asyncio import AsyncConnection

from pipeline.contract.schema.walk import Json
from pipeline.errors import UsageError
from pipeline.extraction.hashing import value_hash
from pipeline.intake.columns.detection import find_columns
from pipeline.intake.columns.dotted_paths import with_paths
from pipeline.intake.columns.first_rows import SAMPLE_ROWS
from pipeline.intake.documents import RowMaker
from pipeline.intake.rows import ColumnTypes, Origin, Row, json_safe
from pipeline.intake.sql.bookmark import Bookmark
from pipeline.intake.sql.checksums import BUCKET, TOTALS, checksum_sql
from pipeline.intake.sql.column_types import declared_types
from pipeline.intake.sql.cursors import Cursor, LookBack, Since
from pipeline.intake.sql.fetching import fetch_pages
from pipeline.options.sections import ReadOptions
from pipeline.store.cells import listed, named, quoted, unique_names
from pipeline.store.engine.address import describe, engine_for, postgres_parameters, sqlite_path
from pipeline.store.engine.drivers import reason
from pipeline.store.views.row_columns import DATE

_SQLITE_WAIT_MS = 15_000
# These decide what becomes of a row, so with other values every row is read again.
_READING = {*ReadOptions.model_fields} - {"mask", "phone_regions"}

# These decide which rows a query finds. Each has a variable that stands in for it.
_DECIDING = {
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
        return value_hash([identity(self.url), self._statement, self.cursor])

    @property
    def origin(self) -> str:
        """The same, whichever cursor it is read with."""
        return value_hash([identity(self.url), self._statement])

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
        self._name = describe(source.url)
        self._types: ColumnTypes = ()
        # As a subquery, it can be nothing but a query. The line break ends a last comment.
        self._from = f"FROM (\n{source._statement}\n) AS source"
        saved = bookmark.since if bookmark else None
        self._since = saved if source.since is None else str(source.since)
        self._reading = value_hash([options.model_dump(include=_READING), self._since])

    async def pages(self) -> AsyncIterator[list[Row]]:
        # A fetch that is under way holds the connection until it is closed.
        async with self._connected() as connection, aclosing(self._read(connection)) as pages:
            async for page in pages:
                yield page

    async def id_pages(self, id_column: str) -> AsyncIterator[list[str]]:
        """Yield the ids of all the query's rows, those before `since` too."""
        async with self._connected() as connection:
            name = _holder(id_column, await self._names(connection))
            query = f"SELECT {_quoted(name)} {self._from}"
            async with aclosing(fetch_pages(connection, query, has_texts=False)) as pages:
                async for page in pages:
                    rows = (with_paths({name: json_safe(row[0])}, [id_column]) for row in page)
                    maker = RowMaker(Origin("", "", id_column), self._options)
                    yield [maker.id_of(row) for row in rows]

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[AsyncConnection]:
        path = sqlite_path(self._source.url)
        if path and not path.is_file():
            raise UsageError(f"{path} does not exist: check --source.")
        engine = engine_for(self._source.url, read_only=True)
        try:
            async with engine.connect() as connection:
                run = connection.exec_driver_sql
                if path:
                    await run(f"PRAGMA busy_timeout = {_SQLITE_WAIT_MS}")
                    await run("BEGIN")
                else:
                    from pipeline.intake.sql.postgres_times import read_times_in_utc

                    await run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                    await read_times_in_utc(connection)
                yield connection
        except SQLAlchemyError as error:
            raise UsageError(
                f"{self._name} cannot be read ({reason(error)}): check --source and --query."
            ) from None
        finally:
            await engine.dispose()

    async def _names(self, connection: AsyncConnection) -> list[str]:
        return list((await connection.exec_driver_sql(f"SELECT * {self._from} LIMIT 0")).keys())

    async def _read(self, connection: AsyncConnection) -> AsyncGenerator[list[Row]]:
        names, bookmark = await self._names(connection), self._bookmark
        self._types = await declared_types(connection, f"SELECT * {self._from}")
        cursor = await self._cursor(connection, names)
        chosen = f"{self._from} WHERE {cursor.from_start if cursor else '1 = 1'}"
        keys, cursor_at = unique_names(names), names.index(cursor.column) if cursor else 0
        if bookmark:
            bookmark.begin(self._reading, self._since)

        def cells(row: Any) -> dict[str, Json]:
            own = dict(zip(keys, map(json_safe, row), strict=False))
            return with_paths(own, self._options.dotted_paths)

        first: list[dict[str, Json]] = []
        if bookmark is None or bookmark.reads_all:  # Otherwise an earlier reading has checked them.
            query = f"SELECT * {chosen} LIMIT {SAMPLE_ROWS}"
            async for values in fetch_pages(connection, query):
                first = first or list(map(cells, values))
        origin = self._origin(names, first)
        maker = RowMaker(origin, self._options.model_copy(update={"id_field": origin.id_column}))
        queries: Iterable[str] = [f"SELECT * {chosen}"]
        if bookmark:
            bookmark.id_column = origin.id_column or ""
            checksum = await self._checksum(connection, names, bookmark.id_column, cursor)
            queries = await _changed(connection, bookmark, checksum, chosen)
        count = 0
        for query in queries:
            async with aclosing(fetch_pages(connection, query)) as pages:
                async for found in pages:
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
        self, connection: AsyncConnection, names: list[str], id_column: str, cursor: Cursor | None
    ) -> str:
        """Build the SQL for a row's checksum: of its id and cursor or, if it is recent, of it all.

        A row can be edited twice within one tick of its cursor.
        """
        every = list(map(_quoted, names)) if connection.dialect.name == "sqlite" else ["source.*"]
        whole = await checksum_sql(connection, self._reading, every)
        if cursor is None:
            return whole
        id, column = _quoted(_holder(id_column, names)), _quoted(cursor.column)
        query = f"SELECT max({column}) {self._from} WHERE {cursor.until_now}"
        recent = cursor.recent((await connection.exec_driver_sql(query)).scalar())
        brief = await checksum_sql(connection, self._reading, [id, column])
        return f"CASE WHEN {recent} THEN {whole} ELSE {brief} END"

    def _date_as_the_source_does(self, rows: list[Row], values: list[Any], keys: list[str]) -> None:
        """A row's cells hold times in UTC, but its date is the day in the server's zone."""
        for at in map(keys.index, named(self._options.date_field or "", keys)[:1]):
            for row, own in zip(rows, values, strict=True):
                if row.columns and (day := getattr(own[at], "day_at_source", None)):
                    row.columns[DATE] = day.isoformat()

    def _origin(self, names: list[str], sample: list[dict[str, Json]]) -> Origin:
        paths = [path for path in self._options.dotted_paths if not named(path, names)]
        names = names + [path for path in paths if named(path.partition(".")[0], names)]
        origin = Origin("the query's result", "row", types=self._types)
        origin = find_columns(origin, names, sample, self._options)
        if origin.id_column is None:
            raise UsageError(
                f"A SQL source needs an id column: give --id-field "
                f"{quoted(origin.likely_id or names[0])}, or another of {listed(names)}."
            )
        return origin

    async def _cursor(self, connection: AsyncConnection, names: list[str]) -> Cursor | None:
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
        example = (await connection.exec_driver_sql(query)).scalar()
        if example is None:
            return None
        return Cursor(columns[0], column, example, self._since, source.look_back)


async def _changed(
    connection: AsyncConnection, bookmark: Bookmark, checksum: str, chosen: str
) -> Iterable[str]:
    """Build the queries for the rows that the bookmark lacks. Each row ends in its checksum."""
    rows = f"SELECT source.*, {checksum} {chosen}"
    if bookmark.reads_all:
        return [rows]
    listed = f"FROM (SELECT DISTINCT {checksum} AS checksum {chosen}) AS checksums"
    totals = await connection.exec_driver_sql(f"SELECT {TOTALS} {listed} GROUP BY {BUCKET}")
    if not (buckets := await bookmark.differing(totals)):
        return []
    query = f"SELECT checksum FROM (SELECT {checksum} AS checksum {chosen}) AS checksums"
    async for page in fetch_pages(
        connection, f"{query} WHERE {BUCKET} {_among(buckets)}", has_texts=False
    ):
        bookmark.note_found(map(tuple, page))
    await bookmark.compare(buckets)
    return (f"{rows} AND {checksum} {_among(page)}" for page in bookmark.wanted())


def _among(numbers: Iterable[int]) -> str:
    return f"IN ({', '.join(map(str, numbers))})"


def _holder(id_column: str, names: list[str]) -> str:
    """The query's column that holds the id, which may be a path into it."""
    return (named(id_column, names) or named(id_column.partition(".")[0], names))[0]


def _quoted(column: str) -> str:
    return 'source."{}"'.format(column.replace('"', '""'))


def identity(address: str) -> str | list[str | None]:
    if path := sqlite_path(address):
        return str(path)
    given = postgres_parameters(address)
    return [given.get(key, os.environ.get(variable)) for key, variable in _DECIDING.items()]
