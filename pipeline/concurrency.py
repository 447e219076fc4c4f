"""Two things that anyio leaves to its users: plain exceptions, and threads that may never end."""

import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from contextvars import copy_context
from typing import TypeVar

import anyio
from anyio.abc import TaskGroup

T = TypeVar("T")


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
