"""Documents from a query on SQLite or PostgreSQL."""

import math
import os
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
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
from pipeline.intake.sql.column_types import declared_types
from pipeline.intake.sql.cursors import Cursor, LookBack, Since, load_position
from pipeline.intake.sql.fetching import fetch_pages
from pipeline.options.sections import ReadOptions
from pipeline.store.cells import listed, named, quoted, unique_names
from pipeline.store.engine.address import describe, engine_for, postgres_parameters, sqlite_path
from pipeline.store.engine.drivers import reason
from pipeline.store.views.row_columns import DATE

_SQLITE_WAIT_MS = 15_000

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
    """How far behind the last reading to start, for rows that commit late.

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
    def _statement(self) -> str:
        return re.sub(r";(\s|;|--[^\n']*(?=\n|\Z))*\Z", "", self.query).strip()


class SqlReader:
    """One reading of a source. `position` moves only once every page has been read."""

    def __init__(self, source: SqlSource, options: ReadOptions, position: str | None) -> None:
        self.position = position
        self._source = source
        self._options = options
        self._name = describe(source.url)
        self._types: ColumnTypes = ()
        # As a subquery, it can be nothing but a query. The line break ends a last comment.
        self._from = f"FROM (\n{source._statement}\n) AS source"
        self._reading = value_hash([options.id_field, options.text_field, options.id_prefix])

    async def pages(self) -> AsyncIterator[list[Row]]:
        path = sqlite_path(self._source.url)
        if path and not path.is_file():
            raise UsageError(f"{path} does not exist: check --source.")
        engine = engine_for(self._source.url, read_only=True)
        try:
            async with engine.connect() as connection:
                if path:
                    await connection.exec_driver_sql(f"PRAGMA busy_timeout = {_SQLITE_WAIT_MS}")
                else:
                    from pipeline.intake.sql.postgres_times import read_times_in_utc

                    await read_times_in_utc(connection)
                # A fetch that is under way holds the connection until it is closed.
                async with aclosing(self._read(connection)) as pages:
                    async for page in pages:
                        yield page
        except SQLAlchemyError as error:
            raise UsageError(
                f"{self._name} cannot be read ({reason(error)}): check --source and --query."
            ) from None
        finally:
            await engine.dispose()

    async def _read(self, connection: AsyncConnection) -> AsyncGenerator[list[Row]]:
        names = list((await connection.exec_driver_sql(f"SELECT * {self._from} LIMIT 0")).keys())
        self._types = await declared_types(connection, f"SELECT * {self._from}")
        cursor = await self._cursor(connection, names)
        where = f"WHERE {cursor.condition(_quoted(cursor.column))}" if cursor else ""
        cursor_at = names.index(cursor.column) if cursor else 0
        keys, paths, maker, count = unique_names(names), self._options.dotted_paths, None, 0
        async with aclosing(fetch_pages(connection, f"SELECT * {self._from} {where}")) as pages:
            async for values in pages:
                values = [row for row in values if cursor is None or cursor.takes(row[cursor_at])]
                wanted = [
                    with_paths(dict(zip(keys, map(json_safe, row), strict=True)), paths)
                    for row in values
                ]
                if wanted:
                    maker = maker or self._maker(names, wanted[:SAMPLE_ROWS])
                    rows = [maker.row(number, row) for number, row in enumerate(wanted, count + 1)]
                    self._date_as_the_source_does(rows, values, keys)
                    yield rows
                count += len(wanted)
        if maker is None:
            self._maker(names, [])  # A wrong option is reported even when there are no rows.
        if cursor:
            self.position = cursor.position(self._reading)

    def _date_as_the_source_does(self, rows: list[Row], values: list[Any], keys: list[str]) -> None:
        """A row's cells hold times in UTC, but its date is the day in the server's zone."""
        for at in map(keys.index, named(self._options.date_field or "", keys)[:1]):
            for row, own in zip(rows, values, strict=True):
                if row.columns and (day := getattr(own[at], "day_at_source", None)):
                    row.columns[DATE] = day.isoformat()

    def _maker(self, names: list[str], first: list[dict[str, Json]]) -> RowMaker:
        paths = [path for path in self._options.dotted_paths if not named(path, names)]
        names = names + [path for path in paths if named(path.partition(".")[0], names)]
        # The few rows since the last run say less than those that it was checked against.
        sample = [] if self.position else first
        origin = Origin("the query's result", "row", types=self._types)
        origin = find_columns(origin, names, sample, self._options)
        if origin.id_column is None:
            raise UsageError(
                f"A SQL source needs an id column: give --id-field "
                f"{quoted(origin.likely_id or names[0])}, or another of {listed(names)}."
            )
        return RowMaker(origin, self._options.model_copy(update={"id_field": origin.id_column}))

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
        saved = load_position(self.position, self._reading)
        return Cursor(columns[0], example, saved, source.since, source.look_back)


def _quoted(column: str) -> str:
    return 'source."{}"'.format(column.replace('"', '""'))


def identity(address: str) -> str | list[str | None]:
    if path := sqlite_path(address):
        return str(path)
    given = postgres_parameters(address)
    return [given.get(key, os.environ.get(variable)) for key, variable in _DECIDING.items()]
