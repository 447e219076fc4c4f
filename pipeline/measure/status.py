"""How a job stands. Counters and indexes answer all but the records of each version."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from pipeline.extraction.attempts import Spend
from pipeline.groups import groupings
from pipeline.review import queries
from pipeline.store import job_settings, jobs
from pipeline.store.engine.dialect import Select, Tx
from pipeline.store.job_settings import ServedModelChange
from pipeline.store.queue.runs import ENCODING
from pipeline.store.reads import count_documents, count_parked, count_queued
from pipeline.store.tables import (
    Priority,
    batches,
    records,
    results,
    runs,
    task_is,
    tasks,
    versions,
)


@dataclass(frozen=True)
class WorkerStatus:
    host: str
    pid: int
    model: str
    started_at: datetime
    per_second: float
    hindrance: str | None = None
    """Why it waits, or is far slower than it could be."""
    paused_until: datetime | None = None


@dataclass(frozen=True)
class VersionStatus:
    version: str
    is_current: bool
    created_at: datetime
    records: int
    """The documents whose record on show this version made."""
    queued: int
    """The documents that wait for it. Unless it is current, they are parked."""


@dataclass(frozen=True)
class LastRun:
    command: str
    started_at: datetime
    finished_at: datetime
    """After a crash, when the run was given up for dead."""
    stopped: str | None
    """Its stop code, or `crashed`. None if it left nothing to do."""
    succeeded: int
    failed: int


@dataclass(frozen=True)
class Status:
    """How a job stands.

    `queued`, `running`, `succeeded` and `failed` count documents, and add up to `documents`.
    """

    job: str
    version: str
    documents: int
    queued: int
    running: int
    succeeded: int
    failed: int
    parked: int
    """Of the queued, those that wait under another version of the job."""
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    """In dollars, of the calls whose price is known; None if there are only others."""
    unpriced_calls: int
    grouping_cost: float
    """In dollars, and apart from `cost`: the priced calls that made the job's groups."""
    pending_batches: int
    workers: list[WorkerStatus]
    per_second: float
    seconds_left: float | None
    oldest_waiting_seconds: float | None
    last_run: LastRun | None
    last_success_at: datetime | None
    last_record_at: datetime | None
    resolved_unfit: int
    """People's records that the current schema no longer allows."""
    versions: list[VersionStatus]
    """The oldest first."""
    served_model_changed: ServedModelChange | None
    """The last time that another model began to answer to a name that the job asks for."""


def status(tx: Tx, name: str) -> Status:
    job = jobs.require(tx, name)
    of_job = batches.c.job == name, batches.c.state.not_in(["collected", "closed"])
    pending = list(tx.run(sa.select(batches.c.id).where(*of_job)).scalars())
    running = count_documents(tx, tasks.c.job == name, task_is("running"))
    running += sum(
        count_documents(tx, task_is("batched"), tasks.c.batch_id == id) for id in pending
    )
    unfinished = job.documents - job.succeeded - job.failed
    parked = count_parked(tx, name, job.version) if unfinished else 0
    workers = _workers(tx, name)
    rate = sum(worker.per_second for worker in workers)
    oldest = _oldest_waiting(tx, name, job.version) if unfinished else None
    resumes_at = min((worker.paused_until or tx.now for worker in workers), default=tx.now)
    pause = max(0, (resumes_at - tx.now).total_seconds())
    return Status(
        job=name,
        version=job.version,
        documents=job.documents,
        queued=unfinished - running,
        running=running,
        succeeded=job.succeeded,
        failed=job.failed,
        parked=parked,
        calls=job.calls,
        input_tokens=job.input_tokens,
        output_tokens=job.output_tokens,
        cost=Spend(unpriced_calls=job.unpriced_calls, dollars=job.cost).cost,
        unpriced_calls=job.unpriced_calls,
        grouping_cost=round(groupings.cost(tx, name), 10),
        pending_batches=len(pending),
        workers=workers,
        per_second=rate,
        seconds_left=pause + (unfinished - parked) / rate if rate else None,
        oldest_waiting_seconds=(tx.now - oldest).total_seconds() if oldest else None,
        last_run=last_run(tx, name),
        last_success_at=last_success(tx, name),
        last_record_at=last_record(tx, name),
        resolved_unfit=len(queries.unfit(tx, name)),
        versions=_versions(tx, name, job.version, unfinished - running - parked),
        served_model_changed=job_settings.load(tx, name).served_model_changed,
    )


