"""Making a conversation's live calls, through faults and outages."""

from dataclasses import dataclass, field, replace
from functools import partial

import anyio
import tenacity

from pipeline.clock import Clock
from pipeline.concurrency import Gate
from pipeline.errors import Stopped
from pipeline.extraction.attempts import MAY_BE_BILLED, Attempt, AttemptOutcome, Verdict, failed
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.judge import judge
from pipeline.extraction.messages import Reply, Request, Strategy
from pipeline.extraction.plan import Part
from pipeline.extraction.prompts import document_message, input_tokens, prompt_for
from pipeline.extraction.steps import CallModel, Policy
from pipeline.options.methods import WorkOptions
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.limits.limiter import GaveWay, Ticket
from pipeline.providers.response import Fault, Remedy, Response, Usage
from pipeline.worker.budget import Budget
from pipeline.worker.evidence import LiveEvidence
from pipeline.worker.journal import Conversation
from pipeline.worker.route import PASSING, Route
from pipeline.worker.stopping import Stop
from pipeline.worker.strategy import StrategySelector
from pipeline.worker.triage import stop_if_outage_is_long, triage

_DAILY_QUOTA_PAUSE_SECONDS = 3600
_backoff = tenacity.wait_exponential(multiplier=0.2, max=2) + tenacity.wait_random(0, 0.2)

_HELLO = document_message("Hello.")
_ABANDONED = Response(Fault(Remedy.WAIT, "abandoned", "The worker stopped before the reply came."))

_OUTCOMES: dict[Remedy, AttemptOutcome] = {
    Remedy.STEP_DOWN: "strategy_rejected",
    Remedy.SHORTEN: "too_long",
    Remedy.FAIL: "rejected",
}
_MOST_TOKENS_FOR_ONE_ESTIMATED = 3
_LONG_REASONING_TOKENS = 32_000


@dataclass(slots=True)
class _Call:
    """One step of a conversation, through all its tries."""

    step: CallModel
    conversation: Conversation
    route: Route
    selector: StrategySelector
    paused: list[bool] | None
    """Which routes were paused when the model was chosen. None if there is no choice."""
    replies_seen: int
    evidence: LiveEvidence | None = None
    """It is made at the first fault, since most calls meet none."""
    checks: list[Attempt] = field(default_factory=list)


