"""The first signal lets work wind down, and the second ends the process at once."""

import logging
import os
import signal
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import TYPE_CHECKING

import anyio

from pipeline.concurrency import task_group
from pipeline.errors import Stopped

if TYPE_CHECKING:
    from pipeline.api.pipeline import CommandPipeline

log = logging.getLogger("pipeline")

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_ECHO_SECONDS = 0.02
"""`timeout` signals its child and then its whole group, which is still one request."""


def interrupted() -> Stopped:
    return Stopped("signal", "Interrupted by a signal.")


@contextmanager
def signals_interrupt(is_handled: Callable[[], bool] = lambda: False) -> Iterator[None]:
    """Handle signals outside the event loop, which a job's own code may be holding up."""
    times: list[float] = []

    def handle(*_: object) -> None:
        times.append(time.monotonic())
        if times[-1] - times[0] >= _ECHO_SECONDS:
            os._exit(3)
        if len(times) == 1 and not is_handled():
            raise KeyboardInterrupt

    before = {number: signal.signal(number, handle) for number in _SIGNALS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@asynccontextmanager
async def stopping_on_signal(pipeline: "CommandPipeline") -> AsyncIterator[None]:
    async def listen() -> None:
        await anext(received)
        pipeline.stop.request(interrupted())
        await anyio.sleep(_ECHO_SECONDS)
        log.info("Stopping; a second signal exits at once.")

    with (
        anyio.open_signal_receiver(*_SIGNALS) as received,
        signals_interrupt(lambda: pipeline.stop.is_handled),
    ):
        async with task_group() as group:
            group.start_soon(listen)
            yield
            group.cancel_scope.cancel()
