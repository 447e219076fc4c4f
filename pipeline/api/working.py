"""Working through the queue, from checking the models to the summary."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pipeline.api.summary import Summary
from pipeline.errors import Stopped, UsageError
from pipeline.extraction.job.compiled import CompiledJob
from pipeline.extraction.model import Model
from pipeline.sources.spool import Spool
from pipeline.store.engine.database import Database
from pipeline.store.engine.dialect import Tx
from pipeline.store.queries import reads, status
from pipeline.store.queue import batches, jobs
from pipeline.store.queue.transitions import Priority
from pipeline.worker.batch.worker import work_in_batches
from pipeline.worker.live import LiveWorker
from pipeline.worker.session import Session, check_models, open_session
from pipeline.worker.settings import Models, Settings, announce_local, choose_models, settings_from
from pipeline.worker.stopping import STORAGE_CODES, Stop
from pipeline.worker.writer import Writer

log = logging.getLogger("pipeline")

_RATE_WINDOW_SECONDS = 30


class Progress(NamedTuple):
    succeeded: int
    failed: int
    remaining: int
    per_second: float


@dataclass(frozen=True)
class WorkRequest:
    """What to work on and how, checked as far as can be done without a database."""

    jobs: Sequence[CompiledJob]
    models: list[Model]
    settings: Settings
    is_local_by_default: bool

    @classmethod
    def of(
        cls, jobs: Sequence[CompiledJob], model: Models, options: dict[str, Any]
    ) -> "WorkRequest":
        if len({job.name for job in jobs}) < max(1, len(jobs)):
            raise UsageError("Name at least one job, and each of them once.")
        if not model and any(job.models != jobs[0].models for job in jobs):
            raise UsageError("These jobs name different models: give --model, or a worker each.")
        options = dict(options)
        models = choose_models(model, jobs[0].models, options)
        order = cls(jobs, models, settings_from(options), not model and not jobs[0].models)
        if not order.is_local_by_default:
            check_models(models, order.settings, jobs)
        return order

    async def check(self, database: Database) -> None:
        if not self.is_local_by_default:
            return
        for job in self.jobs:
            stored = await database.read(jobs.find, job.name)
            if stored and stored.model:
                raise UsageError(
                    f"The job {job.name} has run on {stored.model}: name that or another with "
                    "--model, or ask for the small embedded one with --model local."
                )
        check_models(self.models, self.settings, self.jobs)
        announce_local()


async def work(
    database: Database,
    order: WorkRequest,
    summary: Summary,
    *,
    command: str = "work",
    given: Spool | None = None,
    stop: Stop | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> Summary:
    """Add to `summary`. Documents in `given` count as failed whichever command failed them."""
    settings, began = order.settings, database.clock.monotonic()
    names = [job.name for job in order.jobs]
    for name in set(names) - set(await database.read(jobs.names)):
        log.warning("Nothing has been enqueued for %s in %s.", name, database.name)
    # A replay may use a dearer model, which must not be let loose on the rest of the queue.
    lowest = Priority.REPLAY if command == "replay" else Priority.BACKFILL
    async with open_session(
        order.models,
        settings,
        database,
        command=command,
        job=",".join(names),
        stop=stop,
        is_busy=False,
    ) as session:
        writer = Writer(database, session)
        watcher = asyncio.create_task(_watch(database, order, session, writer, on_progress))
        try:
            if settings.uses_batches:
                await work_in_batches(order.jobs, session, writer, lowest)
            else:
                await LiveWorker(order.jobs, session, writer, lowest).run()
        except Stopped as error:
            session.stop.request(error)
        finally:
            watcher.cancel()
            await asyncio.gather(watcher, return_exceptions=True)

    written = writer.written
    for counter in ("succeeded", "failed", "calls", "input_tokens", "output_tokens"):
        setattr(summary, counter, written[counter])
    summary.cost = status.known_cost(written["cost"], written["unpriced_calls"])
    summary.seconds = round(database.clock.monotonic() - began, 3)
    reason = session.stop.reason
    if not (reason and reason.code in STORAGE_CODES):
        summary.remaining, summary.parked = await database.read(_unfinished, names)
        if given:
            summary.failed_earlier = await _failed_by_others(database, names[0], given, session)
        reason = await database.read(_why_unfinished, order, summary.remaining, session.stop.reason)
    if reason:
        summary.stopped, summary.message = reason.code, str(reason)
    return summary


async def _watch(
    database: Database,
    order: WorkRequest,
    session: Session,
    writer: Writer,
    on_progress: Callable[[Progress], None] | None,
) -> None:
    clock, names = session.clock, [job.name for job in order.jobs]
    samples = deque([(clock.monotonic(), 0)], maxlen=_RATE_WINDOW_SECONDS)
    parked = (await database.read(_unfinished, names))[1] if on_progress else 0
    while True:
        if on_progress:
            remaining = max(0, await database.read(_not_finished, names) - parked)
            done = writer.written["succeeded"], writer.written["failed"]
            on_progress(Progress(*done, remaining, session.per_second))
        await clock.sleep(1)
        samples.append((clock.monotonic(), writer.written["succeeded"] + writer.written["failed"]))
        (then, before), (now, after) = samples[0], samples[-1]
        session.per_second = (after - before) / (now - then)


def _not_finished(tx: Tx, names: list[str]) -> int:
    found = filter(None, (jobs.find(tx, name) for name in names))
    return sum(job.documents - job.succeeded - job.failed for job in found)


def _unfinished(tx: Tx, names: list[str]) -> tuple[int, int]:
    """The documents that a worker could take or has taken, and the parked ones."""
    found = filter(None, (jobs.find(tx, name) for name in names))
    parked = sum(status.count_parked(tx, job.name, job.version) for job in found)
    return _not_finished(tx, names) - parked, parked


def _why_unfinished(
    tx: Tx, order: WorkRequest, remaining: int, reason: Stopped | None
) -> Stopped | None:
    if reason and reason.code in ("batches_pending", "batch_in_doubt"):
        return reason
    if not remaining:
        return None
    if reason or order.settings.cancel:
        return reason
    for job in order.jobs:
        stored = jobs.find(tx, job.name)
        if stored and stored.version != job.version:
            return Stopped(
                "other_version",
                f"The documents of {job.name} wait for version {stored.version}, and this is "
                f"{job.version}: use that job file, or move them to this one with `backfill`.",
            )
        if batches.unclosed(tx, job.name):
            return Stopped(
                "batches_pending",
                "Batches are pending: collect them with --batch and the job file that made them, "
                "or end them with --cancel.",
            )
    return None


async def _failed_by_others(database: Database, job: str, given: Spool, session: Session) -> int:
    count = 0
    if (await database.read(jobs.require, job)).failed:
        for page in given.document_pages():
            ids = [row.id for row in page]
            count += await database.read(reads.count_failed, job, ids, session.run_id)
    return count
