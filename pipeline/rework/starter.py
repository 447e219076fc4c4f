"""The starter gives way: what the embedded model did by default is done again by a named model."""

import logging

import sqlalchemy as sa

from pipeline.display import counted
from pipeline.errors import UsageError
from pipeline.rework.requeue import MOST_UNASKED_REDOS
from pipeline.store import job_settings, jobs
from pipeline.store.database import Database
from pipeline.store.engine.dialect import Tx
from pipeline.store.job_settings import JobSettings
from pipeline.store.jobs import LockedJob
from pipeline.store.queue import transitions
from pipeline.store.reads import PERSONS_TASK
from pipeline.store.tables import FINISHED, Priority, documents, failures, results, tasks
from pipeline.worker.work import WorkRequest

log = logging.getLogger("pipeline")

_STARTER = "local"


async def note_default(database: Database, request: WorkRequest) -> None:
    """Remember that nobody chose the model which is about to make these jobs' records."""

    def note(tx: Tx, job: str) -> None:
        if jobs.find(tx, job):
            job_settings.remember(tx, job, JobSettings(is_on_starter=True))

    for job in request.jobs if request.is_local_by_default else ():
        await database.write(note, job.name)


async def give_way(database: Database, request: WorkRequest) -> None:
    """Queue the starter's documents for a named model. Naming `local` keeps its records."""
    model = request.models[0].name
    for job in () if request.is_local_by_default else request.jobs:
        if not (await database.read(job_settings.load, job.name)).is_on_starter:
            continue
        may_be_many = getattr(request.options, "yes", False)
        if count := await database.write(_reopen, job.name, model, may_be_many):
            log.info(
                "%s takes over %s that the embedded model had read by default.",
                *(model, counted(count, "document")),
            )


def _reopen(tx: Tx, job: str, model: str, may_be_many: bool) -> int:
    with LockedJob(tx, job) as locked:
        ids = [] if model == _STARTER else _ended_by_starter(tx, job)
        if len(ids) > MOST_UNASKED_REDOS and not may_be_many:
            raise UsageError(
                f"{model} would extract {len(ids)} texts again that the embedded model has read: "
                "add --yes to `pipeline run`, or run once with --model local to keep its records."
            )
        job_settings.reset(tx, job, "is_on_starter")
        return transitions.reopen(locked, ids, Priority.FRESH, from_scratch=True)


def _ended_by_starter(tx: Tx, job: str) -> list[int]:
    """Tasks of any version, so that a new one does not inherit the starter's values."""
    wanted = sa.select(documents.c.task_id).filter_by(job=job)
    queries = (
        sa.select(tasks.c.id)
        .join(ending, (ending.c.task_id == tasks.c.id) & (ending.c.round == tasks.c.round))
        .where(tasks.c.id.in_(wanted), tasks.c.state.in_(FINISHED), ending.c.model == _STARTER)
        .where(~tasks.c.owner.startswith(PERSONS_TASK))
        for ending in (results, failures)
    )
    return [id for query in queries for id in tx.run(query).scalars()]
