"""A named model extracts again what the starter, the embedded model, had read by default."""

import logging

import sqlalchemy as sa

from pipeline.display import counted
from pipeline.errors import UsageError
from pipeline.extraction.job.job import CompiledJob
from pipeline.options.methods import RequeueOptions
from pipeline.rework.redos import NOT_BEGUN, Redo
from pipeline.rework.requeue import MOST_UNASKED_REDOS, Requeuer
from pipeline.rework.selections import Stored, ended_by_starter, taken_from_starter
from pipeline.store import job_settings, jobs
from pipeline.store.database import Database
from pipeline.store.engine.dialect import Tx
from pipeline.store.job_settings import JobSettings
from pipeline.store.jobs import LockedJob
from pipeline.store.queue import transitions
from pipeline.store.tables import FINISHED, Priority, tasks
from pipeline.worker.work import WorkRequest

log = logging.getLogger("pipeline")


async def note_default(database: Database, request: WorkRequest) -> None:
    """Remember that nobody chose the model which is about to make these jobs' records."""
    for job in request.jobs if request.is_local_by_default else ():
        if await database.read(jobs.find, job.name):
            await database.write(job_settings.remember, job.name, JobSettings(is_on_starter=True))


async def take_over(database: Database, request: WorkRequest, *, yes: bool = False) -> None:
    """Queue the starter's documents for a named model. Naming `local` keeps its records."""
    model = request.models[0].name
    for job in () if request.is_local_by_default else request.jobs:
        stored = await database.read(jobs.find, job.name)
        # Queueing would move the job to this version, which a worker must not do.
        is_outdated = request.command == "work" and stored and stored.version != job.version
        if is_outdated or not (await database.read(job_settings.load, job.name)).is_on_starter:
            continue
        if selection := await taken_from_starter(database, job, model):
            await _requeue(selection, model, yes)
            await database.write(_discard_other_versions, job)
        await database.write(job_settings.reset, job.name, "is_on_starter")


async def _requeue(selection: Stored, model: str, yes: bool) -> None:
    database, job = selection.database, selection.job
    count = await database.read(selection.count, NOT_BEGUN)
    if count > MOST_UNASKED_REDOS and not yes:
        raise UsageError(
            f"{model} would extract {count} texts again that the embedded model has read: "
            "add --yes to `pipeline run`, or run once with --model local to keep its records."
        )
    if count:
        options, redo = RequeueOptions(yes=True), Redo("takeover", model)
        requeuer = Requeuer(database, job, options, Priority.FRESH, redo=redo)
        await requeuer.requeue(selection)
        await requeuer.close_redo()
        log.info(
            "%s takes over %s that the embedded model had read by default.",
            *(model, counted(count, "document")),
        )


def _discard_other_versions(tx: Tx, job: CompiledJob) -> None:
    """Keep a refill or a rollback from bringing back what the starter told another version."""
    others = sa.select(tasks.c.id).where(
        tasks.c.job == job.name, tasks.c.job_version != job.version
    )
    with LockedJob(tx, job.name) as locked:
        ids = tx.run(others.where(tasks.c.state.in_(FINISHED), ended_by_starter())).scalars().all()
        transitions.reopen(locked, ids, Priority.FRESH, from_scratch=True)
        transitions.park_unwanted(tx, ids)
