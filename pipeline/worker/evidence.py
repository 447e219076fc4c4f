"""What other calls, and harmless requests of our own, show about a fault."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from pipeline.extraction.attempts import Attempt
from pipeline.extraction.messages import Strategy
from pipeline.extraction.prompts import input_tokens, own_tokens
from pipeline.extraction.steps import CallModel
from pipeline.providers.response import Fault, Remedy
from pipeline.worker.route import Route

_STRIKES_TO_FAIL = 8
_SUSPICION_FOR_A_CHECK = 4
_TRIES_A_CHECK = 3
"""A check may take the quota's only free place, so the request gets several tries after it."""
_CHECKS_TO_FAIL = 4
_SHORT_TEXT_TOKENS = 400
_BATCH_ERRORS_TO_FAIL = 3
_FEW_REFUSALS = 3
_FEW_REQUESTS = 10

HealthCheck: TypeAlias = Callable[[Strategy, int], Awaitable[Fault | None]]
"""Sends the job's prompt with a harmless document, under a strategy and an output cap."""


@dataclass(slots=True)
class Evidence(ABC):
    """All that is known about one request, beyond what its fault says."""

    route: Route
    step: CallModel
    check: HealthCheck

    @property
    def may_be_too_long(self) -> bool:
        """Whether the request is larger than any that was answered, and its text is why."""
        request = self.step.request
        is_largest = input_tokens(request) > self.route.largest_answered
        return is_largest and own_tokens(request) > _SHORT_TEXT_TOKENS

    async def _usual_check(self) -> Fault | None:
        """Send a health check that differs from the request in the document alone."""
        cap = self.route.endpoint.max_output_tokens
        return await self.check(self.step.request.prompt.strategy, cap)

    @property
    def others_took_the_strategy(self) -> bool:
        """Whether there are replies under it that the selector has yet to see."""
        return False

    @property
    @abstractmethod
    def is_the_only_request(self) -> bool:
        """Whether there is no other work, which a stop would spare."""

    @abstractmethod
    async def fails_alone(self, fault: Fault) -> bool:
        """Whether a fault that ought to pass keeps coming to this request and to no other."""

    @abstractmethod
    async def fault_common_to_all_requests(self, refusal: Fault) -> Fault | None:
        """Return the fault that any request now meets, or None if the refusal is this one's own."""


@dataclass(slots=True)
class LiveEvidence(Evidence):
    """Goes by the calls beside this one. For want of any, it sends a health check."""

    replies_seen: int
    """How many replies the route had had when this request was last looked into."""
    sent_by_then: int = 0
    """How many calls the route had sent when the latest fault came."""
    _suspicion: int = 0
    _strikes: int = 0
    _throttles: int = 0
    _checks_passed: int = 0
    _was_refused: bool = False

    @property
    def is_the_only_request(self) -> bool:
        slots = self.route.slots  # Other work would have taken a second slot, if there is one.
        return self.route.traffic.sent == 1 and slots.in_use == 1 < slots.size

    async def fails_alone(self, fault: Fault) -> bool:
        if fault.remedy is Remedy.THROTTLE:
            # A busy flex tier turns long requests away as readily as short ones.
            if fault.code == "no_capacity":
                return False
            self._throttles += 1
            return await (self._never_fits() if self.may_be_too_long else self._is_singled_out())
        health = self.route.health
        others_succeed, self.replies_seen = health.replies > self.replies_seen, health.replies
        if fault.code == "unreachable":
            return False
        weight = 3 if fault.code == "timeout" else 1  # A call that timed out is likely billed.
        self._suspicion += weight
        in_doubtful_outage = health.is_down and fault.remedy is Remedy.RETRY and self._suspicion > 1
        is_in_doubt = in_doubtful_outage or self._suspicion >= _SUSPICION_FOR_A_CHECK
        if others_succeed:
            self._strikes += weight if fault.remedy is Remedy.RETRY else 0
        elif is_in_doubt and not await self._usual_check():
            self.replies_seen = health.replies
            self._strikes += 3
        return self._strikes >= _STRIKES_TO_FAIL

    async def _never_fits(self) -> bool:
        """A quota refuses any request now and then, but one beyond its size every time."""
        others_succeed = self.route.health.replies > self.replies_seen
        if self._throttles % _SUSPICION_FOR_A_CHECK == 0 and not others_succeed:
            await self._usual_check()
        return others_succeed and self._throttles > _SUSPICION_FOR_A_CHECK

    async def _is_singled_out(self) -> bool:
        """Whether check after check passes while this request, of no unusual size, never does.

        Other calls' replies show nothing here, since they may be what uses the quota up.
        """
        health = self.route.health
        if health.replies > self.replies_seen:
            self._checks_passed = 0
        elif self._throttles > _SUSPICION_FOR_A_CHECK and self._throttles % _TRIES_A_CHECK == 0:
            self._checks_passed = 0 if await self._usual_check() else self._checks_passed + 1
        self.replies_seen = health.replies
        return self._checks_passed >= _CHECKS_TO_FAIL

    async def fault_common_to_all_requests(self, refusal: Fault) -> Fault | None:
        # A reply to an earlier call shows nothing: the trouble may have only just begun.
        prompt, traffic = self.step.request.prompt, self.route.traffic
        others_pass = await traffic.answers_after(self.sent_by_then, prompt)
        if not others_pass and (drawn := await self._usual_check()):
            return drawn
        # What sounds like the account's trouble may have passed, so it has to come twice.
        is_unconfirmed = refusal.remedy is Remedy.STOP and not self._was_refused
        self._was_refused = True
        return Fault(Remedy.RESEND, refusal.code, refusal.message) if is_unconfirmed else None


