"""What anyio leaves to its users: plain exceptions, sure clean-ups, gates and daemon threads."""

import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from contextvars import copy_context
from typing import TypeVar

import anyio
from anyio.abc import TaskGroup

T = TypeVar("T")

_GRACE_SECONDS = 5


class Gate:
    """An event that can be cleared, and that costs nothing to wait for while it is set."""

    def __init__(self, *, is_set: bool = False) -> None:
        self._event = None if is_set else anyio.Event()

    def is_set(self) -> bool:
        return self._event is None

    def set(self) -> None:
        if self._event:
            self._event.set()
        self._event = None

    def clear(self) -> None:
        self._event = self._event or anyio.Event()

    async def wait(self) -> None:
        if self._event:
            await self._event.wait()


@asynccontextmanager
async def task_group() -> AsyncIterator[TaskGroup]:
    """A task group that raises its first exception as it is, so that callers can catch it."""
    try:
        async with anyio.create_task_group() as group:
            yield group
        return
    except BaseExceptionGroup as errors:
        first = errors.exceptions[0]
    raise first


async def shielded(function: Callable[[], Awaitable[T]]) -> T:
    """Let `function` finish although the caller is cancelled, if a few more seconds suffice.

    It runs in a task of its own, because asyncio's `Task.cancel` pierces a shield in the caller's.
    """
    result: Future[T] = Future()
    scope, ended, handled = anyio.CancelScope(shield=True), anyio.Event(), sys.exception()

    async def run() -> None:
        try:
            with scope:
                result.set_result(await function())
        except Exception as error:
            result.set_exception(error)
        finally:
            ended.set()

    async with task_group() as group:
        group.start_soon(run)
        try:
            # asyncio cancels only once, so a clean-up must see for itself that its time runs.
            if not isinstance(handled, anyio.get_cancelled_exc_class()):
                await ended.wait()
        finally:
            scope.deadline = anyio.current_time() + _GRACE_SECONDS
    if not result.done():
        raise handled or anyio.get_cancelled_exc_class()()
    return result.result()


async def in_daemon_thread(function: Callable[[], T]) -> T:
    """Call something that may hang. Unlike anyio's threads, this one never holds up the exit."""
    result: Future[T] = Future()
    ended, loop = anyio.Event(), anyio.lowlevel.current_token()

    def run() -> None:
        try:
            result.set_result(function())
        except BaseException as error:
            result.set_exception(error)
        with suppress(RuntimeError):  # The loop may have closed meanwhile.
            anyio.from_thread.run_sync(ended.set, token=loop)

    threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
    await ended.wait()
    return result.result()
