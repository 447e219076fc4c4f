import asyncio
from datetime import UTC, datetime, timedelta

from pipeline.clock import Clock


class VirtualClock(Clock):
    """Time passes only when someone sleeps, and then at once."""

    def __init__(self):
        self.seconds = 0.0

    def now(self):
        return datetime(2030, 1, 1, tzinfo=UTC) + timedelta(seconds=self.seconds)

    def monotonic(self):
        return self.seconds

    async def sleep(self, seconds):
        self.seconds += seconds
        await asyncio.sleep(0)
