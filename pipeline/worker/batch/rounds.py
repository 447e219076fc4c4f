"""The rounds of a command: collect what has ended, submit what is queued, and wait."""

import logging
from collections.abc import Sequence

import tenacity

from pipeline.errors import Stopped
from pipeline.extraction.job.job import CompiledJob
from pipeline.providers.batch.protocol import BatchCallFailed
from pipeline.store.queue import batches
from pipeline.store.tables import Priority
from pipeline.worker.batch.collect import Collector
from pipeline.worker.batch.context import BatchContext, recall_strategies
from pipeline.worker.batch.submit import DocumentLimit, Submitter
from pipeline.worker.route import PASSING, Health
from pipeline.worker.session import Session
from pipeline.worker.triage import stop_if_outage_is_long
from pipeline.worker.writer import Writer

log = logging.getLogger("pipeline")

FIRST_POLL_SECONDS = 0.25


class BatchWorker:
    """One job's part in each round."""

    def __init__(self, context: BatchContext, lowest: Priority, limit: DocumentLimit) -> None:
        self.collector = Collector(context)
        self.submitter = Submitter(context, lowest, limit)
        self.open_ids: set[int] = set()
        self._context = context
        self._open_at_submission: set[int] = set()

    async def collect(self) -> None:
        context = self._context
        await context.update_budget()
        for route in context.routes.values():
            history = await context.database.read(batches.lately_ended, route.name)
            recall_strategies(context.job, route, history)
        await self.collector.follow_up_all()
        self.open_ids = await self._find_open()
        await context.update_budget()

    async def submit(self) -> None:
        """Submit queued tasks, if anything has changed since the last try.

        Until a batch ends, whatever held the queue back still does.
        """
        if not self.open_ids or self.open_ids != self._open_at_submission:
            await self.submitter.submit_queued()
            self._open_at_submission = self.open_ids = self.open_ids | await self._find_open()

    async def _find_open(self) -> set[int]:
        found = await self._context.database.read(batches.unclosed, self._context.job.name)
        return {batch.id for batch in found if self.collector.waits_for(batch)}


async def work_in_batches(
    jobs: Sequence[CompiledJob], session: Session, writer: Writer, lowest: Priority
) -> None:
    """Repeat rounds until no batch is open, waiting out an outage of the batch API."""
    settings, limit = session.settings, DocumentLimit(session.settings.limit)
    workers = [BatchWorker(BatchContext(job, session, writer), lowest, limit) for job in jobs]
    health = Health("The batch API", session.clock)
    gap = tenacity.wait_exponential(multiplier=FIRST_POLL_SECONDS, exp_base=1.25, max=60)

    def pause(state: tenacity.RetryCallState) -> float:
        error = state.outcome and state.outcome.exception()
        if not isinstance(error, BatchCallFailed):
            health.note_reply()
            return gap(state)
        if (fault := error.fault).remedy not in PASSING:
            raise Stopped(fault.code, fault.message)
        health.note_fault(fault)
        stop_if_outage_is_long(health, fault, 0 if settings.no_wait else settings.max_outage)
        log.warning("The batch API failed, and will be tried again. %s", fault.message)
        return max(gap(state), fault.retry_after_seconds or 0)

    await tenacity.AsyncRetrying(
        retry=tenacity.retry_if_result(bool) | tenacity.retry_if_exception_type(BatchCallFailed),
        wait=pause,
        sleep=session.caller.sleep,
    )(_round, workers, session)


async def _round(workers: list[BatchWorker], session: Session) -> bool:
    """Collect and submit once, and return whether another round is needed."""
    # Every job's pending batches are counted before any job spends.
    for worker in workers:
        await worker.collect()
    for worker in () if session.settings.cancel else workers:
        await worker.submit()
    if any(worker.open_ids for worker in workers):
        if session.settings.no_wait:
            raise Stopped("batches_pending", "Batches are pending.")
        return True
    for worker in workers:
        if worker.collector.kept:
            raise Stopped(
                "batches_pending",
                "A batch of another version has ended, and holds replies that are paid for: "
                "collect it with that job file, or give them up with `backfill`.",
            )
        if worker.submitter.obstacle:
            raise worker.submitter.obstacle
    return False
