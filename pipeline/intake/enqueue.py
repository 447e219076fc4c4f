"""Documents in: each is attached to the one task for its text and the job's version."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import sqlalchemy as sa
from pydantic_core import from_json

from pipeline.extraction.attempts import Carried
from pipeline.extraction.carrying import with_pins
from pipeline.extraction.job.job import CompiledJob
from pipeline.intake.forgotten import blocked_among
from pipeline.store import pins, reads
from pipeline.store.engine.dialect import Tx, encode
from pipeline.store.jobs import LockedJob
from pipeline.store.pins import Pin
from pipeline.store.queue import deleting, transitions
from pipeline.store.tables import FINISHED, Priority, documents, results, tasks
from pipeline.store.views.row_columns import DATE

TaskKey: TypeAlias = tuple[str, str]
"""A text's hash, and the owner of its task."""


class Document(NamedTuple):
    id: str
    text_hash: str
    fields: str
    """As JSON."""
    text: str
    context: str | None = None
    """As JSON."""
    columns: dict[str, str | None] | None = None
    """Those that are not named here keep their stored values."""
    origin: str = ""
    """If it is empty, the stored one stays."""
    keeps_version: bool = False
    """If its text is unchanged and finished, it stays under the version that finished it."""
    may_return: bool = False
    """It comes in even if it was forgotten, unless that was for good."""
    is_dateless: bool = False
    """It is a file or a mail that gives no date, which is not the same as an empty date."""


def task_key(job: CompiledJob, document: Document, pin: Pin | None = None) -> TaskKey:
    """Documents with one text share a task, unless the job has tools or values are pinned."""
    if pin:
        return document.text_hash, reads.resolver(document.id)
    return document.text_hash, document.id if job.tools else ""


class _Before(NamedTuple):
    """A document as it is stored."""

    text_hash: str
    task_id: int
    origin: str | None
    state: str
    job_version: str
    fields: str
    """As JSON."""
    columns: dict[str, str | None] | None


class _Task(NamedTuple):
    task_id: int
    state: str
    priority: int = 0
    redo_id: int = 0
    claim: int | None = None
    is_whole: bool = False
    """It has no values to carry."""


@dataclass
class Admission:
    """What enqueueing some documents comes to."""

    tally: Counter[str] = field(default_factory=Counter)
    """Documents that are `new`, `replaced`, `done` or `queued`."""
    new_tasks: dict[TaskKey, Document] = field(default_factory=dict)
    woken: set[int] = field(default_factory=set)
    """Tasks that were parked, or that wait with a lower priority."""
    redone: dict[int, Document] = field(default_factory=dict)
    waiting: dict[int, Document] = field(default_factory=dict)
    moves: list[tuple[Document, _Before | None, _Task | None]] = field(default_factory=list)
    """A document, its stored row if any, and the task it joins if that exists."""
    failed: list[str] = field(default_factory=list)
    """The ids of the documents whose text has failed already."""
    pins: dict[str, Pin] = field(default_factory=dict)
    """By id, what people have said about these documents."""
    openings: dict[TaskKey, Document] = field(default_factory=dict)
    """The tasks that start from nothing, unless they are given values to carry."""
    waits_for: dict[str, TaskKey] = field(default_factory=dict)
    """By id, the task of each document that is not done."""
    again: dict[str, bool] = field(default_factory=dict)
    """Those of them that were finished before, each with whether its text is the same."""
    task_ids: list[int] = field(default_factory=list)
    """Once stored, the tasks that these documents wait for."""


