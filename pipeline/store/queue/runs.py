"""What workers tell each other: who is alive, who draws on which quota, and what is spent."""

import os
import socket
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from pipeline.store.engine.dialect import LaterRows, Tx
from pipeline.store.queue import transitions
from pipeline.store.tables import budgets, quota_shares, runs

_BUSY_FOR = timedelta(seconds=3)
"""How long a worker that says no more keeps its share."""

_OTHERS = sa.select(quota_shares).where(
    quota_shares.c.quota == sa.bindparam("quota"), quota_shares.c.run_id != sa.bindparam("run")
)

_COMMITS = sa.select(runs.c.commits).where(
    runs.c.id == sa.bindparam("run"), runs.c.started_at == sa.bindparam("started_at")
)

ENCODING = "encode"
"""The `command` of a run that calls an encoder."""


class Share(NamedTuple):
    other_workers: int
    paces: list[float]
    """Calls a second, of those among them that have had to find a rate by trial."""
    pause_seconds: float


class Draw(NamedTuple):
    dollars: float
    undrawn: float
    """What the budget has left for anyone."""


def start(tx: Tx, command: str, job: str | None, model: str, lease_seconds: float) -> int:
    _release_dead_runs(tx)
    statement = runs.insert().values(
        command=command,
        job=job,
        model=model,
        host=socket.gethostname(),
        pid=os.getpid(),
        pid_space=_pid_space(),
        started_at=tx.now,
        alive_until=tx.now + timedelta(seconds=lease_seconds),
    )
    return int(tx.run(statement.returning(runs.c.id)).scalar_one())


def ask_commits(tx: Tx, run_id: int, started_at: datetime) -> LaterRows:
    """Ask how many commits a run has made. There is no row if the id is not this run's any more."""
    return tx.ask(_COMMITS, run=run_id, started_at=started_at)


def hand_over(tx: Tx, run_id: int, successor: int) -> None:
    """End a run, and give another what it has drawn from a budget."""
    drawn = tx.run(sa.select(runs.c.drawn).filter_by(id=run_id)).scalar_one()
    tx.run(runs.update().filter_by(id=successor).values(drawn=drawn))
    finish(tx, run_id, None)


def keep_alive(
    tx: Tx,
    run_id: int,
    lease_seconds: float,
    per_second: float,
    hindrance: str | None = None,
    pause_seconds: float = 0,
) -> None:
    until = tx.now + timedelta(seconds=lease_seconds)
    paused_until = tx.now + timedelta(seconds=pause_seconds)
    pace = {"per_second": per_second, "hindrance": hindrance, "paused_until": paused_until}
    tx.send(runs.update().filter_by(id=run_id).values(alive_until=until, **pace))


def finish(tx: Tx, run_id: int, stopped: str | None) -> bool:
    """End a run. Returns False if a commit whose answer was lost has done so already."""
    ended = {"finished_at": tx.now, "alive_until": tx.now, "stopped": stopped, "hindrance": None}
    if not tx.run(runs.update().filter_by(id=run_id, finished_at=None).values(**ended)).rowcount:
        return False
    _free_holdings(tx, [run_id])
    return True


def delete(tx: Tx, run_id: int) -> None:
    tx.run(runs.delete().filter_by(id=run_id))


def note_stop(tx: Tx, run_id: int, stopped: str | None) -> None:
    """Whether a finished run fell short shows only in what it has left behind."""
    outcome = {"stopped": stopped} if stopped else {"left_nothing": True}
    tx.run(runs.update().filter_by(id=run_id).values(**outcome))


def is_alive(tx: Tx, run_id: int) -> bool:
    query = sa.select(runs.c.id).where(runs.c.id == run_id, runs.c.alive_until > tx.now)
    return tx.run(query).first() is not None


def share_quota(
    tx: Tx, run_id: int, quota: str, is_busy: bool, pace: float | None, pause_seconds: float
) -> Share:
    """Say how this run stands with a quota, and hear how the others do."""
    tx.insert(
        quota_shares,
        "quota run_id",
        [(quota, run_id)],
        on_conflict=("busy_until", "paused_until", "pace"),
        pace=pace,
        busy_until=tx.now + _BUSY_FOR if is_busy else tx.now,
        paused_until=tx.now + timedelta(seconds=pause_seconds),
    )
    others = tx.run(_OTHERS, quota=quota, run=run_id).all()
    paused_until = max((other.paused_until for other in others), default=tx.now)
    busy = [other for other in others if other.busy_until > tx.now]
    paces = [other.pace for other in busy if other.pace]
    return Share(len(busy), paces, (paused_until - tx.now).total_seconds())


def budget_used(tx: Tx, name: str) -> float:
    """Dollars spent, or drawn by a worker that may yet spend them. Locks the budget."""
    tx.insert(budgets, "name", [(name,)], on_conflict=())
    query = sa.select(budgets.c.used).filter_by(name=name).with_for_update()
    return float(tx.run(query).scalar_one())


def draw_budget(tx: Tx, run_id: int, name: str, limit: float, least: float, most: float) -> Draw:
    """Between `least` and `most` dollars, leaving most of the rest to others; or nothing."""
    left = limit - budget_used(tx, name)
    if left < least:
        return Draw(0, left)
    drawn = max(least, min(most, left / 4))
    add_to_budget(tx, name, drawn)
    tx.run(runs.update().filter_by(id=run_id).values(drawn=runs.c.drawn + drawn))
    return Draw(drawn, left - drawn)


def return_draws(tx: Tx, run_id: int, name: str, spent: float) -> None:
    """Return to a named budget what a run drew and did not spend.

    This goes by the run's row, which also holds any draw whose answer the run never heard.
    """
    drawn = tx.run(sa.select(runs.c.drawn).filter_by(id=run_id)).scalar_one()
    add_to_budget(tx, name, spent - drawn)


def add_to_budget(tx: Tx, name: str, dollars: float) -> None:
    tx.run(budgets.update().filter_by(name=name).values(used=budgets.c.used + dollars))


def _release_dead_runs(tx: Tx) -> None:
    """A process of this machine that no longer exists need not be waited for."""
    long_gone = tx.now - timedelta(days=1)
    tx.run(quota_shares.delete().where(quota_shares.c.paused_until < long_gone))
    if (space := _pid_space()) is None:
        return
    query = sa.select(*runs.c["id", "pid"]).filter_by(pid_space=space)
    seemingly_alive = tx.run(query.where(runs.c.alive_until > tx.now)).all()
    if dead := [id for id, pid in seemingly_alive if not _exists(pid)]:
        tx.run(runs.update().where(runs.c.id.in_(dead)).values(alive_until=tx.now))
        _free_holdings(tx, dead)


def _free_holdings(tx: Tx, run_ids: list[int]) -> None:
    tx.run(quota_shares.delete().where(quota_shares.c.run_id.in_(run_ids)))
    transitions.expire_leases(tx, run_ids)


def _pid_space() -> str | None:
    """Identify this boot and this container, where the system tells them."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {Path('/proc/self/ns/pid').readlink()}"
    return None


def _exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True
