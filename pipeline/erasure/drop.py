"""`drop`: removing a job, or only the work that waits for it."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from pipeline.display import counted
from pipeline.erasure.forget import erase
from pipeline.errors import UsageError
from pipeline.groups import groupings
from pipeline.intake.sql import bookmark
from pipeline.options.methods import DropOptions
from pipeline.store import jobs, pins, reads
from pipeline.store.engine.dialect import DbRow, Tx
from pipeline.store.jobs import LockedJob
from pipeline.store.queue import batches, deleting
from pipeline.store.tables import (
    IS_WAITING,
    blocked,
    documents,
    earlier_texts,
    failures,
    metadata,
    records,
    removals,
    results,
    runs,
    task_is,
    tasks,
)
from pipeline.store.tables import jobs as job_rows
from pipeline.store.views import definitions
from pipeline.worker.runtime import Runtime

_PAGE = 500
# What was forgotten for good stays so, consumers have yet to learn of the removals, and a run that
# is alive may hold a part of a budget.
_KEPT = (blocked, removals, runs)
_OF_JOB = [table for table in metadata.tables.values() if "job" in table.c and table not in _KEPT]


@dataclass(frozen=True)
class Dropped:
    job: str
    documents: int
    """All of the job's, or those whose waiting work was dropped."""
    records: int
    views: list[str]
    dry_run: bool


async def drop(runtime: Runtime, job: str, options: DropOptions) -> Dropped:
    database = await runtime.database()
    dropped = await database.read(_to_drop, job, options)
    if options.dry_run:
        return dropped
    if not options.yes:
        what = "the waiting work of" if options.queued else f"the job {job} with its views and"
        raise UsageError(
            f"This would remove {what} {counted(dropped.documents, 'document')}, and cannot be "
            "undone: add --yes to go ahead."
        )
    if options.queued:
        await database.write(bookmark.unread_waiting, job)
        async for _ in database.pages(drop_waiting, job, after="", writes=True):
            pass
    else:
        await database.write(drop_job, job)
    await database.erase_deleted()
    return dropped


def _to_drop(tx: Tx, job: str, options: DropOptions) -> Dropped:
    stored = jobs.require(tx, job)
    if options.queued:
        return Dropped(job, count_waiting(tx, job), 0, [], options.dry_run)
    views = check_droppable(tx, job)
    return Dropped(job, stored.documents, jobs.count_records(tx, job), views, options.dry_run)


def check_droppable(tx: Tx, job: str) -> list[str]:
    """Raise if the job cannot be dropped now, and otherwise return its views."""
    held = sa.select(tasks.c.id).where(task_is("running"), tasks.c.lease_expires_at > tx.now)
    if tx.run(held.where(tasks.c.job == job).limit(1)).first():
        raise UsageError(f"A worker is busy with {job}: stop it first, or use --queued.")
    if batches.unclosed(tx, job):
        raise UsageError(f"The job {job} has batches pending: end them with `work --cancel` first.")
    return definitions.droppable(tx, jobs.require(tx, job).views or {})


def drop_job(tx: Tx, job: str) -> None:
    locked = LockedJob(tx, job)
    definitions.drop(tx, check_droppable(tx, job))
    locked.withdraw(tx.run(sa.select(records.c.document_id).filter_by(job=job)).scalars().all())
    for table in _OF_JOB:
        tx.run(table.delete().where(table.c.job == job))
    tx.run(runs.delete().where(runs.c.job == job, runs.c.finished_at.is_not(None)))
    tx.run(job_rows.delete().filter_by(name=job))
    for asking in groupings.question_jobs(job):
        if jobs.find(tx, asking):
            drop_job(tx, asking)
            tx.run(removals.delete().filter_by(job=asking))


def count_waiting(tx: Tx, job: str) -> int:
    query = sa.select(sa.func.count()).join_from(
        documents, tasks, tasks.c.id == documents.c.task_id
    )
    return int(tx.run(query.where(documents.c.job == job, IS_WAITING)).scalar_one())


