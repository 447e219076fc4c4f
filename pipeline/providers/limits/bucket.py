"""Token-bucket arithmetic."""

_BURST_SECONDS = 0.8
"""A little under the second that providers allow, to leave room for jitter on the way."""


class Bucket:
    def __init__(self, per_second: float, now: float, *, fullness: float = 0) -> None:
        self.per_second = per_second
        self._level = fullness * self._capacity
        self._filled_at = now

    def seconds_until(self, amount: float, now: float) -> float:
        """An amount larger than the bucket needs only a full one, and leaves a debt."""
        self._fill(now)
        return max(0.0, (min(amount, self._capacity) - self._level) / self.per_second)

    def take(self, amount: float) -> None:
        """A negative amount is a refund."""
        self._level = min(self._capacity, self._level - amount)

    def set_rate(self, per_second: float, now: float) -> None:
        self._fill(now)
        self.per_second = per_second

    @property
    def _capacity(self) -> float:
        return self.per_second * _BURST_SECONDS

    def _fill(self, now: float) -> None:
        self.take((self._filled_at - now) * self.per_second)
        self._filled_at = now
