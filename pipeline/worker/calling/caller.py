"""Making live calls: under the limiter and the budget, through faults and outages."""

import asyncio
from dataclasses import replace

import tenacity

from pipeline.clock import Clock
from pipeline.concurrency import Flag
from pipeline.errors import Stopped
from pipeline.extraction.attempts import Attempt, Verdict
from pipeline.extraction.job.compiled import CompiledJob
from pipeline.extraction.messages import Reply, Request
from pipeline.extraction.prompts import document_message
from pipeline.extraction.steps import CallModel, Policy
from pipeline.providers.response import Fault, Remedy, Response
from pipeline.worker.calling.budget import Budget
from pipeline.worker.calling.calls import attempt_from, input_tokens, worst_cost
from pipeline.worker.calling.health import Strikes
from pipeline.worker.calling.route import PASSING, Route
from pipeline.worker.journal import Conversation
from pipeline.worker.settings import Settings
from pipeline.worker.stopping import Stop

_ABANDONED = Response(Fault(Remedy.WAIT, "abandoned", "The worker stopped before the reply came."))
_HEALTH_CHECK_CAP = 16
_NEVER_REACHED_SECONDS = 30
_backoff = tenacity.wait_exponential(multiplier=0.2, max=2) + tenacity.wait_random(0, 0.2)


