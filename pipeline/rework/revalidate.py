"""Judging stored replies again, by today's parser and checks, with no calls."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from operator import attrgetter
from typing import NamedTuple

import sqlalchemy as sa
from anyio.lowlevel import checkpoint

from pipeline.extraction.attempts import REPAIRABLE, Attempt, History, Verdict
from pipeline.extraction.carrying import asked_job, merge
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.judge import judge, judge_stored
from pipeline.extraction.plan import Part, parts_at, plan
from pipeline.extraction.steps import Choice, Fail, Policy, Succeed
from pipeline.review.decisions import separate_labelled
from pipeline.rework import sources
from pipeline.store import jobs
from pipeline.store.database import Database
from pipeline.store.engine.dialect import Tx, within_bytes
from pipeline.store.jobs import LockedJob
from pipeline.store.queue import transitions
from pipeline.store.queue.commit import RoundEnd, finish_without_call
from pipeline.store.reads import PERSONS_TASK
from pipeline.store.tables import FINISHED, documents, records, results, tasks

_PAGE = 500


@dataclass(frozen=True)
class Revalidated:
    """Counts of texts."""

    recovered: int
    changed: int
    now_failed: int
    unchanged: int


class FinishedTask(NamedTuple):
    id: int
    text: str | None
    """None if no document has the task any more."""
    history: History
    has_failed: bool
    shown: Verdict | None
    """Its result, if that is a document's current record."""


async def revalidate(database: Database, job: CompiledJob, *, successes: bool) -> Revalidated:
    """Judge the replies of failed tasks again, and with `successes` those of all finished ones."""
    states, tally = FINISHED if successes else ["failed"], Counter[str]()
    await database.write(separate_labelled, job.name)
    async for page in database.pages(_finished, job, states, after=0, key=attrgetter("id")):
        changes, ends = {}, []
        for task in page:
            change, end = _revalidate_task(job, task if successes else task._replace(shown=None))
            changes[task.id] = change
            ends += [end] if end else []
            await checkpoint()  # In a thread, a check could not use its own SQLite connection.
        stored = await database.write(_store, job, ends) if ends else set()
        tally.update(change if id in stored else "unchanged" for id, change in changes.items())
    return Revalidated(*(tally[field.name] for field in fields(Revalidated)))


def _revalidate_task(job: CompiledJob, task: FinishedTask) -> tuple[str, RoundEnd | None]:
    """Name what a new verdict changes, and give the round that would store it."""
    if task.text is None:
        return "unchanged", None
    # Carried values have no replies here, so such a record is judged as it stands.
    is_carried = task.shown and task.shown.origins and not task.has_failed
    made, ending = ([], None) if is_carried else rejudge(job, task.text, task.history)
    change, shown = "recovered", task.shown
    if not (task.has_failed and isinstance(ending, Succeed)):
        if shown and (task.has_failed or ending is None):
            # The reply behind the current record was pruned, or belongs to an earlier round.
            error = judge_stored(job, task.text, shown.full_record or shown.record).error
            ending = Fail(error, None) if error else None
        is_same = isinstance(ending, Succeed) and replace(ending.verdict, mends=()) == shown
        if not (shown and ending) or is_same:
            return "unchanged", None
        change = "now_failed" if isinstance(ending, Fail) else "changed"
    return change, RoundEnd(task.id, task.history.round + 1, job.version, ending, made)


def rejudge(
    job: CompiledJob, text: str, old: History
) -> tuple[list[Attempt], Succeed | Fail | None]:
    """Run a new round on stored replies. Returns its attempts, and no ending if it needs a call."""
    history = History(old.attempts, old.round + 1, old.first_round)
    ending = _end_round(asked_job(job, old), text, old, history)
    if isinstance(ending, Succeed) and old.carried and old.carried.values:
        verdict = merge(job, text, old.carried, ending.verdict)
        ending = (
            Fail(verdict.error, ending.attempt)
            if verdict.error
            else replace(ending, verdict=verdict)
        )
    return history.attempts[len(old.attempts) :], ending


