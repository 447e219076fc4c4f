"""A number for each of a query's rows, which changes with the row. The source works it out."""

from hashlib import blake2b
from typing import Any

from sqlalchemy.ext.asyncio import AsyncConnection

BUCKET = "(checksum & 16383)"
TOTALS = f"{BUCKET}, count(*), sum((checksum >> 14) & 4294967295)"
"""SQL for the totals of a bucket of rows. They are equal wherever its checksums are."""


async def checksum_sql(connection: AsyncConnection, salt: str, columns: list[str]) -> str:
    """Build the SQL for a 64-bit hash of some columns."""
    if connection.dialect.name != "sqlite":
        return f"hashtextextended('{salt}' || ROW({', '.join(columns)})::text, 0)"
    driver = (await connection.get_raw_connection()).driver_connection
    assert driver
    await driver.create_function("checksum", 1, _checksum, deterministic=True)
    values = " || ',' || ".join(f"quote({column})" for column in columns)
    return f"checksum(CAST('{salt}' || {values} AS BLOB))"


def _checksum(values: Any) -> int:
    return int.from_bytes(blake2b(values, digest_size=8).digest(), signed=True)