class Caller:
    """The carrier of live calls. It sends each, has it judged, and retries it through faults."""

    def __init__(
        self,
        routes: list[Route],
        settings: WorkOptions,
        budget: Budget | None,
        stop: Stop,
        storage_is_ready: Gate,
        clock: Clock,
    ) -> None:
        self.routes, self.budget, self.stop, self.clock = routes, budget, stop, clock
        self.by_name = {route.name: route for route in routes}
        self.retrying = 0
        """The calls that wait for their retry, and hold no slot meanwhile."""
        self._settings = settings
        self._storage_is_ready = storage_is_ready
        self._has_fallbacks = len(routes) > 1

    def policy(self, job: CompiledJob) -> Policy:
        choices = [route.choice(job) for route in self.routes if not route.is_retired]
        return Policy(tuple(choices), self._settings.repairs)

    def retire(self, route: Route, said: str) -> bool:
        """Pass over a model that its provider no longer has. Returns False if it is the last."""
        if all(other.is_retired for other in self.routes if other is not route):
            return False
        route.retire(said)
        return True

    async def call(self, step: CallModel, conversation: Conversation) -> None:
        """Make a call. Returns once the conversation has moved on, or the step is outdated."""
        route = self.by_name[step.choice.model]
        selector = route.selector(conversation.part.job)
        paused = self._paused() if self._has_fallbacks else None
        call = _Call(step, conversation, route, selector, paused, route.health.replies)
        if fault := await self._try(call, step):
            await self._retry(call, fault)

    async def check(
        self,
        step: CallModel,
        conversation: Conversation,
        made: list[Attempt],
        strategy: Strategy,
        cap: int,
    ) -> Fault | None:
        """Send the job's prompt with a harmless document, and add the attempt to `made`."""
        route, prompt = self.by_name[step.choice.model], prompt_for(conversation.part.job, strategy)
        check = CallModel(step.choice, "health_check", Request(prompt, [_HELLO], cap))
        try:
            response = await self.send(route, check.request, check, conversation)
        except GaveWay:
            return Fault(Remedy.RESEND, "paused", "The model is paused.")
        made.append(attempt := attempt_from(check, conversation.part, route.endpoint, response))
        if isinstance(response.result, Reply):
            attempt.verdict = Verdict("alive")
            return None
        attempt.verdict.outcome = "transport_error"
        return response.result

    async def send(
        self,
        route: Route,
        request: Request,
        step: CallModel | None = None,
        conversation: Conversation | None = None,
    ) -> Response:
        """Take one request through the budget, the limiter and the wire.

        The conversation's journal may call it off, and is told if it is abandoned in flight.
        Raises GaveWay if a model is paused or comes back while the request waits.
        """
        endpoint, budget = route.endpoint, self.budget
        reserved, spent, worst = None, 0.0, 0.0
        paused = self._paused() if self._has_fallbacks else None
        try:
            if budget:
                worst = worst_cost(endpoint, request)
                with self.stop.scope():
                    reserved = await budget.reserve(worst, uncapped_cost(endpoint))
            size = input_tokens(request), request.max_output_tokens
            # A cancel scope costs CPU, so only a real wait gets one.
            can_go = self._storage_is_ready.is_set() and not self.stop.reason
            ticket = (
                can_go and route.limiter.acquire_nowait(*size)
            ) or await self._wait_for_ticket(route, size, paused)
            if conversation:
                conversation.journal.check()
            spent = reserved or 0  # The worst case stands until a response shows otherwise.
            number, answered = route.traffic.begin(), None
            try:
                response = await endpoint.call(request, route.timeout_seconds)
                answered = request.prompt if isinstance(response.result, Reply) else None
            except anyio.get_cancelled_exc_class():
                if step and conversation:
                    conversation.add(attempt_from(step, conversation.part, endpoint, _ABANDONED))
                raise
            finally:
                route.traffic.end(number, answered)
            response.latency_ms = round(1000 * (self.clock.monotonic() - ticket.sent_at))
            route.note_response(ticket, response)
            cost = endpoint.cost(response.usage) if budget and response.usage else None
            if cost is not None or not (answered or _may_be_billed(response.result)):
                spent = cost or 0
            return response
        finally:
            if budget and reserved is not None:
                budget.release(reserved, spent, worst)

    async def sleep(self, seconds: float) -> None:
        """Sleep, unless the session is told to stop."""
        with self.stop.scope():
            await self.clock.sleep(seconds)

    async def _try(self, call: _Call, step: CallModel) -> Fault | None:
        """Send a step once, in a slot. Returns a fault if the same request should go again."""
        route, conversation = call.route, call.conversation
        has_waited = not route.slots.acquire_nowait()
        if has_waited:
            await route.slots.acquire(self.stop)
        goes_alone = False
        try:
            if route.health.is_down or not call.selector.is_decided:
                has_waited, goes_alone = True, await self._wait_to_go_alone(call)
            if (has_waited or call.evidence) and not goes_alone and self._is_outdated(call):
                return None
            response = await self.send(route, step.request, step, conversation)
            attempt = attempt_from(step, conversation.part, route.endpoint, response)
            try:
                if isinstance(response.result, Fault):
                    return await self._triage(call, response.result, attempt)
                call.selector.note_reply(attempt)
                return None
            except Stopped as reason:
                self.stop.request(reason)
                raise
            finally:
                conversation.add(attempt)
                while call.checks:
                    conversation.add(call.checks.pop(0))
        except GaveWay:
            return None
        finally:
            if goes_alone:
                route.one_at_a_time.release()
            route.slots.release()

    async def _wait_to_go_alone(self, call: _Call) -> bool:
        """Wait while a route takes one call at a time. Returns True if it is this call's turn."""
        route, has_turn = call.route, False
        with self.stop.scope():
            await route.one_at_a_time.acquire()
        try:
            if (call.selector.is_decided and not route.health.is_down) or self._is_outdated(call):
                return False
            if route.health.is_down:
                await self.sleep(route.health.seconds_until_probe)
                route.health.note_probe()
            has_turn = True
            return True
        finally:
            if not has_turn:
                route.one_at_a_time.release()

    async def _wait_for_ticket(
        self, route: Route, size: tuple[int, int], paused: list[bool] | None
    ) -> Ticket:
        with self.stop.scope():
            while True:
                await self._storage_is_ready.wait()
                ticket = await route.limiter.acquire(
                    *size, lambda: paused is not None and self._paused() != paused
                )
                if self._storage_is_ready.is_set():
                    return ticket
                # Tickets that were kept through a wait would all be used together.
                route.limiter.refund(ticket)

    async def _triage(self, call: _Call, fault: Fault, attempt: Attempt) -> Fault | None:
        route = call.route
        # A day's quota that is used up ends the run only if no other model can go on.
        if fault.code == "daily_quota" and self._has_fallback(route):
            route.pause(fault, _DAILY_QUOTA_PAUSE_SECONDS)
            return None
        if route.is_retired:  # The call was under way already.
            attempt.verdict.outcome = "transport_error"
            return None
        if call.evidence is None:
            check = partial(self.check, call.step, call.conversation, call.checks)
            call.evidence = LiveEvidence(route, call.step, check, call.replies_seen)
        call.evidence.sent_by_then = route.traffic.sent
        try:
            again = await triage(fault, attempt, call.selector, call.evidence)
        except Stopped as reason:
            if reason.code == "unknown_model" and self.retire(route, str(reason)):
                return None
            raise
        if again and again.remedy in PASSING and self._depends_on(route):
            stop_if_outage_is_long(route.health, again, self._settings.max_outage)
        return again

    async def _retry(self, call: _Call, fault: Fault) -> None:
        first, step = [fault], replace(call.step, reason="retry")

        async def next_fault() -> Fault | None:
            return first.pop() if first else await self._try(call, step)

        async def sleep(seconds: float) -> None:
            self.retrying += 1
            try:
                await self.sleep(seconds)
            finally:
                self.retrying -= 1

        wait = partial(_retry_wait, call.route)
        await tenacity.AsyncRetrying(sleep, wait=wait, retry=tenacity.retry_if_result(bool))(
            next_fault
        )

    def _paused(self) -> list[bool]:
        return [route.is_paused or route.is_retired for route in self.routes]

    def _is_outdated(self, call: _Call) -> bool:
        """Whether the strategy, a limit or a model's health has changed since the step was made."""
        route, choice = call.route, call.step.choice
        went_down = not choice.is_down and route.health.seconds_until_probe > 0
        return (
            call.selector.strategy != choice.strategy
            or route.endpoint.window.cap != choice.max_output_tokens
            or route.endpoint.window.tokens != choice.context_window
            or (self._has_fallbacks and (went_down or self._paused() != call.paused))
        )

    def _has_fallback(self, route: Route) -> bool:
        return any(other.is_available for other in self.routes if other is not route)

    def _depends_on(self, route: Route) -> bool:
        """Whether a long outage of this route ends the run."""
        is_out = route.health.is_down or route.limiter.pause_seconds > 0
        return not (self._settings.follow or (is_out and self._has_fallback(route)))


