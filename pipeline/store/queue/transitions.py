"""Every change of a task's state.

    parked <-> queued <-> running -> succeeded, failed -> queued, in a new round
                  ^-----> batched ----^

Claims and renewals skip locked rows, and so never wait. All else needs the job's lock.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from pipeline.extraction.history import History
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.subject import Subject
from pipeline.store.cells import cells_by_task
from pipeline.store.engine.dialect import DbRow, LaterRows, Select, Tx
from pipeline.store.jobs import LockedJob
from pipeline.store.pages import PAGE_BYTES, within_bytes
from pipeline.store.queue import lineage, masks
from pipeline.store.tables import Priority, documents, jobs, task_is, tasks

_UNHELD = {"lease_expires_at": None, "batch_id": None}
_SIZED = tasks.c["id", "priority", "text_bytes"]
_IS_WANTED = sa.exists().where(documents.c.task_id == tasks.c.id)


class LeaseLost(Exception):
    """Another worker has the task now, or may have; or no document wants it any more."""


@dataclass(slots=True, eq=False)
class Claim:
    """A task in a worker's hands."""

    job: CompiledJob
    task_id: int
    token: int
    owner: str
    text: str | None
    """None if no document wants the task any more."""
    history: History
    crashes: int = 0
    solo_runs: int = 0
    subject: Subject | None = None
    """The text with its context and mask."""
    text_bytes: int = 0
    company: str | None = None
    """It may share a call with the claims that have the same one."""
    is_lost: bool = False
    """Another worker has taken it over, or its documents have moved on."""


def add(
    tx: Tx, job: CompiledJob, texts: Mapping[tuple[str, str], str], priority: Priority
) -> dict[tuple[str, str], int]:
    """A task for each pair of a text's hash and an owner."""
    ids = dict(zip(texts, tx.new_ids(tasks, len(texts)), strict=True))
    tx.insert(
        tasks,
        "text_hash owner id text_bytes",
        [(*key, id, len(texts[key].encode())) for key, id in ids.items()],
        job=job.name,
        job_version=job.version,
        state="queued",
        priority=int(priority),
        queued_at=tx.now,
    )
    return ids


def claim_queued(
    tx: Tx,
    job: CompiledJob,
    count: int,
    holder: dict[str, Any],
    lowest: Priority = Priority.BACKFILL,
    room: int = PAGE_BYTES,
) -> list[Claim]:
    """`holder` is from `leased_to` or `batched_in`. The last text taken may overfill `room`."""
    waiting = (
        sa.select(*_SIZED)
        .where(_of_current(job), task_is("queued"), tasks.c.priority <= int(lowest))
        .order_by(tasks.c.priority, tasks.c.id)
    )
    return _take(tx, job, waiting.limit(count), holder, room)


def claim_expired(
    tx: Tx,
    job: CompiledJob,
    count: int,
    holder: dict[str, Any],
    in_hand: Collection[int],
    room: int = PAGE_BYTES,
) -> list[Claim]:
    expired = sa.select(*_SIZED).where(
        _of_current(job),
        task_is("running"),
        tasks.c.lease_expires_at <= tx.now,
        ~tx.among(tasks.c.id, in_hand),
    )
    return _take(tx, job, expired.limit(count), holder | {"crashes": tasks.c.crashes + 1}, room)


def take_if_unclaimed(locked: LockedJob, ids: Collection[int]) -> list[int]:
    """Take waiting tasks that no worker has ever had, to end them in this transaction."""
    unclaimed = tasks.update().where(
        locked.tx.among(tasks.c.id, ids), tasks.c.state == "queued", tasks.c.claim == 0
    )
    first = unclaimed.where(tasks.c.round == 1).values(claim=1)
    return sorted(locked.tx.run(first.returning(tasks.c.id)).scalars())


def leased_to(tx: Tx, run_id: int, lease_seconds: float) -> dict[str, Any]:
    until = tx.now + timedelta(seconds=lease_seconds)
    return {"state": "running", "run_id": run_id, "lease_expires_at": until}


def batched_in(batch_id: int) -> dict[str, Any]:
    return {"state": "batched", "batch_id": batch_id, "lease_expires_at": None}


def in_batch(tx: Tx, job: CompiledJob, batch_id: int, count: int) -> list[Claim]:
    """Tasks that a batch still holds, under the tokens that they were given when it took them."""
    query = sa.select(*CLAIMED).where(task_is("batched"), tasks.c.batch_id == batch_id)
    return claims_for(
        tx, job, within_bytes(tx.run(query.order_by(tasks.c.id).limit(count))), batch_id
    )