def _end_round(
    job: CompiledJob, text: str, old: History, history: History
) -> Succeed | Fail | None:
    policy = Policy((Choice("", "prompt", 1),))
    extents = [extent for extent in old.conversations if extent and not extent.stage]
    chunks = parts_at(job, text, extents)
    parts = [part for part in chunks if not old.was_too_long(part.extent)] or [Part(job, text)]
    while True:
        for part in parts:
            if (attempt := _judge_again(part, history)) is None:
                return None
            history.add(attempt)
            if attempt.verdict.error:
                return Fail(attempt.verdict.error, attempt)
            if part.extent is None:
                return Succeed(attempt.verdict, attempt)
        planned = plan(job, policy, text, history)
        if not isinstance(planned, list):
            return planned
        parts = planned


def _judge_again(part: Part, history: History) -> Attempt | None:
    """The latest answer that now passes or, failing that, the latest."""
    answers = [
        attempt
        for attempt in reversed(history.conversations.get(part.extent, ()))
        if (attempt.is_call or attempt.reason == "refill")
        and attempt.outcome in ("ok", "aborted", "pack_failed", *REPAIRABLE)
    ]
    if answers and answers[0].outcome == "ok":
        del answers[1:]  # The earlier ones were withdrawn by it.
    reviews = [
        Attempt(
            "revalidate",
            judge(part.job, part.text, answer.reply),
            answer.model,
            parent=answer,
            round=history.round,
            extent=part.extent,
            strategy=answer.strategy,
        )
        for answer in answers
        if answer.reply
    ]
    return next((r for r in reviews if r.outcome == "ok"), reviews[0] if reviews else None)


def _finished(tx: Tx, job: CompiledJob, states: Sequence[str], after: int) -> list[FinishedTask]:
    """Read the next page of tasks that a model finished."""
    query = sa.select(*tasks.c["id", "state", "text_bytes"]).where(
        tasks.c.id > after,
        # The concatenation makes the planner walk the ids, and not sort the job's tasks.
        tasks.c.job + "" == job.name,
        tasks.c.job_version == job.version,
        tasks.c.state.in_(states),
        ~tasks.c.owner.startswith(PERSONS_TASK) | (tasks.c.state == "failed"),
    )
    rows = within_bytes(tx.run(query.order_by(tasks.c.id).limit(_PAGE)))
    ids = [row.id for row in rows]
    texts = {id: text for id, text, _ in transitions.ask_texts(tx, ids)()}
    histories = sources.histories(tx, ids)
    current = (
        sa.select(results)
        .select_from(documents)
        .join(
            records, (records.c.job == documents.c.job) & (records.c.document_id == documents.c.id)
        )
        .join(results, results.c.id == records.c.result_id)
        .where(tx.among(documents.c.task_id, ids), results.c.task_id == documents.c.task_id)
    )
    verdicts = {row.task_id: sources.verdict_of(row) for row in tx.run(current)}
    return [
        FinishedTask(id, texts.get(id), histories[id], state == "failed", verdicts.get(id))
        for id, state, _ in rows
    ]


def _store(tx: Tx, job: CompiledJob, ends: Sequence[RoundEnd]) -> set[int]:
    """Store the new rounds of the tasks that have had no other meanwhile, and return their ids."""
    with LockedJob(tx, job.name) as locked:
        jobs.check_version(locked.row, job)
        stored = finish_without_call(locked, ends)
        # A record that is now known to be invalid must leave the views.
        invalid = stored.intersection(e.task_id for e in ends if isinstance(e.ending, Fail))
        holders = sa.select(documents.c.id).where(tx.among(documents.c.task_id, invalid))
        locked.withdraw(tx.run(holders).scalars().all())
    return stored
