"""`drop`: removing a job, or only the work that waits for it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import product

import sqlalchemy as sa

from pipeline.display import counted
from pipeline.erasure.forget import erase
from pipeline.errors import UsageError
from pipeline.intake.sql import bookmark
from pipeline.options.methods import DropOptions
from pipeline.store import jobs, pins, reads
from pipeline.store.engine.dialect import DbRow, Tx
from pipeline.store.jobs import LockedJob
from pipeline.store.question_jobs import question_jobs
from pipeline.store.queue import batches, deleting
from pipeline.store.tables import (
    IS_WAITING,
    ITS_RECORD,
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
    for asking in question_jobs(job):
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
        waiting = [document for document in page if document.task_id not in closed]
        moved = _move_back(locked, waiting)
        unshown = [document.id for document in waiting if document.id not in moved]
        returned = _once_withdrawn(tx, job, unshown)
        is_wanted = sa.exists().where(documents.c.task_id == tasks.c.id)
        left = tx.among(tasks.c.id, {document.task_id for document in page})
        deleting.delete_tasks(
            tx, tx.run(sa.select(tasks.c.id).where(left, ~is_wanted)).scalars().all()
        )
    deleting.withdraw_documents(tx, job, sorted(returned))
    if new := [id for id in unshown if id not in returned]:
        erase(tx, job, new)
    return [document.id for document in page]


def _once_withdrawn(tx: Tx, job: str, ids: Collection[str]) -> set[str]:
    """Choose the documents that lost a record, and whose results and pins were kept for a return.

    One that was forgotten has a removal too, but no earlier text.
    """
    found = [
        sa.select(table.c.document_id).filter_by(job=job).where(tx.among(table.c.document_id, ids))
        for table in (removals, earlier_texts)
    ]
    return set(tx.run(sa.intersect(*found)).scalars())


def _close_rounds(locked: LockedJob, ids: Collection[int]) -> dict[int, str]:
    """Give tasks that a redo or a replay reopened their last ending back, and return its state."""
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
    alike = defaultdict(list)
    for id, ending in latest.items():
        alike[ending.state, ending.round].append(id)
    for (state, round), same in alike.items():
        first = sa.case((tasks.c.first_round > round, round), else_=tasks.c.first_round)
        closing = tasks.update().where(tx.among(tasks.c.id, same))
        tx.send(closing.values(state=state, round=round, first_round=first))

    holders = sa.select(*documents.c["id", "task_id"], records.c.result_id)
    holders = holders.outerjoin_from(documents, records, ITS_RECORD)
    behind, failed = [], []
    for id, task_id, shown in tx.run(holders.where(tx.among(documents.c.task_id, latest))).all():
        ending = latest[task_id]
        locked.move(1, "queued", ending.state)
        if ending.state == "failed":
            failed.append(id)
        elif shown != ending.id:
            behind.append((id, ending.id, ending.job_version))
    locked.repoint(behind)
    locked.withdraw_stale(failed)
    return {id: ending.state for id, ending in latest.items()}


def _move_back(locked: LockedJob, waiting: Sequence[DbRow]) -> Collection[str]:
    """Move documents back to their earlier tasks and texts, and return the ids that had one."""
    tx = locked.tx
    chosen = _earlier_tasks(tx, waiting) if waiting else {}
    reopened = {task.id for task in chosen.values() if task.state in ("queued", "parked")}
    closed = _close_rounds(locked, reopened)
    for task in chosen.values():
        locked.move(1, "queued", closed.get(task.id, task.state))

    own = documents.update().filter_by(job=locked.name, id=sa.bindparam("document"))
    moves = [{"document": id, "task_id": task.id, "resolved": False} for id, task in chosen.items()]
    tx.run_for_each(own, moves)
    retexted = [d.id for d in waiting if d.id in chosen and chosen[d.id].text_hash != d.text_hash]
    kept = sa.select(
        earlier_texts.c.document_id.label("document"),
        *earlier_texts.c["text_hash", "text", "context"],
    ).where(earlier_texts.c.job == locked.name, tx.among(earlier_texts.c.document_id, retexted))
    texts = [row for row in tx.run(kept) if row.text_hash == chosen[row.document].text_hash]
    tx.run_for_each(own, [row._asdict() for row in texts])
    back = sa.select(documents).filter_by(job=locked.name).where(tx.among(documents.c.id, chosen))
    held = pins.holding(tx, locked.name, tx.run(back).all())
    corrected = [
        {"document": id, "resolved": True} for id, pin in held.items() if pin.is_correction
    ]
    tx.run_for_each(own, corrected)
    return chosen


def _earlier_tasks(tx: Tx, waiting: Sequence[DbRow]) -> dict[str, DbRow]:
    """Find, by document, the task of its record or else its last failed one."""
    job, ids = waiting[0].job, [document.id for document in waiting]
    shown = sa.select(records.c.document_id, results.c.task_id).where(
        records.c.job == job, tx.among(records.c.document_id, ids)
    )
    of_record = dict(tx.run(shown.join(results, results.c.id == records.c.result_id)).all())
    hashes = {document.id: {document.text_hash} for document in waiting}
    earlier = sa.select(*earlier_texts.c["document_id", "text_hash"]).filter_by(job=job)
    for id, digest in tx.run(earlier.where(tx.among(earlier_texts.c.document_id, ids))):
        hashes[id].add(digest)
    by_key = defaultdict(list)
    for task in reads.tasks_of(tx, *waiting):
        by_key[task.text_hash, task.owner].append(task)

    chosen = {}
    for id in ids:
        keys = product(hashes[id], ("", id, reads.resolver(id)))
        own = [task for key in keys for task in by_key[key]]
        choices = [t for t in own if t.id == of_record.get(id)] or [
            t for t in own if t.state == "failed"
        ]
        if choices:
            chosen[id] = max(choices, key=lambda task: task.id)
    return chosen
