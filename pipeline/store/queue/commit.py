"""The group commit: attempts, results, failures and task states, all or nothing."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import sqlalchemy as sa

from pipeline.extraction.attempts import Attempt, Spend
from pipeline.extraction.steps import Fail, Succeed
from pipeline.store import job_settings, jobs
from pipeline.store.engine.dialect import LaterRows, Tx, encode, storable
from pipeline.store.job_settings import JobSettings
from pipeline.store.jobs import LockedJob
from pipeline.store.queue import batches, lineage, transitions
from pipeline.store.queue.transitions import Claim
from pipeline.store.tables import attempts, failures, results, runs


@dataclass
class Committed:
    """The documents that were finished, and the calls that were stored."""

    succeeded: int = 0
    failed: int = 0
    spent: Spend = field(default_factory=Spend)

    def add(self, more: "Committed") -> None:
        self.succeeded += more.succeeded
        self.failed += more.failed
        self.spent += more.spent


class RoundEnd(NamedTuple):
    """How one round of a task ends."""

    task_id: int
    round: int
    job_version: str
    ending: Succeed | Fail
    attempts: Sequence[Attempt] = ()
    """Those that are still to be stored, where no worker has done so."""


@dataclass
class Commit:
    """What a worker has to tell the database."""

    attempts: list[tuple[Claim, Attempt]] = field(default_factory=list)
    endings: list[tuple[Claim, Succeed | Fail | None]] = field(default_factory=list)
    """None hands the task back."""
    written: Committed = field(default_factory=Committed)
    """What the commit stored, once it is made."""

    def __bool__(self) -> bool:
        return bool(self.attempts or self.endings)


_RUN = sa.bindparam("run", type_=runs.c.id.type)
_COUNT_COMMIT = (
    runs.update()
    .where(runs.c.id == _RUN, runs.c.commits < sa.bindparam("number"))
    .values(commits=sa.bindparam("number"))
    .returning(runs.c.id)
)
_ENDING = "task_id round job_version attempt_id model"
# An integer of over 64 bits has 19 digits or more. This finds them far sooner than a pattern.
_DIGITS_AS_ZERO, _NINETEEN_DIGITS = bytes.maketrans(b"123456789", b"0" * 9), b"0" * 19
_RUN_COUNTERS = ("succeeded", "failed", "calls", "cost")
_ADD_TO_RUN = (
    runs.update()
    .where(runs.c.id == _RUN)
    .values({name: runs.c[name] + sa.bindparam(f"more_{name}") for name in _RUN_COUNTERS})
)


def commit(tx: Tx, run_id: int, number: int, pending: Commit) -> None:
    """Store a worker's finished work.

    `number` counts the run's commits, so that one whose answer was lost is not made twice.
    """
    is_new = tx.ask(_COUNT_COMMIT, run=run_id, number=number)
    by_job: defaultdict[str, Commit] = defaultdict(Commit)
    for made in pending.attempts:
        by_job[made[0].job.name].attempts.append(made)
    for ending in pending.endings:
        by_job[ending[0].job.name].endings.append(ending)
    written = Committed()
    for name in sorted(by_job):  # Everyone takes the locks in this order.
        with LockedJob(tx, name) as locked:
            if not is_new():
                return
            spent = _commit_job(locked, run_id, by_job[name])
        written.add(Committed(locked.added["succeeded"], locked.added["failed"], spent))
    pending.written = written
    tx.send(
        _ADD_TO_RUN,
        run=run_id,
        more_succeeded=written.succeeded,
        more_failed=written.failed,
        more_calls=written.spent.calls,
        more_cost=written.spent.dollars,
    )


def finish_without_call(
    locked: LockedJob, ends: Sequence[RoundEnd], reopened: Collection[int] = ()
) -> set[int]:
    """End rounds that no worker runs: a refill, a revalidation or a person's record.

    Returns the tasks' ids, without those that a worker or another command has got to first.
    """
    rounds = {end.task_id: end.round for end in ends}
    taken = set(transitions.take_for_round(locked, rounds, reopened))
    ends = [end for end in ends if end.task_id in taken]
    made = [(end.task_id, attempt) for end in ends for attempt in end.attempts]
    lineage.insert(locked.tx, locked.name, None, made, late=(), concluding=_concluding(ends))
    _finish(locked, None, ends, transitions.ask_waiting(locked, taken))
    return taken


def _commit_job(locked: LockedJob, run_id: int, pending: Commit) -> Spend:
    """Store one job's part of a commit, and return what its calls took."""
    claims = {claim for claim, _ in pending.attempts} | {claim for claim, _ in pending.endings}
    # All that is to be read is asked for now, and shares the tokens' round trip.
    waiting = transitions.ask_waiting(locked, [claim.task_id for claim, _ in pending.endings])
    locked.tx.reserve_ids(attempts, len(pending.attempts))
    locked.tx.reserve_ids(results, sum([isinstance(end, Succeed) for _, end in pending.endings]))
    standing = transitions.standing(locked, run_id, claims)
    held = {claim for claim, is_held in standing.items() if is_held}
    ends = [
        RoundEnd(claim.task_id, claim.history.round, claim.job.version, ending)
        for claim, ending in pending.endings
        if ending and claim in held
    ]
    # A late reply was still paid for. A late batch item was not: another collector has stored it.
    made = [(c, attempt) for c, attempt in pending.attempts if c in held or not attempt.batch_id]
    spent = _count_calls(locked, [attempt for _, attempt in made])
    lineage.insert(
        locked.tx,
        locked.name,
        run_id,
        [(claim.task_id, attempt) for claim, attempt in made if claim in standing],
        late={attempt for claim, attempt in made if claim not in held},
        concluding=_concluding(ends),
    )
    _finish(locked, run_id, ends, waiting)
    transitions.release(locked, [c.task_id for c, end in pending.endings if not end and c in held])
    return spent


