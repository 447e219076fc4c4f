"""Noticing that a provider is down, and when to try it again."""

import logging

from pipeline.clock import Clock
from pipeline.providers.response import Fault, Remedy

log = logging.getLogger("pipeline")

_FAULTS_IN_AN_OUTAGE = 5
_LONGEST_PROBE_GAP_SECONDS = 10


class Health:
    """How one endpoint is doing. Several faults in a row take it down, and any reply ends that."""

    def __init__(self, name: str, clock: Clock) -> None:
        self.replies = 0
        self.is_down = False
        self.name = name
        self.last_words = ""
        """The message of the latest fault."""
        self._clock = clock
        self._faults_in_a_row = 0
        self._failing_since: float | None = None
        self._probe_gap = self._next_probe = 0.0

    @property
    def seconds_failing(self) -> float:
        return 0 if self._failing_since is None else self._clock.monotonic() - self._failing_since

    @property
    def seconds_until_probe(self) -> float:
        return max(0, self._next_probe - self._clock.monotonic()) if self.is_down else 0

    def note_reply(self) -> None:
        if self.is_down:
            log.info("%s answers again.", self.name)
        self.replies += 1
        self.is_down, self._faults_in_a_row, self._failing_since = False, 0, None

    def note_fault(self, fault: Fault, calls_in_flight: int = 0) -> None:
        self.last_words = fault.message
        if self._failing_since is None:
            self._failing_since = self._clock.monotonic()
        if fault.remedy is Remedy.THROTTLE:
            return
        self._faults_in_a_row += 1
        # Of many calls sent at once, the few that are refused come back first.
        enough = max(_FAULTS_IN_AN_OUTAGE, calls_in_flight / 2)
        if self._faults_in_a_row >= enough and not self.is_down:
            self.is_down, self._probe_gap = True, 0.25
            self.note_probe()

    def note_probe(self) -> None:
        self._probe_gap = min(_LONGEST_PROBE_GAP_SECONDS, 1.5 * self._probe_gap)
        self._next_probe = self._clock.monotonic() + self._probe_gap
