"""From queued tasks to batches that the provider has accepted."""

import logging
import math
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from tempfile import TemporaryFile

from pipeline.concurrency import shielded
from pipeline.errors import Stopped, UsageError
from pipeline.extraction.packing.wording import with_random_ids
from pipeline.providers.batch.protocol import BatchCallFailed
from pipeline.providers.response import Remedy
from pipeline.store.queue import batches, transitions
from pipeline.store.queue.batches import Batch, BatchOutcome
from pipeline.store.queue.transitions import Claim
from pipeline.store.tables import Priority
from pipeline.worker.batch.carriers import RequestWriter
from pipeline.worker.batch.context import PAGE, BatchContext, is_least_possible, token_ceiling
from pipeline.worker.packs import form_calls
from pipeline.worker.triage import batch_rejected

log = logging.getLogger("pipeline")


class DocumentLimit:
    """`--limit`, which counts a document once however many batches it needs."""

    def __init__(self, most: int | None) -> None:
        self.most = most
        self._task_ids: set[int] = set()

    def admitted(self, claims: list[Claim]) -> list[Claim]:
        """Return as many of the claims as the limit allows."""
        if self.most is None:
            return claims
        new = [claim for claim in claims if claim.task_id not in self._task_ids]
        surplus = set(new[self.most - len(self._task_ids) :])
        return [claim for claim in claims if claim not in surplus]

    def admits(self, claim: Claim) -> bool:
        sent = self._task_ids
        return self.most is None or claim.task_id in sent or len(sent) < self.most

    def note_sent(self, claim: Claim) -> None:
        if self.most is not None:
            self._task_ids.add(claim.task_id)


