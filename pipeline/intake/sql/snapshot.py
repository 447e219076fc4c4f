"""One read-only transaction on a source. Here is all that differs between SQLite and PostgreSQL."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass
from hashlib import blake2b
from typing import TYPE_CHECKING, Any

from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from pipeline.errors import UsageError
from pipeline.intake.rows import ColumnTypes
from pipeline.store.engine.address import describe, engine_for, sqlite_path
from pipeline.store.engine.dialect import PAGE_BYTES
from pipeline.store.engine.drivers import reason

if TYPE_CHECKING:
    from sqlalchemy.ext.asyncio import AsyncConnection

PAGE_ROWS = 500
_SQLITE_ROWS_AT_ONCE = 8
_SQLITE_WAIT_MS = 15_000


@asynccontextmanager
async def snapshot_of(url: str) -> AsyncIterator["Snapshot"]:
    if (path := sqlite_path(url)) and not path.is_file():
        raise UsageError(f"{path} does not exist: check --source.")
    engine = engine_for(url, read_only=True)
    try:
        async with engine.connect() as connection, AsyncExitStack() as fetches:
            driver = (await connection.get_raw_connection()).driver_connection
            snapshot = (_Sqlite if path else _Postgres)(connection, driver, fetches)
            await snapshot.begin()
            yield snapshot
    except SQLAlchemyError as error:
        raise UsageError(
            f"{describe(url)} cannot be read ({reason(error)}): check --source and --query."
        ) from None
    finally:
        await engine.dispose()


@dataclass
class Snapshot(ABC):
    _connection: "AsyncConnection"
    _driver: Any
    _fetches: AsyncExitStack
    """A fetch that is under way holds the connection until it is closed."""

    async def run(self, statement: str) -> Any:
        return await self._connection.exec_driver_sql(statement)

    async def pages(self, query: str, *, has_texts: bool = True) -> AsyncIterator[list[Any]]:
        """Fetch a query's rows in pages that are bounded in bytes, whatever a row's size."""
        page, chars = [], 0
        async for row in await self._fetches.enter_async_context(
            aclosing(self._rows(query, has_texts))
        ):
            page.append(row)
            chars += sum(map(_chars, row))
            if len(page) >= PAGE_ROWS or chars >= PAGE_BYTES:
                yield page
                page, chars = [], 0
        if page:
            yield page

    @abstractmethod
    async def begin(self) -> None: ...

    @abstractmethod
    async def types(self, query: str) -> ColumnTypes:
        """Read the types that the database declares for a query's columns."""

    @abstractmethod
    def checksum(self, salt: str, columns: list[str], *, is_whole_row: bool = False) -> str:
        """Build the SQL for a 64-bit hash of some columns of the table `source`."""

    @abstractmethod
    def _rows(self, query: str, has_texts: bool) -> AsyncGenerator[Any]: ...


class _Sqlite(Snapshot):
    async def begin(self) -> None:
        await self._driver.create_function("checksum", 1, _checksum, deterministic=True)
        await self.run(f"PRAGMA busy_timeout = {_SQLITE_WAIT_MS}")
        await self.run("BEGIN")

    async def types(self, query: str) -> ColumnTypes:
        # Python's driver tells no types, but a view does. This one is gone with the connection.
        await self.run(f"CREATE TEMP VIEW IF NOT EXISTS pipeline_query AS {query}")
        columns = await self.run("SELECT name, type FROM pragma_table_info('pipeline_query')")
        return tuple(map(tuple, columns))

    def checksum(self, salt: str, columns: list[str], *, is_whole_row: bool = False) -> str:
        values = " || ',' || ".join(f"quote({column})" for column in columns)
        return f"checksum(CAST('{salt}' || {values} AS BLOB))"

    async def _rows(self, query: str, has_texts: bool) -> AsyncGenerator[Any]:
        at_once = _SQLITE_ROWS_AT_ONCE if has_texts else PAGE_ROWS
        # `connection.stream` takes only SQLAlchemy's own text, in which a colon marks a parameter.
        result = await self._connection.run_sync(
            lambda sync: sync.exec_driver_sql(query, execution_options={"stream_results": True})
        )
        while rows := await self._connection.run_sync(lambda _: result.fetchmany(at_once)):
            for row in rows:
                yield row


class _Postgres(Snapshot):
    async def begin(self) -> None:
        from pipeline.intake.sql.postgres_times import LOADERS

        await self.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        await self.run("SET LOCAL DateStyle = ISO")
        for name, loader in LOADERS.items():
            self._driver.adapters.register_loader(name, loader)

    async def types(self, query: str) -> ColumnTypes:
        described = (await self._driver.execute(f"{query} LIMIT 0")).description
        return tuple((column.name, column.type_display) for column in described or ())

    def checksum(self, salt: str, columns: list[str], *, is_whole_row: bool = False) -> str:
        values = "source.*" if is_whole_row else ", ".join(columns)  # Names may repeat.
        return f"hashtextextended('{salt}' || ROW({values})::text, 0)"

    async def _rows(self, query: str, has_texts: bool) -> AsyncGenerator[Any]:
        """Many rows are asked for in each round trip, and they leave the socket one by one."""
        import psycopg

        await self.run(f"DECLARE source NO SCROLL CURSOR FOR {query}")
        fetch, count = f"FETCH {PAGE_ROWS} FROM source", PAGE_ROWS
        try:
            while count == PAGE_ROWS:
                count = 0
                async with aclosing(self._driver.cursor().stream(fetch)) as rows:
                    async for row in rows:
                        count += 1
                        yield row
        except psycopg.Error as error:
            raise DBAPIError(fetch, None, error) from error
        await self.run("CLOSE source")


def _chars(value: object) -> int:
    if isinstance(value, dict | list):
        return sum(map(_chars, value.values() if isinstance(value, dict) else value))
    return len(value) if isinstance(value, str | bytes) else 0


def _checksum(values: Any) -> int:
    return int.from_bytes(blake2b(values, digest_size=8).digest(), signed=True)