def _retry_wait(route: Route, state: tenacity.RetryCallState) -> float:
    assert state.outcome is not None
    fault: Fault = state.outcome.result()
    hint, pause = fault.retry_after_seconds or 0, route.limiter.pause_seconds
    if pause > 0.9 * hint:
        return 0  # The limiter holds this call back with all the others.
    return max(hint, _backoff(state))


def _may_be_billed(result: Reply | Fault) -> bool:
    return isinstance(result, Fault) and result.code in MAY_BE_BILLED


def worst_cost(endpoint: Endpoint, request: Request, *, batch: bool = False) -> float:
    most = Usage(_MOST_TOKENS_FOR_ONE_ESTIMATED * input_tokens(request), request.max_output_tokens)
    return endpoint.cost(most, batch=batch) or 0


def uncapped_cost(endpoint: Endpoint) -> float:
    """What long reasoning costs, where it may not count against the output cap."""
    return 0 if endpoint.caps_reasoning else endpoint.cost(Usage(0, _LONG_REASONING_TOKENS)) or 0


def attempt_from(
    step: CallModel, part: Part, endpoint: Endpoint, response: Response, batch_id: int | None = None
) -> Attempt:
    """Judge a response as one task's attempt, whether it came live or in a batch."""
    result = response.result
    if isinstance(result, Reply):
        if step.placeholders is not None:
            result = step.placeholders.restore(result, is_json=not part.job.is_text)
        reply = result
        verdict = step.read_pack(reply) if step.read_pack else judge(part.job, part.text, reply)
    else:
        outcome = _OUTCOMES.get(result.remedy, "transport_error")
        reply, verdict = None, failed(outcome, result.code, result.message)
    attempt = Attempt(
        step.reason,
        verdict,
        step.choice.model,
        strategy=step.request.prompt.strategy,
        reply=reply,
        max_output_tokens=step.request.max_output_tokens,
        status=response.status,
        served_model=response.served_model,
        fingerprint=response.fingerprint,
        latency_ms=response.latency_ms,
        batch_id=batch_id,
    )
    if usage := response.usage:
        attempt.input_tokens, attempt.output_tokens = usage.input_tokens, usage.output_tokens
        attempt.cached_tokens = usage.cached_tokens
        attempt.reasoning_tokens = usage.reasoning_tokens
        attempt.cost = endpoint.cost(usage, batch=batch_id is not None)
    return attempt
