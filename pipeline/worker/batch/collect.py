"""From pending batches to stored attempts, results and freed tasks."""

import logging
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial

import tenacity

from pipeline.concurrency import task_group
from pipeline.errors import PipelineError, Stopped, UsageError
from pipeline.providers.batch.protocol import BatchApi, BatchCallFailed, BatchSearch, BatchStatus
from pipeline.store.queue import batches, runs
from pipeline.store.queue.batches import Batch, BatchOutcome
from pipeline.store.queue.transitions import Claim
from pipeline.worker.batch.carriers import ResultReader, strategy_of
from pipeline.worker.batch.context import PAGE, BatchContext, has_answered_lately, is_least_possible
from pipeline.worker.triage import batch_rejected

log = logging.getLogger("pipeline")

SECONDS_BETWEEN_LOOKS = (2, 8, 20)
_FRUITLESS_ROUNDS_TO_STOP = 5


class Collector:
    """Takes each open batch of one job as far as it can go: found, read, stored and closed."""

    def __init__(self, context: BatchContext) -> None:
        self.kept: set[int] = set()
        """Cancelled batches whose replies only another version of the job can judge."""
        self._context = context
        self._session = context.session
        self._database = context.database
        self._is_cancelling = context.settings.cancel
        self._said: dict[int, str] = {}
        self._cancelled: set[int] = set()
        self._troubles: list[PipelineError] = []
        self._fruitless_rounds = 0
        self._setback: str | None = None
        """Why a batch of this round brought nothing."""

    async def follow_up_all(self) -> None:
        """Take each open batch as far as it can go.

        Trouble with one batch is raised only once the others have had their turn.
        """
        self._troubles = []
        for batch in await self._database.read(batches.unclosed, self._context.job.name):
            self._session.stop.check()
            try:
                if self.waits_for(batch) or await self._is_spare(batch):
                    await self._follow_up(batch)
            except (Stopped, UsageError) as trouble:
                self._troubles.append(trouble)
            except BatchCallFailed as error:  # The provider would fail the others in the same way.
                self._troubles.append(error)
                break
        if self._troubles:
            raise self._troubles[0]
        setback, self._setback = self._setback, None
        self._fruitless_rounds += setback is not None
        if (count := self._fruitless_rounds) >= _FRUITLESS_ROUNDS_TO_STOP:
            raise Stopped("outage", f"{count} batches in a row brought no reply. {setback}")

    def waits_for(self, batch: Batch) -> bool:
        return self._context.is_own(batch) or (self._is_cancelling and batch.id not in self.kept)

    async def _follow_up(self, batch: Batch) -> None:
        if (route := self._context.routes.get(batch.model)) is None:
            raise UsageError(f"A batch is pending on {batch.model}: name that model with --model.")
        api = route.endpoint.batches()
        if batch.state in ("preparing", "creating"):
            await self._recover(batch, api)
        if pending := await self._now_in(batch, "pending", "collecting"):
            try:
                await self._collect_if_ended(pending, api)
            except BatchCallFailed as error:
                if error.fault.code != "not_found":
                    raise
                await self._note_gone(pending)
        if collected := await self._now_in(batch, "collected"):
            await self._context.close(collected)

    async def _is_spare(self, batch: Batch) -> bool:
        """Whether another version's batch can be closed here, since no reply would be lost."""
        if batch.id not in self._said:
            self._said[batch.id] = ""
            log.warning(
                "A batch of version %s is pending: collect it with that job file, "
                "or give its replies up with `backfill`.",
                batch.job_version,
            )
        return batch.model in self._context.routes and not await self._is_wanted(batch)

    async def _is_wanted(self, batch: Batch) -> bool:
        return await self._database.read(batches.is_wanted, batch.id)

    async def _now_in(self, batch: Batch, *states: str) -> Batch | None:
        return await self._database.read(batches.find_in, batch.id, states)

    async def _recover(self, batch: Batch, api: BatchApi) -> None:
        """Settle a batch that was never seen to be created: find it, or else free its tasks."""
        is_ours = batch.run_id == self._session.run_id
        if not is_ours and await self._database.read(runs.is_alive, batch.run_id):
            return
        if batch.state == "creating":
            # The provider may still be at work on the request whose answer was lost.
            found: BatchSearch = await tenacity.AsyncRetrying(
                retry=tenacity.retry_if_result(lambda found: not (found.id or found.candidates)),
                wait=tenacity.wait_chain(*map(tenacity.wait_fixed, SECONDS_BETWEEN_LOOKS)),
                stop=tenacity.stop_after_attempt(1 + len(SECONDS_BETWEEN_LOOKS)),
                sleep=self._session.caller.sleep,
                before_sleep=lambda _: log.info("The provider does not list %s yet.", batch.key),
                retry_error_callback=lambda _: BatchSearch(None, []),
            )(self._look_for, batch, api)
            # The operator cannot have meant a doubt that arose after the command began.
            adopt = None if is_ours else self._session.settings.adopt
            if provider_id := found.id or _chosen(batch, found.candidates, adopt):
                await self._database.write(batches.note_created, batch.id, provider_id)
                return
        await self._database.write(batches.end, batch, batch.state)

    async def _look_for(self, batch: Batch, api: BatchApi) -> BatchSearch:
        with self._session.stop.scope():
            found = await api.find(batch.key, batch.created_at, batch.requests)
        known = await self._database.read(batches.known_among, found.candidates)
        return BatchSearch(found.id, [id for id in found.candidates if id not in known])

    async def _collect_if_ended(self, batch: Batch, api: BatchApi) -> None:
        with self._session.stop.scope():
            if self._is_cancelling and batch.id not in self._cancelled:
                await api.cancel(batch.provider_id)
                self._cancelled.add(batch.id)
            status = await api.poll(batch.provider_id)
        if not status.ended:
            self._say(batch, f"{status.done} of {batch.requests} done.")
        elif not await self._database.write(
            batches.begin_collecting, batch.id, self._session.run_id
        ):
            self._say(batch, "another command is collecting it.")
        elif status.rejection:
            await self._note_rejection(batch, status, status.rejection)
        else:
            await self._collect(batch, status)

    async def _collect(self, batch: Batch, status: BatchStatus) -> None:
        context, job = self._context, self._context.job
        history = await self._database.read(batches.lately_ended, batch.model)
        selector = context.routes[batch.model].selector(job)
        strategy = selector.strategy

        with closing(sqlite3.connect("")) as store:
            results = ResultReader(batch, self._session, store, has_answered_lately(job, history))
            status = await self._read_all(results, status)
            missing = results.missing_replies(status)
            if context.is_own(batch):
                only_whole = bool(missing) and not self._is_cancelling
                await _Storer(context.as_sent_in(batch), results, only_whole).store_all()
        if missing and not self._is_cancelling and await self._is_wanted(batch):
            raise Stopped(
                "not_found",
                f"The provider counts {status.answered} replies in the batch {batch.provider_id}, "
                f"but {missing} of them cannot be read yet, so nothing is deleted or sent again: "
                "try again later. If they are gone for good, free their documents with --cancel.",
            )
        outcome = BatchOutcome.ANSWERED if results.replies else BatchOutcome.UNANSWERED
        if strategy == strategy_of(batch) != selector.strategy:
            outcome = BatchOutcome.STEPPED_DOWN
        if missing or results.is_foreign:
            outcome = BatchOutcome.UNREAD
        write, billed = self._database.write, results.bill(status)
        if context.is_own(batch) or not results.replies:
            ended = await write(batches.end, batch, "collecting", outcome, billed)
        elif not (ended := await write(batches.end_unless_wanted, batch, outcome, billed)):
            self.kept.add(batch.id)
            return
        if ended:
            context.writer.written.spent += ended.unclaimed
        self._say(batch, f"collected {results.replies} replies to {batch.requests} requests.")
        if results.reason_to_stop:
            self._troubles.append(results.reason_to_stop)
        elif results.setback is None:
            self._fruitless_rounds = 0
        elif not self._is_cancelling:
            self._setback = results.setback

    async def _read_all(self, results: ResultReader, status: BatchStatus) -> BatchStatus:
        """Download the results until they agree with the provider's count, or waiting is in vain.

        A provider may call a batch ended before its files are ready. Returns the latest status.
        """
        await self._download(results, status)
        for look, seconds in enumerate(SECONDS_BETWEEN_LOOKS):
            # An error costs nothing to get again, so it is worth only the first, short wait.
            if not (results.missing_replies(status) if look else results.missing(status)):
                break
            self._say(results.batch, f"{results.missing(status)} results are not there yet.")
            await self._session.caller.sleep(seconds)
            with self._session.stop.scope():
                status = await results.api.poll(status.id)
            await self._download(results, status)
        return status

    async def _download(self, results: ResultReader, status: BatchStatus) -> None:
        prompt_of = partial(results.prompt_of, self._context.job)
        try:
            with self._session.stop.scope():
                async for custom_id, response in results.api.results(status, prompt_of):
                    results.add(custom_id, response)
        except BatchCallFailed as error:
            # Where the provider gives counts, they show what a file that is gone has held.
            if error.fault.code != "not_found" or not status.done:
                raise

    async def _note_rejection(self, batch: Batch, status: BatchStatus, reason: str) -> None:
        queue_full, route = status.queue_full, self._context.routes[batch.model]
        outcome = BatchOutcome.QUEUE_FULL if queue_full else BatchOutcome.UNANSWERED
        await self._database.write(batches.end, batch, "collecting", outcome)
        if status.is_model_unknown and self._session.caller.retire(route, reason):
            return
        if queue_full and not is_least_possible(batch.requests, batch.tokens_ahead):
            self._say(batch, "the provider's queue is full, so less is sent at a time.")
        elif self._context.is_own(batch) and not self._is_cancelling:
            self._troubles.append(batch_rejected(reason))

    async def _note_gone(self, batch: Batch) -> None:
        """Deal with a batch that the provider cannot find.

        Only --cancel frees its tasks, because a wrong key or address looks just the same.
        """
        if not (pending := await self._now_in(batch, "pending", "collecting")):
            return  # Another command has collected it and deleted its files.
        if self._is_cancelling:
            await self._database.write(batches.end, pending, pending.state)
        elif self._context.is_own(batch):
            raise Stopped(
                "not_found",
                f"The provider cannot find the batch {batch.provider_id} or its results: check "
                "the key and --base-url. If it is gone for good, free its documents with --cancel.",
            )

    def _say(self, batch: Batch, news: str) -> None:
        if self._said.get(batch.id) != news:
            self._said[batch.id] = news
            log.info("Batch %s: %s", batch.provider_id, news)