def renew_if_held(tx: Tx, run_id: int, ids: Collection[int], lease_seconds: float) -> LaterRows:
    """Extend the leases. The answer has the ids that the run still holds and a document wants."""
    held = sa.select(tasks.c.id).where(
        tx.among(tasks.c.id, ids), tasks.c.state == "running", tasks.c.run_id == run_id
    )
    unlocked = held.with_for_update(skip_locked=True, key_share=True)
    until = tx.now + timedelta(seconds=lease_seconds)
    tx.send(tasks.update().where(tasks.c.id.in_(unlocked)).values(lease_expires_at=until))
    return tx.ask(held.where(_IS_WANTED))


def expire_leases(tx: Tx, run_ids: Collection[int]) -> None:
    """Free the tasks of runs that are known to be dead."""
    held = sa.select(tasks.c.id).where(task_is("running"), tx.among(tasks.c.run_id, run_ids))
    unlocked = held.with_for_update(skip_locked=True, key_share=True)
    tx.run(tasks.update().where(tasks.c.id.in_(unlocked)).values(lease_expires_at=tx.now))


def note_solo_run(tx: Tx, claim: Claim) -> None:
    own = tasks.update().where(tasks.c.id == claim.task_id, tasks.c.claim == claim.token)
    tx.run(own.values(solo_runs=claim.solo_runs + 1))


def tokens(locked: LockedJob, ids: Collection[int]) -> dict[int, int | None]:
    """Lock tasks and give each one's valid token, if any. A forgotten task is left out."""
    query = sa.select(*tasks.c["id", "claim", "state"]).where(locked.tx.among(tasks.c.id, ids))
    rows = locked.tx.run(query.with_for_update(key_share=True)).all()
    return {id: token if state in ("running", "batched") else None for id, token, state in rows}


def ask_waiting(locked: LockedJob, ids: Collection[int]) -> LaterRows:
    """The documents that wait for these tasks, each with its task."""
    query = sa.select(*documents.c["id", "task_id"])
    return locked.tx.ask(query.where(locked.tx.among(documents.c.task_id, ids)))


def finish(
    locked: LockedJob, ids: Collection[int], state: str, waiting: LaterRows
) -> list[tuple[str, int]]:
    """End held tasks, and return those of the waiting documents that are theirs."""
    if not ids:
        return []
    _update(locked.tx, ids, state=state, **_UNHELD)
    finished = [(id, task_id) for id, task_id in waiting() if task_id in ids]
    locked.move(len(finished), "running", state)
    return finished


def release(locked: LockedJob, ids: Collection[int]) -> None:
    """Hand held tasks back. That the process lives to do so clears them of its crashes."""
    _update(locked.tx, ids, state="queued", solo_runs=0, **_UNHELD)
    park_unwanted(locked.tx, ids)


def release_batch(locked: LockedJob, batch_id: int) -> None:
    held = tasks.update().where(task_is("batched"), tasks.c.batch_id == batch_id)
    state = sa.case((_IS_WANTED, "queued"), else_="parked")
    locked.tx.run(held.values(state=state, **_UNHELD))


def reopen(
    locked: LockedJob, ids: Collection[int], priority: Priority, *, from_scratch: bool
) -> int:
    """Open a new round for finished tasks, and return how many documents wait for them."""
    if not ids:
        return 0
    tx = locked.tx
    waiting = (
        sa.select(tasks.c.state, sa.func.count())
        .join(documents, documents.c.task_id == tasks.c.id)
        .where(tx.among(tasks.c.id, ids))
        .group_by(tasks.c.state)
    )
    counts = tx.run(waiting).all()
    for state, count in counts:
        locked.move(count, state, "queued")
    _update(
        tx,
        ids,
        state="queued",
        priority=int(priority),
        round=tasks.c.round + 1,
        first_round=tasks.c.round + 1 if from_scratch else tasks.c.first_round,
        crashes=0,
        solo_runs=0,
        queued_at=tx.now,
    )
    return sum(count for _, count in counts)


def wake(tx: Tx, ids: Collection[int], priority: Priority) -> None:
    state = sa.case((tasks.c.state == "parked", "queued"), else_=tasks.c.state)
    _update(tx, ids, state=state, priority=int(priority))


def park_unwanted(tx: Tx, ids: Collection[int]) -> None:
    """Set aside waiting tasks whose documents have all moved on, or gone."""
    _update(tx, ids, tasks.c.state == "queued", ~_IS_WANTED, state="parked")