def _versions(tx: Tx, name: str, current: str, queued: int) -> list[VersionStatus]:
    known = sa.select(*versions.c["version", "created_at"]).filter_by(job=name)
    rows = tx.run(known.order_by(versions.c.created_at)).all()
    # A count for each version takes one pass, where GROUP BY would make SQLite sort the records.
    counts = (sa.func.count().filter(records.c.job_version == row.version) for row in rows)
    made = tx.run(sa.select(*counts).where(records.c.job == name)).one()
    return [
        VersionStatus(
            version,
            version == current,
            created_at,
            count,
            queued if version == current else count_queued(tx, name, version),
        )
        for (version, created_at), count in zip(rows, made, strict=True)
    ]


def _workers(tx: Tx, name: str) -> list[WorkerStatus]:
    query = sa.select(
        *runs.c[
            "job", "host", "pid", "model", "started_at", "per_second", "hindrance", "paused_until"
        ]
    ).where(runs.c.alive_until > tx.now, runs.c.finished_at.is_(None))
    return [WorkerStatus(*rest) for job, *rest in tx.run(query) if name in (job or "").split(",")]


def _oldest_waiting(tx: Tx, name: str, version: str) -> datetime | None:
    waiting = sa.select(tasks.c.queued_at).filter_by(job=name, job_version=version)
    first = waiting.where(task_is("queued")).order_by(tasks.c.id).limit(1)
    times = [tx.run(first.filter_by(priority=int(priority))).scalar() for priority in Priority]
    return min(filter(None, times), default=None)


def last_run(tx: Tx, job: str) -> LastRun | None:
    has_ended = runs.c.finished_at.is_not(None) | (runs.c.alive_until <= tx.now)
    if (run := tx.run(_latest(job).where(has_ended)).first()) is None:
        return None
    stopped = "crashed" if not run.finished_at else None if run.left_nothing else run.stopped
    end = run.finished_at or run.alive_until
    return LastRun(run.command, run.started_at, end, stopped, run.succeeded, run.failed)


def last_success(tx: Tx, job: str) -> datetime | None:
    """The end of the last run that was not stopped, and whose documents did not all fail."""
    query = _latest(job).where(
        runs.c.finished_at.is_not(None),
        runs.c.stopped.is_(None) | runs.c.left_nothing,
        (runs.c.succeeded > 0) | (runs.c.failed == 0),
    )
    return tx.run(query.with_only_columns(runs.c.finished_at)).scalar()


def last_record(tx: Tx, job: str) -> datetime | None:
    """When the newest record was made, which tells of a worker that never ends."""
    query = sa.select(results.c.created_at).join(records, records.c.result_id == results.c.id)
    return tx.run(
        query.where(records.c.job == job).order_by(records.c.seq.desc()).limit(1)
    ).scalar()


def _latest(job: str) -> Select:
    # A run may name several jobs. LIKE would not do, since SQLite's ignores case.
    names = "," + runs.c.job + ","
    is_named = sa.func.replace(names, f",{job},", "") != names
    # Encoding values for groups is no news of the documents, unless it went wrong.
    is_news = (runs.c.command != ENCODING) | runs.c.stopped.is_not(None)
    return sa.select(runs).where(is_named, is_news).order_by(runs.c.alive_until.desc()).limit(1)
