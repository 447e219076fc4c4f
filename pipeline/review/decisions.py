"""Storing what a person says about records, and taking it back."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import sqlalchemy as sa

from pipeline.errors import UsageError
from pipeline.extraction.attempts import PERSON, Attempt, Verdict
from pipeline.extraction.carrying import fields_by_name
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.job.outline import asked_fields
from pipeline.extraction.steps import Succeed
from pipeline.intake import enqueue
from pipeline.review import queries
from pipeline.review.queries import Reviewable
from pipeline.store import jobs, pins, reads
from pipeline.store.engine.dialect import DbRow, Tx, encode
from pipeline.store.jobs import LockedJob
from pipeline.store.queue import lineage, transitions
from pipeline.store.queue.commit import RoundEnd, finish_without_call
from pipeline.store.queue.transitions import JobVersion
from pipeline.store.tables import (
    FINISHED,
    Priority,
    documents,
    failures,
    labels,
    results,
    tasks,
    verdicts,
)


class Decision(NamedTuple):
    document: Reviewable
    kind: Literal["right", "wrong", "corrected", "stored"]
    """`wrong` comes with no correction, and `stored` is one that was taken in before."""
    verdict: Verdict | None = None
    confirms_rest: bool = False
    """A correction that is also marked right, and so speaks for every field."""
    right_fields: Mapping[str, bool | None] = {}
    """Whether each field of the sheet was right. None in a row that is only marked wrong."""
    unseen: Collection[str] = ()
    """Fields that the record has gained since the sheet was written. They stay the model's."""


def apply_if_unchanged(tx: Tx, job: CompiledJob, decisions: Sequence[Decision]) -> set[str]:
    """Store a sheet's decisions.

    Returns the ids whose text or record has changed since it was read, which are left alone.
    """
    LockedJob(tx, job.name)
    now = queries.shown(tx, job.name, [decision.document.id for decision in decisions])
    stale = set()
    for document, kind, verdict, confirms_rest, _, unseen in decisions:
        if now.get(document.id) != document._replace(history=()):
            stale.add(document.id)
        elif verdict:
            store_record(tx, job, document.id, verdict, confirms_rest=confirms_rest, unseen=unseen)
        elif kind == "right":
            _confirm(tx, job, document, unseen)
        elif kind == "wrong" and not document.resolved:
            label = {"job": job.name, "document_id": document.id, "result_id": document.result_id}
            if tx.run(sa.select(labels).filter_by(**label)).first():
                undo(tx, job, document.id)
    return stale


def undo(tx: Tx, job: CompiledJob, id: str) -> None:
    """Give a document back to the model's task, as that stands now, with no pin or label."""
    with LockedJob(tx, job.name) as locked:
        document = reads.require_document(tx, job.name, id)
        had_label = tx.run(labels.delete().filter_by(job=job.name, document_id=id)).rowcount
        tx.run(verdicts.delete().filter_by(job=job.name, document_id=id))
        if not (pins.remove(tx, job.name, document) or had_label or document.resolved):
            raise UsageError(f"{id!r} has no person's record or label: there is nothing to undo.")
        owner = tx.run(sa.select(tasks.c.owner).filter_by(id=document.task_id)).scalar()
        if owner != reads.resolver(id):
            return
        if not _models_tasks(locked, document):  # It was dropped while it waited.
            jobs.check_version(locked.row, job)
            key = (document.text_hash, id if job.tools else "")
            transitions.add(tx, job, {key: document.text}, Priority.FRESH)
        own = _models_tasks(locked, document)
        moved = documents.update().filter_by(job=job.name, id=id)
        tx.run(moved.values(task_id=own[0].id, resolved=False))
        locked.move(1, document.state, own[0].state)
        transitions.park_unwanted(tx, [document.task_id])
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


def resolve_if_unchanged(tx: Tx, job: CompiledJob, id: str, text: str, verdict: Verdict) -> None:
    """Store a person's record, unless the text that it was judged against has been replaced."""
    LockedJob(tx, job.name)
    if reads.require_document(tx, job.name, id).text != text:
        raise UsageError(
            f"The text of {id} has just been replaced: check the record against the new one."
        )
    store_record(tx, job, id, verdict)


def store_record(
    tx: Tx,
    job: CompiledJob,
    id: str,
    verdict: Verdict,
    *,
    confirms_rest: bool = False,
    unseen: Collection[str] = (),
) -> None:
    """Store a person's record, and pin the fields that it changes, or all if it changes none."""
    jobs.check_version(LockedJob(tx, job.name).row, job)
    shown = queries.shown_one(tx, job.name, id)
    after = fields_by_name(verdict.record)
    before = fields_by_name(shown.record) if shown.result_id else {}
    names = [*after, *(name for name in asked_fields(job) if name not in after)]
    changed = [name for name in names if after.get(name) != before.get(name)]
    if confirms_rest or not (before and changed and asked_fields(job)):
        changed = [name for name in names if name not in unseen]
    _store_own(tx, job, shown, Succeed(verdict, Attempt("first", verdict, PERSON)), changed, True)


