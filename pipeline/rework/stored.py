"""`backfill` and `replay`: choosing stored documents to queue again."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from pipeline.display import counted
from pipeline.errors import UsageError
from pipeline.extraction.hashing import value_hash
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.job.outline import asked_fields
from pipeline.options.methods import BackfillOptions, ReplayOptions, RequeueOptions
from pipeline.review import queries
from pipeline.rework.redos import NOT_BEGUN, Redo
from pipeline.rework.requeue import Requeuer
from pipeline.rework.selections import Stored, has_failed, was_made_by
from pipeline.store import jobs, reads
from pipeline.store.database import Database, draw_ids
from pipeline.store.filter import Filter
from pipeline.store.tables import (
    Priority,
    documents,
    tasks,
)
from pipeline.worker.runtime import remember_mask
from pipeline.worker.summary import Summary

log = logging.getLogger("pipeline")


async def backfill(database: Database, job: CompiledJob, options: BackfillOptions) -> Summary:
    """Queue, behind fresh work, the documents that have no record of this version."""
    since, until, conditions = options.moment("since"), options.moment("until"), []
    await database.read(jobs.require, job.name)
    _check_only(job, options.only)
    where = await database.read(Filter, job.name, options.where)
    if not options.dry_run:
        await remember_mask(database, job, options)
    unfit = await database.read(queries.unfit, job.name, job)
    if unfit:
        conditions.append(~await database.read(lambda tx: tx.among(documents.c.id, unfit)))
    if since:
        conditions.append(documents.c.created_at >= since)
    if until:
        conditions.append(documents.c.created_at < until)
    if options.made_by:
        conditions.append(was_made_by(options.made_by))
    matches = where.matches()
    only = tuple(options.only) if options.only or options.keep else None
    summary = await _backfill(database, job, options, [*conditions, matches], only)
    if options.only and options.keep:
        everyone = options.model_copy(update={"limit": None, "sample": None})
        rest = await _backfill(
            database, job, everyone, [*conditions, ~sa.case((matches, True), else_=False)], ()
        )
        for name in ("documents", "enqueued", "skipped", "refilled", "succeeded", "not_kept"):
            setattr(summary, name, getattr(summary, name) + getattr(rest, name))
    if (options.made_by or options.only) and not (summary.documents or options.redo):
        log.info("To ask again for records that this version has made, add --redo.")
    summary.resolved_unfit = len(unfit)
    return summary


def _check_only(job: CompiledJob, only: Sequence[str]) -> None:
    fields = asked_fields(job)
    if only and (job.tools or not fields):
        raise UsageError(
            f"The job {job.name} is always asked whole, since it has tools or its record is a "
            "union, a list or a text: leave out --only."
        )
    if unknown := [name for name in only if name not in fields]:
        raise UsageError(
            f"The model fills no top-level field {unknown[0]!r} in {job.name}: "
            f"give --only one of {', '.join(fields)}."
        )


async def _backfill(
    database: Database,
    job: CompiledJob,
    options: BackfillOptions,
    conditions: Sequence[Any],
    only: Sequence[str] | None,
) -> Summary:
    limit = math.inf if options.limit is None else options.limit
    chosen = Stored(database, job, conditions, at_most=limit)
    requeuer = Requeuer(database, job, options, Priority.BACKFILL, only)
    if options.redo:
        choice = [str(options.moment("since")), str(options.moment("until")), options.made_by]
        choice += [] if options.sample is None else [f"{options.sample} {options.seed}"]
        choice += [str(sorted(options.where.items()))] * bool(options.where) + sorted(options.only)
        await requeuer.find_redo(Redo(f"backfill {value_hash(choice)}"))
    if options.sample is not None:
        pages = database.pages(chosen.next_ids, requeuer.redo_id, after="")
        drawn = await draw_ids(pages, options.sample, options.seed)
        chosen = replace(chosen, ids=drawn, at_most=min(limit, len(drawn)))

    summary = await requeuer.requeue(chosen)
    is_at_limit = summary.documents >= limit and not options.dry_run
    if is_at_limit and len(await database.read(chosen.next_ids, requeuer.redo_id, "")):
        log.info("The --limit of %d is reached: the same command queues the next.", limit)
    else:
        await requeuer.close_redo()
    return summary


async def replay(
    database: Database, job: CompiledJob, options: ReplayOptions, model: str | None
) -> Summary:
    """Queue failed documents for a new round. `model` is the one that will work on them."""
    for id in options.id:
        await database.read(reads.require_document, job.name, id)
    await remember_mask(database, job, options)
    cause = await database.read(has_failed, job.name, options.code, options.field)
    failed = Stored(database, job, cause, options.id or None)
    current = replace(failed, conditions=[*cause, tasks.c.job_version == job.version])

    requeuer = Requeuer(database, job, RequeueOptions(), Priority.REPLAY)
    choice = value_hash([options.code, options.field, sorted(options.id)])
    await requeuer.find_redo(Redo(f"replay {choice}", model))
    if requeuer.is_resumed:
        tried = replace(
            current, conditions=[*current.conditions, tasks.c.redo_id >= requeuer.redo_id]
        )
        log.info(
            "Going on with an unfinished replay, in which %s failed again so far.",
            counted(await database.read(tried.count, NOT_BEGUN), "document"),
        )
    await requeuer.requeue(current)
    await requeuer.close_redo()

    queued = requeuer.tally["reopened"]
    if not (queued or requeuer.is_resumed) and (options.code or options.field):
        groups = await database.read(reads.failure_groups, job.name)
        causes = ", ".join(f"{group.code} {group.field or ''}".strip() for group in groups)
        log.warning("No failure matches. The causes on record: %s.", causes or "none")
    if outdated := await database.read(failed.count, 0):
        log.info("%d more failed under an earlier version; `backfill` queues those.", outdated)
    return Summary(documents=queued, enqueued=queued)
