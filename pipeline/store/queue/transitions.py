"""Every change of a task's state.

    parked <-> queued <-> running -> succeeded, failed -> queued, in a new round
                  ^-----> batched ----^

Claims and renewals skip locked rows, and so never wait. All else needs the job's lock.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import distinct_on

from pipeline.extraction.attempts import Carried, History
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.masking.mask import Mask
from pipeline.extraction.subject import Subject
from pipeline.store import job_settings
from pipeline.store.cells import cells_by_task
from pipeline.store.engine.dialect import PAGE_BYTES, DbRow, LaterRows, Select, Tx, within_bytes
from pipeline.store.jobs import LockedJob
from pipeline.store.queue import lineage
from pipeline.store.tables import FINISHED, Priority, batches, documents, jobs, task_is, tasks

_UNHELD = {"lease_expires_at": None, "batch_id": None}
CLAIMED = tasks.c[
    "id",
    "claim",
    "owner",
    "round",
    "first_round",
    "crashes",
    "solo_runs",
    "carried",
    "text_hash",
    "text_bytes",
]
_ONCE_TAKEN = (tasks.c.id, tasks.c.claim + 1, *list(CLAIMED)[2:])
_ONCE_RESCUED = (*_ONCE_TAKEN[:5], tasks.c.crashes + 1, *_ONCE_TAKEN[6:])
"""The columns of `CLAIMED` as they will be after a claim."""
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
    subject: Subject | None
    """The text with its context and mask. None if no document wants the task any more."""
    history: History
    crashes: int = 0
    solo_runs: int = 0
    text_bytes: int = 0
    text_hash: str = ""
    pack_key: str | None = None
    """It may share a call with the claims that have the same key."""
    is_lost: bool = False
    """Another worker has taken it over, or its documents have moved on."""


class JobVersion(NamedTuple):
    """A stored version of a job, whose file may have changed since."""

    name: str
    version: str


def add(
    tx: Tx, job: CompiledJob | JobVersion, texts: Mapping[tuple[str, str], str], priority: Priority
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
    """Claim waiting tasks, the most urgent first.

    `holder` is from `leased_to` or `batched_in`. The last text taken may overfill `room`.
    """
    waiting = (
        sa.select(*_ONCE_TAKEN)
        .where(_of_current(job), task_is("queued"), tasks.c.priority <= int(lowest))
        .order_by(tasks.c.priority, tasks.c.id)
    )
    return _take(tx, job, waiting.limit(count), holder, room)


def claim_expired(
    tx: Tx,
    job: CompiledJob,
    count: int,
    holder: dict[str, Any],
    held: Collection[int],
    room: int = PAGE_BYTES,
) -> list[Claim]:
    expired = sa.select(*_ONCE_RESCUED).where(
        _of_current(job),
        task_is("running"),
        tasks.c.lease_expires_at <= tx.now,
        ~tx.among(tasks.c.id, held),
    )
    first = expired.order_by(tasks.c.priority, tasks.c.id).limit(count)
    return _take(tx, job, first, holder | {"crashes": tasks.c.crashes + 1}, room)


def take_for_round(
    locked: LockedJob, rounds: Mapping[int, int], reopened: Collection[int] = ()
) -> list[int]:
    """Take tasks in order to end the given round of each in this transaction, with no worker.

    A task is taken if it has finished the round before, or if it is new and was never claimed.
    So are those that this transaction has `reopened` for that round.
    """
    tx = locked.tx
    finished = sa.select(*tasks.c["id", "round"]).where(
        tx.among(tasks.c.id, rounds), tasks.c.state.in_(FINISHED)
    )
    again = [id for id, round in tx.run(finished).all() if rounds[id] == round + 1]
    reopen(locked, again, Priority.REPLAY, from_scratch=False)
    again += rounds.keys() & reopened
    firsts = tx.among(tasks.c.id, [id for id, round in rounds.items() if round == 1])
    unclaimed = tasks.update().where(firsts).filter_by(state="queued", claim=0, round=1)
    return sorted([*again, *tx.run(unclaimed.values(claim=1).returning(tasks.c.id)).scalars()])


def leased_to(tx: Tx, run_id: int, lease_seconds: float) -> dict[str, Any]:
    until = tx.now + timedelta(seconds=lease_seconds)
    return {"state": "running", "run_id": run_id, "lease_expires_at": until}


def batched_in(batch_id: int) -> dict[str, Any]:
    return {"state": "batched", "batch_id": batch_id, "lease_expires_at": None}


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
    own = tasks.update().where(is_task_of(claim), tasks.c.claim == claim.token)
    tx.run(own.values(solo_runs=claim.solo_runs + 1))


def standing(locked: LockedJob, run_id: int, claims: Collection[Claim]) -> dict[Claim, bool]:
    """Lock the claims' tasks, and tell of each claim whether it still holds its task for this run.

    A claim whose task is gone is left out. After a fail-over or a restore its id may be another
    task's, so the task must also be for the same text and version.
    """
    query = sa.select(
        *tasks.c["id", "job", "job_version", "text_hash", "owner"],
        *tasks.c["claim", "round", "state", "run_id"],
    ).where(locked.tx.among(tasks.c.id, {claim.task_id for claim in claims}))
    turns = {
        tuple(task): (token, round)
        if state == "batched" or (holder == run_id and state == "running")
        else None
        for *task, token, round, state, holder in locked.tx.run(
            query.with_for_update(key_share=True)
        ).all()
    }
    return {
        c: turns[task] == (c.token, c.history.round)
        for c in claims
        if (task := (c.task_id, c.job.name, c.job.version, c.text_hash, c.owner)) in turns
    }


def is_task_of(claim: Claim) -> sa.ColumnElement[bool]:
    """Build the condition that a task is the claim's, and not a later one with the same id."""
    return sa.and_(
        tasks.c.id == claim.task_id,
        tasks.c.job == claim.job.name,
        tasks.c.text_hash == claim.text_hash,
        tasks.c.owner == claim.owner,
    )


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
    if state == "failed":
        locked.withdraw_stale([id for id, _ in finished])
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
    """Open a new round for tasks, and return how many documents wait for them.

    A worker or a batch that still holds one of them loses it.
    """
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
        carried=sa.null() if from_scratch else tasks.c.carried,
        crashes=0,
        solo_runs=0,
        queued_at=tx.now,
        **_UNHELD,
    )
    return sum(count for _, count in counts)