def preview(
    tx: Tx,
    job: CompiledJob,
    given: Sequence[Document],
    priority: Priority,
    redo_id: int,
    has_new_pins: bool = False,
) -> Admission:
    """Work out what enqueueing these documents would do, and change nothing.

    With a `redo_id`, finished tasks are opened again unless that redo has had them already.
    """
    stored = _stored(tx, job.name, [document.id for document in given])
    known = _tasks(tx, job, [document.text_hash for document in given])
    changes = Admission(pins=pins.holding(tx, job.name, given))
    objection = changes.pins and pins.objection_of(job.contract.stored_schema)
    tally = changes.tally
    allowed = {each.id for each in given if each.may_return or each.id in stored}
    blocked = blocked_among(tx, job.name, [document.id for document in given], allowed)
    for document in given:
        if document.id in blocked:
            tally["blocked"] += 1
            continue
        pin = changes.pins.get(document.id)
        key = task_key(job, document, pin)
        before, task = stored.get(document.id), known.get(key)
        keeps_task = False
        if before is None:
            tally["new"] += 1
        elif before.text_hash != document.text_hash:
            tally["replaced"] += 1
        elif document.keeps_version and before.state in FINISHED:
            keeps_task = True
        elif pin and objection and before.state == "succeeded":
            # A record whose pinned values this version forbids waits for a person.
            is_current = before.job_version == job.version and not redo_id
            keeps_task = bool(is_current or objection(pin.said.values))
        if before and keeps_task:
            task = _Task(before.task_id, before.state, redo_id=redo_id)

        redo = task is not None and task.redo_id < redo_id
        # A task that the document has been away from knows nothing of what people said since.
        is_there = before and task and before.task_id == task.task_id
        is_return = bool(pin and task and (has_new_pins or not is_there))
        if task is None:
            changes.new_tasks.setdefault(key, document)
        elif is_return:
            changes.redone[task.task_id] = document
        elif task.state not in FINISHED:
            changes.waiting[task.task_id] = document
            if task.state == "parked" or task.priority > priority:
                changes.woken.add(task.task_id)
        elif redo:
            changes.redone[task.task_id] = document
        is_done = task is not None and task.state in FINISHED and not (redo or is_return)
        tally["done" if is_done else "queued"] += 1
        if task and is_done and task.state == "failed":
            changes.failed.append(document.id)
        if not is_done:
            changes.waits_for[document.id] = key
            if before and before.state in FINISHED:
                changes.again[document.id] = before.text_hash == document.text_hash
            is_reopened = task and task.task_id in changes.redone and priority != Priority.REPLAY
            if task is None or is_reopened or _is_untouched(task):
                changes.openings.setdefault(key, document)
        stays = before and is_there and _origin(document, before) == before.origin
        if not (before and stays and _is_same(document, before)):
            changes.moves.append((document, before, task))
    return changes


def enqueue(
    tx: Tx,
    job: CompiledJob,
    given: Sequence[Document],
    priority: Priority,
    redo_id: int = 0,
    *,
    has_new_pins: bool = False,
) -> Admission:
    """Store documents, and attach each to the task for its text under this version of the job."""
    with LockedJob(tx, job.name) as locked:
        changes = preview(tx, job, given, priority, redo_id, has_new_pins)
        # A replay keeps the chunks that its earlier rounds have finished.
        changes.tally["reopened"] = transitions.reopen(
            locked, list(changes.redone), priority, from_scratch=priority is not Priority.REPLAY
        )
        transitions.wake(tx, changes.woken, priority)
        texts = {key: document.text for key, document in changes.new_tasks.items()}
        added = transitions.add(tx, job, texts, priority)
        _attach(locked, job, changes, added)
        _carry_pins(tx, job, changes, added)
        locked.withdraw_stale(changes.failed)
    changes.task_ids = [*added.values(), *changes.redone, *changes.waiting]
    return changes


def _is_untouched(task: _Task) -> bool:
    """Whether no worker has had a task, and no command has chosen its fields or redone it."""
    return not task.claim and ((task.is_whole and not task.redo_id) or task.state == "parked")


def _carry_pins(tx: Tx, job: CompiledJob, changes: Admission, added: dict[TaskKey, int]) -> None:
    """Start the tasks of pinned documents from people's values."""
    opened = {changes.new_tasks[key].id: id for key, id in added.items()}
    opened |= {document.id: id for id, document in changes.redone.items()}
    carried = {
        opened[document.id]: with_pins(job, Carried({}, {}), pin.said)
        for document in changes.openings.values()
        if (pin := changes.pins.get(document.id)) and document.id in opened
    }
    transitions.carry(tx, carried)


def without_replacements(tx: Tx, job: str, given: Sequence[Document]) -> list[Document]:
    stored = _stored(tx, job, [document.id for document in given])
    return [d for d in given if d.id not in stored or stored[d.id].text_hash == d.text_hash]