def _chosen(batch: Batch, candidates: list[str], adopt: str | None) -> str | None:
    if adopt in candidates:
        return adopt
    if not candidates or adopt == "none":
        return None
    raise Stopped(
        "batch_in_doubt",
        f"A batch of {batch.requests} requests, begun at {batch.created_at:%Y-%m-%d %H:%M} UTC, "
        "may or may not have been created, and the provider gives no way to tell. "
        f"It could be {' or '.join(sorted(candidates))}: look in the provider's console, and "
        "add --adopt ID, or --adopt none to send its documents again.",
    )


class _Storer:
    """Judges and stores a batch's replies.

    Each commit takes its tasks out of the batch, so after a crash only the rest is read. With
    `only_whole`, a task that lacks a result stays in the batch.
    """

    def __init__(self, context: BatchContext, results: ResultReader, only_whole: bool) -> None:
        self._context, self._results, self._only_whole = context, results, only_whole
        self._read, self._batch_id = context.database.read, results.batch.id

    async def store_all(self) -> None:
        await self._store_packs()
        context, after = self._context, 0
        while page := await self._read(batches.claims_in, context.job, self._batch_id, after, PAGE):
            claims = iter(await self._ready(page))
            async with task_group() as group:  # Replies may ask for slow tools.
                for _ in range(min(context.session.concurrency, len(page))):
                    group.start_soon(self._finish_each, claims)
            await context.writer.commit()
            after = page[-1].task_id

    async def _store_packs(self) -> None:
        """Store each pack in one commit. Documents that it leaves open go back to the queue."""
        context, after = self._context, 0
        while page := await self._read(batches.packs_in, context.job, self._batch_id, after):
            ready = set(await self._ready([c for pack in page.values() for c in pack.values()]))
            for number, members in page.items():
                if ready.issuperset(members.values()):
                    await context.drive_pack(number, members, self._results)
                    await self._finish_each(iter(members.values()))
            await context.writer.commit()
            after = max(page)

    async def _ready(self, claims: Sequence[Claim]) -> list[Claim]:
        """Load how the claims' requests were put, and return the claims that may leave."""
        self._context.session.stop.check()
        sent = await self._read(batches.requests_of, self._batch_id, [c.task_id for c in claims])
        whole = self._results.recall(claims, sent)
        return [claim for claim in claims if claim.task_id in whole or not self._only_whole]

    async def _finish_each(self, claims: Iterator[Claim]) -> None:
        for claim in claims:
            self._context.writer.end(claim, await self._context.drive(claim, self._results))
