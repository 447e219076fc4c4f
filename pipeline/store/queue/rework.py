"""Going back to finished documents: backfill, replay, resolve and revalidate."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from pipeline.extraction.attempts import Attempt, Verdict
from pipeline.extraction.history import History
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.steps import Fail, Succeed
from pipeline.store.engine.dialect import Tx
from pipeline.store.queries import reads
from pipeline.store.queue import commit, lineage, transitions
from pipeline.store.queue.enqueue import Document
from pipeline.store.queue.jobs import LockedJob
from pipeline.store.queue.transitions import Claim, Priority
from pipeline.store.tables import documents, failures, records, results, tasks

PERSON = "person"
"""Stands where a model's name would, on a record that came through `resolve`."""


@dataclass(frozen=True)
class Selection:
    """Which documents a backfill takes."""

    since: datetime | None = None
    until: datetime | None = None
    made_by: str | None = None
    redo: bool = False


def outdated(
    tx: Tx, job: CompiledJob, selection: Selection, after: str, count: int
) -> list[Document]:
    """The next documents, by id, that are not on this version yet."""
    query = (
        sa.select(
            *documents.c["id", "text_hash"],
            sa.cast(documents.c.fields, sa.Text),
            documents.c.text,
            sa.cast(documents.c.context, sa.Text),
        )
        .join(tasks, tasks.c.id == documents.c.task_id)
        .where(documents.c.job == job.name, documents.c.id > after, ~documents.c.resolved)
    )
    is_finished = tasks.c.state.in_(transitions.FINISHED) if selection.redo else sa.false()
    query = query.where((tasks.c.job_version != job.version) | is_finished)
    if selection.since:
        query = query.where(documents.c.created_at >= selection.since)
    if selection.until:
        query = query.where(documents.c.created_at < selection.until)
    if selection.made_by:
        query = query.where(
            sa.exists().where(
                records.c.job == documents.c.job,
                records.c.document_id == documents.c.id,
                results.c.id == records.c.result_id,
                results.c.model == selection.made_by,
            )
        )
    return [Document(*row) for row in tx.run(query.order_by(documents.c.id).limit(count))]


def replay(
    tx: Tx, job: CompiledJob, code: str | None, field: str | None, ids: Sequence[str] = ()
) -> tuple[int, int]:
    """Returns how many documents were queued, and how many more failed under other versions."""
    with LockedJob(tx, job.name) as locked:
        query = reads.current_failures(job.name, tasks.c.id, tasks.c.job_version, failures.c.path)
        if code:
            query = query.where(failures.c.code == code)
        if ids:
            query = query.where(tx.among(documents.c.id, ids))
        chosen, outdated_count = set(), 0
        for task_id, version, path in tx.run(query):
            if field and (reads.field_of(path) or "").strip("/") != field.strip("/"):
                continue
            if version == job.version:
                chosen.add(task_id)
            else:
                outdated_count += 1
        return transitions.reopen(
            locked, chosen, Priority.REPLAY, from_scratch=False
        ), outdated_count


def resolve(tx: Tx, job: CompiledJob, id: str, verdict: Verdict) -> None:
    """The record goes on a task of the document's own, so others with its text are untouched."""
    with LockedJob(tx, job.name) as locked:
        document = reads.require_document(tx, job.name, id)
        key = (document.text_hash, reads.resolver(id))
        own = sa.select(*tasks.c["id", "round"]).filter_by(
            job=job.name, text_hash=key[0], owner=key[1], job_version=job.version
        )
        if earlier := tx.run(own).first():
            task_id, round = earlier.id, earlier.round + 1
            transitions.reopen(locked, [task_id], Priority.FRESH, from_scratch=True)
        else:
            task_id, round = transitions.add(tx, job, [key], Priority.FRESH)[key], 1
        if document.task_id != task_id:
            moved = documents.update().filter_by(job=job.name, id=id)
            tx.run(moved.values(task_id=task_id, resolved=True))
            locked.move(1, document.state, "queued")
            transitions.park_unwanted(tx, [document.task_id])
        claim = Claim(job, task_id, 0, key[1], document.text, History((), round, round))
        commit.conclude(
            locked, None, [(claim, Succeed(verdict, Attempt("first", verdict, PERSON)))]
        )


def finished(
    tx: Tx, job: CompiledJob, states: Sequence[str], after: int, count: int
) -> list[tuple[Claim, bool, Verdict | None]]:
    """The next tasks that a model finished, whether each failed, and its result on show."""
    query = sa.select(*transitions.CLAIMED).where(
        tasks.c.id > after,
        # The concatenation makes the planner walk the ids, and not sort the job's tasks.
        tasks.c.job + "" == job.name,
        tasks.c.job_version == job.version,
        tasks.c.state.in_(states),
        tasks.c.claim > 0,
    )
    rows = tx.run(query.order_by(tasks.c.id).limit(count)).all()
    claims = transitions.claims_for(tx, job, rows, all_attempts=True)
    ids = [row.id for row in rows]
    on_show = (
        sa.select(results)
        .select_from(documents)
        .join(
            records, (records.c.job == documents.c.job) & (records.c.document_id == documents.c.id)
        )
        .join(results, results.c.id == records.c.result_id)
        .where(tx.among(documents.c.task_id, ids), results.c.task_id == documents.c.task_id)
    )
    verdicts = {
        row.task_id: Verdict(
            "ok", row.record, lineage.issues(row.warnings), row.spans, unabridged=row.unabridged
        )
        for row in tx.run(on_show)
    }
    failing = sa.select(tasks.c.id).where(tx.among(tasks.c.id, ids), tasks.c.state == "failed")
    failed = set(tx.run(failing).scalars())
    return [(claim, claim.task_id in failed, verdicts.get(claim.task_id)) for claim in claims]


def conclude_again(
    tx: Tx, job: CompiledJob, reviews: Sequence[tuple[Claim, Succeed | Fail]]
) -> None:
    """Store the next round of finished tasks, unless another has been opened meanwhile."""
    with LockedJob(tx, job.name) as locked:
        query = sa.select(*tasks.c["id", "round"]).where(
            tx.among(tasks.c.id, [claim.task_id for claim, _ in reviews]),
            tasks.c.state.in_(transitions.FINISHED),
        )
        rounds = {row.id: row.round for row in tx.run(query)}
        reviews = [(c, end) for c, end in reviews if rounds.get(c.task_id) == c.history.round - 1]
        transitions.reopen(
            locked, [c.task_id for c, _ in reviews], Priority.REPLAY, from_scratch=False
        )
        made = [
            (claim.task_id, attempt)
            for claim, _ in reviews
            for attempt in claim.history.attempts
            if attempt.round == claim.history.round
        ]
        lineage.insert(tx, job.name, None, made, late=(), concluding=())
        commit.conclude(locked, None, reviews)
        # A record that is now known to be invalid must not stay on show.
        invalid = [claim.task_id for claim, end in reviews if isinstance(end, Fail)]
        holders = sa.select(documents.c.id).where(tx.among(documents.c.task_id, invalid))
        tx.run(
            records.delete().where(records.c.job == job.name, records.c.document_id.in_(holders))
        )
