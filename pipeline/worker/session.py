"""One process at work: its models, its budget, and its standing with the other processes."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from pipeline.clock import SYSTEM_CLOCK
from pipeline.errors import Stopped, UsageError
from pipeline.extraction.job.compiled import CompiledJob
from pipeline.extraction.model import Model
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.factory import open_endpoint
from pipeline.providers.response import Usage
from pipeline.store.engine.database import Database
from pipeline.store.engine.dialect import Tx
from pipeline.store.queue import runs
from pipeline.worker.calling.budget import Budget
from pipeline.worker.calling.caller import Caller
from pipeline.worker.calling.route import Route
from pipeline.worker.calling.strategy import StrategySelector
from pipeline.worker.open_files import concurrency_within_limit
from pipeline.worker.settings import Settings
from pipeline.worker.stopping import Stop

_BEAT_SECONDS = 0.25


class Session:
    def __init__(
        self,
        endpoints: Sequence[Endpoint],
        settings: Settings,
        database: Database | None,
        stop: Stop,
    ) -> None:
        self.settings = settings
        self.stop = stop
        self.clock = database.clock if database else SYSTEM_CLOCK
        self.run_id = 0
        self.per_second = 0.0
        """Documents, for `status` to show."""
        self._database = database
        self._is_busy = False

        most = concurrency_within_limit(settings.concurrency, len(endpoints))
        self.concurrency = min(most, endpoints[0].max_concurrency or most)
        routes: list[Route] = []
        for endpoint in endpoints:
            # The same model at a second address needs a name of its own in the lineage.
            is_repeat = any(route.name == endpoint.name for route in routes)
            name = f"{endpoint.name}#{len(routes) + 1}" if is_repeat else endpoint.name
            routes.append(Route(name, endpoint, settings, most, self.clock))
        self.budget = None
        if settings.max_cost is not None:
            self.budget = Budget(settings.max_cost, settings.budget, database, lambda: self.run_id)
        always = asyncio.Event()
        always.set()
        writable = database.writable if database else always
        self.caller = Caller(routes, settings, self.budget, stop, writable, self.clock)

    async def set_busy(self, is_busy: bool) -> None:
        """Only busy workers divide a quota among them."""
        if is_busy != self._is_busy:
            self._is_busy = is_busy
            await self._beat(is_joining=is_busy)

    async def keep_beating(self) -> None:
        while True:
            last = self.clock.monotonic()
            await self.clock.sleep(_BEAT_SECONDS)
            while self.clock.monotonic() - last < self._seconds_between_beats:
                await self.clock.sleep(_BEAT_SECONDS)
            try:
                await self._beat()
            except Stopped as reason:
                self.stop.request(reason)
                return

    @property
    def _seconds_between_beats(self) -> float:
        if not self._is_busy:
            return self._alive_seconds / 3
        # Shares matter only once a quota does.
        return 0 if any(route.limiter.has_met_a_limit for route in self.caller.routes) else 1

    @property
    def _alive_seconds(self) -> float:
        return max(self.settings.lease_seconds, 12 * _BEAT_SECONDS)

    async def _beat(self, *, is_joining: bool = False) -> None:
        if self._database is None:
            return
        routes = self.caller.routes

        def exchange(tx: Tx) -> list[runs.Share]:
            runs.keep_alive(tx, self.run_id, self._alive_seconds, self.per_second)
            return [self._share(tx, route) for route in routes]

        for route, share in zip(routes, await self._database.write(exchange), strict=True):
            wait = 1.2 * _BEAT_SECONDS if is_joining else 0
            route.limiter.share_with(share.other_workers, share.paces, after_seconds=wait)
            # Or two workers would pass one pause back and forth, a little longer each time.
            if share.pause_seconds > route.limiter.pause_seconds + 0.1:
                route.limiter.pause(share.pause_seconds)

    def _share(self, tx: Tx, route: Route) -> runs.Share:
        standing = (self._is_busy, route.limiter.pace, route.limiter.pause_seconds)
        return runs.share_quota(tx, self.run_id, route.endpoint.quota_key, *standing)


def check_models(
    models: Sequence[Model], settings: Settings, jobs: Sequence[CompiledJob] = ()
) -> None:
    """Raise UsageError for whatever can be seen to be wrong before any call."""
    for model in models:
        endpoint = open_endpoint(model)
        if settings.uses_batches:
            endpoint.batches()
        if settings.max_cost is not None and endpoint.cost(Usage(1, 1)) is None:
            raise UsageError(
                f"--max-cost needs a price, and that of {model.name} is not known: "
                "give --price IN,OUT in dollars a million tokens."
            )
        for job in jobs:
            StrategySelector(
                endpoint, job, None if settings.strategy == "auto" else settings.strategy
            )


@asynccontextmanager
async def open_session(
    models: Sequence[Model],
    settings: Settings,
    database: Database | None,
    *,
    command: str,
    job: str | None = None,
    stop: Stop | None = None,
    is_busy: bool = True,
) -> AsyncIterator[Session]:
    check_models(models, settings)
    stop = stop or Stop()
    async with AsyncExitStack() as stack:
        endpoints = [await stack.enter_async_context(open_endpoint(model)) for model in models]
        session = Session(endpoints, settings, database, stop)
        background = []
        if database:
            database.is_hurried = lambda: stop.is_urgent
            stack.callback(setattr, database, "is_hurried", None)
            start = (command, job, models[0].name, settings.lease_seconds)
            session.run_id = await database.write(runs.start, *start)
            stack.push_async_callback(_sign_off, session, database)
            await session.set_busy(is_busy)
            background.append(asyncio.create_task(session.keep_beating()))
        if settings.deadline is not None:
            background.append(asyncio.create_task(_stop_after(settings.deadline, session)))
        stop.is_heeded = True
        try:
            yield session
        finally:
            for task in background:
                task.cancel()
            endings = await asyncio.gather(*background, return_exceptions=True)
            stop.is_heeded = False
        for ending in endings:
            if isinstance(ending, Exception):
                raise ending


async def _stop_after(seconds: float, session: Session) -> None:
    await session.clock.sleep(seconds)
    session.stop.request(Stopped("deadline", f"The --deadline of {seconds:g} seconds has passed."))


async def _sign_off(session: Session, database: Database) -> None:
    reason = session.stop.reason

    def finish(tx: Tx) -> None:
        if runs.finish(tx, session.run_id, reason.code if reason else None) and session.budget:
            session.budget.return_unspent(tx)

    with suppress(Stopped):
        await database.write(finish)
