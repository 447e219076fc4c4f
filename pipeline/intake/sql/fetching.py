"""A query's rows in pages that are bounded in bytes, though no row's size is known beforehand."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import Any

from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncConnection

from pipeline.store.engine.dialect import PAGE_BYTES

PAGE_ROWS = 500
_SQLITE_ROWS_AT_ONCE = 8


async def fetch_pages(
    connection: AsyncConnection, query: str, *, has_texts: bool = True
) -> AsyncGenerator[list[Any]]:
    """Fetch a query's rows in pages from one snapshot, so that ties and writes lose no row."""
    if connection.dialect.name == "sqlite":
        fetched = _from_sqlite(connection, query, _SQLITE_ROWS_AT_ONCE if has_texts else PAGE_ROWS)
    else:
        fetched = _from_postgres(connection, query)
    page, chars = [], 0
    async with aclosing(fetched) as rows:
        async for row in rows:
            page.append(row)
            chars += sum(map(_chars, row))
            if len(page) >= PAGE_ROWS or chars >= PAGE_BYTES:
                yield page
                page, chars = [], 0
    if page:
        yield page


def _chars(value: object) -> int:
    if isinstance(value, dict | list):
        return sum(map(_chars, value.values() if isinstance(value, dict) else value))
    return len(value) if isinstance(value, str | bytes) else 0


async def _from_sqlite(
    connection: AsyncConnection, query: str, at_once: int
) -> AsyncGenerator[Sequence[Any]]:
    # `connection.stream` takes only SQLAlchemy's own text, in which a colon marks a parameter.
    result = await connection.run_sync(
        lambda sync: sync.exec_driver_sql(query, execution_options={"stream_results": True})
    )
    while rows := await connection.run_sync(lambda _: result.fetchmany(at_once)):
        for row in rows:
            yield row


async def _from_postgres(connection: AsyncConnection, query: str) -> AsyncGenerator[Sequence[Any]]:
    """Stream a query's rows from PostgreSQL.

    Many rows are asked for in each round trip, and they leave the socket one by one.
    """
    import psycopg

    await connection.exec_driver_sql(f"DECLARE source NO SCROLL CURSOR FOR {query}")
    driver = (await connection.get_raw_connection()).driver_connection
    assert driver
    fetch, count = f"FETCH {PAGE_ROWS} FROM source", PAGE_ROWS
    try:
        while count == PAGE_ROWS:
            count = 0
            async with aclosing(driver.cursor().stream(fetch)) as rows:
                async for row in rows:
                    count += 1
                    yield row
    except psycopg.Error as error:
        raise DBAPIError(fetch, None, error) from error
    await connection.exec_driver_sql("CLOSE source")
