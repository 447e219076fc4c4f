"""Working through the queue with a provider's batch API."""

import logging
import math
from contextlib import suppress
from dataclasses import replace

from pipeline.errors import Stopped, UsageError
from pipeline.extraction.messages import STRATEGIES, Prompt
from pipeline.extraction.prompts import prompt_for
from pipeline.extraction.rules import Rules
from pipeline.extraction.steps import Fail, Succeed
from pipeline.providers.batch import BatchCallFailed, BatchStatus
from pipeline.providers.response import Remedy
from pipeline.store import batches, queue, runs
from pipeline.store.batches import Batch
from pipeline.store.queue import Claim, Priority
from pipeline.worker.batch_carriers import Deferred, Inbound, Outbound
from pipeline.worker.driver import Carrier, extract_document
from pipeline.worker.route import PASSING, Route
from pipeline.worker.session import Session
from pipeline.worker.writer import StoredJournal, Writer

log = logging.getLogger("pipeline")

_PAGE = 500
_LONGEST_POLL_SECONDS = 60
_SETBACKS_TO_STOP = 5


class BatchWorker:
    def __init__(self, job: Rules, session: Session, writer: Writer, lowest: Priority) -> None:
        self._job = job
        self._session = session
        self._settings = session.settings
        self._writer = writer
        self._database = writer.database
        self._lowest = lowest
        self._routes = {route.name: route for route in session.caller.routes}
        self._most_requests = self._settings.batch_size or 10**9
        self._has_met_full_queue = False
        self._charged: set[int] = set()
        """The batches whose reservations this command's own budget has counted."""
        self._submitted: set[int] = set()
        self._unaffordable: Stopped | None = None
        self._setbacks = 0

    async def advance(self) -> bool:
        """Collect what has ended and submit what is queued. Returns whether any is still open."""
        try:
            for batch in await self._open_batches():
                await self._follow_up(batch)
            if not self._settings.cancel:
                await self._submit_queued()
        except BatchCallFailed as error:
            if error.fault.remedy not in PASSING:
                raise Stopped(error.fault.code, _with_remedy(error)) from None
            self._note_setback(error.fault.message)
            return True
        if still_open := await self._open_batches():
            return bool(still_open)
        if self._unaffordable:
            raise self._unaffordable
        has_queued = await self._database.read(queue.has_work, self._job, "queued", self._lowest)
        if has_queued and not self._limit_left and not self._settings.cancel:
            raise Stopped("limit", f"The --limit of {self._settings.limit} is reached.")
        return False

    async def _open_batches(self) -> list[Batch]:
        """Those of another version wait for that version's job file, unless they are cancelled."""
        found = await self._database.read(batches.unclosed, self._job.name)
        return [b for b in found if b.job_version == self._job.version or self._settings.cancel]

    async def _follow_up(self, batch: Batch) -> None:
        if (route := self._routes.get(batch.model)) is None:
            raise UsageError(f"A batch is pending on {batch.model}: name that model with --model.")
        self._charge(batch)
        provider_id = batch.provider_id or await self._recover(batch, route)
        if provider_id is None:
            return
        api = route.endpoint.batches()
        try:
            if self._settings.cancel and batch.state != "collected":
                await api.cancel(provider_id)
            status = await api.poll(provider_id)
        except BatchCallFailed as error:
            is_needless = self._settings.cancel or batch.state == "collected"
            if error.fault.code != "not_found" or not is_needless:
                raise
            status = BatchStatus(provider_id, ended=True, done=0, total=0)
        if not status.ended:
            log.info("Batch %s: %d of %d done.", provider_id, status.done, batch.requests)
            return
        if batch.state != "collected":
            if not status.rejection and batch.job_version == self._job.version:
                await self._collect(batch, route, status)
            await self._end(batch, "pending", "collected")
        await api.clean_up(status)
        await self._database.write(batches.note_cleaned_up, batch.id)
        if status.rejection and batch.state != "collected":
            self._note_rejection(batch, status.rejection, status.queue_full)

    async def _recover(self, batch: Batch, route: Route) -> str | None:
        """For a batch never seen to be created: its id, or None if it is gone or not ours yet."""
        is_others = batch.run_id != self._session.run_id
        if is_others and await self._database.read(runs.is_alive, batch.run_id):
            return None
        api = route.endpoint.batches()
        if batch.state == "creating":
            found = await api.find(batch.key, batch.created_at, batch.requests)
            known = await self._database.read(batches.known_among, found.candidates)
            if provider_id := found.id or self._settle(sorted(set(found.candidates) - known)):
                await self._database.write(batches.note_created, batch.id, provider_id)
                return provider_id
        await api.discard_upload(batch.key)
        await self._end(batch, batch.state, "closed")
        return None

    def _settle(self, candidates: list[str]) -> str | None:
        adopt = self._settings.adopt
        if adopt in candidates:
            return adopt
        if not candidates or adopt == "none":
            return None
        raise Stopped(
            "batch_in_doubt",
            "A batch may or may not have been created, and the provider gives no way to tell. "
            f"It could be {' or '.join(candidates)}: look in the provider's console, and run this "
            "again with --adopt ID, or with --adopt none to free its documents.",
        )

    async def _collect(self, batch: Batch, route: Route, status: BatchStatus) -> None:
        def prompt_of(custom_id: str) -> Prompt | None:
            strategy = custom_id.partition("-")[0]
            return next((prompt_for(self._job, s) for s in STRATEGIES if s == strategy), None)

        with Inbound(batch, route, self._session) as results:
            async for custom_id, response in route.endpoint.batches().results(status, prompt_of):
                results.add(custom_id, response)
            while claims := await self._database.read(queue.in_batch, self._job, batch.id, _PAGE):
                for claim in claims:
                    self._writer.end(claim, await self._drive(claim, results))
                await self._writer.commit()
        log.info("Batch %s: collected %d replies.", status.id, results.replies)
        if results.replies:
            self._setbacks = 0
        elif not self._settings.cancel:
            await self._end(batch, "pending", "collected")
            self._note_setback(f"The batch {status.id} brought no reply.")

    async def _submit_queued(self) -> None:
        self._unaffordable = None
        for route in self._routes.values():
            while not self._unaffordable and (tokens := await self._room_in_tokens()) > 0:
                self._session.stop.check()
                if not await self._submit(route, tokens):
                    break

    async def _room_in_tokens(self) -> float:
        pending = await self._open_batches()
        has_queued = await self._database.read(queue.has_work, self._job, "queued", self._lowest)
        if not has_queued or (pending and self._has_met_full_queue):
            return 0
        ceiling = self._settings.batch_tokens or math.inf
        room = ceiling - sum(batch.tokens for batch in pending)
        return room if room >= ceiling / 2 else 0

    async def _submit(self, route: Route, most_tokens: float) -> bool:
        """Returns whether it is worth trying for another batch."""
        policy = self._session.caller.policy(self._job)
        opening = (self._job, self._session.run_id, route.name, policy)
        batch = await self._database.write(batches.open_batch, *opening)
        with Outbound(batch, route, self._session, self._most_requests, most_tokens) as requests:
            try:
                is_current = await self._fill(batch, route, requests)
                if not requests.requests or not is_current:
                    return not is_current
                api = route.endpoint.batches()
                file_id = await api.upload(requests.lines, batch.key)
                budget = self._session.budget
                size = {
                    "requests": requests.requests,
                    "tokens": requests.tokens,
                    "reserved": requests.reserved,
                    "budget": budget.name if budget else None,
                }
                is_ours = await self._database.write(batches.note_creating, batch.id, size)
            finally:
                self._unaffordable = requests.unaffordable
                await self._abandon_if_preparing(batch, route, requests)
            self._charged.add(batch.id)
            return is_ours and await self._create(batch, route, requests, file_id)

    async def _fill(self, batch: Batch, route: Route, requests: Outbound) -> bool:
        """Returns False if the lineage shows that the batch's strategy has been rejected."""
        left_out, ladder = [], route.ladder(self._job)
        strategy, holder = ladder.strategy, queue.batched_in(batch.id)
        while requests.room and not self._session.stop.reason:
            count = min(_PAGE, requests.room)
            claims = await self._database.write(
                queue.claim_queued, self._job, count, holder, self._lowest
            )
            for claim in claims:
                for attempt in claim.history.attempts:
                    if attempt.outcome == "strategy_rejected" and ladder.is_in_doubt:
                        ladder.note_rejection(attempt.strategy, "an earlier batch was rejected")
                if ladder.strategy != strategy:
                    return False
                before = requests.requests
                # The repair of a document already submitted is no further document.
                is_allowed = self._limit_left or claim.task_id in self._submitted
                if is_allowed and (ending := await self._drive(claim, requests)):
                    self._writer.end(claim, ending)
                elif requests.requests == before:
                    left_out.append(replace(claim, text=None))
                    requests.is_full |= not is_allowed
                elif self._settings.limit is not None:
                    self._submitted.add(claim.task_id)
            await self._writer.commit()
            if len(claims) < count:
                break
        for claim in left_out:
            self._writer.end(claim, None)
        await self._writer.commit()
        return True

    async def _abandon_if_preparing(self, batch: Batch, route: Route, requests: Outbound) -> None:
        if await self._database.write(batches.end_if_in, batch, "preparing", "closed") is None:
            return
        if self._session.budget:
            self._session.budget.give_back(requests.reserved)
        if requests.requests:
            with suppress(BatchCallFailed):
                await route.endpoint.batches().discard_upload(batch.key)

    async def _create(
        self, batch: Batch, route: Route, requests: Outbound, file_id: str | None
    ) -> bool:
        api = route.endpoint.batches()
        try:
            provider_id = await api.create(requests.lines, file_id, batch.key)
        except BatchCallFailed as error:
            # After a timeout or a server error it may exist all the same; `_recover` looks.
            if error.fault.remedy not in (Remedy.RETRY, Remedy.WAIT):
                await self._end(batch, "creating", "closed")
                await api.discard_upload(batch.key)
            raise
        await self._database.write(batches.note_created, batch.id, provider_id)
        log.info("Batch %s: submitted %d requests.", provider_id, requests.requests)
        return not requests.room

    async def _drive(self, claim: Claim, carrier: Carrier) -> Succeed | Fail | None:
        if claim.text is None:
            return None
        journal = StoredJournal(self._writer, claim)
        with suppress(Deferred):
            return await extract_document(self._job, claim.text, claim.history, carrier, journal)
        return None

    @property
    def _limit_left(self) -> bool:
        return self._settings.limit is None or len(self._submitted) < self._settings.limit

    def _charge(self, batch: Batch) -> None:
        """A named budget has counted its batches already; this command's own has not."""
        budget = self._session.budget
        is_open = batch.state != "collected"
        if budget and not budget.name and is_open and batch.id not in self._charged:
            self._charged.add(batch.id)
            budget.give_back(-batch.reserved)

    async def _end(self, batch: Batch, before: str, after: str) -> None:
        unspent = await self._database.write(batches.end_if_in, batch, before, after)
        budget = self._session.budget
        if unspent and budget and not budget.name:
            budget.give_back(unspent)

    def _note_rejection(self, batch: Batch, reason: str, queue_is_full: bool) -> None:
        if not queue_is_full or (batch.requests == 1 and self._has_met_full_queue):
            raise Stopped("batch_rejected", f"The provider rejected the batch: {reason}")
        log.info("The provider's queue is full; sending smaller batches, one at a time.")
        self._has_met_full_queue = True
        self._most_requests = max(1, batch.requests // 2)

    def _note_setback(self, what: str) -> None:
        self._setbacks += 1
        if self._setbacks >= _SETBACKS_TO_STOP:
            raise Stopped("outage", f"{what} That makes {self._setbacks} setbacks in a row.")
        log.warning("%s Trying again.", what)


async def work_in_batches(workers: list[BatchWorker], session: Session) -> None:
    gap = 0.25
    while any([await worker.advance() for worker in workers]):
        if session.settings.no_wait:
            raise Stopped("batches_pending", "Batches are pending.")
        with session.stop:
            await session.clock.sleep(gap)
        gap = min(_LONGEST_POLL_SECONDS, 1.25 * gap)


def _with_remedy(error: BatchCallFailed) -> str:
    if error.fault.code == "not_found":
        return f"{error} If the batch is gone for good, free its documents with --cancel."
    return str(error)
