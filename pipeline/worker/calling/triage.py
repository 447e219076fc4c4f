"""Deciding whose fault a fault is, and so what follows from it, for live calls and batches."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from pipeline.errors import Stopped
from pipeline.extraction.attempts import Attempt, Verdict
from pipeline.extraction.messages import Reply
from pipeline.providers.response import Fault, Remedy
from pipeline.worker.calling.health import Health
from pipeline.worker.calling.route import PASSING
from pipeline.worker.calling.strategy import StrategySelector

_STRIKES_TO_FAIL = 8
_SUSPICION_FOR_A_CHECK = 4
_BATCH_ERRORS_TO_FAIL = 3
_FEW_REQUESTS = 10
_NEVER_REACHED_SECONDS = 30


class LiveEvidence:
    """What other calls show about one request. For want of any, it sends a health check."""

    def __init__(self, health: Health, send_check: Callable[[], Awaitable[Attempt]]) -> None:
        self.checks: list[Attempt] = []
        """The health checks that are not in the lineage yet."""
        self._health = health
        self._send_check = send_check
        self._replies_seen = health.replies
        self._suspicion = self._strikes = 0

    async def fails_alone(self, fault: Fault) -> bool:
        """A passing fault counts against the request only while other calls succeed."""
        health = self._health
        others_succeed, self._replies_seen = health.replies > self._replies_seen, health.replies
        if fault.remedy is Remedy.THROTTLE or fault.code == "unreachable":
            return False
        weight = 3 if fault.code == "timeout" else 1  # A call that timed out is likely billed.
        self._suspicion += weight
        in_doubtful_outage = health.is_down and fault.remedy is Remedy.RETRY and self._suspicion > 1
        is_in_doubt = in_doubtful_outage or self._suspicion >= _SUSPICION_FOR_A_CHECK
        if others_succeed:
            self._strikes += weight if fault.remedy is Remedy.RETRY else 0
        elif is_in_doubt and await self._passes_check():
            self._replies_seen = health.replies
            self._strikes += 3
        return self._strikes >= _STRIKES_TO_FAIL

    async def stop_unless_others_pass(self, fault: Fault) -> None:
        if not (self._health.replies or await self._passes_check()):
            raise Stopped(fault.code, f"Every request is rejected. {fault.message}")

    async def _passes_check(self) -> bool:
        self.checks.append(check := await self._send_check())
        check.verdict.outcome = "transport_error"
        if check.reply:
            check.verdict = Verdict("alive")
        return check.reply is not None


class BatchEvidence(NamedTuple):
    """What the rest of a batch, and the batches before it, show about one request."""

    requests: int
    replies: int
    has_answered_lately: bool
    earlier: Sequence[Attempt]

    async def fails_alone(self, fault: Fault) -> bool:
        errors = [attempt.verdict.error for attempt in self.earlier]
        count = 1 + sum(error is not None and error.code == fault.code for error in errors)
        is_well = self.replies > 0 or self.has_answered_lately
        return fault.remedy is Remedy.RETRY and is_well and count >= _BATCH_ERRORS_TO_FAIL

    async def stop_unless_others_pass(self, fault: Fault) -> None:
        if not (self.replies or (self.has_answered_lately and self.requests <= _FEW_REQUESTS)):
            raise batch_rejected(fault.message)


async def triage(
    result: Reply | Fault,
    attempt: Attempt,
    selector: StrategySelector,
    evidence: LiveEvidence | BatchEvidence,
) -> Fault | None:
    """Blame the document (its attempt is `rejected`), the strategy or the run (Stopped).

    Returns the fault if none of them is to blame, and the same request should go again.
    """
    if isinstance(result, Reply):
        selector.note_reply(attempt)
    elif result.remedy is Remedy.STOP:
        raise Stopped(result.code, result.message)
    elif result.remedy is Remedy.STEP_DOWN:
        selector.note_rejection(attempt.strategy, result.message)
    elif result.remedy in PASSING:
        if not await evidence.fails_alone(result):
            return result
        attempt.verdict.outcome = "rejected"
    elif result.code == "request_rejected":
        attempt.verdict.outcome = "transport_error"  # This outcome stands if the run stops.
        await evidence.stop_unless_others_pass(result)
        attempt.verdict.outcome = "rejected"
    return None


def stop_if_outage_is_long(health: Health, fault: Fault, patience_seconds: float) -> None:
    if fault.code == "unreachable" and not health.replies:
        # An address that has never answered is more likely wrong than down.
        patience_seconds = min(patience_seconds, _NEVER_REACHED_SECONDS)
    if not patience_seconds:
        raise Stopped("outage", f"{health.name} is failing. {fault.message}")
    if health.seconds_failing + (fault.retry_after_seconds or 0) > patience_seconds:
        raise Stopped(
            "outage",
            f"{health.name} gives no reply within {patience_seconds:g} seconds. {fault.message} "
            "Check its address and status, or raise --max-outage.",
        )


def batch_rejected(reason: str) -> Stopped:
    return Stopped("batch_rejected", f"The provider rejected the batch. {reason.rstrip('.')}.")
