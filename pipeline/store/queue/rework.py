"""Going back to finished documents: backfill, replay, resolve and revalidate."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from pipeline.errors import UsageError
from pipeline.extraction.attempts import Attempt, Verdict
from pipeline.extraction.hashing import value_hash
from pipeline.extraction.history import History
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.steps import Fail, Succeed
from pipeline.store import jobs
from pipeline.store.engine.dialect import Select, Tx
from pipeline.store.jobs import LockedJob
from pipeline.store.pages import within_bytes
from pipeline.store.queries import reads
from pipeline.store.queue import commit, lineage, redos, transitions
from pipeline.store.queue.enqueue import Document, enqueue
from pipeline.store.queue.redos import Redo
from pipeline.store.queue.transitions import Claim
from pipeline.store.tables import FINISHED, Priority, documents, failures, records, results, tasks

PERSON = "person"
"""Stands where a model's name would, on a record that came through `resolve`."""


@dataclass(frozen=True)
class Selection:
    """Which documents a backfill takes."""

    since: datetime | None = None
    until: datetime | None = None
    made_by: str | None = None
    redo_id: int = 0
    """With one, it also takes the finished documents that this redo has not had."""
    sample: Sequence[str] | None = None
    """The only ids to take, for a canary."""


def outdated(
    tx: Tx, job: CompiledJob, selection: Selection, after: str, count: int
) -> list[Document]:
    """The next documents, by id, that are not on this version yet."""
    query = _outdated(job, selection, documents.c.id, tasks.c.text_bytes)
    if selection.sample is not None:
        query = query.where(tx.among(documents.c.id, selection.sample))
    query = query.where(documents.c.id > after).order_by(documents.c.id).limit(count)
    return _still_outdated(tx, job, selection, [row.id for row in within_bytes(tx.run(query))])


def outdated_ids(
    tx: Tx, job: CompiledJob, selection: Selection, after: str, count: int
) -> list[str]:
    query = _outdated(job, selection, documents.c.id).where(documents.c.id > after)
    return list(tx.run(query.order_by(documents.c.id).limit(count)).scalars())


def backfill(
    tx: Tx, job: CompiledJob, selection: Selection, ids: Sequence[str], redo_id: int
) -> Counter[str]:
    """The documents are read again under the lock, since any may have changed or gone."""
    if (current := LockedJob(tx, job.name).row.version) != job.version:
        raise jobs.overtaken(job, current)
    return enqueue(tx, job, _still_outdated(tx, job, selection, ids), Priority.BACKFILL, redo_id)


def _still_outdated(
    tx: Tx, job: CompiledJob, selection: Selection, ids: Sequence[str]
) -> list[Document]:
    query = _outdated(
        job,
        selection,
        *documents.c["id", "text_hash"],
        sa.cast(documents.c.fields, sa.Text),
        documents.c.text,
        sa.cast(documents.c.context, sa.Text),
    )
    found = {row.id: Document(*row) for row in tx.run(query.where(tx.among(documents.c.id, ids)))}
    return [found[id] for id in ids if id in found]


def _outdated(job: CompiledJob, selection: Selection, *columns: Any) -> Select:
    is_to_redo = tasks.c.state.in_(FINISHED) & (tasks.c.redo_id < selection.redo_id)
    query = (
        sa.select(*columns)
        .join_from(documents, tasks, tasks.c.id == documents.c.task_id)
        .where(documents.c.job == job.name, ~documents.c.resolved)
        .where((tasks.c.job_version != job.version) | is_to_redo)
    )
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
    return query


def replay(
    tx: Tx,
    job: CompiledJob,
    code: str | None,
    field: str | None,
    ids: Sequence[str] = (),
    model: str | None = None,
) -> Counter[str]:
    """Counts the documents that are `queued`, `outdated`, or `tried` by a `resumed` replay."""
    with LockedJob(tx, job.name) as locked:
        jobs.check_version(locked.row, job)
        redo = Redo(f"replay {value_hash([code, field, sorted(ids)])}", model)
        redo_id = redos.unfinished(tx, job, redo)
        query = reads.current_failures(
            job.name, *tasks.c["id", "job_version", "redo_id"], failures.c.path
        )
        if code:
            query = query.where(failures.c.code == code)
        if ids:
            query = query.where(tx.among(documents.c.id, ids))
        chosen, tally = set(), Counter(resumed=int(bool(redo_id)))
        for task_id, version, last_redo_id, path in tx.run(query):
            if field and (reads.field_of(path) or "").strip("/") != field.strip("/"):
                continue
            if version != job.version:
                tally["outdated"] += 1
            elif last_redo_id >= redo_id > 0:
                tally["tried"] += 1
            else:
                chosen.add(task_id)
        if chosen:
            redo_id = redo_id or redos.begin(tx, job, redo)
            tally["queued"] = transitions.reopen(
                locked, chosen, Priority.REPLAY, from_scratch=False
            )
            redos.mark(tx, redo_id, chosen)
            redos.close(tx, job, redo_id)
    return tally


def resolve_if_unchanged(tx: Tx, job: CompiledJob, id: str, text: str, verdict: Verdict) -> None:
    """`text` is the one that the record was judged against."""
    LockedJob(tx, job.name)
    if reads.require_document(tx, job.name, id).text != text:
        raise UsageError(
            f"The text of {id} has just been replaced: check the record against the new one."
        )
    resolve(tx, job, id, verdict)


def resolve(tx: Tx, job: CompiledJob, id: str, verdict: Verdict) -> None:
    """The record goes on a task of the document's own, so others with its text are untouched."""
    with LockedJob(tx, job.name) as locked:
        jobs.check_version(locked.row, job)
        document = reads.require_document(tx, job.name, id)
        key = (document.text_hash, reads.resolver(id))
        own = sa.select(*tasks.c["id", "round"]).filter_by(
            job=job.name, text_hash=key[0], owner=key[1], job_version=job.version
        )
        if earlier := tx.run(own).first():
            task_id, round = earlier.id, earlier.round + 1
            transitions.reopen(locked, [task_id], Priority.FRESH, from_scratch=True)
        else:
            task_id, round = transitions.add(tx, job, {key: document.text}, Priority.FRESH)[key], 1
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
    rows = within_bytes(tx.run(query.order_by(tasks.c.id).limit(count)))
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
) -> set[int]:
    """Store the next round of the tasks that have had no other meanwhile, and return their ids."""
    with LockedJob(tx, job.name) as locked:
        jobs.check_version(locked.row, job)
        query = sa.select(*tasks.c["id", "round"]).where(
            tx.among(tasks.c.id, [claim.task_id for claim, _ in reviews]),
            tasks.c.state.in_(FINISHED),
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
        locked.withdraw(tx.run(holders).scalars().all())
    return {claim.task_id for claim, _ in reviews}