def carry(tx: Tx, values: Mapping[int, Carried | None]) -> None:
    """Give tasks the values to start from. No worker may have had them in this round."""
    if values:
        update = tasks.update().where(tasks.c.id == sa.bindparam("task"))
        tx.connection.execute(update, [{"task": id, "carried": values[id]} for id in values])


def wake(tx: Tx, ids: Collection[int], priority: Priority) -> None:
    state = sa.case((tasks.c.state == "parked", "queued"), else_=tasks.c.state)
    _update(tx, ids, state=state, priority=int(priority))


def park_unwanted(tx: Tx, ids: Collection[int]) -> None:
    """Set aside waiting tasks whose documents have all moved on, or gone."""
    _update(tx, ids, tasks.c.state == "queued", ~_IS_WANTED, state="parked")


def what_is_left(tx: Tx, among: Collection[CompiledJob], lowest: Priority) -> list[bool]:
    """Whether any task is queued, and whether any is running."""
    return [bool(with_work(tx, among, state, lowest)) for state in ("queued", "running")]


def has_claimable(tx: Tx, among: Collection[CompiledJob], lowest: Priority) -> bool:
    """Whether any task is queued or has lost its lease, in one statement."""
    query = sa.select(*jobs.c["name", "version"], _urgency(tx, "queued"), _urgency(tx, "expired"))
    own = {(job.name, job.version) for job in among}
    return any(
        (name, version) in own and (expired is not None or queued in range(lowest + 1))
        for name, version, queued, expired in tx.run(
            query.where(tx.among(jobs.c.name, [job.name for job in among]))
        )
    )