def what_is_left(tx: Tx, among: Collection[CompiledJob], lowest: Priority) -> list[bool]:
    """Whether any task is queued, and whether any is running."""
    return [bool(with_work(tx, among, state, lowest)) for state in ("queued", "running")]


def with_work(
    tx: Tx, among: Collection[CompiledJob], state: str, lowest: Priority
) -> dict[CompiledJob, int]:
    """The jobs that have a task in this state, in order, each with its most urgent priority.

    `expired` stands for the running tasks whose lease has run out.
    """
    first = sa.select(tasks.c.priority).where(
        tasks.c.job == jobs.c.name,
        tasks.c.job_version == jobs.c.version,
        task_is("running" if state == "expired" else state),
        tasks.c.lease_expires_at <= tx.now if state == "expired" else sa.true(),
    )
    priority = first.order_by(tasks.c.priority).limit(1).scalar_subquery()
    named = tx.among(jobs.c.name, [job.name for job in among])
    rows = tx.run(sa.select(*jobs.c["name", "version"], priority).where(named))
    found = {(name, version): p for name, version, p in rows if p is not None and p <= lowest}
    return {job: found[key] for job in among if (key := (job.name, job.version)) in found}


def claims_for(
    tx: Tx,
    job: CompiledJob,
    rows: Sequence[DbRow],
    batch_id: int | None = None,
    *,
    all_attempts: bool = False,
) -> list[Claim]:
    """`rows` hold the columns of `CLAIMED`. On its first claim a task has no attempts to load."""
    if not rows:
        return []
    query = sa.select(*documents.c["task_id", "text", "context"])
    # Many documents may share a task, and its text is read once.
    each = documents.alias()
    firsts = sa.select(sa.func.min(each.c.id)).group_by(each.c.task_id)
    firsts = firsts.where(tx.among(each.c.task_id, [row[0] for row in rows]))
    query = query.where(documents.c.job == job.name, documents.c.id.in_(firsts))
    texts = tx.ask(query)
    mask = masks.in_force(tx, job, batch_id)
    found = {row[0]: row for row in texts()}
    cells = cells_by_task(tx, found if mask.fields else ())
    attempts = lineage.attempts_of(tx, [row[0] for row in rows if all_attempts or row[1] > 1])
    claims = []
    for id, token, owner, round, first_round, crashes, solo_runs, size, _ in rows:
        history = History(attempts.get(id, ()), round, first_round)
        _, text, context = found.get(id) or (id, None, None)
        subject = None if text is None else Subject(text, context, mask, cells.get(id, ()))
        claims.append(
            Claim(job, id, token, owner, text, history, crashes, solo_runs, subject, size)
        )
    return claims


CLAIMED = tasks.c[
    "id", "claim", "owner", "round", "first_round", "crashes", "solo_runs", "text_bytes", "priority"
]


def _take(
    tx: Tx, job: CompiledJob, sized: Select, changes: dict[str, Any], room: int
) -> list[Claim]:
    free = sized.with_for_update(skip_locked=True, key_share=True).subquery()
    so_far = sa.func.sum(free.c.text_bytes).over(order_by=free.c["priority", "id"])
    summed = sa.select(free.c.id, (so_far - free.c.text_bytes).label("before")).subquery()
    unlocked = sa.select(summed.c.id).where(summed.c.before < room)
    # As an array the choice is made once; PostgreSQL may run a subquery again for each row.
    chosen = (
        tasks.c.id.in_(unlocked)
        if tx.is_sqlite
        else tasks.c.id == sa.any_(sa.func.array(unlocked.scalar_subquery()))
    )
    statement = tasks.update().where(chosen).values(claim=tasks.c.claim + 1, **changes)
    rows = tx.run(statement.returning(*CLAIMED)).all()
    return claims_for(
        tx, job, sorted(rows, key=lambda row: (row[-1], row[0])), changes.get("batch_id")
    )


def _of_current(job: CompiledJob) -> sa.ColumnElement[bool]:
    """The job's tasks, if this is its current version: those of any other are parked."""
    current = sa.select(jobs.c.version).where(jobs.c.name == job.name).scalar_subquery()
    return sa.and_(
        tasks.c.job == job.name, tasks.c.job_version == job.version, current == job.version
    )


def _update(tx: Tx, ids: Collection[int], *guards: Any, **changes: Any) -> None:
    if ids:
        tx.send(tasks.update().where(tx.among(tasks.c.id, ids), *guards).values(**changes))