@dataclass
class BatchFindings:
    """What one batch's responses show, taken together."""

    requests: int
    has_answered_lately: bool
    replies: int = 0
    faults: Counter[str] = field(default_factory=Counter)
    checks: dict[tuple[Strategy, int], Fault | None] = field(default_factory=dict)
    """Each health check is a live call, so it is made once for the whole batch."""


@dataclass
class BatchEvidence(Evidence):
    """Goes by the rest of the batch, and by the batches before it."""

    batch: BatchFindings
    earlier: Sequence[Attempt]

    @property
    def others_took_the_strategy(self) -> bool:
        return self.batch.replies > 0

    @property
    def is_the_only_request(self) -> bool:
        return self.batch.requests == 1

    async def fails_alone(self, fault: Fault) -> bool:
        errors = [attempt.verdict.error for attempt in self.earlier if not attempt.pack_size]
        count = 1 + sum(error is not None and error.code == fault.code for error in errors)
        is_well = self.batch.replies > 0 or self.batch.has_answered_lately
        if self.step.read_pack:  # Each further try may take a day, so a pack gets none.
            return fault.remedy is Remedy.RETRY and (is_well or not await self._usual_check())
        is_rare = self.batch.faults[fault.code] <= _FEW_REFUSALS
        may_be_own = fault.remedy is Remedy.RETRY or (fault.code == "rate_limited" and is_rare)
        if not (may_be_own and is_well and count >= _BATCH_ERRORS_TO_FAIL):
            return False
        drawn = await self._usual_check()  # The replies may all be from before an outage.
        return not (drawn and drawn.code == fault.code)

    async def fault_common_to_all_requests(self, refusal: Fault) -> Fault | None:
        batch = self.batch
        is_rare = batch.faults[refusal.code] <= _FEW_REFUSALS
        if batch.replies and is_rare and refusal.remedy is not Remedy.STOP:
            return None
        # The replies may all be from before the trouble began.
        drawn = await self._usual_check()
        if drawn and drawn.code == refusal.code:
            return drawn
        if batch.replies and self._may_have_been_put_right(refusal):
            return Fault(Remedy.RESEND, refusal.code, refusal.message)
        # A live check cannot clear the batch API itself, so several like refusals still blame it.
        points_at_the_text = batch.requests == 1 or refusal.code != "request_rejected"
        is_well = batch.has_answered_lately or (
            not drawn and (points_at_the_text or bool(self.step.read_pack))
        )
        is_few = batch.requests <= _FEW_REQUESTS or refusal.remedy is Remedy.SHORTEN
        if batch.replies or (is_well and (is_few or self.step.read_pack)):
            return None
        code = refusal.code if refusal.remedy is Remedy.STOP else "batch_rejected"
        return Fault(Remedy.STOP, code, refusal.message, is_certain=True)

    def _may_have_been_put_right(self, refusal: Fault) -> bool:
        """Whether an account's trouble may have passed since the batch met it.

        The check comes hours later, so known words of an account's trouble must come twice.
        """
        said = " ".join(message.content for message in self.step.request.messages).lower()
        is_known = refusal.remedy is Remedy.STOP and refusal.wording and refusal.wording not in said
        errors = (attempt.verdict.error for attempt in self.earlier)
        return bool(is_known) and all(not error or error.code != refusal.code for error in errors)
