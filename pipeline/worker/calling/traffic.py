"""The calls of one route: which are under way, which were answered, and how long they take."""

from collections import deque
from statistics import fmean

import anyio

from pipeline.clock import Clock
from pipeline.concurrency import Gate
from pipeline.extraction.messages import Prompt

_SAMPLES = 200
_SLOW_SHARE = 0.95
_WAIT_FOR_OTHERS_SECONDS = 2


class Traffic:
    """Calls are numbered as they are sent, which places a reply before or after a fault."""

    def __init__(self, clock: Clock) -> None:
        self.sent = 0
        self.in_flight: dict[int, float] = {}
        """When each was sent, by its number."""
        self._clock = clock
        self._last_answered: dict[Prompt, int] = {}
        self._reply_seconds: deque[float] = deque(maxlen=_SAMPLES)
        self._has_news = Gate()

    def begin(self) -> int:
        self.sent += 1
        self.in_flight[self.sent] = self._clock.monotonic()
        return self.sent

    def end(self, number: int, answered: Prompt | None) -> None:
        sent_at = self.in_flight.pop(number)
        if answered:
            self._reply_seconds.append(self._clock.monotonic() - sent_at)
            self._last_answered[answered] = max(number, self._last_answered.get(answered, 0))
        self._has_news.set()

    async def answers_after(self, number: int, prompt: Prompt) -> bool:
        """Whether a later call with this prompt gets a reply. It waits a little for one."""
        with anyio.move_on_after(_WAIT_FOR_OTHERS_SECONDS):
            while self.in_flight and self._last_answered.get(prompt, 0) <= number:
                self._has_news.clear()
                await self._has_news.wait()
        return self._last_answered.get(prompt, 0) > number

    @property
    def mean_seconds(self) -> float:
        return fmean(self._reply_seconds) if self._reply_seconds else 0

    @property
    def slow_seconds(self) -> float:
        """What few calls exceed. Those under way count too, since the slow ones are among them."""
        now = self._clock.monotonic()
        times = sorted([*self._reply_seconds, *(now - at for at in self.in_flight.values())])
        return times[int(_SLOW_SHARE * len(times))] if self._reply_seconds else 0
