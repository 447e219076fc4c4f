"""One model with all that a process has learnt about calling it."""

import logging

import anyio

from pipeline.clock import Clock
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.messages import Reply
from pipeline.extraction.steps import Choice
from pipeline.options import WorkOptions
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.limits.limiter import Limiter, Ticket
from pipeline.providers.response import Fault, Limits, Remedy, Response
from pipeline.worker.calling.health import Health
from pipeline.worker.calling.hindrance import Hindrance, hindrance_of
from pipeline.worker.calling.slots import Slots
from pipeline.worker.calling.strategy import StrategySelector
from pipeline.worker.calling.traffic import Traffic

log = logging.getLogger("pipeline")

PASSING = (Remedy.RETRY, Remedy.WAIT, Remedy.THROTTLE)
"""Faults after which the same request may well succeed."""

_LONG_PAUSE_SECONDS = 5
_LONG_THROTTLED_SECONDS = 2
_REPEAT_AFTER_SECONDS = 60
_RESIZE_EVERY_CALLS = 16


class Route:
    """An endpoint with its limiter, its health, its slots and each job's strategy."""

    def __init__(
        self,
        name: str,
        endpoint: Endpoint,
        settings: WorkOptions,
        concurrency: int,
        clock: Clock,
        endpoints: int = 1,
    ) -> None:
        self.name = name
        self.endpoint = endpoint
        ceilings = Limits(requests=settings.rpm, tokens=settings.tpm)
        self.limiter = Limiter(ceilings, clock, counts_cap=endpoint.quota_counts_cap)
        self.health = Health(name, clock)
        self.traffic = Traffic(clock)
        self.slots = Slots(
            min(concurrency, endpoint.max_concurrency or concurrency),
            is_fixed="concurrency" in settings.model_fields_set or bool(endpoint.max_concurrency),
            endpoints=endpoints,
        )
        self.largest_answered = 0
        """In estimated input tokens."""
        self.why_paused = "Another worker was told to wait."
        self.inquiry = anyio.Lock(fast_acquire=True)
        """Refusals are looked into one at a time, so that one health check serves many."""
        self.single_file = anyio.Lock(fast_acquire=True)
        """A call holds this while the endpoint is unproven or down."""
        self._named = None if settings.strategy == "auto" else settings.strategy
        self._selectors: dict[str, StrategySelector] = {}
        self._timeout_seconds = settings.timeout
        self._clock = clock
        self._logged_at: dict[str, float] = {}

    @property
    def concurrency(self) -> int:
        return self.slots.size

    @property
    def is_paused(self) -> bool:
        """For long, or again and again: a fallback should have the work meanwhile."""
        if not (seconds := self.limiter.pause_seconds):
            return False
        keeps_refusing = self.health.seconds_failing > _LONG_THROTTLED_SECONDS
        return keeps_refusing or seconds > _LONG_PAUSE_SECONDS

    @property
    def is_available(self) -> bool:
        return not (self.health.is_down or self.is_paused)

    def selector(self, job: CompiledJob) -> StrategySelector:
        """A job's chunks and merges go by its name, and so share its selector."""
        if job.name not in self._selectors:
            self._selectors[job.name] = StrategySelector(self.endpoint, job, self._named)
        return self._selectors[job.name]

    def choice(self, job: CompiledJob) -> Choice:
        selector, endpoint = self.selector(job), self.endpoint
        return Choice(
            self.name,
            selector.strategy,
            endpoint.max_output_tokens,
            endpoint.context_window,
            selector.is_in_doubt,
            self.health.seconds_until_probe > 0 or self.is_paused,
        )

    def is_open(self, job: CompiledJob) -> bool:
        return self.selector(job).is_settled and not self.health.is_down

    def note_response(self, ticket: Ticket, response: Response) -> None:
        result, limiter = response.result, self.limiter
        limiter.learn(response.limits)
        if isinstance(result, Reply):
            limiter.settle(ticket, response.usage)
            if self.health.is_down:
                limiter.forget_pace()
            self.health.note_reply()
            self.largest_answered = max(self.largest_answered, ticket.estimated_input)
            if self.health.replies % _RESIZE_EVERY_CALLS == 1 and limiter.quota_pace:
                pace = min(limiter.quota_pace, limiter.pace or limiter.quota_pace)
                self.slots.grow_for(pace * self.traffic.mean_seconds)
            return
        limiter.refund(ticket)
        if result.code == "timeout" and 2 * self.traffic.mean_seconds > self._timeout_seconds:
            self.slots.halve()
        if result.remedy is Remedy.THROTTLE or result.code == "overloaded":
            self.why_paused = result.message
            is_quota = result.remedy is Remedy.THROTTLE and result.code != "no_capacity"
            limiter.note_refusal(ticket, result.retry_after_seconds or None, is_quota=is_quota)
        if result.remedy in PASSING:
            self.health.note_fault(result, len(self.traffic.in_flight))
            if not self.is_available:
                self.explain()

    def pause(self, fault: Fault, seconds: float) -> None:
        self.why_paused = fault.message
        self.limiter.pause(seconds)
        self.explain()

    def explain(self) -> Hindrance | None:
        """What holds this route back. It is logged once, and again if it returns later."""
        if hindrance := hindrance_of(self):
            code, now = hindrance.code, self._clock.monotonic()
            if code not in self._logged_at or now - self._logged_at[code] > _REPEAT_AFTER_SECONDS:
                level = logging.INFO if code == "quota" else logging.WARNING
                data = {"event": "slow", "code": code}
                log.log(level, "%s", hindrance.message, extra={"data": data})
            self._logged_at[code] = now
        return hindrance
