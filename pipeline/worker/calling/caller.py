"""Making a conversation's live calls, through faults and outages."""

from dataclasses import replace
from functools import partial

import tenacity

from pipeline.clock import Clock
from pipeline.concurrency import Flag
from pipeline.errors import Stopped
from pipeline.extraction.attempts import Attempt
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.messages import Reply, Request
from pipeline.extraction.prompts import document_message
from pipeline.extraction.steps import CallModel, Choice, Policy
from pipeline.options import WorkOptions
from pipeline.providers.response import Fault, Remedy
from pipeline.worker.calling.budget import Budget
from pipeline.worker.calling.calls import attempt_from
from pipeline.worker.calling.route import PASSING, Route
from pipeline.worker.calling.sender import Sender
from pipeline.worker.calling.triage import LiveEvidence, stop_if_outage_is_long, triage
from pipeline.worker.journal import Conversation
from pipeline.worker.stopping import Stop

_HEALTH_CHECK_CAP = 16
_backoff = tenacity.wait_exponential(multiplier=0.2, max=2) + tenacity.wait_random(0, 0.2)


class Caller:
    """The carrier of live calls: it has each sent, judged and triaged, and retries it."""

    def __init__(
        self,
        routes: list[Route],
        settings: WorkOptions,
        budget: Budget | None,
        stop: Stop,
        storage_is_ready: Flag,
        clock: Clock,
    ) -> None:
        self.routes = routes
        self.clock = clock
        self.sender = Sender(budget, stop, storage_is_ready, clock, settings)
        self.by_name = {route.name: route for route in routes}
        self._policies: dict[CompiledJob, Policy] = {}
        self._settings = settings

    def policy(self, job: CompiledJob) -> Policy:
        if policy := self._policies.get(job):
            return policy
        policy = Policy(tuple(route.choice(job) for route in self.routes), self._settings.repairs)
        # A route that is down changes its choice as time passes, so it cannot be cached.
        if not any(route.health.is_down for route in self.routes):
            self._policies[job] = policy
        return policy

    async def call(self, step: CallModel, conversation: Conversation) -> None:
        """Return once the conversation has moved on, or the step is no longer the right one."""
        route, job = self.by_name[step.choice.model], conversation.part.job
        evidence = LiveEvidence(route.health, partial(self._send_check, step, conversation))
        is_outdated = partial(self._is_outdated, step.choice, job)
        in_turn = partial(self.sender.in_turn, route, partial(route.is_open, job), is_outdated)
        if not (fault := await in_turn(partial(self._try, step, conversation, evidence))):
            return
        # Tenacity comes in only now, because setting it up costs a tenth of a whole call.
        first = [fault]
        retry = partial(self._try, replace(step, reason="retry"), conversation, evidence)

        async def next_fault() -> Fault | None:
            return first.pop() if first else await in_turn(retry)

        await tenacity.AsyncRetrying(
            retry=tenacity.retry_if_result(bool), wait=_retry_wait, sleep=self.sender.sleep
        )(next_fault)

    def _is_outdated(self, choice: Choice, job: CompiledJob) -> bool:
        route = self.by_name[choice.model]
        went_down = not choice.is_down and route.health.seconds_until_probe > 0
        has_other_strategy = route.selector(job).strategy != choice.strategy
        return has_other_strategy or (went_down and len(self.routes) > 1)

    async def _try(
        self, step: CallModel, conversation: Conversation, evidence: LiveEvidence
    ) -> Fault | None:
        """Returns the call's fault, if the same request should be tried again."""
        route = self.by_name[step.choice.model]
        result, attempt = await self._send(step, conversation)
        try:
            if isinstance(result, Fault) and result.remedy in PASSING and self._needs(route):
                stop_if_outage_is_long(route.health, result, self._settings.max_outage)
            return await triage(result, attempt, route.selector(conversation.part.job), evidence)
        except Stopped as reason:
            self.sender.stop.request(reason)
            raise
        finally:
            for made in (attempt, *evidence.checks):
                conversation.add(made)
            evidence.checks.clear()

    def _needs(self, route: Route) -> bool:
        """Whether a long outage of this route ends the run."""
        others_are_up = any(not r.health.is_down for r in self.routes if r is not route)
        return not (self._settings.follow or (others_are_up and route.health.is_down))

    async def _send_check(self, step: CallModel, conversation: Conversation) -> Attempt:
        """Send the job's prompt with a harmless document."""
        request = Request(step.request.prompt, [document_message("Hello.")], _HEALTH_CHECK_CAP)
        return (await self._send(CallModel(step.choice, "health_check", request), conversation))[1]

    async def _send(
        self, step: CallModel, conversation: Conversation
    ) -> tuple[Reply | Fault, Attempt]:
        route = self.by_name[step.choice.model]
        judged = partial(attempt_from, step, conversation.part, route.endpoint)
        response = await self.sender.send(
            route, step.request, conversation.journal.check, lambda r: conversation.add(judged(r))
        )
        if step.choice.strategy_in_doubt or isinstance(response.result, Fault):
            self._policies.clear()
        return response.result, judged(response)


def _retry_wait(state: tenacity.RetryCallState) -> float:
    assert state.outcome is not None
    fault: Fault = state.outcome.result()
    if fault.remedy is Remedy.THROTTLE:
        return 0  # The limiter holds this call back with all the others.
    return max(fault.retry_after_seconds or 0, _backoff(state))
