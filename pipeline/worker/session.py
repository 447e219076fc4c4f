"""One process at work: its models, its budget, and its standing with the other processes."""

import logging
import math
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from copy import copy
from typing import NamedTuple, Self, TypeAlias

from anyio.lowlevel import RunVar

from pipeline.clock import SYSTEM_CLOCK, Clock
from pipeline.concurrency import Gate, shielded, task_group
from pipeline.errors import Stopped, UsageError
from pipeline.extraction.attempts import History
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.messages import Message
from pipeline.extraction.model import Model
from pipeline.extraction.steps import Fail, Succeed
from pipeline.extraction.subject import Subject
from pipeline.options.methods import WorkOptions
from pipeline.options.sections import LimitOptions
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.factory import open_endpoint
from pipeline.providers.limits.limiter import Limiter
from pipeline.providers.response import Usage
from pipeline.store.database import Database
from pipeline.store.engine.dialect import Tx
from pipeline.store.queue import runs
from pipeline.worker.budget import Budget
from pipeline.worker.caller import Caller
from pipeline.worker.driver import extract_document
from pipeline.worker.journal import Journal
from pipeline.worker.packs import Member, Packer
from pipeline.worker.route import Route, concurrency_within_limit
from pipeline.worker.run import Run
from pipeline.worker.stopping import DRAIN_SECONDS, Stop
from pipeline.worker.strategy import StrategySelector

log = logging.getLogger("pipeline")

Opener: TypeAlias = Callable[[Model], Endpoint]

_HEARTBEAT_SECONDS = 0.25
_STANDING_SECONDS = 30
_OVERTIME_SECONDS = 0.75 * DRAIN_SECONDS
"""A call may be expected to end this long after the deadline."""

# Each event loop has its own, since neither sockets nor locks can pass between loops.
_users = RunVar[Counter[Endpoint]]("users")
_limiters = RunVar[dict[object, Limiter]]("limiters")


class Allowance(NamedTuple):
    """The money and time of one command, which all of its sessions share."""

    budget: Budget | None
    """None also for a named budget, which is shared through the database."""
    deadline_at: float

    @classmethod
    def of(cls, limits: LimitOptions, clock: Clock) -> Self:
        dollars = None if limits.budget else limits.max_cost
        seconds = math.inf if limits.deadline is None else limits.deadline
        return cls(None if dollars is None else Budget(dollars), clock.monotonic() + seconds)


