"""How a job stands. Counters and indexes answer all but the records of each version."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from pipeline.store import jobs
from pipeline.store.engine.dialect import Tx
from pipeline.store.groups import groupings
from pipeline.store.queries import resolved
from pipeline.store.queries.last_runs import LastRun, last_record, last_run, last_success
from pipeline.store.tables import (
    UNFINISHED,
    Priority,
    batches,
    documents,
    records,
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
class Status:
    """`queued`, `running`, `succeeded` and `failed` count documents, and add up to `documents`."""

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


def status(tx: Tx, name: str) -> Status:
    job = jobs.require(tx, name)
    of_job = batches.c.job == name, batches.c.state.not_in(["collected", "closed"])
    pending = list(tx.run(sa.select(batches.c.id).where(*of_job)).scalars())
    running = _documents(tx, tasks.c.job == name, task_is("running"))
    running += sum(_documents(tx, task_is("batched"), tasks.c.batch_id == id) for id in pending)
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
        cost=known_cost(job.cost, job.unpriced_calls),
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
        resolved_unfit=len(resolved.unfit(tx, name)),
        versions=_versions(tx, name, job.version, unfinished - running - parked),
    )


def known_cost(dollars: float, unpriced_calls: int) -> float | None:
    return None if unpriced_calls and not dollars else round(dollars, 10)


def count_parked(tx: Tx, name: str, current: str) -> int:
    return sum(count_queued(tx, name, other) for other in version_names(tx, name) - {current})


def count_queued(tx: Tx, name: str, version: str) -> int:
    return _documents(tx, tasks.c.job == name, tasks.c.job_version == version, task_is("queued"))


def count_unfinished(tx: Tx, name: str, version: str) -> int:
    own = tasks.c.job == name, tasks.c.job_version == version
    return sum(_documents(tx, *own, task_is(state)) for state in UNFINISHED)


def version_names(tx: Tx, name: str) -> set[str]:
    return set(tx.run(sa.select(versions.c.version).filter_by(job=name)).scalars())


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


def _documents(tx: Tx, *conditions: Any) -> int:
    # A subquery keeps the planner from starting at the documents.
    waiting = sa.select(sa.func.count()).where(documents.c.task_id == tasks.c.id).scalar_subquery()
    query = sa.select(sa.func.sum(waiting)).select_from(tasks).where(*conditions)
    return int(tx.run(query).scalar() or 0)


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
