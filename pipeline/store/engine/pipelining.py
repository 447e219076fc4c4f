"""Sending PostgreSQL several statements in one round trip, for a server that is far away."""

from typing import Any, Self

from psycopg import AsyncConnection, AsyncRawCursor
from sqlalchemy.engine.default import DefaultExecutionContext

from pipeline.store.engine.dialect import NO_ANSWER_NEEDED


class Connection(AsyncConnection[Any]):
    """Holds back statements whose answers nobody needs, and sends them with the next."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.held_back: list[tuple[str, Any]] = []
        self.cursor_factory = _Cursor

    async def rollback(self) -> None:
        self.held_back.clear()
        await super().rollback()


class _Cursor(AsyncRawCursor[Any]):
    async def execute(self, query: Any, params: Any = None, **options: Any) -> Self:
        connection = self.connection
        assert isinstance(connection, Connection)
        earlier, connection.held_back = connection.held_back, []
        if not earlier:
            return await super().execute(query, params, **options)
        async with connection.pipeline():
            for statement, values in earlier:
                await AsyncRawCursor(connection).execute(statement, values)
            return await super().execute(query, params, **options)


def hold_back(_: object, statement: str, values: Any, context: DefaultExecutionContext) -> bool:
    """Listens for SQLAlchemy's `do_execute`, where True says that nothing is left to do."""
    if not context.execution_options.get(NO_ANSWER_NEEDED):
        return False
    connection = context.root_connection.connection.driver_connection
    assert isinstance(connection, Connection)
    connection.held_back.append((statement, values))
    return True
