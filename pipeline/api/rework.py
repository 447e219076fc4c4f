"""Acting on failures: replaying, revalidating and resolving them."""

import logging
from collections.abc import Sequence

from pipeline.api.summary import Summary
from pipeline.contract.schema.walk import Json
from pipeline.errors import UsageError
from pipeline.extraction.job.compiled import CompiledJob
from pipeline.extraction.judge import judge_record
from pipeline.store.engine.database import Database
from pipeline.store.queries import reads
from pipeline.store.queue import jobs, rework

log = logging.getLogger("pipeline")


async def require_current(database: Database, job: CompiledJob) -> None:
    stored = await database.read(jobs.require, job.name)
    if stored.version != job.version:
        raise UsageError(
            f"The job {job.name} is at version {stored.version}, and this is {job.version}: "
            "use that job file, or move its documents to this one with `backfill`."
        )


async def replay(
    database: Database,
    job: CompiledJob,
    code: str | None,
    field: str | None,
    ids: Sequence[str] = (),
) -> Summary:
    await require_current(database, job)
    for id in ids:
        await database.read(reads.require_document, job.name, id)
    queued, outdated = await database.write(rework.replay, job, code, field, ids)
    if not queued and (code or field):
        groups = await database.read(reads.failure_groups, job.name)
        causes = ", ".join(f"{group.code} {group.field or ''}".strip() for group in groups)
        log.warning("No failure matches. The causes on record: %s.", causes or "none")
    if outdated:
        log.info("%d more failed under an earlier version; `backfill` queues those.", outdated)
    return Summary(documents=queued, enqueued=queued)


async def resolve(database: Database, job: CompiledJob, id: str, value: Json) -> None:
    await require_current(database, job)
    text = (await database.read(reads.require_document, job.name, id)).text
    verdict = judge_record(job, text, value)
    if verdict.error:
        problems = "; ".join(str(verdict.error).splitlines())
        raise UsageError(f"Correct the record, which is not valid: {problems}")
    await database.write(rework.resolve, job, id, verdict)
