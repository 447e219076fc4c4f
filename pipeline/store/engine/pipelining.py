"""Sending PostgreSQL several statements in one round trip, for a server that is far away."""

from collections.abc import Callable
from typing import Any, Self

from psycopg import AsyncConnection, AsyncRawCursor
from sqlalchemy.engine.default import DefaultExecutionContext

from pipeline.store.engine.dialect import HOLD_BACK


class Connection(AsyncConnection[Any]):
    """Holds back statements whose answers can wait, and sends them with the next."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.held_back: list[tuple[str, Any, Callable[[Any], None] | None]] = []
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
            sent = [
                (await AsyncRawCursor(connection).execute(statement, values), deliver)
                for statement, values, deliver in earlier
            ]
            await super().execute(query, params, **options)
        for cursor, deliver in sent:
            if deliver:
                deliver(await cursor.fetchall())
        return self


def hold_back(_: object, statement: str, values: Any, context: DefaultExecutionContext) -> bool:
    """Listens for SQLAlchemy's `do_execute`, where True says that nothing is left to do."""
    if HOLD_BACK not in context.execution_options:
        return False
    connection = context.root_connection.connection.driver_connection
    assert isinstance(connection, Connection)
    connection.held_back.append((statement, values, context.execution_options[HOLD_BACK]))
    return True
