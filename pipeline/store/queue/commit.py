"""The group commit: attempts, results, failures and task states, all or nothing."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from pipeline.extraction.attempts import Attempt, calls_behind
from pipeline.extraction.steps import Fail, Succeed
from pipeline.store.engine.dialect import LaterRows, Tx, encode, storable
from pipeline.store.jobs import LockedJob
from pipeline.store.queue import batches, lineage, retyping, transitions
from pipeline.store.queue.transitions import Claim
from pipeline.store.tables import attempts, failures, results, runs


@dataclass
class Group:
    """What a worker has to tell the database."""

    attempts: list[tuple[Claim, Attempt]] = field(default_factory=list)
    endings: list[tuple[Claim, Succeed | Fail | None]] = field(default_factory=list)
    """None hands the task back."""
    written: Counter[str] = field(default_factory=Counter)
    """Once committed: the documents that `succeeded` and `failed`, the `calls` and their `cost`."""

    def __bool__(self) -> bool:
        return bool(self.attempts or self.endings)


_RUN = sa.bindparam("run", type_=runs.c.id.type)
_COUNT_COMMIT = (
    runs.update()
    .where(runs.c.id == _RUN, runs.c.commits < sa.bindparam("number"))
    .values(commits=sa.bindparam("number"))
    .returning(runs.c.id)
)
_RUN_COUNTERS = ("succeeded", "failed", "calls", "cost")
_ADD_TO_RUN = (
    runs.update()
    .where(runs.c.id == _RUN)
    .values({name: runs.c[name] + sa.bindparam(f"more_{name}") for name in _RUN_COUNTERS})
)


def commit(tx: Tx, run_id: int, number: int, group: Group) -> None:
    """`number` counts the run's commits, so that one whose answer was lost is not made twice."""
    is_new = tx.ask(_COUNT_COMMIT, run=run_id, number=number)
    by_job: defaultdict[str, Group] = defaultdict(Group)
    for made in group.attempts:
        by_job[made[0].job.name].attempts.append(made)
    for ending in group.endings:
        by_job[ending[0].job.name].endings.append(ending)
    written: Counter[str] = Counter()
    for name in sorted(by_job):  # One order of locks for everyone.
        with LockedJob(tx, name) as locked:
            if not is_new():
                return
            calls = _commit_job(locked, run_id, by_job[name])
        written.update(locked.added)
        written["cached_tokens"] += sum(call.cached_tokens or 0 for call in calls)
    group.written = written
    tx.send(_ADD_TO_RUN, run=run_id, **{f"more_{name}": written[name] for name in _RUN_COUNTERS})


def conclude(
    locked: LockedJob,
    run_id: int | None,
    endings: Sequence[tuple[Claim, Succeed | Fail | None]],
    waiting: LaterRows | None = None,
) -> None:
    """End tasks that the caller is known to hold, and whose attempts are stored."""
    waiting = waiting or transitions.ask_waiting(locked, [claim.task_id for claim, _ in endings])
    _succeed(locked, run_id, [(c, end) for c, end in endings if isinstance(end, Succeed)], waiting)
    _fail(locked, run_id, [(c, end) for c, end in endings if isinstance(end, Fail)], waiting)
    transitions.release(locked, [claim.task_id for claim, end in endings if end is None])


def _commit_job(locked: LockedJob, run_id: int, group: Group) -> list[Attempt]:
    """Returns the calls that were counted."""
    claims = {claim for claim, _ in group.attempts} | {claim for claim, _ in group.endings}
    # All that is to be read is asked for now, and shares the tokens' round trip.
    waiting = transitions.ask_waiting(locked, [claim.task_id for claim, _ in group.endings])
    locked.tx.reserve_ids(attempts, len(group.attempts))
    locked.tx.reserve_ids(results, sum(isinstance(end, Succeed) for _, end in group.endings))
    tokens = transitions.tokens(locked, {claim.task_id for claim in claims})
    held = {claim for claim in claims if tokens.get(claim.task_id) == claim.token}
    endings = [ending for ending in group.endings if ending[0] in held]
    # A late reply was still paid for. A late batch item was not: another collector has stored it.
    made = [(c, attempt) for c, attempt in group.attempts if c in held or not attempt.batch_id]
    calls = calls_behind(attempt for _, attempt in made)
    _count_calls(locked, calls)
    lineage.insert(
        locked.tx,
        locked.name,
        run_id,
        [(claim.task_id, attempt) for claim, attempt in made if claim.task_id in tokens],
        late={attempt for claim, attempt in made if claim not in held},
        concluding={end.attempt for _, end in endings if isinstance(end, Succeed)},
    )
    conclude(locked, run_id, endings, waiting)
    return calls


