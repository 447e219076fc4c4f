"""From queued tasks to batches that the provider has accepted."""

import logging
import math
from contextlib import suppress
from dataclasses import replace

from pipeline.errors import Stopped, UsageError
from pipeline.providers.batch.protocol import BatchCallFailed
from pipeline.providers.response import Remedy
from pipeline.store.queue import batches, transitions
from pipeline.store.queue.batches import BatchOutcome
from pipeline.store.queue.transitions import Claim, Priority
from pipeline.worker.batch.desk import PAGE, Desk
from pipeline.worker.batch.inbound import rejected
from pipeline.worker.batch.lessons import is_least_possible, token_ceiling
from pipeline.worker.batch.outbound import Outbound
from pipeline.worker.calling.route import Route

log = logging.getLogger("pipeline")


class Allowance:
    """`--limit`, which counts a document once however many batches it needs."""

    def __init__(self, limit: int | None) -> None:
        self._limit = limit
        self._task_ids: set[int] = set()

    def admits(self, claim: Claim) -> bool:
        if self._limit is None or claim.task_id in self._task_ids:
            return True
        return len(self._task_ids) < self._limit

    def note_sent(self, claim: Claim) -> None:
        if self._limit is not None:
            self._task_ids.add(claim.task_id)

    def exhausted(self) -> Stopped:
        return Stopped("limit", f"The --limit of {self._limit} is reached.")


class Submitter:
    def __init__(self, desk: Desk, lowest: Priority) -> None:
        self.obstacle: Stopped | None = None
        """Why tasks were left in the queue."""
        self._desk = desk
        self._database = desk.database
        self._lowest = lowest

    async def submit_queued(self, allowance: Allowance) -> None:
        self.obstacle = None
        for route in self._desk.routes.values():
            while await self._has_work() and await self._submit_one(route, allowance):
                pass

    async def _has_work(self) -> bool:
        """A running task may be that of a live worker that has died."""
        job, read = self._desk.job, self._database.read
        return any(
            [await read(transitions.has_work, job, s, self._lowest) for s in ("queued", "running")]
        )

    async def _submit_one(self, route: Route, allowance: Allowance) -> bool:
        """Returns whether it is worth trying for another batch."""
        desk, session = self._desk, self._desk.session
        session.stop.check()
        ceiling = token_ceiling(await desk.history(route))
        ceiling = min(ceiling, desk.settings.batch_tokens or math.inf)
        ahead = await self._database.read(batches.tokens_pending, route.name)
        if ahead >= ceiling:
            self.obstacle = _crowded_out()
            return False
        opening = (desk.job, session.run_id, route.name, session.caller.policy(desk.job), ahead)
        batch = await self._database.write(batches.open_batch, *opening)
        with Outbound(batch, route, session, ceiling - ahead) as requests:
            try:
                await self._fill(requests, allowance)
                is_sent = bool(requests.size.requests) and await self._upload_and_create(requests)
            finally:
                await self._give_up(requests, "preparing")
        if requests.is_full and not requests.size.requests:
            self.obstacle = requests.unaffordable or self.obstacle or _crowded_out()
        return is_sent and not requests.room

    async def _fill(self, requests: Outbound, allowance: Allowance) -> None:
        desk, batch = self._desk, requests.batch
        is_fallback = requests.route is not desk.session.caller.routes[0]
        left_out: list[Claim] = []  # Held to the end, or they would be taken again.
        while count := min(PAGE, requests.room):
            desk.session.stop.check()
            claims = await self._database.write(batches.take, batch, desk.job, count, self._lowest)
            for claim in claims:
                if not await self._offer(claim, requests, allowance):
                    left_out.append(replace(claim, text=None))
            await desk.writer.commit()
            await self._note_size(requests)
            # Tasks come oldest first, and one that has had no call needs no fallback.
            if len(claims) < count or (is_fallback and not claims[-1].history.attempts):
                break
        for claim in left_out:
            desk.writer.end(claim, None)
        await desk.writer.commit()

    async def _offer(self, claim: Claim, requests: Outbound, allowance: Allowance) -> bool:
        """Returns whether the task has ended, or has a request in the batch."""
        if requests.room and claim.text is not None and not allowance.admits(claim):
            requests.is_full, self.obstacle = True, allowance.exhausted()
        if not requests.room:
            return False
        before = requests.size.requests
        if ending := await self._desk.drive(claim, requests):
            self._desk.writer.end(claim, ending)
        elif requests.size.requests > before:
            allowance.note_sent(claim)
        else:
            return False
        return True

    async def _note_size(self, requests: Outbound) -> None:
        """Page by page, so that what a crashed command had set aside can be given back."""
        desk, batch_id = self._desk, requests.batch.id
        desk.ledger.note_taken(batch_id, requests.size.reserved)
        await self._database.write(batches.note_size, batch_id, requests.size, desk.settings.budget)

    async def _upload_and_create(self, requests: Outbound) -> bool:
        """False if another command has given the batch up for lost."""
        batch, api = requests.batch, requests.route.endpoint.batches()
        try:
            with self._desk.session.stop.scope():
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

    async def _note_refusal(self, requests: Outbound, error: BatchCallFailed) -> None:
        """Returns only if a smaller batch may pass."""
        fault = error.fault
        if fault.remedy in (Remedy.RETRY, Remedy.WAIT):
            raise error  # The batch may exist all the same: the next round looks for it.
        await self._give_up(
            requests, "creating", BatchOutcome.QUEUE_FULL if error.queue_full else None
        )
        if fault.code == "not_found":
            raise UsageError(
                f"{requests.route.name} has no batch API at this address: leave out --batch, "
                "or check --base-url."
            ) from None
        if error.queue_full:
            if is_least_possible(requests.size.requests, requests.batch.tokens_ahead):
                raise rejected(fault.message) from None
            requests.is_full = True
        elif fault.remedy in (Remedy.THROTTLE, Remedy.STOP):
            raise error
        else:
            raise rejected(fault.message) from None

    async def _give_up(
        self, requests: Outbound, state: str, outcome: BatchOutcome | None = None
    ) -> None:
        """Nothing happens to a batch that has got beyond `state`."""
        if ended := await self._database.write(batches.end, requests.batch, state, outcome):
            await self._desk.ledger.update()
            with suppress(BatchCallFailed):  # The next round tries again.
                await self._desk.close(ended.batch, requests.route)


def _crowded_out() -> Stopped:
    return Stopped(
        "batches_pending",
        "Batches of another job or version fill the model's queue: collect or cancel them.",
    )
