"""Keeping one process within its share of one quota."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import anyio

from pipeline.clock import Clock
from pipeline.providers.limits.adaptive import AdaptiveRate, Bucket
from pipeline.providers.response import Limits, Usage

_SHARE_OF_QUOTA = 0.99
_FULLNESS_AT_START = 0.6
_FIRST_OUTPUT_GUESS = 256
_LEARNING_RATE = 0.1
_LONGEST_PAUSE_SECONDS = 30
_RECHECK_SECONDS = 0.25
_LONG_HINT_SECONDS = 10
_QUIET_SECONDS = 60


class GaveWay(Exception):
    """The call stopped waiting, because another model can take it."""


class Ticket(NamedTuple):
    number: int
    sent_at: float
    estimated_input: int
    reserved: tuple[float, ...]
    """For each field of `Limits`."""


class Limiter:
    """Paces calls by the user's ceilings, the provider's stated limits and its refusals."""

    def __init__(self, ceilings: Limits, clock: Clock, *, counts_cap: bool = False) -> None:
        """Start a limiter under the user's ceilings.

        With `counts_cap`, the provider charges the output cap whatever is used.
        """
        self.limits = ceilings
        """The lower of the user's ceilings and what the provider has stated."""
        self.has_paused = False
        self._ceilings = ceilings
        self._stated: Limits | None = None
        self._clock = clock
        self._counts_cap = counts_cap
        self._buckets: dict[int, Bucket] = {}
        self._pace = AdaptiveRate()
        self._turn = anyio.Lock(fast_acquire=True)
        self._waiting = 0
        self._workers = 1
        self._is_first = True
        self._paused_until = self._joins_at = float("-inf")
        self._throttled_at = self._held_since = self._held_until = float("-inf")
        self._pauses_in_a_row = 0
        self._input_ratio = 1.0
        self._usual_input = self._last_cap = 0.0
        self._output_guess: float | None = None
        self._size_buckets()

    @property
    def pause_seconds(self) -> float:
        return max(0.0, self._paused_until - self._clock.monotonic())

    @property
    def pace(self) -> float | None:
        """Calls a second, if refusals have taught a rate."""
        return self._pace.per_second

    @property
    def quota_pace(self) -> float | None:
        """Calls of the usual size a second, as this worker's share of a known quota allows."""
        amounts = self._amounts(self._usual_input, self._last_cap)
        paces = (b.per_second / max(amounts[kind], 1) for kind, b in self._buckets.items())
        return min(paces, default=None)

    @property
    def seconds_held(self) -> float:
        """For how long calls have had to wait here, with no break to speak of."""
        now = self._clock.monotonic()
        return now - self._held_since if now <= self._held_until else 0

    @property
    def has_met_a_limit(self) -> bool:
        return bool(self._buckets) or self.has_paused

    def acquire_nowait(self, estimated_input: int, output_cap: int) -> Ticket | None:
        return None if self._waiting else self._try(estimated_input, output_cap)[0]

    async def acquire(
        self, estimated_input: int, output_cap: int, gives_way: Callable[[], bool] = lambda: False
    ) -> Ticket:
        """Wait, first come first served, until a call of this size may go."""
        if ticket := self.acquire_nowait(estimated_input, output_cap):
            return ticket
        self._waiting += 1
        try:
            async with self._turn:
                while not gives_way():
                    ticket, seconds = self._try(estimated_input, output_cap)
                    if ticket:
                        return ticket
                    now = self._clock.monotonic()
                    if now > self._held_until:
                        self._held_since = now
                    self._held_until = now + 4 * _RECHECK_SECONDS
                    # The naps are short, since a refund or a larger share may come meanwhile.
                    await self._clock.sleep(min(max(seconds, 0.001), _RECHECK_SECONDS))
                raise GaveWay
        finally:
            self._waiting -= 1

    def record_usage(self, ticket: Ticket, usage: Usage | None) -> None:
        """Swap a reply's estimate for what it really used, and estimate better next time."""
        self._pauses_in_a_row = 0
        if usage is None:
            return
        weight = 1 if self._output_guess is None else _LEARNING_RATE
        ratio = usage.input_tokens / ticket.estimated_input
        self._input_ratio += weight * (ratio - self._input_ratio)
        guess = self._output_guess or 0
        self._output_guess = guess + weight * (usage.output_tokens - guess)
        if self._buckets and not self._counts_cap:
            total = usage.input_tokens + usage.output_tokens
            uncached = usage.input_tokens - usage.cached_tokens
            self._correct(ticket, (1, total, uncached, usage.output_tokens))

    def refund(self, ticket: Ticket) -> None:
        """A failed call used no tokens, but counts as a request."""
        self._correct(ticket, (1, 0, 0, 0))

    def note_refusal(
        self, ticket: Ticket, hint_seconds: float | None = None, *, is_quota: bool = True
    ) -> None:
        """Record that the provider refused a call.

        All calls wait after a first or a weighty refusal. A stray one holds only its own.
        """
        stands_out, now = (
            self._pace.note_refusal(ticket.number),
            self._clock.monotonic(),
        )
        is_first = now - self._throttled_at > _QUIET_SECONDS
        if (is_quota and (is_first or stands_out)) or (hint_seconds or 0) >= _LONG_HINT_SECONDS:
            self.pause(hint_seconds)
        if is_quota:
            self._throttled_at = now

    def forget_pace(self) -> None:
        """Forget the learnt rate after an outage, whose refusals said nothing about one."""
        self._pace = AdaptiveRate(self._pace.sent)

    def pause(self, seconds: float | None) -> None:
        """Hold every call back, for as long as the provider asks or else for longer each time."""
        if seconds is None:
            if self.pause_seconds:
                return
            seconds = min(_LONGEST_PAUSE_SECONDS, 0.2 * 2 ** min(self._pauses_in_a_row, 10))
            self._pauses_in_a_row += 1
        self.has_paused = True
        self._paused_until = max(self._paused_until, self._clock.monotonic() + seconds)

    def learn(self, stated: Limits | None) -> None:
        if stated and stated != self._stated:
            self._stated = stated
            pairs = zip(self._ceilings, stated, strict=True)
            self.limits = Limits(*(min(filter(None, pair), default=None) for pair in pairs))
            self._size_buckets()

    def share_with(
        self, other_workers: int, paces: Sequence[float] = (), *, after_seconds: float = 0
    ) -> None:
        """Divide the quota among the workers that draw on it.

        A newcomer waits `after_seconds`, until the others have heard of it and made room.
        """
        if other_workers and after_seconds:
            self._joins_at = self._clock.monotonic() + after_seconds
            self._buckets.clear()
        self._pace.share(paces, self._workers / (other_workers + 1), self._clock.monotonic())
        self._workers = other_workers + 1
        self._size_buckets()

    def _try(self, estimated_input: int, output_cap: int) -> tuple[Ticket | None, float]:
        now = self._clock.monotonic()
        if now < self._paused_until:
            return None, self._paused_until - now
        amounts = self._amounts(estimated_input, output_cap)
        wait = self._pace.seconds_until_next(now)
        for kind, bucket in self._buckets.items():
            if self._is_first:
                bucket.take(-amounts[kind])  # The first call never waits for a refill.
            wait = max(wait, bucket.seconds_until(amounts[kind], now), self._joins_at - now)
        self._is_first = False
        if wait > 0:
            return None, wait
        for kind, bucket in self._buckets.items():
            bucket.take(amounts[kind])
        self._usual_input += (_LEARNING_RATE if self._usual_input else 1) * (
            estimated_input - self._usual_input
        )
        self._last_cap = output_cap
        return Ticket(self._pace.note_sent(now), now, estimated_input, amounts), 0

    def _amounts(self, estimated_input: float, output_cap: float) -> tuple[float, ...]:
        input = estimated_input * self._input_ratio
        output = min(output_cap, self._output_guess or _FIRST_OUTPUT_GUESS)
        return (1, max(input, output_cap) if self._counts_cap else input + output, input, output)

    def _correct(self, ticket: Ticket, used: tuple[float, ...]) -> None:
        for kind, bucket in self._buckets.items():
            bucket.take(used[kind] - ticket.reserved[kind])

    def _size_buckets(self) -> None:
        now = self._clock.monotonic()
        for kind, per_minute in enumerate(self.limits):
            if per_minute:
                rate = _SHARE_OF_QUOTA * per_minute / 60 / self._workers
                # Of a quota that others draw on, nothing has been saved up.
                fresh = Bucket(rate, now, fullness=_FULLNESS_AT_START if self._workers == 1 else 0)
                self._buckets.setdefault(kind, fresh).set_rate(rate, now)
