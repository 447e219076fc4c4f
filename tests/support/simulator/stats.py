"""Counters that stay small however many calls there are."""

import time
from collections import Counter


class Stats:
    def __init__(self):
        self.calls = 0
        self.in_flight = 0
        self.peak_in_flight = 0
        self.statuses = Counter()
        self.seconds = []  # what was answered in each second since the first call
        self._first_call_at = None

    def arrived(self):
        self._first_call_at = self._first_call_at or time.monotonic()
        self.calls += 1
        self.in_flight += 1
        self.peak_in_flight = max(self.peak_in_flight, self.in_flight)

    def left(self, call):
        self.in_flight -= 1
        self.statuses[call.status] += 1
        if call.usage:
            this_second = self._this_second()
            this_second["requests"] += 1
            this_second["tokens"] += sum(call.usage)

    def as_dict(self):
        return {
            "calls": self.calls,
            "answered": self.statuses[200],
            "rate_limited": self.statuses[429],
            "peak_in_flight": self.peak_in_flight,
            "seconds": self.seconds,
        }

    def _this_second(self):
        index = int(time.monotonic() - self._first_call_at)
        while len(self.seconds) <= index:
            self.seconds.append({"requests": 0, "tokens": 0})
        return self.seconds[index]