def _confirm(tx: Tx, job: CompiledJob, shown: Reviewable, unseen: Collection[str]) -> None:
    """Pin the fields of a record that a person has seen and marked right."""
    result = tx.run(sa.select(results).filter_by(id=shown.result_id)).one()
    seen, result_id = fields_by_name(result.record).keys() - unseen, result.id
    pin = pins.holding(tx, job.name, [shown]).get(shown.id)
    document = reads.require_document(tx, job.name, shown.id)
    if not (pin and pin.result_id == result.id and seen <= pin.said.values.keys()):
        is_current = result.job_version == job.version
        fields = [*fields_by_name(result.record), *(asked_fields(job) if is_current else ())]
        names = [name for name in fields if name not in unseen]
        result_id = _copy_to_own_task(tx, shown, result, names)
        if not is_current and document.state not in FINISHED:
            _restart(tx, job, document)
    if not shown.resolved:
        row, overwritten = (job.name, shown.id, result_id), ("result_id", "created_at")
        columns = "job document_id result_id"
        tx.insert(labels, columns, [row], on_conflict=overwritten, created_at=tx.now)


def separate_labelled(tx: Tx, job: str) -> None:
    """Give each labelled record a task of its own, before any shared task is opened again.

    Release 0.2.0 left such a record on the task that all documents with its text share.
    """
    sharing = (
        sa.select(labels.c.document_id)
        .join(documents, (documents.c.job == job) & (documents.c.id == labels.c.document_id))
        .join(tasks, tasks.c.id == documents.c.task_id)
        .where(labels.c.job == job, ~tasks.c.owner.startswith(reads.PERSONS_TASK))
        .where(tasks.c.state.in_(FINISHED))
    )
    if not tx.run(sharing.limit(1)).first():
        return
    LockedJob(tx, job)
    found = queries.shown(tx, job, tx.run(sharing).scalars().all())
    for id, pin in pins.holding(tx, job, found.values()).items():
        if pin.result_id == found[id].result_id:
            result = tx.run(sa.select(results).filter_by(id=pin.result_id)).one()
            copy = _copy_to_own_task(tx, found[id], result, list(pin.said.values))
            tx.run(labels.update().filter_by(job=job, document_id=id).values(result_id=copy))


def _copy_to_own_task(tx: Tx, shown: Reviewable, result: DbRow, names: Sequence[str]) -> int:
    warnings = lineage.issues(result.warnings)
    verdict = Verdict("ok", result.record, warnings, result.spans, full_record=result.unabridged)
    ending = Succeed(verdict, Attempt("first", verdict, result.model, id=result.attempt_id))
    version = JobVersion(result.job, result.job_version)
    return _store_own(tx, version, shown, ending, names, shown.resolved)


def _restart(tx: Tx, job: CompiledJob, document: DbRow) -> None:
    """Queue a waiting document anew, so that its task starts from the values just pinned."""
    context = document.context and encode(document.context)
    given = enqueue.Document(
        document.id, document.text_hash, encode(document.fields), document.text, context
    )
    enqueue.enqueue(tx, job, [given], Priority.BACKFILL, has_new_pins=True)


def _store_own(
    tx: Tx,
    job: CompiledJob | JobVersion,
    shown: Reviewable,
    ending: Succeed,
    names: Sequence[str],
    is_correction: bool,
) -> int:
    """Store a record and pin some of its fields. Returns its result's id.

    The record goes on a task of the document's own, so others with its text are untouched.
    """
    values = fields_by_name(ending.verdict.record)
    pin = pins.holding(tx, job.name, [shown]).get(shown.id)
    earlier = pin.said.values if pin else {}
    pinned = earlier | {name: values.get(name) for name in (*names, *earlier.keys() & values)}
    origins = reads.origins_of(tx, job.name, shown.id) if shown.result_id else {}
    origins = {name: origins[name] for name in values if name in origins and name not in names}
    origins |= {n: {"origin": PERSON, "job_version": job.version} for n in names if n in values}
    ending = replace(ending, verdict=replace(ending.verdict, origins=origins))

    with LockedJob(tx, job.name) as locked:
        document = reads.require_document(tx, job.name, shown.id)
        key = (document.text_hash, reads.resolver(shown.id))
        own = sa.select(*tasks.c["id", "round"]).filter_by(
            job=job.name, text_hash=key[0], owner=key[1], job_version=job.version
        )
        if task := tx.run(own).first():
            task_id, round, reopened = task.id, task.round + 1, [task.id]
            transitions.reopen(locked, reopened, Priority.FRESH, from_scratch=True)
        else:
            task_id = transitions.add(tx, job, {key: document.text}, Priority.FRESH)[key]
            round, reopened = 1, []
        moved = documents.update().filter_by(job=job.name, id=shown.id)
        tx.run(moved.values(task_id=task_id, resolved=is_correction))
        if document.task_id != task_id:
            locked.move(1, document.state, "queued")
            transitions.park_unwanted(tx, [document.task_id])
        finish_without_call(locked, [RoundEnd(task_id, round, job.version, ending)], reopened)
    result_id = tx.run(sa.select(results.c.id).filter_by(task_id=task_id, round=round)).scalar_one()
    pins.save(tx, job.name, shown, pinned, result_id, is_correction=is_correction)
    return int(result_id)
