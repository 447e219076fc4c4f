"""Telling a provider's outage from one document's bad luck."""

import logging
from dataclasses import dataclass

from pipeline.clock import Clock
from pipeline.providers.response import Fault, Remedy

log = logging.getLogger("pipeline")

_FAULTS_IN_AN_OUTAGE = 5
_LONGEST_PROBE_GAP_SECONDS = 10
_STRIKES_TO_FAIL = 8
_SUSPICION_FOR_A_CHECK = 4


class Health:
    """How one endpoint is doing."""

    def __init__(self, name: str, clock: Clock) -> None:
        self.replies = 0
        self.is_down = False
        self._name = name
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
            log.info("%s answers again.", self._name)
        self.replies += 1
        self.is_down, self._faults_in_a_row, self._failing_since = False, 0, None

    def note_fault(self, fault: Fault) -> None:
        if self._failing_since is None:
            self._failing_since = self._clock.monotonic()
        if fault.remedy is Remedy.THROTTLE:
            return
        self._faults_in_a_row += 1
        if self._faults_in_a_row >= _FAULTS_IN_AN_OUTAGE and not self.is_down:
            log.warning("%s is down; probing until it is back. %s", self._name, fault.message)
            self.is_down, self._probe_gap = True, 0.25
            self.note_probe()

    def note_probe(self) -> None:
        self._probe_gap = min(_LONGEST_PROBE_GAP_SECONDS, 1.5 * self._probe_gap)
        self._next_probe = self._clock.monotonic() + self._probe_gap


@dataclass(slots=True)
class Strikes:
    """The faults of one request. They count against it only while other calls succeed."""

    replies_seen: int
    suspicion: int = 0
    count: int = 0

    @property
    def is_out(self) -> bool:
        return self.count >= _STRIKES_TO_FAIL

    def note(self, fault: Fault, health: Health) -> bool:
        """Returns whether to ask the provider something harmless, for want of other calls."""
        others_succeed = health.replies > self.replies_seen
        self.replies_seen = health.replies
        if fault.remedy is Remedy.THROTTLE or fault.code == "unreachable":
            return False
        weight = 3 if fault.code == "timeout" else 1  # A call that timed out is likely billed.
        self.suspicion += weight
        if others_succeed:
            self.count += weight if fault.remedy is Remedy.RETRY else 0
            return False
        in_doubtful_outage = health.is_down and fault.remedy is Remedy.RETRY and self.suspicion > 1
        return in_doubtful_outage or self.suspicion >= _SUSPICION_FOR_A_CHECK

    def note_provider_is_well(self, health: Health) -> None:
        self.replies_seen = health.replies
        self.count += 3