def _concluding(ends: Sequence[RoundEnd]) -> set[Attempt]:
    return {end.ending.attempt for end in ends if isinstance(end.ending, Succeed)}


def _count_calls(locked: LockedJob, made: list[Attempt]) -> Spend:
    spent = Spend.of(made)
    locked.added.update(spent.as_columns())
    if spent.calls and (model := made[0].model) != "local":
        job_settings.remember(locked.tx, locked.name, JobSettings(model=model))
    for id in {attempt.batch_id for attempt in made if attempt.batch_id}:
        batches.add_spend(locked.tx, id, Spend.of([a for a in made if a.batch_id == id]))
    return spent


def _finish(
    locked: LockedJob, run_id: int | None, ends: Sequence[RoundEnd], waiting: LaterRows
) -> None:
    """Store the results and failures of held tasks, whose attempts are stored."""
    _succeed(
        locked, run_id, [(e, e.ending) for e in ends if isinstance(e.ending, Succeed)], waiting
    )
    _fail(locked, run_id, [(e, e.ending) for e in ends if isinstance(e.ending, Fail)], waiting)


def _succeed(
    locked: LockedJob, run_id: int | None, ended: list[tuple[RoundEnd, Succeed]], waiting: LaterRows
) -> None:
    tx = locked.tx
    ids = dict(zip([end.task_id for end, _ in ended], tx.new_ids(results, len(ended)), strict=True))
    rows = [
        (
            encode(verdict.record),
            ids[end.task_id],
            *end[:3],
            success.attempt.id,
            success.attempt.model,
            verdict.full_record and encode(verdict.full_record),
            verdict.origins and encode(verdict.origins),
            lineage.issues_as_json(verdict.warnings) if verdict.warnings else "[]",
            encode(verdict.spans) if verdict.spans else "[]",
        )
        for end, success in ended
        for verdict in [success.verdict]
    ]
    if _NINETEEN_DIGITS in "".join([row[0] for row in rows]).encode().translate(_DIGITS_AS_ZERO):
        jobs.widen_integers(tx, locked.name, (success.verdict.record for _, success in ended))
    columns = f"record id {_ENDING} unabridged origins warnings spans"
    tx.insert(results, columns, rows, job=locked.name, run_id=run_id, created_at=tx.now)
    finished = transitions.finish(locked, ids, "succeeded", waiting)
    versions = {end.task_id: end.job_version for end, _ in ended}
    locked.repoint([(id, ids[task_id], versions[task_id]) for id, task_id in finished])


def _fail(
    locked: LockedJob, run_id: int | None, ended: list[tuple[RoundEnd, Fail]], waiting: LaterRows
) -> None:
    rows = [
        (
            *end[:3],
            failure.attempt and failure.attempt.id,
            failure.attempt and failure.attempt.model,
            storable(failure.error.code),
            next((storable(issue.path) for issue in failure.error.issues if issue.path), None),
            storable(_explained(failure)),
            lineage.issues_as_json(failure.error.issues),
        )
        for end, failure in ended
    ]
    tx, columns = locked.tx, f"{_ENDING} code path message errors"
    tx.insert(failures, columns, rows, job=locked.name, run_id=run_id, created_at=tx.now)
    transitions.finish(locked, {end.task_id for end, _ in ended}, "failed", waiting)


def _explained(end: Fail) -> str:
    attempt = end.attempt
    if attempt is None or attempt.extent is None:
        return str(end.error)
    if attempt.outcome == "ok":
        return f"{end.error}\n(After joining its chunks. Only --redo asks the model again.)"
    return f"{end.error}\n(In characters {attempt.extent.start} to {attempt.extent.end}.)"
