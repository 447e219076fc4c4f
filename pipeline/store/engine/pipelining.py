"""A connection to PostgreSQL that sends several statements in one round trip."""

import logging
from collections.abc import Callable
from typing import Any, Self, TypeVar

from psycopg import AsyncConnection, AsyncRawCursor
from psycopg.abc import PQGen
from sqlalchemy.engine.default import DefaultExecutionContext

from pipeline.store.engine.dialect import HOLD_BACK
from pipeline.store.engine.silence import WATCH, Watch

T = TypeVar("T")

# The driver remarks on each connection that it drops, which Python would print amid our own log.
logging.getLogger("psycopg").addHandler(logging.NullHandler())


class Connection(AsyncConnection[Any]):
    """Holds back statements whose answers can wait, and sends them with the next."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.held_back: list[tuple[str, Any, Callable[[Any], None] | None]] = []
        self.cursor_factory = _Cursor

    async def rollback(self) -> None:
        self.held_back.clear()
        await super().rollback()

    async def wait(self, gen: PQGen[T], *arguments: Any, **keywords: Any) -> T:
        watch = WATCH.get()
        return await super().wait(_reported(gen, watch) if watch else gen, *arguments, **keywords)


def _reported(exchange: PQGen[T], watch: Watch) -> PQGen[T]:
    """Tell the watch whenever bytes move, so that a long answer does not pass for silence."""
    watch.is_connected, watch.ticks = True, 0
    try:
        wanted = next(exchange)
        while True:
            if ready := (yield wanted):
                watch.ticks = 0
            wanted = exchange.send(ready)
    except StopIteration as end:
        result: T = end.value
        return result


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

    async def executemany(self, query: Any, params_seq: Any, **options: Any) -> None:
        await self.execute("SELECT 1")  # Whatever is held back must go first.
        await super().executemany(query, params_seq, **options)


def hold_back(_: object, statement: str, values: Any, context: DefaultExecutionContext) -> bool:
    """Listens for SQLAlchemy's `do_execute`, where True says that nothing is left to do."""
    if HOLD_BACK not in context.execution_options:
        return False
    connection = context.root_connection.connection.driver_connection
    assert isinstance(connection, Connection)
    connection.held_back.append((statement, values, context.execution_options[HOLD_BACK]))
    return True
