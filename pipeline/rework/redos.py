"""Telling a redo or a replay that goes on from one that begins.

Each has a row, and marks the tasks that it takes with its id. It is unfinished until its command
has queued all that it chose and has closed it, and all of that is done. Till then the same command
gets the same id, and passes over the tasks that bear it or a later one.
"""

from collections.abc import Collection
from dataclasses import asdict, dataclass

import sqlalchemy as sa

from pipeline.extraction.job.job import CompiledJob
from pipeline.store.engine.dialect import Tx
from pipeline.store.jobs import LockedJob
from pipeline.store.tables import FINISHED, UNFINISHED, documents, redos, task_is, tasks

NOT_BEGUN = 2**62
"""Stands for the id of a redo that is only previewed. No task bears it."""


@dataclass(frozen=True)
class Redo:
    """What makes two commands the same."""

    command: str
    """With the options that choose its documents."""
    model: str | None = None
    """Another model's redo is another redo. With none named, any will do."""


def unfinished(tx: Tx, job: CompiledJob, redo: Redo, ids: Collection[str] | None = None) -> int:
    """Find the id of the redo to go on with, or 0. Given `ids`, it must wait for one of those."""
    same = sa.select(redos.c.id).filter_by(
        job=job.name, job_version=job.version, command=redo.command
    )
    if redo.model:
        same = same.where(sa.func.coalesce(redos.c.model, redo.model) == redo.model)
    if not tx.run(same.limit(1)).first():
        return 0
    latest = sa.select(sa.func.max(tasks.c.redo_id)).where(tasks.c.redo_id.in_(same))
    if ids is None:
        of_job = latest.filter_by(job=job.name, job_version=job.version)
        waiting = [of_job.where(task_is(state)) for state in UNFINISHED]
    else:
        given = latest.join_from(documents, tasks, tasks.c.id == documents.c.task_id)
        given = given.where(documents.c.job == job.name, tx.among(documents.c.id, ids))
        waiting = [given.where(tasks.c.state.not_in(FINISHED))]
    cut_short = same.where(~redos.c.is_closed).order_by(redos.c.id.desc()).limit(1)
    return max(tx.run(query).scalar() or 0 for query in (cut_short, *waiting))


def begin(tx: Tx, job: CompiledJob, redo: Redo) -> int:
    row = redos.insert().values(job=job.name, job_version=job.version, **asdict(redo))
    return int(tx.run(row.returning(redos.c.id)).scalar_one())


def mark_waiting(tx: Tx, job: CompiledJob, redo_id: int) -> None:
    """What is about to be extracted anyway must not be redone when the redo goes on."""
    LockedJob(tx, job.name)
    own = tasks.update().filter_by(job=job.name, job_version=job.version)
    for state in UNFINISHED:
        tx.run(own.where(task_is(state), tasks.c.redo_id < redo_id).values(redo_id=redo_id))


def mark(tx: Tx, redo_id: int, task_ids: Collection[int]) -> None:
    unmarked = tasks.update().where(tx.among(tasks.c.id, task_ids), tasks.c.redo_id < redo_id)
    tx.run(unmarked.values(redo_id=redo_id))


def close(tx: Tx, job: CompiledJob, redo_id: int) -> None:
    """Earlier runs of the command that were cut short have nothing to add to this one."""
    command = tx.run(sa.select(redos.c.command).filter_by(id=redo_id)).scalar()
    same = redos.update().filter_by(job=job.name, command=command, is_closed=False)
    tx.run(same.where(redos.c.id <= redo_id).values(is_closed=True))