class Submitter:
    """Cuts one job's queue into batches that fit the provider, the budget and the limit."""

    def __init__(self, context: BatchContext, lowest: Priority, limit: DocumentLimit) -> None:
        self.obstacle: Stopped | None = None
        """Why tasks were left in the queue."""
        self._context = context
        self._database = context.database
        self._lowest = lowest
        self._limit = limit

    async def submit_queued(self) -> None:
        self.obstacle = None
        for model, route in self._context.routes.items():
            while not route.is_retired and await self._has_work() and await self._submit_one(model):
                pass

    async def _has_work(self) -> bool:
        """Whether any task is queued or running.

        A running task may be that of a live worker that has died.
        """
        jobs = [self._context.job]
        return any(await self._database.read(transitions.what_is_left, jobs, self._lowest))

    async def _submit_one(self, model: str) -> bool:
        """Fill and submit one batch, and return whether it is worth trying for another."""
        job, session = self._context.job, self._context.session
        session.stop.check()
        ceiling = token_ceiling(await self._database.read(batches.lately_ended, model))
        ceiling = min(ceiling, session.settings.batch_tokens or math.inf)
        ahead = await self._database.read(batches.tokens_pending, model)
        if ahead >= ceiling:
            self.obstacle = _queue_is_full()
            return False
        opening = (job, session.run_id, model, session.caller.policy(job), ahead)
        batch = await self._database.write(batches.open_batch, *opening)
        try:
            with TemporaryFile() as lines:
                requests = RequestWriter(batch, session, lines, ceiling - ahead)
                await self._fill(requests)
                is_sent = bool(requests.size.requests) and await self._upload_and_create(requests)
        finally:
            await shielded(lambda: self._give_up(batch, "preparing"))
        if requests.is_full and not requests.size.requests:
            self.obstacle = requests.unaffordable or self.obstacle or _queue_is_full()
        return is_sent and not requests.room

    async def _fill(self, requests: RequestWriter) -> None:
        context, batch, write = self._context, requests.batch, self._database.write
        is_fallback = batch.model != requests.policy(context.job).choices[0].model
        left_out: list[Claim] = []  # These are held to the end, or they would be taken again.
        size = context.session.packer.capacity(context.job).documents
        while count := size * min(PAGE // size, requests.room):
            context.session.stop.check()
            claims = await write(batches.take, batch, context.job, count, self._lowest)
            left_out += [replace(c, subject=None) for c in await self._write(claims, requests)]
            await context.writer.commit()
            await write(batches.add_requests, batch, requests.unsaved)
            requests.unsaved = []
            # The size is noted page by page, so that a crashed command's share can be given back.
            context.charged[batch.id] = requests.size.reserved
            await write(batches.note_size, batch.id, requests.size, context.settings.budget)
            # Tasks come oldest first, and one that has had no call needs no fallback.
            if not claims or (is_fallback and not claims[-1].history.attempts):
                break
        for claim in left_out:
            context.writer.end(claim, None)
        await context.writer.commit()

    async def _write(self, claims: list[Claim], requests: RequestWriter) -> list[Claim]:
        """Write the claims' requests, and return those claims that have none and have not ended."""
        context, packs, done = self._context, {}, set()
        await self._database.read(context.session.packer.note_pack_keys, claims)
        policy, admitted = requests.policy(context.job), self._limit.admitted(claims)
        calls = sorted(form_calls(context.session.packer, admitted, policy), key=len, reverse=True)
        for call in takewhile(lambda call: len(call) > 1 and requests.room, calls):
            members, number = with_random_ids(call), requests.size.requests + 1
            await context.drive_pack(number, members, requests)
            if requests.size.requests == number:
                packs[number] = members
                done.update(call)
                for claim in call:
                    self._limit.note_sent(claim)
        if packs:
            await self._database.write(batches.add_packs, requests.batch.id, packs)
        return [c for c in claims if not (c in done or await self._offer(c, requests))]

    async def _offer(self, claim: Claim, requests: RequestWriter) -> bool:
        """Write one task's request, and return whether it now has one or has ended."""
        if requests.room and claim.subject and not self._limit.admits(claim):
            requests.is_full = True
            self.obstacle = Stopped("limit", f"The --limit of {self._limit.most} is reached.")
        if not requests.room:
            return False
        before = requests.size.requests
        if ending := await self._context.drive(claim, requests):
            self._context.writer.end(claim, ending)
        elif requests.size.requests > before:
            self._limit.note_sent(claim)
        else:
            return False
        return True

    async def _upload_and_create(self, requests: RequestWriter) -> bool:
        """Send a batch to the provider. Returns False if another command has abandoned it."""
        batch, api = requests.batch, requests.api
        try:
            with self._context.session.stop.scope():
                file_id = await api.upload(requests.lines, batch.key)
            if not await self._database.write(batches.note_creating, batch.id):
                return False
            provider_id = await api.create(requests.lines, file_id, batch.key)
        except BatchCallFailed as error:
            await self._note_refusal(requests, error)
            return True
        if not await self._database.write(batches.note_created, batch.id, provider_id):
            await api.cancel(provider_id)
            return False
        log.info("Batch %s: submitted %d requests.", provider_id, requests.size.requests)
        return True

    async def _note_refusal(self, requests: RequestWriter, error: BatchCallFailed) -> None:
        """Deal with a refused batch. This returns only if a smaller one or a fallback may pass."""
        fault = error.fault
        if fault.remedy in (Remedy.RETRY, Remedy.WAIT):
            raise error  # The batch may exist all the same: the next round looks for it.
        outcome = BatchOutcome.QUEUE_FULL if error.queue_full else None
        await self._give_up(requests.batch, "creating", outcome)
        caller = self._context.session.caller
        if fault.code == "unknown_model" and caller.retire(requests.route, fault.message):
            return
        if fault.code == "not_found":
            raise UsageError(
                f"{requests.route.name} has no batch API at this address: leave out --batch, "
                "or check --base-url."
            ) from None
        if fault.remedy in (Remedy.THROTTLE, Remedy.STOP) and not error.queue_full:
            raise error
        is_least = is_least_possible(requests.size.requests, requests.batch.tokens_ahead)
        if is_least or not error.queue_full:
            raise batch_rejected(fault.message) from None
        requests.is_full = True

    async def _give_up(self, batch: Batch, state: str, outcome: BatchOutcome | None = None) -> None:
        """Nothing happens to a batch that has got beyond `state`."""
        if ended := await self._database.write(batches.end, batch, state, outcome):
            await self._context.update_budget()
            with suppress(BatchCallFailed):  # The next round tries again.
                await self._context.close(ended.batch)


def _queue_is_full() -> Stopped:
    return Stopped(
        "batches_pending",
        "Batches of another job or version fill the model's queue: collect or cancel them.",
    )
