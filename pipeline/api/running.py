"""The commands that join several features: reading, queueing, working and writing back."""

import logging
import math
from dataclasses import replace

from pipeline.clock import SYSTEM_CLOCK
from pipeline.display import counted
from pipeline.exports.overwriting import protect_output
from pipeline.exports.records import write_back
from pipeline.exports.writers import format_of
from pipeline.extraction.job.job import CompiledJob
from pipeline.groups.upkeep import keep_current
from pipeline.intake.incoming import Incoming
from pipeline.intake.reader import Rows, locations_of
from pipeline.intake.spool import Spool
from pipeline.options.methods import EnqueueOptions, ReplayOptions, RunOptions, WorkOptions
from pipeline.rework import starter, stored
from pipeline.rework.redos import Redo
from pipeline.rework.requeue import Requeuer
from pipeline.store.tables import Priority
from pipeline.worker import work as worker
from pipeline.worker.runtime import Runtime, database_at_version
from pipeline.worker.stopping import STORAGE_CODES
from pipeline.worker.summary import Summary
from pipeline.worker.work import VersionWatch, WorkRequest

log = logging.getLogger("pipeline")


async def enqueue(
    runtime: Runtime, job: CompiledJob, rows: Rows, options: EnqueueOptions
) -> Summary:
    with Spool() as spool:
        incoming = Incoming(job, spool, rows, options)
        summary, requeuer = await _queue(runtime, job, incoming, options)
    await requeuer.close_redo()
    if not options.dry_run:
        await VersionWatch(incoming.database, [job]).look()
    return _stop_if_held_back(summary)


async def work(runtime: Runtime, jobs: list[CompiledJob], options: WorkOptions) -> Summary:
    request = await WorkRequest.of(runtime, jobs, options, "work")
    # A worker that follows the queue may be started before anything is enqueued.
    await request.check(await runtime.database(create=options.follow))
    runtime = runtime.within(options, SYSTEM_CLOCK)
    database = await runtime.database()
    await starter.take_over(database, request)
    await starter.note_default(database, request)
    return await worker.work(runtime, request, Summary(), after_work=keep_current)


async def run(runtime: Runtime, job: CompiledJob, rows: Rows, options: RunOptions) -> Summary:
    output, format = options.path, options.path and format_of(options.path, options.format)
    await protect_output(runtime, job.name, output, *locations_of(rows, output, options))
    request = None if options.dry_run else await WorkRequest.of(runtime, [job], options, "run")
    runtime = runtime.within(options, SYSTEM_CLOCK)
    with Spool() as spool:
        incoming = Incoming(job, spool, rows, options)
        summary, requeuer = await _queue(runtime, job, incoming, options, request)
        if request:
            # Reading alone must not use up the deadline, or a large input would never get a call.
            if incoming.database.troubled_at == -math.inf:
                runtime = replace(runtime, allowance=None)
            await starter.note_default(incoming.database, request)
            await worker.work(runtime, request, summary, incoming.id_pages(), keep_current)
        if request and output and format:
            await write_back(incoming.database, job.name, spool, output, format)
    # The redo closes last, so that a crash while writing the output does not begin it anew.
    if summary.stopped not in STORAGE_CODES:
        await requeuer.close_redo()
    return _stop_if_held_back(summary)


def _stop_if_held_back(summary: Summary) -> Summary:
    """Mark a command as stopped if it has left documents out because --yes was not given."""
    if summary.held_back and not summary.stopped:
        summary.stopped = "needs_yes"
        summary.message = (
            f"This would extract {counted(summary.held_back, 'finished document')} again, so "
            "those are left as they are: add --yes to go ahead, or --dry-run to see the cost."
        )
        data = {"event": "stopped", "code": summary.stopped}
        log.warning("%s", summary.message, extra={"data": data})
    return summary


async def replay(runtime: Runtime, job: CompiledJob, options: ReplayOptions) -> Summary:
    request = await WorkRequest.of(runtime, [job], options, "replay") if options.model else None
    runtime = runtime.within(options, SYSTEM_CLOCK)
    database = await database_at_version(runtime, job)
    if request is None:
        return await stored.replay(database, job, options, None)
    await request.check(database)
    summary = await stored.replay(database, job, options, request.models[0].name)
    return await worker.work(runtime, request, summary, after_work=keep_current)


async def _queue(
    runtime: Runtime,
    job: CompiledJob,
    incoming: Incoming,
    options: EnqueueOptions | RunOptions,
    request: WorkRequest | None = None,
) -> tuple[Summary, Requeuer]:
    await incoming.read(runtime, request.check if request else None)
    if request:
        await starter.take_over(incoming.database, request, yes=options.yes)
    requeuer = Requeuer(incoming.database, job, options, Priority.FRESH)
    if options.redo:
        model = request.models[0].name if request else None
        await requeuer.find_redo(Redo("enqueue", model), incoming)
    summary = await requeuer.requeue(incoming)
    await incoming.finish(summary)
    return summary, requeuer
