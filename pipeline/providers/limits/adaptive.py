"""A request rate found by trial, for limits that the provider does not state."""

from collections import deque
from collections.abc import Sequence

from pipeline.providers.limits.bucket import Bucket

_WINDOW_CALLS = 100
_REFUSALS_TO_START = 3
_FEWEST_SAMPLES = 5
_CUT = 0.85
_FORGET_AT_GROWTH = 20
_STEP_TOWARDS_OTHERS = 0.1
"""The step is small, or the others' older figures would undo each cut."""


class AdaptiveRate:
    """Drops below the rate that was last accepted, creeps back up, then speeds away from it."""

    def __init__(self) -> None:
        self._accepted: deque[float] = deque(maxlen=_WINDOW_CALLS)
        self._bucket: Bucket | None = None
        self._base = 0.0
        self._cut_at = float("-inf")
        self._sent_since_cut = 0
        self._refusals = 0.0
        self._cut_is_due = False

    @property
    def per_second(self) -> float | None:
        return self._bucket.per_second if self._bucket else None

    def share(self, others: Sequence[float], factor: float, now: float) -> None:
        """Move towards the other workers' rates, as trial alone would leave one starved.

        `factor` is how this worker's part of the quota has changed as workers came and went.
        """
        if self._bucket is None:
            return
        own = self._bucket.per_second
        mean = (own + sum(others)) / (1 + len(others))
        rate = factor * (own + _STEP_TOWARDS_OTHERS * (mean - own))
        self._base *= rate / own
        self._bucket.set_rate(rate, now)

    def seconds_until_next(self, now: float) -> float:
        if self._cut_is_due:
            self._cut(now)
        if self._bucket is None:
            return 0
        progress = max(self._sent_since_cut / _WINDOW_CALLS, (now - self._cut_at) / 20)
        growth = 1 + progress / 10 + (progress / 2) ** 3
        if growth > _FORGET_AT_GROWTH:
            self._bucket = None
            return 0
        self._bucket.set_rate(self._base * growth, now)
        return self._bucket.seconds_until(1, now)

    def sent(self, now: float) -> None:
        self._accepted.append(now)
        self._sent_since_cut += 1
        self._refusals *= 1 - 1 / _WINDOW_CALLS
        if self._bucket:
            self._bucket.take(1)

    def refused(self, sent_at: float) -> None:
        """The cut waits for the next call, by when the rest of this wave has been answered."""
        if sent_at in self._accepted:
            self._accepted.remove(sent_at)
        if sent_at >= self._cut_at:
            self._sent_since_cut -= 1
            self._refusals += 1
            self._cut_is_due = self._bucket is not None or self._refusals >= _REFUSALS_TO_START

    def _cut(self, now: float) -> None:
        self._cut_is_due = False
        # With next to nothing accepted, refusals tell of an outage and not of a rate.
        if self._sent_since_cut < _FEWEST_SAMPLES or not self._accepted:
            return
        rate = len(self._accepted) / max(now - self._accepted[0], 0.1)
        if self._bucket:
            rate = min(self._bucket.per_second, max(rate / _CUT, self._bucket.per_second / 2))
        self._base, self._cut_at, self._sent_since_cut = _CUT * rate, now, 0
        self._bucket = Bucket(self._base, now)
