"""Leaving a connection on which no answer will come.

A frozen pooler or a server that is paused still answers TCP's keepalives, so only the silence
tells. A slow statement is silent too, but then the server says that it is at work.
"""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import TypeAlias, TypeVar

import anyio
from anyio.abc import TaskGroup

from pipeline.concurrency import task_group

T = TypeVar("T")
Inquiry: TypeAlias = Callable[[int], Awaitable[bool | None]]
"""Whether the server's process with this id is at work, or None if the server does not say."""

SUSPECT_SECONDS = 10.0
"""After this much silence, the server is asked by another connection."""
UNEXPLAINED_SECONDS = 60.0
"""After this much, the connection is left although the server could not be asked."""
_TICK_SECONDS = 0.25


class Silent(Exception):
    """The server did not answer, and the transaction was abandoned."""


class Watch:
    """Abandons one transaction once the server has been silent for too long."""

    def __init__(self, is_at_work: Inquiry, longest: Callable[[], float]) -> None:
        self._is_at_work = is_at_work
        self._longest = longest
        self.backend: int | None = None
        """The id of the server's process, once the transaction has begun."""
        self.is_connected = False
        self.ticks = 0
        """Since the server was last heard. Unlike time, they stop while the event loop stalls."""
        self._vouched_for = 0.0
        self._is_asking = False

    async def over(self, transaction: Callable[[], Awaitable[T]]) -> T:
        async with task_group() as group:
            group.start_soon(self._wait_for_silence, group)
            token = WATCH.set(self)
            try:
                return await transaction()
            finally:
                WATCH.reset(token)
                group.cancel_scope.cancel()
        raise Silent("it does not answer")

    async def _wait_for_silence(self, group: TaskGroup) -> None:
        while (silence := self.ticks * _TICK_SECONDS) < (longest := self._longest()):
            self._vouched_for = min(self._vouched_for, silence)
            unexplained = silence - self._vouched_for
            if self.is_connected and unexplained >= min(SUSPECT_SECONDS, max(1, longest / 2)):
                if self.backend is None or unexplained >= UNEXPLAINED_SECONDS:
                    break
                if not self._is_asking:
                    self._is_asking = True
                    group.start_soon(self._ask, self.backend, group)
            await anyio.sleep(_TICK_SECONDS)
            self.ticks += 1
        group.cancel_scope.cancel()

    async def _ask(self, backend: int, group: TaskGroup) -> None:
        before, is_at_work = self.ticks, None
        with anyio.move_on_after(SUSPECT_SECONDS):
            is_at_work = await self._is_at_work(backend)
        if is_at_work:
            self._vouched_for = self.ticks * _TICK_SECONDS
        # The statement may just have ended, with its answer on the way.
        await anyio.sleep(2 * _TICK_SECONDS)
        if is_at_work is False and self.ticks > before:
            group.cancel_scope.cancel()
        self._is_asking = False


WATCH: ContextVar[Watch | None] = ContextVar("watch", default=None)
"""The watch over this task's transaction, for its connection to report to."""
