"""The rounds of a command: collect what has ended, submit what is queued, and wait."""

import logging

from pipeline.errors import Stopped
from pipeline.extraction.job.compiled import CompiledJob
from pipeline.providers.batch.protocol import BatchCallFailed
from pipeline.store.queue import batches
from pipeline.store.queue.transitions import Priority
from pipeline.worker.batch.collecting import Collector
from pipeline.worker.batch.desk import Desk
from pipeline.worker.batch.lessons import recall_strategies
from pipeline.worker.batch.submitting import Allowance, Submitter
from pipeline.worker.calling.route import PASSING
from pipeline.worker.session import Session
from pipeline.worker.writer import Writer

log = logging.getLogger("pipeline")

FIRST_POLL_SECONDS = 0.25
_LONGEST_POLL_SECONDS = 60
_NEVER_REACHED_SECONDS = 30


class BatchWorker:
    """One job's part in each round."""

    def __init__(
        self, job: CompiledJob, session: Session, writer: Writer, lowest: Priority
    ) -> None:
        self._desk = Desk(job, session, writer)
        self._collector = Collector(self._desk)
        self._submitter = Submitter(self._desk, lowest)
        self._open: set[int] = set()
        self._open_at_submission: set[int] = set()

    async def collect(self) -> None:
        desk = self._desk
        await desk.ledger.update()
        for route in desk.routes.values():
            recall_strategies(desk.job, route, await desk.history(route))
        await self._collector.follow_up_all()
        self._open = await self._open_ids()
        await desk.ledger.update()

    async def submit(self, allowance: Allowance) -> None:
        """Until a batch ends, whatever held the queue back still does."""
        if not self._open or self._open != self._open_at_submission:
            await self._submitter.submit_queued(allowance)
            self._open |= await self._open_ids()
            self._open_at_submission = self._open

    @property
    def is_waiting(self) -> bool:
        return bool(self._open)

    @property
    def obstacle(self) -> Stopped | None:
        if self._collector.kept:
            return Stopped(
                "batches_pending",
                "A batch of another version has ended, and holds replies that are paid for: "
                "collect it with that job file, or give them up with `backfill`.",
            )
        return self._submitter.obstacle

    async def _open_ids(self) -> set[int]:
        desk = self._desk
        found = await desk.database.read(batches.unclosed, desk.job.name)
        return {batch.id for batch in found if self._collector.waits_for(batch)}


async def work_in_batches(workers: list[BatchWorker], session: Session) -> None:
    allowance, outage = Allowance(session.settings.limit), _Outage(session)
    gap = FIRST_POLL_SECONDS
    while True:
        try:
            if not await _round(workers, session, allowance):
                return
            outage.note_answer()
            pause = gap
        except BatchCallFailed as error:
            pause = max(gap, outage.note_failure(error))
        with session.stop.scope():
            await session.clock.sleep(pause)
        gap = min(_LONGEST_POLL_SECONDS, 1.25 * gap)


async def _round(workers: list[BatchWorker], session: Session, allowance: Allowance) -> bool:
    """Returns whether another is needed."""
    # Every job's pending batches are counted before any job spends.
    for worker in workers:
        await worker.collect()
    for worker in () if session.settings.cancel else workers:
        await worker.submit(allowance)
    if any(worker.is_waiting for worker in workers):
        if session.settings.no_wait:
            raise Stopped("batches_pending", "Batches are pending.")
        return True
    for worker in workers:
        if worker.obstacle:
            raise worker.obstacle
    return False


class _Outage:
    """How long the batch API has been failing."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._since: float | None = None
        self._has_answered = False

    def note_answer(self) -> None:
        self._since, self._has_answered = None, True

    def note_failure(self, error: BatchCallFailed) -> float:
        """Returns the seconds that the provider asks for, or raises if waiting will not help."""
        fault, settings, now = error.fault, self._session.settings, self._session.clock.monotonic()
        if fault.remedy not in PASSING:
            raise Stopped(fault.code, fault.message) from None
        if self._since is None:
            self._since = now
        patience = 0 if settings.no_wait else settings.max_outage
        if fault.code == "unreachable" and not self._has_answered:
            patience = min(patience, _NEVER_REACHED_SECONDS)  # More likely a wrong address.
        delay = fault.retry_after_seconds or 0
        if now - self._since + delay >= patience:
            raise Stopped("outage", f"The batch API is failing. {fault.message}") from None
        log.warning("The batch API failed, and will be tried again. %s", fault.message)
        return delay
