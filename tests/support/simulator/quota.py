"""Limits on requests and tokens, enforced by the second as providers do."""

import time
from math import inf

from .answers import Error


class Bucket:
    """Holds one second's worth. It may go into debt, since output is charged afterwards."""

    def __init__(self, per_minute, clock):
        self.per_minute = per_minute
        self._clock = clock
        self._level = inf
        self._filled_at = clock()

    @property
    def remaining(self):
        return max(0, int(self._refill()))

    @property
    def seconds_until_full(self):
        return self.seconds_until(inf)

    def seconds_until(self, amount):
        if not self.per_minute:
            return 0
        missing = min(amount, self._capacity) - self._refill()
        return max(0, missing * 60 / self.per_minute)

    def take(self, amount):
        if self.per_minute:
            self._level = self._refill() - amount

    @property
    def _capacity(self):
        return max(1, self.per_minute / 60)

    def _refill(self):
        now = self._clock()
        gained = (now - self._filled_at) * self.per_minute / 60
        self._level, self._filled_at = min(self._capacity, self._level + gained), now
        return self._level


class Quota:
    def __init__(self, rpm=None, tpm=None, clock=time.monotonic):
        self.requests = Bucket(rpm, clock)
        self.tokens = Bucket(tpm, clock)

    @property
    def buckets(self):
        """The limits in force, by the name that they have in headers."""
        named = {"requests": self.requests, "tokens": self.tokens}
        return {name: bucket for name, bucket in named.items() if bucket.per_minute}

    def admit(self, input_tokens):
        """Charge for a request, or return the error that turns it away."""
        if input_tokens > (self.tokens.per_minute or inf):
            limit = f"Limit {self.tokens.per_minute}, Requested {input_tokens}"
            return Error(429, f"Request too large on tokens per min (TPM): {limit}.")
        if wait := self.requests.seconds_until(1):
            return Error(429, "Rate limit reached on requests per min (RPM).", retry_after=wait)
        if wait := self.tokens.seconds_until(input_tokens):
            return Error(429, "Rate limit reached on tokens per min (TPM).", retry_after=wait)
        self.requests.take(1)
        self.tokens.take(input_tokens)
        return None
