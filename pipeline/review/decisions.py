"""Storing what a person says about records, and taking it back."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import sqlalchemy as sa

from pipeline.errors import UsageError
from pipeline.extraction.attempts import Attempt, Verdict
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.steps import Succeed
from pipeline.review import queries
from pipeline.review.queries import Reviewable
from pipeline.store import jobs, reads
from pipeline.store.engine.dialect import DbRow, Tx
from pipeline.store.jobs import LockedJob
from pipeline.store.queue import transitions
from pipeline.store.queue.commit import RoundEnd, finish_without_call
from pipeline.store.tables import Priority, documents, failures, labels, results, tasks

PERSON = "person"
"""Stands where a model's name would, on a record that came through `resolve`."""


class Decision(NamedTuple):
    document: Reviewable
    kind: Literal["right", "wrong", "corrected", "stored"]
    """`wrong` comes with no correction, and `stored` is one that was taken in before."""
    verdict: Verdict | None = None


def apply_if_unchanged(tx: Tx, job: CompiledJob, decisions: Sequence[Decision]) -> set[str]:
    """Store a sheet's decisions.

    Returns the ids whose text or record has changed since it was read, which are left alone.
    """
    LockedJob(tx, job.name)
    now = queries.shown(tx, job.name, [decision.document.id for decision in decisions])
    stale = set()
    for document, kind, verdict in decisions:
        if now.get(document.id) != document._replace(history=()):
            stale.add(document.id)
        elif verdict:
            store_record(tx, job, document.id, verdict)
        elif kind == "right" and not document.resolved:
            row = (job.name, document.id, document.result_id)
            overwritten = ("result_id", "created_at")
            tx.insert(
                labels,
                "job document_id result_id",
                [row],
                on_conflict=overwritten,
                created_at=tx.now,
            )
        elif kind == "wrong":
            _unlabel(tx, job.name, document.id, labels.c.result_id == document.result_id)
    return stale


def undo(tx: Tx, job: CompiledJob, id: str) -> None:
    """Give a document back to the model's task, as that stands now, and remove its label."""
    with LockedJob(tx, job.name) as locked:
        document = reads.require_document(tx, job.name, id)
        had_label = _unlabel(tx, job.name, id)
        if not document.resolved:
            if had_label:
                return
            raise UsageError(f"{id!r} has no person's record or label: there is nothing to undo.")
        if not _models_tasks(locked, document):  # It was dropped while it waited.
            jobs.check_version(locked.row, job)
            key = (document.text_hash, id if job.tools else "")
            transitions.add(tx, job, {key: document.text}, Priority.FRESH)
        own = _models_tasks(locked, document)
        moved = documents.update().filter_by(job=job.name, id=id)
        tx.run(moved.values(task_id=own[0].id, resolved=False))
        locked.move(1, document.state, own[0].state)
        if own[0].state == "parked":
            transitions.wake(tx, [own[0].id], Priority.FRESH)
        if result := _result_to_show(tx, own):
            locked.repoint([(id, *result)])
        else:
            locked.withdraw([id])


def _models_tasks(locked: LockedJob, document: DbRow) -> list[DbRow]:
    """List the model's tasks for the document's text, the current version's first."""
    own = [
        task
        for task in reads.tasks_of(locked.tx, document)
        if task.text_hash == document.text_hash and task.owner != reads.resolver(document.id)
    ]
    return sorted(own, key=lambda task: (task.job_version != locked.row.version, -task.id))


def _result_to_show(tx: Tx, own: Sequence[DbRow]) -> tuple[int, str] | None:
    """Return the id and version of the result that should be the document's record, if any."""
    for task in own:
        # A failure outside any run is a revalidation's, which has withdrawn the record.
        withdrawal = sa.select(failures.c.id).filter_by(
            task_id=task.id, round=task.round, run_id=None
        )
        if tx.run(withdrawal).first():
            return None
        latest = sa.select(sa.func.max(results.c.id)).filter_by(task_id=task.id)
        if result_id := tx.run(latest).scalar():
            return result_id, task.job_version
    return None


def _unlabel(tx: Tx, job: str, id: str, *conditions: sa.ColumnElement[bool]) -> bool:
    return bool(
        tx.run(labels.delete().filter_by(job=job, document_id=id).where(*conditions)).rowcount
    )


def resolve_if_unchanged(tx: Tx, job: CompiledJob, id: str, text: str, verdict: Verdict) -> None:
    """Store a person's record, unless the text that it was judged against has been replaced."""
    LockedJob(tx, job.name)
    if reads.require_document(tx, job.name, id).text != text:
        raise UsageError(
            f"The text of {id} has just been replaced: check the record against the new one."
        )
    store_record(tx, job, id, verdict)


def store_record(tx: Tx, job: CompiledJob, id: str, verdict: Verdict) -> None:
    """Store a person's record.

    The record goes on a task of the document's own, so others with its text are untouched.
    """
    with LockedJob(tx, job.name) as locked:
        jobs.check_version(locked.row, job)
        document = reads.require_document(tx, job.name, id)
        key = (document.text_hash, reads.resolver(id))
        own = sa.select(*tasks.c["id", "round"]).filter_by(
            job=job.name, text_hash=key[0], owner=key[1], job_version=job.version
        )
        if earlier := tx.run(own).first():
            task_id, round, state = earlier.id, earlier.round + 1, "succeeded"
        else:
            task_id = transitions.add(tx, job, {key: document.text}, Priority.FRESH)[key]
            round, state = 1, "queued"
        if document.task_id != task_id:
            moved = documents.update().filter_by(job=job.name, id=id)
            tx.run(moved.values(task_id=task_id, resolved=True))
            locked.move(1, document.state, state)
            transitions.park_unwanted(tx, [document.task_id])
        ending = Succeed(verdict, Attempt("first", verdict, PERSON))
        finish_without_call(locked, [RoundEnd(task_id, round, job.version, ending)])