def _count_calls(locked: LockedJob, calls: list[Attempt]) -> None:
    totals: dict[str, Any] = {
        "calls": len(calls),
        "unpriced_calls": sum(call.is_of_unknown_cost for call in calls),
        "input_tokens": sum(call.input_tokens or 0 for call in calls),
        "output_tokens": sum(call.output_tokens or 0 for call in calls),
        "cost": sum(call.cost or 0 for call in calls),
    }
    locked.added.update(totals)
    if calls:
        locked.note_model(calls[0].model)
    for batch_id in {call.batch_id for call in calls if call.batch_id}:
        cost = sum(call.cost or 0 for call in calls if call.batch_id == batch_id)
        batches.add_cost(locked.tx, batch_id, cost)


def _succeed(
    locked: LockedJob, run_id: int | None, ended: list[tuple[Claim, Succeed]], waiting: LaterRows
) -> None:
    tx = locked.tx
    ids = dict(zip([c.task_id for c, _ in ended], tx.new_ids(results, len(ended)), strict=True))
    encoded = [encode(end.verdict.record) for _, end in ended]
    rows = [
        (
            ids[claim.task_id],
            *_ending(claim, end.attempt),
            record,
            end.verdict.unabridged and encode(end.verdict.unabridged),
            lineage.issues_as_json(end.verdict.warnings),
            encode(end.verdict.spans),
        )
        for (claim, end), record in zip(ended, encoded, strict=True)
    ]
    if any(map(retyping.MAY_HOLD_BIG_INTEGER.search, encoded)):
        retyping.widen(tx, locked.name, (end.verdict.record for _, end in ended))
    columns = f"id {_ENDING} record unabridged warnings spans"
    tx.insert(results, columns, rows, job=locked.name, run_id=run_id, created_at=tx.now)
    finished = transitions.finish(locked, ids, "succeeded", waiting)
    versions = {claim.task_id: claim.job.version for claim, _ in ended}
    locked.repoint([(id, ids[task_id], versions[task_id]) for id, task_id in finished])


def _fail(
    locked: LockedJob, run_id: int | None, ended: list[tuple[Claim, Fail]], waiting: LaterRows
) -> None:
    rows = [
        (
            *_ending(claim, end.attempt),
            storable(end.error.code),
            next((storable(issue.path) for issue in end.error.issues if issue.path), None),
            storable(_explained(end)),
            lineage.issues_as_json(end.error.issues),
        )
        for claim, end in ended
    ]
    tx, columns = locked.tx, f"{_ENDING} code path message errors"
    tx.insert(failures, columns, rows, job=locked.name, run_id=run_id, created_at=tx.now)
    transitions.finish(locked, {claim.task_id for claim, _ in ended}, "failed", waiting)


def _explained(end: Fail) -> str:
    attempt = end.attempt
    if attempt is None or attempt.extent is None:
        return str(end.error)
    if attempt.outcome == "ok":
        return f"{end.error}\n(After joining its chunks. Only --redo asks the model again.)"
    return f"{end.error}\n(In characters {attempt.extent.start} to {attempt.extent.end}.)"


_ENDING = "task_id round job_version attempt_id model"


def _ending(claim: Claim, attempt: Attempt | None) -> tuple[object, ...]:
    made_by = (attempt.id, attempt.model) if attempt else (None, None)
    return claim.task_id, claim.history.round, claim.job.version, *made_by
