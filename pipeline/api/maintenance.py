"""Going back to stored documents: replaying, resolving and pruning."""

import logging
from datetime import timedelta

from pipeline.api.grouping import keep_current, work_with_groups
from pipeline.api.masking import remember_mask
from pipeline.api.results import Summary
from pipeline.api.runtime import Runtime
from pipeline.api.work import WorkRequest
from pipeline.contract.schema.walk import Json
from pipeline.display import counted
from pipeline.errors import UsageError
from pipeline.extraction.corrections import judge_given
from pipeline.extraction.job.job import CompiledJob
from pipeline.options import ReplayOptions
from pipeline.store import jobs
from pipeline.store.engine.database import Database
from pipeline.store.erasure import retention
from pipeline.store.queries import reads, reviews
from pipeline.store.queue import rework

log = logging.getLogger("pipeline")

_PRUNE_PAGE = 5000


async def database_at_version(runtime: Runtime, job: CompiledJob) -> Database:
    database = await runtime.database()
    jobs.check_version(await database.read(jobs.require, job.name), job)
    return database


async def replay(runtime: Runtime, job: CompiledJob, options: ReplayOptions) -> Summary:
    request = WorkRequest.of([job], options, "replay") if options.model else None
    database = await database_at_version(runtime, job)
    if request:
        await request.check(database)
    for id in options.id:
        await database.read(reads.require_document, job.name, id)
    await remember_mask(database, job, options)
    model = request.models[0].name if request else None
    tally = await database.write(rework.replay, job, options.code, options.field, options.id, model)
    queued, outdated = tally["queued"], tally["outdated"]
    if tally["resumed"]:
        log.info(
            "Going on with an unfinished replay, in which %s failed again so far.",
            counted(tally["tried"], "document"),
        )
    elif not queued and (options.code or options.field):
        groups = await database.read(reads.failure_groups, job.name)
        causes = ", ".join(f"{group.code} {group.field or ''}".strip() for group in groups)
        log.warning("No failure matches. The causes on record: %s.", causes or "none")
    if outdated:
        log.info("%d more failed under an earlier version; `backfill` queues those.", outdated)
    summary = Summary(documents=queued, enqueued=queued)
    if not request:
        return summary
    return await keep_current(runtime, request, await work_with_groups(runtime, request, summary))


async def resolve(runtime: Runtime, job: CompiledJob, id: str, record: Json) -> None:
    database = await database_at_version(runtime, job)
    text = (await database.read(reads.require_document, job.name, id)).text
    shown = (await database.read(reviews.shown, job.name, [id])).get(id)
    verdict = judge_given(job, text, record, shown and shown.record, shown and shown.unabridged)
    if verdict.error:
        problems = "; ".join(str(verdict.error).splitlines())
        raise UsageError(f"Correct the record, which is not valid: {problems}")
    await database.write(rework.resolve_if_unchanged, job, id, text, verdict)


async def prune(runtime: Runtime, job: str | None, age: timedelta) -> int:
    database, count, after = await runtime.database(), 0, 0
    if job:
        await database.read(jobs.require, job)
    while ids := await database.write(retention.prune, age, job, after, _PRUNE_PAGE):
        count, after = count + len(ids), ids[-1]
    if count:
        await database.erase_deleted()
    return count
