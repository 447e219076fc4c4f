"""`backfill` and `replay`: choosing stored documents to queue again."""

import logging
import math
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any

import sqlalchemy as sa

from pipeline.display import counted
from pipeline.errors import UsageError
from pipeline.extraction.hashing import value_hash
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.job.outline import asked_fields
from pipeline.intake.enqueue import Document
from pipeline.options.methods import BackfillOptions, ReplayOptions, RequeueOptions
from pipeline.review import queries
from pipeline.rework.redos import NOT_BEGUN, Redo
from pipeline.rework.requeue import Requeuer
from pipeline.store import jobs, reads
from pipeline.store.database import Database, draw_ids
from pipeline.store.engine.dialect import PAGE_IDS, Select, Tx, within_bytes
from pipeline.store.filter import Filter
from pipeline.store.job_settings import JobSettings
from pipeline.store.jobs import LockedJob
from pipeline.store.tables import (
    FINISHED,
    Priority,
    attempts,
    documents,
    failures,
    records,
    results,
    task_is,
    tasks,
)
from pipeline.worker.runtime import remember_mask
from pipeline.worker.summary import Summary

log = logging.getLogger("pipeline")

_PAGE = 1000


@dataclass(frozen=True)
class Stored:
    """The documents that meet `conditions` and that this version of the job has yet to extract.

    In a redo, that includes the finished documents which the redo has not had.
    """

    database: Database
    job: CompiledJob
    conditions: Sequence[Any] = ()
    """SQL about a document and its task."""
    ids: Sequence[str] | None = None
    at_most: float = math.inf
    settings: JobSettings = field(default_factory=JobSettings)

    async def pages(self, redo_id: int) -> AsyncIterator[list[Document]]:
        left = self.at_most
        pages = self.database.pages(self.next_page, redo_id, after="", key=attrgetter("id"))
        while left and (page := await anext(pages, None)):
            page = page[: int(min(left, len(page)))]
            left -= len(page)
            yield page

    def recheck(self, tx: Tx, page: list[Document], redo_id: int) -> list[Document]:
        """Read a page again under the job's lock, since any document may have changed or gone."""
        if (current := LockedJob(tx, self.job.name).row.version) != self.job.version:
            raise jobs.overtaken(self.job, current)
        return self._read(tx, redo_id, [document.id for document in page])

    def next_page(self, tx: Tx, redo_id: int, after: str) -> list[Document]:
        sized = self._select(tx, redo_id, documents.c.id, tasks.c.text_bytes)
        rows = tx.run(sized.where(documents.c.id > after).order_by(documents.c.id).limit(_PAGE))
        return self._read(tx, redo_id, [row.id for row in within_bytes(rows)])

    def next_ids(self, tx: Tx, redo_id: int, after: str) -> list[str]:
        query = self._select(tx, redo_id, documents.c.id).where(documents.c.id > after)
        return list(tx.run(query.order_by(documents.c.id).limit(PAGE_IDS)).scalars())

    def count(self, tx: Tx, redo_id: int) -> int:
        return int(tx.run(self._select(tx, redo_id, sa.func.count())).scalar_one())

    def _read(self, tx: Tx, redo_id: int, ids: Sequence[str]) -> list[Document]:
        fields, context = (sa.cast(c, sa.Text) for c in documents.c["fields", "context"])
        query = self._select(
            tx, redo_id, *documents.c["id", "text_hash"], fields, documents.c.text, context
        )
        rows = tx.run(query.where(tx.among(documents.c.id, ids)))
        found = {row.id: Document(*row) for row in rows}
        return [found[id] for id in ids if id in found]

    def _select(self, tx: Tx, redo_id: int, *columns: Any) -> Select:
        is_to_redo = tasks.c.state.in_(FINISHED) & (tasks.c.redo_id < redo_id)
        query = (
            sa.select(*columns)
            .join_from(documents, tasks, tasks.c.id == documents.c.task_id)
            .where(documents.c.job == self.job.name, *self.conditions)
            .where((tasks.c.job_version != self.job.version) | is_to_redo)
        )
        return query if self.ids is None else query.where(tx.among(documents.c.id, self.ids))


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
        conditions.append(_was_made_by(options.made_by))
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
    if options.made_by and not (summary.documents or options.redo):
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
    since, until = options.moment("since"), options.moment("until")
    limit = math.inf if options.limit is None else options.limit
    chosen = Stored(database, job, conditions, at_most=limit)
    requeuer = Requeuer(database, job, options, only=only)
    if options.redo:
        choice = [str(since), str(until), options.made_by]
        choice += [] if options.sample is None else [f"{options.sample} {options.seed}"]
        choice += [str(sorted(options.where.items()))] * bool(options.where) + sorted(options.only)
        await requeuer.find_redo(Redo(f"backfill {value_hash(choice)}"))
    if options.sample is not None:
        pages = database.pages(chosen.next_ids, requeuer.redo_id, after="")
        drawn = await draw_ids(pages, options.sample, options.seed)
        chosen = replace(chosen, ids=drawn, at_most=min(limit, len(drawn)))

    summary = await requeuer.requeue(chosen, Priority.BACKFILL)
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
    cause = await database.read(_has_failed, job.name, options.code, options.field)
    failed = Stored(database, job, cause, options.id or None)
    current = replace(failed, conditions=[*cause, tasks.c.job_version == job.version])

    requeuer = Requeuer(database, job, RequeueOptions())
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
    await requeuer.requeue(current, Priority.REPLAY)
    await requeuer.close_redo()

    queued = requeuer.tally["reopened"]
    if not (queued or requeuer.is_resumed) and (options.code or options.field):
        groups = await database.read(reads.failure_groups, job.name)
        causes = ", ".join(f"{group.code} {group.field or ''}".strip() for group in groups)
        log.warning("No failure matches. The causes on record: %s.", causes or "none")
    if outdated := await database.read(failed.count, 0):
        log.info("%d more failed under an earlier version; `backfill` queues those.", outdated)
    return Summary(documents=queued, enqueued=queued)


def _was_made_by(model: str) -> Any:
    """Build the condition that a record is a model's, by its name as asked for or as served."""
    # A refill or a revalidation made no call, so the served name is further up its lineage.
    own, parent = attempts.alias(), attempts.alias()
    lineage = sa.select(*own.c["parent_id", "served_model"]).where(own.c.id == results.c.attempt_id)
    chain = lineage.correlate(results).cte(recursive=True, nesting=True)
    chain = chain.union_all(
        sa.select(*parent.c["parent_id", "served_model"]).where(
            parent.c.id == chain.c.parent_id, chain.c.served_model.is_(None)
        )
    )
    return sa.exists().where(
        records.c.job == documents.c.job,
        records.c.document_id == documents.c.id,
        results.c.id == records.c.result_id,
        (results.c.model == model) | sa.select(chain).filter_by(served_model=model).exists(),
    )


def _has_failed(tx: Tx, job: str, code: str | None, field: str | None) -> list[Any]:
    """Build the conditions that a document has failed, with this code and in this field."""
    causes = [failures.c.code == code] if code else []
    if field:
        paths = tx.run(reads.current_failures(job, failures.c.path).distinct()).scalars()
        same = [p for p in paths if (reads.field_of(p) or "").strip("/") == field.strip("/")]
        causes.append(tx.among(failures.c.path, same))
    its_cause = sa.exists().where(reads.LATEST_FAILURE, *causes)
    return [tasks.c.job == job, task_is("failed"), its_cause]
