"""Making a conversation's live calls, through faults and outages."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import tenacity

from pipeline.clock import Clock
from pipeline.concurrency import Gate
from pipeline.errors import Stopped
from pipeline.extraction.attempts import Attempt, Verdict
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.messages import Reply, Request, Strategy
from pipeline.extraction.prompts import document_message, prompt_for
from pipeline.extraction.steps import CallModel, Choice, Policy
from pipeline.options import WorkOptions
from pipeline.providers.limits.limiter import GaveWay
from pipeline.providers.response import Fault, Remedy
from pipeline.worker.calling.budget import Budget
from pipeline.worker.calling.calls import attempt_from
from pipeline.worker.calling.evidence import LiveEvidence
from pipeline.worker.calling.route import PASSING, Route
from pipeline.worker.calling.sender import Sender
from pipeline.worker.calling.triage import stop_if_outage_is_long, triage
from pipeline.worker.journal import Conversation
from pipeline.worker.stopping import Stop

_DAILY_QUOTA_PAUSE_SECONDS = 3600
_backoff = tenacity.wait_exponential(multiplier=0.2, max=2) + tenacity.wait_random(0, 0.2)


class Caller:
    """The carrier of live calls: it has each sent, judged and triaged, and retries it."""

    def __init__(
        self,
        routes: list[Route],
        settings: WorkOptions,
        budget: Budget | None,
        stop: Stop,
        storage_is_ready: Gate,
        clock: Clock,
    ) -> None:
        self.routes = routes
        self.clock = clock
        self.sender = Sender(budget, stop, storage_is_ready, clock, settings)
        self.by_name = {route.name: route for route in routes}
        self.resting = 0
        """Calls that wait for their retry, and hold no slot meanwhile."""
        self._settings = settings

    def policy(self, job: CompiledJob) -> Policy:
        return Policy(tuple(route.choice(job) for route in self.routes), self._settings.repairs)

    async def call(self, step: CallModel, conversation: Conversation) -> None:
        """Return once the conversation has moved on, or the step is no longer the right one."""
        route, job = self.by_name[step.choice.model], conversation.part.job
        checks: list[Attempt] = []
        is_outdated = partial(self._is_outdated, step.choice, job, self._paused())
        check = partial(self.check, step, conversation, checks)
        evidence = LiveEvidence(route, step, check)
        in_turn = partial(self.sender.in_turn, route, partial(route.is_open, job), is_outdated)
        attempt = partial(self._try, conversation, evidence, checks)
        if not (fault := await in_turn(partial(attempt, step))):
            return
        # Tenacity comes in only now, because setting it up costs a tenth of a whole call.
        first = [fault]
        retry = partial(attempt, replace(step, reason="retry"))

        async def next_fault() -> Fault | None:
            return first.pop() if first else await in_turn(retry)

        await tenacity.AsyncRetrying(
            retry=tenacity.retry_if_result(bool), wait=partial(_retry_wait, route), sleep=self._rest
        )(next_fault)

    async def check(
        self,
        step: CallModel,
        conversation: Conversation,
        made: list[Attempt],
        strategy: Strategy,
        cap: int,
    ) -> Fault | None:
        """Send the job's prompt with a harmless document, and add the attempt to `made`."""
        prompt = prompt_for(conversation.part.job, strategy)
        request = Request(prompt, [document_message("Hello.")], cap)
        check = CallModel(step.choice, "health_check", request)
        try:
            result, attempt = await self._send(check, conversation)
        except GaveWay:
            return Fault(Remedy.RESEND, "paused", "The model is paused.")
        made.append(attempt)
        if isinstance(result, Reply):
            attempt.verdict = Verdict("alive")
            return None
        attempt.verdict.outcome = "transport_error"
        return result

    def _paused(self) -> list[bool]:
        """Which routes are paused. That matters only where there is a choice among them."""
        return [route.is_paused for route in self.routes] if len(self.routes) > 1 else []

    def _is_outdated(self, choice: Choice, job: CompiledJob, paused: list[bool]) -> bool:
        route = self.by_name[choice.model]
        went_down = not choice.is_down and route.health.seconds_until_probe > 0
        return (
            route.selector(job).strategy != choice.strategy
            or route.endpoint.max_output_tokens != choice.max_output_tokens
            or route.endpoint.context_window != choice.context_window
            or (len(self.routes) > 1 and (went_down or self._paused() != paused))
        )

    async def _try(
        self,
        conversation: Conversation,
        evidence: LiveEvidence,
        checks: list[Attempt],
        step: CallModel,
    ) -> Fault | None:
        """Returns a fault if the same request should be tried again."""
        with suppress(GaveWay):
            route = evidence.route
            result, attempt = await self._send(step, conversation)
            evidence.sent_by_then = route.traffic.sent
            try:
                if isinstance(result, Fault) and self._leaves_it_to_others(route, result):
                    return None
                selector = route.selector(conversation.part.job)
                fault = await triage(result, attempt, selector, evidence)
                if fault and fault.remedy in PASSING and self._needs(route):
                    stop_if_outage_is_long(route.health, fault, self._settings.max_outage)
                return fault
            except Stopped as reason:
                self.sender.stop.request(reason)
                raise
            finally:
                for made in (attempt, *checks):
                    conversation.add(made)
                checks.clear()
        return None

    def _leaves_it_to_others(self, route: Route, fault: Fault) -> bool:
        """A day's quota that is used up ends the run only if no other model can go on."""
        if fault.code != "daily_quota" or not self._has_stand_in(route):
            return False
        route.pause(fault, _DAILY_QUOTA_PAUSE_SECONDS)
        return True

    def _has_stand_in(self, route: Route) -> bool:
        return any(other.is_available for other in self.routes if other is not route)

    def _needs(self, route: Route) -> bool:
        """Whether a long outage of this route ends the run."""
        is_out = route.health.is_down or route.limiter.pause_seconds > 0
        is_stood_in_for = is_out and self._has_stand_in(route)
        return not (self._settings.follow or is_stood_in_for)

    async def _send(
        self, step: CallModel, conversation: Conversation
    ) -> tuple[Reply | Fault, Attempt]:
        """Raises GaveWay if, while the call waits, a model is paused or comes back."""
        route, paused = self.by_name[step.choice.model], self._paused()
        judged = partial(attempt_from, step, conversation.part, route.endpoint)
        response = await self.sender.send(
            route,
            step.request,
            conversation.journal.check,
            lambda abandoned: conversation.add(judged(abandoned)),
            lambda: self._paused() != paused,
        )
        return response.result, judged(response)

    async def _rest(self, seconds: float) -> None:
        self.resting += 1
        try:
            await self.sender.sleep(seconds)
        finally:
            self.resting -= 1


def _retry_wait(route: Route, state: tenacity.RetryCallState) -> float:
    assert state.outcome is not None
    fault: Fault = state.outcome.result()
    hint, pause = fault.retry_after_seconds or 0, route.limiter.pause_seconds
    if pause > 0.9 * hint:
        return 0  # The limiter holds this call back with all the others.
    return max(hint, _backoff(state))