def _attach(
    locked: LockedJob, job: CompiledJob, changes: Admission, added: dict[TaskKey, int]
) -> None:
    tx = locked.tx
    replaced, edited, left = [], set(), set()
    with_new_text: list[tuple[Any, ...]] = []
    with_same_text: list[tuple[Any, ...]] = []
    finished: list[tuple[str, int]] = []
    counts: Counter[tuple[str | None, str]] = Counter()

    def state_of(row: _Before | _Task | None) -> str:
        return "queued" if row is None or row.task_id in changes.redone else row.state

    for document, before, task in changes.moves:
        pin = changes.pins.get(document.id)
        id = task.task_id if task else added[task_key(job, document, pin)]
        is_resolved = pin is not None and pin.is_correction
        columns, origin = _columns(document, before), _origin(document, before)
        is_same_text = before is not None and before.text_hash == document.text_hash
        rows = with_same_text if is_same_text else with_new_text
        rows.append((*document[:5], columns and encode(columns), id, is_resolved, origin))
        if before and not _is_same(document, before):
            edited.add(document.id)
        if before is None:
            counts[None, state_of(task)] += 1
        elif before.task_id == id:
            continue
        else:
            counts[state_of(before), state_of(task)] += 1
            left.add(before.task_id)
            if not is_same_text:
                replaced.append(document.id)
        if task and state_of(task) == "succeeded":
            finished.append((document.id, id))

    deleting.keep_texts(tx, job.name, replaced)
    # An equal hash leaves the stored text as it is, since the record's spans refer to that.
    for rows, text in ((with_same_text, ()), (with_new_text, ("text_hash", "text"))):
        tx.insert(
            documents,
            "id text_hash fields text context columns task_id resolved origin",
            rows,
            on_conflict=(*text, "fields", "context", "columns", "task_id", "resolved", "origin"),
            job=job.name,
            created_at=tx.now,
        )
    for (before_state, after_state), count in counts.items():
        locked.move(count, before_state, after_state)
    if finished:
        of_finished = tx.among(results.c.task_id, {task_id for _, task_id in finished})
        query = sa.select(*results.c["task_id", "id"]).where(of_finished).order_by(results.c.round)
        latest = {row.task_id: row.id for row in tx.run(query)}
        locked.repoint([(id, latest[task_id], job.version) for id, task_id in finished])
    locked.republish(edited.difference(id for id, _ in finished))
    transitions.park_unwanted(tx, left)


def _is_same(document: Document, before: _Before) -> bool:
    return (before.fields, before.columns) == (document.fields, _columns(document, before))


def _columns(document: Document, before: _Before | None) -> dict[str, str | None] | None:
    stored = before.columns if before else None
    columns = stored | (document.columns or {}) if stored else document.columns
    if columns and document.is_dateless:
        return {name: value for name, value in columns.items() if name != DATE} or None
    return columns


def _origin(document: Document, before: _Before | None) -> str | None:
    return document.origin or (before.origin if before else "")


def _stored(tx: Tx, job: str, ids: list[str]) -> dict[str, _Before]:
    query = sa.select(
        *documents.c["id", "text_hash", "task_id", "origin"],
        *tasks.c["state", "job_version"],
        *(sa.cast(column, sa.Text) for column in documents.c["fields", "columns"]),
    ).join(tasks, tasks.c.id == documents.c.task_id)
    rows = tx.run(query.where(documents.c.job == job, tx.among(documents.c.id, ids))).all()
    return {row[0]: _Before._make((*row[1:-1], row[-1] and from_json(row[-1]))) for row in rows}


def _tasks(tx: Tx, job: CompiledJob, hashes: list[str]) -> dict[TaskKey, _Task]:
    query = sa.select(
        *tasks.c["text_hash", "owner", "id", "state", "priority", "redo_id", "claim"],
        tasks.c.carried.is_(None),
    ).filter_by(job=job.name, job_version=job.version)
    rows = tx.run(query.where(tx.among(tasks.c.text_hash, hashes))).all()
    return {(row[0], row[1]): _Task._make(row[2:]) for row in rows}
