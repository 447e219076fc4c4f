"""Time, as something that tests can replace."""

import time
from collections.abc import Callable
from datetime import UTC, datetime

import anyio


class Clock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    monotonic: Callable[[], float] = staticmethod(time.monotonic)

    async def sleep(self, seconds: float) -> None:
        await anyio.sleep(seconds)


SYSTEM_CLOCK = Clock()