def with_work(
    tx: Tx, among: Collection[CompiledJob], state: str, lowest: Priority
) -> dict[CompiledJob, int]:
    """The jobs that have a task in this state, in order, each with its most urgent priority."""
    named = tx.among(jobs.c.name, [job.name for job in among])
    rows = tx.run(sa.select(*jobs.c["name", "version"], _urgency(tx, state)).where(named))
    found = {(name, version): p for name, version, p in rows if p is not None and p <= lowest}
    return {job: found[key] for job in among if (key := (job.name, job.version)) in found}


def _urgency(tx: Tx, state: str) -> sa.ScalarSelect[int]:
    """Select the most urgent priority among a job's current tasks in this state.

    `expired` stands for the running tasks whose lease has run out.
    """
    first = sa.select(tasks.c.priority).where(
        tasks.c.job == jobs.c.name,
        tasks.c.job_version == jobs.c.version,
        task_is("running" if state == "expired" else state),
        tasks.c.lease_expires_at <= tx.now if state == "expired" else sa.true(),
    )
    return first.order_by(tasks.c.priority).limit(1).scalar_subquery()


def mask_in_force(tx: Tx, job: CompiledJob, batch_id: int | None = None) -> Mask:
    """Read the mask for new claims, so that it also binds workers that were started before it.

    A batch keeps the mask that it was opened under, since only that restores its replies.
    """
    if batch_id is None:
        return job_settings.load(tx, job.name, "mask").mask | job.mask
    return Mask.loaded(tx.run(sa.select(batches.c.mask).filter_by(id=batch_id)).scalar())


def ask_texts(tx: Tx, task_ids: Collection[int]) -> LaterRows:
    """Ask for each task's id, text and context. Of documents that share a task, one is read."""
    task_id = documents.c.task_id
    query = sa.select(task_id, *documents.c["text", "context"]).where(tx.among(task_id, task_ids))
    return tx.ask(query.group_by(task_id) if tx.is_sqlite else query.ext(distinct_on(task_id)))


def claims_for(
    tx: Tx, job: CompiledJob, rows: Sequence[DbRow], batch_id: int | None = None
) -> list[Claim]:
    """Load what a worker needs for held tasks, whose `rows` have the columns of `CLAIMED`."""
    if not rows:
        return []
    texts = ask_texts(tx, [row[0] for row in rows])
    mask = mask_in_force(tx, job, batch_id)
    found = {row[0]: row for row in texts()}
    cells = cells_by_task(tx, found if mask.fields else ())
    # On its first claim a task has no attempts to load.
    attempts = lineage.attempts_of(tx, [row[0] for row in rows if row[1] > 1])
    claims = []
    for id, token, owner, round, first_round, crashes, solo_runs, carried, digest, size in rows:
        history = History(attempts.get(id, ()), round, first_round, lineage.carried(carried))
        _, text, context = found.get(id) or (id, None, None)
        subject = None if text is None else Subject(text, context, mask, cells.get(id, ()))
        claims.append(
            Claim(job, id, token, owner, subject, history, crashes, solo_runs, size, digest)
        )
    return claims


def _take(
    tx: Tx, job: CompiledJob, free: Select, changes: dict[str, Any], room: int
) -> list[Claim]:
    """Claim the tasks that `free` selects, up to the one whose text fills `room`."""
    rows = within_bytes(tx.run(free.with_for_update(skip_locked=True, key_share=True)).all(), room)
    _update(tx, [row[0] for row in rows], claim=tasks.c.claim + 1, **changes)
    return claims_for(tx, job, rows, changes.get("batch_id"))


def _of_current(job: CompiledJob) -> sa.ColumnElement[bool]:
    """The job's tasks, if this is its current version: those of any other are parked."""
    current = sa.select(jobs.c.version).where(jobs.c.name == job.name).scalar_subquery()
    return sa.and_(
        tasks.c.job == job.name, tasks.c.job_version == job.version, current == job.version
    )


def _update(tx: Tx, ids: Collection[int], *guards: Any, **changes: Any) -> None:
    if ids:
        tx.send(tasks.update().where(tx.among(tasks.c.id, ids), *guards).values(**changes))
