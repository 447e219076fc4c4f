"""How many calls one route may have under way."""

import math

import anyio

from pipeline.worker.open_files import concurrency_within_limit
from pipeline.worker.stopping import Stop

MOST_SLOTS = 1024
_HEADROOM = 1.25


class Slots:
    """A semaphore whose size, unless it is fixed, follows what the quota needs."""

    def __init__(self, size: int, *, is_fixed: bool, endpoints: int = 1) -> None:
        self.size = self._least = size
        self.most = size if is_fixed else MOST_SLOTS
        self._endpoints = endpoints
        self._has_files = is_fixed
        self._free = anyio.Semaphore(size, fast_acquire=True)
        self._surplus = 0
        """After shrinking, this many slots are not given out again."""

    @property
    def in_use(self) -> int:
        return self.size + self._surplus - self._free.value

    async def acquire(self, stop: Stop) -> None:
        if self._free.value:  # A scope costs CPU, so only a real wait gets one.
            self._free.acquire_nowait()
        else:
            with stop.scope():
                await self._free.acquire()

    def release(self) -> None:
        if self._surplus:
            self._surplus -= 1
        else:
            self._free.release()

    def grow_for(self, calls_at_once: float) -> None:
        wanted = math.ceil(_HEADROOM * calls_at_once)
        if wanted > self.size and not self._has_files:
            self._has_files = True
            self.most = concurrency_within_limit(self.most, self._endpoints)
        while self.size < min(wanted, self.most):
            self.size += 1
            self.release()

    def halve(self) -> None:
        """For good: where a server queues its calls, more slots only make them slower."""
        if not self._surplus and self.size > self._least:
            self.most = max(self._least, self.size // 2)
            self._surplus, self.size = self.size - self.most, self.most
