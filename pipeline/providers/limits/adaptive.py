"""A request rate found by trial, for limits that the provider does not state."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

_WINDOW_CALLS = 100
_FEWEST_SAMPLES = 5
_CUT = 0.85
_FORGET_AT_GROWTH = 20
_STEP_TOWARDS_OTHERS = 0.1
"""The step is small, or the others' older figures would undo each cut."""
_TRIALS = 30
_REMEMBERED_CALLS = 2000
"""More than a wave, of which the last hundred may all be refused."""
_USUAL_NOISE = 0.05
_MOST_NOISE = 0.6
_BY_CHANCE = 1e-5
_DEVIATIONS = 5.5

_BURST_SECONDS = 0.8
"""A little under the second that providers allow, to leave room for jitter on the way."""


class _Trial(NamedTuple):
    """The calls between two cuts."""

    per_second: float
    sent: int
    refused: int


class AdaptiveRate:
    """Drops below the rate that was last accepted, creeps back up, then speeds away from it.

    A busy provider refuses a share of calls at any rate. That is noise: slowing down does not
    relieve it, so only refusals that stand out from it start a cut, and a vain cut is undone.
    """

    def __init__(self, sent: int = 0) -> None:
        self.sent = sent
        """The number of the latest call."""
        self._sent_at: deque[tuple[int, float]] = deque(maxlen=_REMEMBERED_CALLS)
        self._refused: deque[int] = deque(maxlen=_REMEMBERED_CALLS)
        self._trials: deque[_Trial] = deque(maxlen=_TRIALS)
        self._noise = 0.0
        self._bucket: Bucket | None = None
        self._base = 0.0
        self._cut_at = float("-inf")
        self._sent_before_cut, self._refused_since_cut = sent, 0
        self._cut_is_due = False

    @property
    def per_second(self) -> float | None:
        return self._bucket.per_second if self._bucket else None

    @property
    def _accepted_since_cut(self) -> int:
        return self.sent - self._sent_before_cut - self._refused_since_cut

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
        if factor != 1:
            self._trials.clear()

    def seconds_until_next(self, now: float) -> float:
        if self._cut_is_due:
            self._cut(now)
        if self._bucket is None:
            return 0
        progress = max(self._accepted_since_cut / _WINDOW_CALLS, (now - self._cut_at) / 20)
        growth = 1 + progress / 10 + (progress / 2) ** 3
        if growth > _FORGET_AT_GROWTH:
            self._lift()
            return 0
        self._bucket.set_rate(self._base * growth, now)
        return self._bucket.seconds_until(1, now)

    def note_sent(self, now: float) -> int:
        self.sent += 1
        self._sent_at.append((self.sent, now))
        if self._bucket:
            self._bucket.take(1)
        return self.sent

    def note_refusal(self, number: int) -> bool:
        """Record a refusal, and return whether refusals now stand out from the noise.

        The cut waits for the next call, by when the rest of this wave has been answered.
        """
        self._refused.append(number)
        stands_out = self._stands_out(number)
        if number > self._sent_before_cut:
            self._refused_since_cut += 1
            self._cut_is_due |= stands_out or (self._bucket is not None and not self._noise)
        return stands_out

    def _stands_out(self, number: int) -> bool:
        """Whether refusals are too frequent to be chance.

        This goes by the order of sending, since refusals come back sooner than replies.
        """
        noise = max(self._noise, _USUAL_NOISE)
        nearby = {each for each in self._refused if number - _WINDOW_CALLS < each <= number}
        in_a_row = next(back for back in range(_WINDOW_CALLS + 1) if number - back not in nearby)
        expected = _WINDOW_CALLS * noise
        most = expected + _DEVIATIONS * math.sqrt(expected * (1 - noise))
        return noise**in_a_row < _BY_CHANCE or len(nearby) > most

    def _cut(self, now: float) -> None:
        self._cut_is_due = False
        # With next to nothing accepted, refusals tell of an outage and not of a rate.
        if self._accepted_since_cut < _FEWEST_SAMPLES:
            return
        refused = set(self._refused)
        accepted = [at for number, at in self._sent_at if number not in refused][-_WINDOW_CALLS:]
        if not accepted:
            return
        rate = len(accepted) / max(now - accepted[0], 0.1) / (1 - self._noise)
        if self._bucket:
            sent = self.sent - self._sent_before_cut
            tried = min(self._base, sent / max(now - self._cut_at, 0.001))
            self._trials.append(_Trial(tried, sent, self._refused_since_cut))
            if self._cuts_made_no_difference(self._bucket.per_second):
                trials = self._trials
                share = sum(t.refused for t in trials) / sum(t.sent for t in trials)
                self._noise = min(share, _MOST_NOISE)
                self._lift()
                return
            rate = min(self._bucket.per_second, max(rate / _CUT, self._bucket.per_second / 2))
        # The noise may have ended, so it has to be shown afresh from time to time.
        self._noise = 0.9 * self._noise if self._noise > 0.02 else 0
        self._base, self._cut_at = _CUT * rate, now
        self._sent_before_cut, self._refused_since_cut = self.sent, 0
        self._bucket = Bucket(self._base, now)

    def _cuts_made_no_difference(self, refused_rate: float) -> bool:
        """Whether lowering the rate has made no difference.

        A limit below the rate just refused would have refused more at the higher ones.
        """
        faster = [trial for trial in self._trials if trial.per_second > refused_rate]
        due = sum(trial.sent * (1 - refused_rate / trial.per_second) for trial in faster)
        return due > 1.3 * sum(trial.refused for trial in faster) + 3

    def _lift(self) -> None:
        self._bucket = None
        self._trials.clear()


class Bucket:
    def __init__(self, per_second: float, now: float, *, fullness: float = 0) -> None:
        self.per_second = per_second
        self._level = fullness * self._capacity
        self._filled_at = now

    def seconds_until(self, amount: float, now: float) -> float:
        """Return the wait until an amount can be taken.

        An amount larger than the bucket needs only a full one, and leaves a debt.
        """
        self._fill(now)
        return max(0.0, (min(amount, self._capacity) - self._level) / self.per_second)

    def take(self, amount: float) -> None:
        """Take tokens from the bucket. A negative amount is a refund."""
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