class Session:
    """What every conversation of one run shares: routes, budget, stop and the run's row."""

    run: Run
    """Only a session with a database has one."""

    def __init__(
        self,
        endpoints: Sequence[Endpoint],
        settings: WorkOptions,
        database: Database | None,
        stop: Stop,
        allowance: Allowance | None = None,
    ) -> None:
        self.settings = settings
        self.stop = stop
        self.clock = database.clock if database else SYSTEM_CLOCK
        self.was_interrupted = True
        """Until the run ends by itself, and not by a cancellation or an error."""
        self.per_second = 0.0
        """Documents, for `status` to show."""
        self.database = database and database.for_session(settings.follow, self._is_hurried)
        self._is_busy = False
        self._delay: str | None = None
        self.budget, self.deadline_at = allowance or Allowance.of(settings, self.clock)

        most = concurrency_within_limit(settings.concurrency, len(endpoints))
        routes: list[Route] = []
        for endpoint in endpoints:
            # The same model at a second address needs a name of its own in the lineage.
            is_repeat = any(route.name == endpoint.name for route in routes)
            name = f"{endpoint.name}#{len(routes) + 1}" if is_repeat else endpoint.name
            routes.append(Route(name, endpoint, settings, most, self.clock, len(endpoints)))
        if settings.max_cost is not None and settings.budget:
            self.budget = Budget(
                settings.max_cost, settings.budget, self.database, lambda: self.run_id
            )
        self._writable = self.database.writable if self.database else Gate(is_set=True)
        self._call_on(routes)

    @property
    def run_id(self) -> int:
        return self.run.id if self.database else 0

    @property
    def is_busy(self) -> bool:
        return self._is_busy

    def _is_hurried(self) -> bool:
        return self.stop.is_urgent or self.clock.monotonic() > self.deadline_at

    @property
    def route_at_work(self) -> Route:
        routes = self.caller.routes
        return next((route for route in routes if route.is_available), routes[0])

    @property
    def concurrency(self) -> int:
        return self.route_at_work.concurrency

    def _call_on(self, routes: list[Route]) -> None:
        self.caller = Caller(
            routes, self.settings, self.budget, self.stop, self._writable, self.clock
        )
        self.packer = Packer(self.caller, self.settings)

    def branch(self, shared: Route, settings: WorkOptions) -> Self:
        """Make a session with one route and its own stop, under the same limiter and budget."""
        route = Route(
            shared.endpoint.name, shared.endpoint, settings, shared.concurrency, self.clock
        )
        route.limiter = shared.limiter
        branch = copy(self)
        branch.settings, branch.stop = settings, self.stop.branch()
        branch._call_on([route])
        return branch

    async def extract(
        self,
        job: CompiledJob,
        subject: Subject,
        history: History,
        journal: Journal,
        before: Sequence[Message] = (),
    ) -> Succeed | Fail:
        """Take one document to its end with live calls. What stops it stops the session."""
        try:
            return await extract_document(job, subject, history, self.caller, journal, before)
        except Stopped as reason:
            self.stop.request(reason)
            raise

    async def send_pack(self, job: CompiledJob, members: Sequence[Member]) -> None:
        """Make the members' first call together. `extract` then takes each to its end."""
        try:
            await self.packer.send(job, members)
        except Stopped as reason:
            self.stop.request(reason)

    async def set_busy(self, is_busy: bool) -> None:
        """Tell other workers whether this one is busy.

        Only busy workers divide a quota among them.
        """
        if is_busy != self._is_busy:
            self._is_busy = is_busy
            await self._heartbeat(is_joining=is_busy)

    async def set_delay(self, delay: str | None) -> None:
        """Set the reason for waiting that `status` shows, besides whatever holds back the calls."""
        if delay != self._delay:
            self._delay = delay
            await self._heartbeat()

    async def send_heartbeats(self) -> None:
        while True:
            last = self.clock.monotonic()
            await self.clock.sleep(_HEARTBEAT_SECONDS)
            while self.clock.monotonic() - last < self._seconds_between_heartbeats:
                await self.clock.sleep(_HEARTBEAT_SECONDS)
            try:
                await self._heartbeat()
            except Stopped as reason:
                self.stop.request(reason)
                return

    @property
    def _seconds_between_heartbeats(self) -> float:
        if not self._is_busy:
            return self._alive_seconds / 3
        # Shares matter only once a quota does.
        return 0 if any(route.limiter.has_met_a_limit for route in self.caller.routes) else 1

    @property
    def _alive_seconds(self) -> float:
        return max(self.settings.lease_seconds, 12 * _HEARTBEAT_SECONDS)

    async def _heartbeat(self, *, is_joining: bool = False) -> None:
        if self.database is None:
            return
        routes = self.caller.routes
        said = [found.message for route in routes if (found := route.explain())]
        said += [self._delay] if self._delay else []
        delay = " ".join(said) or (self.budget.delay if self.budget else None)
        pause = min(route.limiter.pause_seconds for route in routes)

        def exchange(tx: Tx) -> list[runs.Share]:
            runs.keep_alive(tx, self.run_id, self._alive_seconds, self.per_second, delay, pause)
            return [self._share(tx, route) for route in routes]

        for route, share in zip(routes, await self.run.write(exchange), strict=True):
            wait = 1.2 * _HEARTBEAT_SECONDS if is_joining else 0
            route.limiter.share_with(share.other_workers, share.paces, after_seconds=wait)
            # The margin keeps two workers from passing one pause back and forth for ever.
            if share.pause_seconds > route.limiter.pause_seconds + 0.1:
                route.limiter.pause(share.pause_seconds)

    def _share(self, tx: Tx, route: Route) -> runs.Share:
        standing = (self._is_busy, route.limiter.pace, route.limiter.pause_seconds)
        return runs.share_quota(tx, self.run_id, route.endpoint.quota_key, *standing)


def announce_local() -> None:
    log.info(
        "Using the embedded model, a small starter model. Name a better one with --model, "
        "and it will extract these documents again."
    )


def check_models(
    models: Sequence[Model],
    settings: WorkOptions,
    jobs: Sequence[CompiledJob] = (),
    *,
    opener: Opener = open_endpoint,
) -> None:
    """Raise UsageError for whatever can be seen to be wrong before any call."""
    for model in models:
        endpoint = opener(model)
        if settings.uses_batches:
            endpoint.batches()
        if settings.max_cost is not None and endpoint.cost(Usage(1, 1)) is None:
            raise UsageError(
                f"--max-cost needs a price, and that of {model.name} is not known: "
                "give --price IN,OUT in dollars a million tokens."
            )
        for job in jobs:
            StrategySelector(endpoint, job, settings.strategy)


