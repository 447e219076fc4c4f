"""Doing what cannot wait while a long computation, such as a job's check, holds the event loop."""

import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

import anyio

from pipeline.errors import PipelineError
from pipeline.store.engine.database import Database

LONGEST_STALL_SECONDS = 600
"""After this long the computation is taken never to end."""


async def during_stalls(
    database: Database, seconds: float, action: Callable[[Database], Awaitable[object]]
) -> None:
    """Until cancelled, run `action` every `seconds` in a thread whenever this loop stands still.

    The thread has its own loop and connections, which it opens only then.
    """
    turned_at, is_over = time.monotonic(), threading.Event()

    def is_stalled() -> bool:
        return 2 * seconds < time.monotonic() - turned_at < LONGEST_STALL_SECONDS

    async def stand_in() -> None:
        async with database.twin().for_session(False, lambda: not is_stalled()) as own:
            while is_stalled() and not is_over.is_set():
                await action(own)
                await anyio.sleep(seconds)

    def watch() -> None:
        while not is_over.wait(seconds):
            if is_stalled():
                with suppress(PipelineError):  # The loop will meet the same trouble, and report it.
                    anyio.run(stand_in)

    threading.Thread(target=watch, daemon=True).start()
    try:
        while True:
            await anyio.sleep(seconds)
            turned_at = time.monotonic()
    finally:
        is_over.set()
