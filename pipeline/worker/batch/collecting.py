"""From pending batches to stored attempts, results and freed tasks."""

import asyncio
import logging

from pipeline.errors import PipelineError, Stopped, UsageError
from pipeline.extraction.messages import Prompt
from pipeline.extraction.prompts import prompt_for
from pipeline.providers.batch.protocol import BatchCallFailed, BatchStatus
from pipeline.store.queue import batches, transitions
from pipeline.store.queue.batches import Batch, BatchOutcome
from pipeline.store.queue.transitions import Claim
from pipeline.worker.batch.carrier import strategy_in, strategy_of
from pipeline.worker.batch.desk import PAGE, Desk
from pipeline.worker.batch.inbound import Inbound, rejected
from pipeline.worker.batch.lessons import has_answered_lately, is_least_possible
from pipeline.worker.batch.recovery import recover
from pipeline.worker.calling.route import Route

log = logging.getLogger("pipeline")

_FRUITLESS_ROUNDS_TO_STOP = 5


class Collector:
    def __init__(self, desk: Desk) -> None:
        self.kept: set[int] = set()
        """Cancelled batches whose replies only another version of the job can judge."""
        self._desk = desk
        self._database = desk.database
        self._said: dict[int, str] = {}
        self._cancelled: set[int] = set()
        self._fruitless_rounds = 0
        self._setback: str | None = None
        """Why a batch of this round brought nothing."""

    async def follow_up_all(self) -> None:
        """Trouble with one batch is raised only once the others have had their turn."""
        troubles: list[PipelineError] = []
        for batch in await self._database.read(batches.unclosed, self._desk.job.name):
            self._desk.session.stop.check()
            try:
                await self._follow_up(batch)
            except (Stopped, UsageError) as trouble:
                troubles.append(trouble)
            except BatchCallFailed as error:  # The provider's, and so the same for the others.
                troubles.append(error)
                break
        if troubles:
            raise troubles[0]
        self._give_up_if_fruitless()

    def waits_for(self, batch: Batch) -> bool:
        desk = self._desk
        return desk.is_own(batch) or (desk.settings.cancel and batch.id not in self.kept)

    async def _follow_up(self, batch: Batch) -> None:
        desk = self._desk
        if not (self.waits_for(batch) or await self._is_spare(batch)):
            return
        if (route := desk.routes.get(batch.model)) is None:
            raise UsageError(f"A batch is pending on {batch.model}: name that model with --model.")
        if batch.state in ("preparing", "creating"):
            await recover(desk, batch, route)
        try:
            if pending := await self._now_in(batch, "pending", "collecting"):
                await self._collect_if_ended(pending, route)
        finally:
            if collected := await self._now_in(batch, "collected"):
                await desk.close(collected, route)

    async def _is_spare(self, batch: Batch) -> bool:
        """Whether another version's batch can be closed here, since no reply would be lost."""
        if batch.id not in self._said:
            self._said[batch.id] = ""
            log.warning(
                "A batch of version %s is pending: collect it with that job file, "
                "or give its replies up with `backfill`.",
                batch.job_version,
            )
        is_wanted = await self._database.read(batches.is_wanted, batch.id)
        return batch.model in self._desk.routes and not is_wanted

    async def _now_in(self, batch: Batch, *states: str) -> Batch | None:
        return await self._database.read(batches.find_in, batch.id, states)

    async def _collect_if_ended(self, batch: Batch, route: Route) -> None:
        run_id = self._desk.session.run_id
        try:
            status = await self._poll(batch, route)
            if not status.ended:
                self._say(batch, f"{status.done} of {batch.requests} done.")
            elif not await self._database.write(batches.begin_collecting, batch.id, run_id):
                self._say(batch, "another command is collecting it.")
            elif status.rejection:
                await self._note_rejection(batch, status.rejection, status.queue_full)
            else:
                await self._collect(batch, route, status)
        except BatchCallFailed as error:
            if error.fault.code != "not_found":
                raise
            await self._note_gone(batch)

    async def _poll(self, batch: Batch, route: Route) -> BatchStatus:
        api = route.endpoint.batches()
        with self._desk.session.stop.scope():
            if self._desk.settings.cancel and batch.id not in self._cancelled:
                await api.cancel(batch.provider_id)
                self._cancelled.add(batch.id)
            return await api.poll(batch.provider_id)

    async def _collect(self, batch: Batch, route: Route, status: BatchStatus) -> None:
        desk, selector = self._desk, route.selector(self._desk.job)
        was_well = has_answered_lately(desk.job, await desk.history(route))
        strategy = selector.strategy
        with Inbound(batch, route, desk.session, was_well) as results:
            await self._download(results, status)
            if desk.is_own(batch):
                await self._store(results)
            elif results.replies and await self._database.read(batches.is_wanted, batch.id):
                self.kept.add(batch.id)
                return
        outcome = BatchOutcome.ANSWERED if results.replies else BatchOutcome.UNANSWERED
        if strategy == strategy_of(batch) != selector.strategy:
            outcome = BatchOutcome.STEPPED_DOWN
        if ended := await self._database.write(
            batches.end, batch, "collecting", outcome, results.cost
        ):
            desk.writer.written.update({"cost": ended.unclaimed_cost})
        self._say(batch, f"collected {results.replies} replies to {batch.requests} requests.")
        if results.reason_to_stop:
            raise results.reason_to_stop
        if not results.is_fruitless:
            self._fruitless_rounds = 0
        elif not desk.settings.cancel:
            self._setback = results.last_fault.message if results.last_fault else "It was empty."

    async def _download(self, results: Inbound, status: BatchStatus) -> None:
        def prompt_of(custom_id: str) -> Prompt | None:
            strategy = strategy_in(custom_id, results.batch)
            return prompt_for(self._desk.job, strategy) if strategy else None

        api = results.route.endpoint.batches()
        with self._desk.session.stop.scope():
            async for custom_id, response in api.results(status, prompt_of):
                results.add(custom_id, response)

    async def _store(self, results: Inbound) -> None:
        """Each commit takes its tasks out of the batch, so after a crash only the rest is read."""
        desk = self._desk
        slots = asyncio.Semaphore(desk.session.concurrency)  # Replies may ask for slow tools.

        async def settle(claim: Claim) -> None:
            async with slots:
                desk.writer.end(claim, await desk.drive(claim, results))

        while claims := await self._database.read(
            transitions.in_batch, desk.job, results.batch.id, PAGE
        ):
            desk.session.stop.check()
            await asyncio.gather(*map(settle, claims))
            await desk.writer.commit()

    async def _note_rejection(self, batch: Batch, reason: str, queue_full: bool) -> None:
        outcome = BatchOutcome.QUEUE_FULL if queue_full else BatchOutcome.UNANSWERED
        await self._database.write(batches.end, batch, "collecting", outcome)
        if queue_full and not is_least_possible(batch.requests, batch.tokens_ahead):
            self._say(batch, "the provider's queue is full, so less is sent at a time.")
        elif self._desk.is_own(batch) and not self._desk.settings.cancel:
            raise rejected(reason)

    async def _note_gone(self, batch: Batch) -> None:
        """Unless told to, its tasks are not freed: a wrong key or address looks just the same."""
        if not (pending := await self._now_in(batch, "pending", "collecting")):
            return  # Another command has collected it and deleted its files.
        if self._desk.settings.cancel:
            await self._database.write(batches.end, pending, pending.state)
        elif self._desk.is_own(batch):
            raise Stopped(
                "not_found",
                f"The provider cannot find the batch {batch.provider_id} or its results: check "
                "the key and --base-url. If it is gone for good, free its documents with --cancel.",
            )

    def _give_up_if_fruitless(self) -> None:
        setback, self._setback = self._setback, None
        self._fruitless_rounds += setback is not None
        if self._fruitless_rounds >= _FRUITLESS_ROUNDS_TO_STOP:
            count = self._fruitless_rounds
            raise Stopped("outage", f"{count} batches in a row brought no reply. {setback}")

    def _say(self, batch: Batch, news: str) -> None:
        if self._said.get(batch.id) != news:
            self._said[batch.id] = news
            log.info("Batch %s: %s", batch.provider_id, news)
