"""When a job was last worked on, and how that ended."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from pipeline.store.engine.dialect import Select, Tx
from pipeline.store.groups import vectors
from pipeline.store.tables import records, results, runs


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
    is_news = (runs.c.command != vectors.COMMAND) | runs.c.stopped.is_not(None)
    return sa.select(runs).where(is_named, is_news).order_by(runs.c.alive_until.desc()).limit(1)