@asynccontextmanager
async def open_session(
    models: Sequence[Model],
    settings: WorkOptions,
    database: Database | None,
    *,
    command: str,
    job: str | None = None,
    stop: Stop | None = None,
    is_busy: bool = True,
    is_shared: bool = False,
    opener: Opener = open_endpoint,
    allowance: Allowance | None = None,
) -> AsyncIterator[Session]:
    """Sessions with `is_shared` use one limiter and one pool of connections for each model."""
    check_models(models, settings, opener=opener)
    stop = stop or Stop()
    async with AsyncExitStack() as stack:
        opening = shared_endpoint if is_shared else opener
        endpoints = [await stack.enter_async_context(opening(model)) for model in models]
        session = Session(endpoints, settings, database, stop, allowance)
        for route in session.caller.routes if is_shared else ():
            share_limiter(route)

        async def start_run() -> None:
            if own := session.database:
                session.run = Run(own, command, job, models[0].name, settings.lease_seconds)
                await session.run.start()
                stack.push_async_callback(shielded, lambda: _finish_run(session, own))

        await shielded(start_run)
        await session.set_busy(is_busy)
        async with task_group() as background:
            if database:
                background.start_soon(session.send_heartbeats)
            if settings.deadline is not None:
                background.start_soon(_stop_after, settings.deadline, session)
            stop.is_handled = True
            stack.callback(setattr, stop, "is_handled", False)
            yield session
            session.was_interrupted = False
            background.cancel_scope.cancel()


@asynccontextmanager
async def standing_run(database: Database, command: str) -> AsyncIterator[int]:
    """Keep a run alive for the block and yield its id, for work that holds a lease but no model."""

    async def keep_alive() -> None:
        while True:
            await database.clock.sleep(_STANDING_SECONDS / 4)
            await database.write(runs.keep_alive, run_id, _STANDING_SECONDS, 0)

    run_id = await database.write(runs.start, command, None, "", _STANDING_SECONDS)
    try:
        async with task_group() as background:
            background.start_soon(keep_alive)
            yield run_id
            background.cancel_scope.cancel()
    finally:
        await shielded(lambda: database.write(runs.delete, run_id))


async def _stop_after(seconds: float, session: Session) -> None:
    """Stop sooner if replies are slow: a call that is abandoned has to be paid for again."""
    news = "has passed"
    while (left := session.deadline_at - session.clock.monotonic()) > 0:
        if (slow := session.route_at_work.traffic.slow_seconds) > left + _OVERTIME_SECONDS:
            news = f"leaves no time for more calls, which take up to {slow:.0f} s"
            break
        await session.clock.sleep(min(left, _HEARTBEAT_SECONDS))
    session.stop.request(Stopped("deadline", f"The --deadline of {seconds:g} seconds {news}."))


async def _finish_run(session: Session, database: Database) -> None:
    reason = session.stop.reason
    code = reason.code if reason else "interrupted" if session.was_interrupted else None

    def finish(tx: Tx) -> None:
        if session.run.is_stored(tx) and runs.finish(tx, session.run_id, code) and session.budget:
            session.budget.return_unspent(tx)

    with suppress(Stopped):
        await database.write(finish)


@asynccontextmanager
async def shared_endpoint(model: Model) -> AsyncIterator[Endpoint]:
    """Open an endpoint that concurrent callers share.

    The first to come opens the endpoint, and the last to leave closes it.
    """
    _users.set(users := _users.get(Counter[Endpoint]()))
    new = open_endpoint(model)
    alike = (each for each in users if (each.model, each.quota_key) == (model, new.quota_key))
    endpoint = next(alike, None) or await new.__aenter__()
    users[endpoint] += 1
    try:
        yield endpoint
    finally:
        users[endpoint] -= 1
        if not users[endpoint]:
            del users[endpoint]
            await endpoint.__aexit__()


def share_limiter(route: Route) -> None:
    """Give a route the limiter that its quota's other routes use. It outlives them all."""
    _limiters.set(limiters := _limiters.get(dict[object, Limiter]()))
    key = route.endpoint.quota_key, route.limiter.limits
    route.limiter = limiters.setdefault(key, route.limiter)