class Caller:
    def __init__(
        self,
        routes: list[Route],
        settings: Settings,
        budget: Budget | None,
        stop: Stop,
        storage_is_ready: Flag,
        clock: Clock,
    ) -> None:
        self.routes = routes
        self._by_name = {route.name: route for route in routes}
        self._policies: dict[CompiledJob, Policy] = {}
        self._settings = settings
        self._budget = budget
        self._stop = stop
        self._storage_is_ready = storage_is_ready
        self.clock = clock

    def policy(self, job: CompiledJob) -> Policy:
        if policy := self._policies.get(job):
            return policy
        policy = Policy(tuple(route.choice(job) for route in self.routes), self._settings.repairs)
        if not any(route.health.is_down for route in self.routes):  # That changes with time.
            self._policies[job] = policy
        return policy

    async def call(self, step: CallModel, conversation: Conversation) -> None:
        """Return once the conversation has moved on, or the step is no longer the right one."""
        route = self._by_name[step.choice.model]
        strikes = Strikes(route.health.replies)
        if not (fault := await self._take_turn(route, step, conversation, strikes)):
            return
        # Tenacity comes in only now: setting it up costs a tenth of a whole call.
        first, retry = [fault], replace(step, reason="retry")

        async def next_fault() -> Fault | None:
            if first:
                return first.pop()
            return await self._take_turn(route, retry, conversation, strikes)

        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_result(bool), wait=_retry_wait, sleep=self._sleep
        )
        await retrying(next_fault)

    async def _take_turn(
        self, route: Route, step: CallModel, conversation: Conversation, strikes: Strikes
    ) -> Fault | None:
        """One try. Returns its fault, if the same request should be tried again."""
        job = conversation.part.job
        with self._stop.scope():
            await route.slots.acquire()
        try:
            if not route.is_open(job):
                with self._stop.scope():
                    await route.single_file.acquire()
                try:
                    if self._is_outdated(route, step, job):
                        return None
                    if not route.is_open(job):
                        return await self._try_alone(route, step, conversation, strikes)
                finally:
                    route.single_file.release()
            if self._is_outdated(route, step, job):
                return None
            return await self._try(route, step, conversation, strikes)
        finally:
            route.slots.release()

    def _is_outdated(self, route: Route, step: CallModel, job: CompiledJob) -> bool:
        went_down = not step.choice.is_down and route.health.seconds_until_probe > 0
        has_other_strategy = route.selector(job).strategy != step.choice.strategy
        return has_other_strategy or (went_down and len(self.routes) > 1)

    async def _try_alone(
        self, route: Route, step: CallModel, conversation: Conversation, strikes: Strikes
    ) -> Fault | None:
        if route.health.is_down:
            await self._sleep(route.health.seconds_until_probe)
            route.health.note_probe()
        return await self._try(route, step, conversation, strikes)

    async def _try(
        self, route: Route, step: CallModel, conversation: Conversation, strikes: Strikes
    ) -> Fault | None:
        result, attempt = await self._send(route, step, conversation)
        selector = route.selector(conversation.part.job)
        made = [attempt]
        if step.choice.strategy_in_doubt:
            self._policies.clear()
        try:
            if isinstance(result, Reply):
                selector.note_reply(attempt)
            elif result.remedy is Remedy.STOP:
                raise Stopped(result.code, result.message)
            elif result.remedy is Remedy.STEP_DOWN:
                selector.note_rejection(attempt.strategy, result.message)
            elif result.remedy in PASSING:
                self._give_up_if_outage_is_long(route, result)
                is_in_doubt = strikes.note(result, route.health)
                if is_in_doubt and await self._is_well(route, step, conversation, made):
                    strikes.note_provider_is_well(route.health)
                if not strikes.is_out:
                    return result
                attempt.verdict.outcome = "rejected"
            elif result.code == "request_rejected" and not route.health.replies:
                # Nothing shows yet whether this document is at fault, or every one would be.
                attempt.verdict.outcome = "transport_error"
                if not await self._is_well(route, step, conversation, made):
                    raise Stopped(result.code, f"Every request is rejected. {result.message}")
                attempt.verdict.outcome = "rejected"
            return None
        except Stopped as reason:
            self._stop.request(reason)
            raise
        finally:
            for each in made:
                conversation.add(each)

    async def _is_well(
        self, route: Route, step: CallModel, conversation: Conversation, made: list[Attempt]
    ) -> bool:
        """Send the job's prompt with a harmless document, and add that call to `made`."""
        request = Request(step.request.prompt, [document_message("Hello.")], _HEALTH_CHECK_CAP)
        check = CallModel(step.choice, "health_check", request)
        result, attempt = await self._send(route, check, conversation)
        is_well = isinstance(result, Reply)
        attempt.verdict.outcome = "transport_error"
        if is_well:
            attempt.verdict = Verdict("alive")
        made.append(attempt)
        return is_well

    async def _send(
        self, route: Route, step: CallModel, conversation: Conversation
    ) -> tuple[Reply | Fault, Attempt]:
        request, endpoint, budget = step.request, route.endpoint, self._budget
        reserved, spent = None, 0.0
        try:
            with self._stop.scope():
                if budget:
                    reserved = await budget.reserve(worst_cost(endpoint, request))
                ticket = await route.limiter.acquire(
                    input_tokens(request), request.max_output_tokens
                )
                await self._storage_is_ready.wait()
            conversation.journal.check()
            spent = reserved or 0  # Until a response shows otherwise.
            try:
                response = await endpoint.call(request, self._settings.timeout)
            except asyncio.CancelledError:
                conversation.add(attempt_from(step, conversation.part, endpoint, _ABANDONED))
                raise
            latency_ms = round(1000 * (self.clock.monotonic() - ticket.sent_at))
            route.note_response(ticket, response)
            if isinstance(response.result, Fault):
                self._policies.clear()
            attempt = attempt_from(step, conversation.part, endpoint, response)
            attempt.latency_ms = latency_ms
            if attempt.cost is not None or not _may_be_billed(response.result):
                spent = attempt.cost or 0
            return response.result, attempt
        finally:
            if budget and reserved is not None:
                budget.settle(reserved, spent)

    def _give_up_if_outage_is_long(self, route: Route, fault: Fault) -> None:
        patience = self._settings.max_outage
        if fault.code == "unreachable" and not route.health.replies:
            patience = min(patience, _NEVER_REACHED_SECONDS)  # More likely a wrong address.
        others_are_up = any(not r.health.is_down for r in self.routes if r is not route)
        if self._settings.follow or (others_are_up and route.health.is_down):
            return
        if route.health.seconds_failing + (fault.retry_after_seconds or 0) > patience:
            raise Stopped(
                "outage",
                f"{route.name} gives no reply within {patience:g} seconds. {fault.message} "
                "Check its address and status, or raise --max-outage.",
            )

    async def _sleep(self, seconds: float) -> None:
        with self._stop.scope():
            await self.clock.sleep(seconds)


def _may_be_billed(result: Reply | Fault) -> bool:
    return isinstance(result, Reply) or result.code in ("timeout", "connection_lost")


def _retry_wait(state: tenacity.RetryCallState) -> float:
    assert state.outcome is not None
    fault: Fault = state.outcome.result()
    if fault.remedy is Remedy.THROTTLE:
        return 0  # The limiter holds this call back with all the others.
    return max(fault.retry_after_seconds or 0, _backoff(state))