def drop_waiting(tx: Tx, job: str, after: str) -> list[str]:
    """Put the next waiting documents back as they were before, and forget those that are new.

    Returns the ids that were looked at.
    """
    with LockedJob(tx, job) as locked:
        query = (
            sa.select(*documents.c["job", "id", "text_hash", "task_id"])
            .join(tasks, tasks.c.id == documents.c.task_id)
            .where(documents.c.job == job, documents.c.id > after, IS_WAITING)
        )
        # The lock on each task keeps a worker from claiming it meanwhile.
        page = tx.run(query.order_by(documents.c.id).limit(_PAGE).with_for_update(of=tasks)).all()
        closed = _close_rounds(locked, {document.task_id for document in page})
        new = [d.id for d in page if d.task_id not in closed and not _move_back(locked, d)]
        is_wanted = sa.exists().where(documents.c.task_id == tasks.c.id)
        left = tx.among(tasks.c.id, {document.task_id for document in page})
        deleting.delete_tasks(
            tx, tx.run(sa.select(tasks.c.id).where(left, ~is_wanted)).scalars().all()
        )
    erase(tx, job, new)
    return [document.id for document in page]


def _close_rounds(locked: LockedJob, ids: set[int]) -> set[int]:
    """Give tasks that a redo or a replay reopened their last ending back, and return their ids."""
    tx = locked.tx
    endings = sa.union_all(
        *(
            sa.select(
                *table.c["task_id", "round", "id", "job_version"], sa.literal(state).label("state")
            ).where(tx.among(table.c.task_id, ids))
            for table, state in ((results, "succeeded"), (failures, "failed"))
        )
    ).order_by("round")
    latest = {ending.task_id: ending for ending in tx.run(endings)}
    for id, (_, round, ending_id, version, state) in latest.items():
        first = sa.case((tasks.c.first_round > round, round), else_=tasks.c.first_round)
        tx.run(tasks.update().filter_by(id=id).values(state=state, round=round, first_round=first))
        holders = _with_records().where(documents.c.task_id == id)
        shown = tx.run(holders.with_only_columns(documents.c.id, records.c.result_id)).all()
        locked.move(len(shown), "queued", state)
        if state == "succeeded":
            behind = [each for each, result in shown if result != ending_id]
            locked.repoint([(each, ending_id, version) for each in behind])
        else:
            locked.withdraw_stale([each for each, _ in shown])
    return set(latest)


def _move_back(locked: LockedJob, document: DbRow) -> bool:
    """Move a document back to its record's task or its last failed one, with that task's text."""
    tx, own = locked.tx, {"job": document.job, "id": document.id}
    shown = _with_records().join(results, results.c.id == records.c.result_id)
    shown = shown.where(documents.c.job == document.job, documents.c.id == document.id)
    of_record = tx.run(shown.with_only_columns(results.c.task_id)).scalar()
    earlier = reads.tasks_of(tx, document)
    choices = [t for t in earlier if t.id == of_record] or [
        t for t in earlier if t.state == "failed"
    ]
    if not choices:
        return False
    task = choices[-1]
    if task.state in ("queued", "parked"):
        _close_rounds(locked, {task.id})
    changes: dict[str, Any] = {"task_id": task.id}
    if task.text_hash != document.text_hash:
        kept = sa.select(*earlier_texts.c["text_hash", "text", "context"])
        kept = kept.filter_by(job=document.job, document_id=document.id, text_hash=task.text_hash)
        changes |= tx.run(kept).one()._asdict()
    back = tx.run(documents.update().filter_by(**own).values(**changes).returning(documents)).one()
    pin = pins.holding(tx, document.job, [back]).get(document.id)
    tx.run(documents.update().filter_by(**own).values(resolved=bool(pin and pin.is_correction)))
    locked.move(1, "queued", tx.run(sa.select(tasks.c.state).filter_by(id=task.id)).scalar_one())
    return True


def _with_records() -> sa.Select[str]:
    its = (records.c.job == documents.c.job) & (records.c.document_id == documents.c.id)
    return sa.select(documents.c.id).outerjoin_from(documents, records, its)
