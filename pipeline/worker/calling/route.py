"""One model with all that a process has learnt about calling it."""

import anyio

from pipeline.clock import Clock
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.messages import Reply
from pipeline.extraction.steps import Choice
from pipeline.options import WorkOptions
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.limits.limiter import Limiter, Ticket
from pipeline.providers.response import Limits, Remedy, Response
from pipeline.worker.calling.health import Health
from pipeline.worker.calling.strategy import StrategySelector

PASSING = (Remedy.RETRY, Remedy.WAIT, Remedy.THROTTLE)
"""Faults after which the same request may well succeed."""


class Route:
    """An endpoint with its limiter, its health, its slots and each job's strategy."""

    def __init__(
        self, name: str, endpoint: Endpoint, settings: WorkOptions, concurrency: int, clock: Clock
    ) -> None:
        self.name = name
        self.endpoint = endpoint
        ceilings = Limits(requests=settings.rpm, tokens=settings.tpm)
        self.limiter = Limiter(ceilings, clock, counts_cap=endpoint.quota_counts_cap)
        self.health = Health(name, clock)
        self.concurrency = min(concurrency, endpoint.max_concurrency or concurrency)
        self.slots = anyio.Semaphore(self.concurrency, fast_acquire=True)
        self.single_file = anyio.Lock(fast_acquire=True)
        """A call holds this while the endpoint is unproven or down."""
        self._named = None if settings.strategy == "auto" else settings.strategy
        self._selectors: dict[str, StrategySelector] = {}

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
            self.health.seconds_until_probe > 0,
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
            return
        limiter.refund(ticket)
        if result.remedy is Remedy.THROTTLE:
            limiter.pause(result.retry_after_seconds or None)
        if result.remedy is Remedy.THROTTLE or result.code == "overloaded":
            limiter.slow_down(ticket)
        if result.remedy in PASSING:
            self.health.note_fault(result)
