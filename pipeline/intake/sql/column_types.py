"""The types that a database declares for a query's columns."""

from sqlalchemy.ext.asyncio import AsyncConnection

from pipeline.intake.rows import ColumnTypes


async def declared_types(connection: AsyncConnection, query: str) -> ColumnTypes:
    run = connection.exec_driver_sql
    if connection.dialect.name == "sqlite":
        # Python's driver tells no types, but a view does. This one is gone with the connection.
        await run(f"CREATE TEMP VIEW IF NOT EXISTS pipeline_query AS {query}")
        columns = await run("SELECT name, type FROM pragma_table_info('pipeline_query')")
        return tuple((column.name, column.type) for column in columns)
    driver = (await connection.get_raw_connection()).driver_connection
    assert driver
    described = (await driver.execute(f"{query} LIMIT 0")).description
    return tuple((column.name, column.type_display) for column in described or ())
