"""Finding the stored records that a new task's values may come from."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from pipeline.contract.schema.walk import Json
from pipeline.extraction.attempts import PERSON, Attempt, History, Verdict
from pipeline.extraction.carrying import fields_by_name
from pipeline.extraction.job.job import CompiledJob
from pipeline.intake.enqueue import Admission, TaskKey, task_key
from pipeline.store import pins
from pipeline.store.engine.dialect import DbRow, Tx
from pipeline.store.queue import lineage
from pipeline.store.reads import PERSONS_TASK
from pipeline.store.tables import FINISHED, documents, records, results, tasks


class Candidate(NamedTuple):
    """An ending of a task for the same text."""

    task_id: int
    version: str
    result_id: int | None
    """None if the task failed."""
    is_whole: bool
    """Its replies are about every field, and about this very text."""
    is_shown: bool = False


class Source(NamedTuple):
    """A stored record."""

    verdict: Verdict
    model: str
    origins: dict[str, Json]
    attempt: Attempt | None
    """Stands for the stored attempt behind it."""


def candidates(tx: Tx, job: CompiledJob, admission: Admission) -> dict[TaskKey, list[Candidate]]:
    """Find, for each task that is about to be opened, the endings that it could start from."""
    openings = admission.openings
    latest = sa.select(sa.func.max(results.c.id)).where(results.c.task_id == tasks.c.id)
    query = sa.select(
        *tasks.c["id", "text_hash", "owner", "job_version", "state"],
        tasks.c.carried.is_(None).label("is_whole"),
        latest.scalar_subquery().label("result_id"),
    ).where(tasks.c.job == job.name, tx.among(tasks.c.text_hash, {hash for hash, _ in openings}))
    shown = _shown(tx, job.name, [document.id for document in openings.values()])
    on_show = {row.result_id for row in shown.values()}
    ended = defaultdict[TaskKey, list[Candidate]](list)
    for row in tx.run(query):
        is_shown = row.result_id in on_show
        if row.state in FINISHED:  # What waits to be redone is not to be carried on.
            result_id = row.result_id if row.state == "succeeded" or is_shown else None
            is_persons = row.owner.startswith(PERSONS_TASK)
            is_whole = row.is_whole and not is_persons
            ending = Candidate(row.id, row.job_version, result_id, is_whole, is_shown)
            ended[row.text_hash, row.owner].append(ending)

    found = {key: list(ended[key]) for key in openings}
    for key, document in openings.items():
        if pin := admission.pins.get(document.id):
            found[key] += ended[task_key(job, document)]
            found[key] += _of_same_words(tx, document, pin, shown.get(document.id))
    return found


def _shown(tx: Tx, job: str, ids: Collection[str]) -> dict[str, DbRow]:
    query = sa.select(*records.c["job", "document_id", "result_id"]).filter_by(job=job)
    rows = tx.run(query.where(tx.among(records.c.document_id, ids)))
    return {row.document_id: row for row in rows}


def _of_same_words(
    tx: Tx, document: pins.Texted, pin: pins.Pin, shown: DbRow | None
) -> list[Candidate]:
    """Find a pinned document's records from before its white space changed."""
    context = pins.context_of(document)
    ids = [pin.result_id] if (pin.context or {}) == context else []
    if shown:
        stored = sa.select(*documents.c["text", "context"]).where(
            documents.c.job == shown.job,
            documents.c.id == document.id,
            results.c.id == shown.result_id,
            results.c.task_id == documents.c.task_id,
        )
        for before in tx.run(stored):
            is_same = before.text.split() == document.text.split()
            ids += [shown.result_id] * (is_same and (before.context or {}) == context)
    query = sa.select(*results.c["task_id", "job_version", "id"]).where(tx.among(results.c.id, ids))
    on_show = shown and shown.result_id
    return [
        Candidate(task, version, id, False, id == on_show) for task, version, id in tx.run(query)
    ]


def read(tx: Tx, result_ids: Collection[int]) -> Mapping[int, Source]:
    def source(row: DbRow) -> Source:
        verdict = verdict_of(row)
        own = {"origin": PERSON, "job_version": row.job_version}
        if row.model != PERSON:
            own |= {"origin": "model", "model": row.model, "attempt_id": row.attempt_id}
        origins = dict.fromkeys(fields_by_name(row.record), own) | (row.origins or {})
        attempt = Attempt("first", verdict, row.model, id=row.attempt_id)
        return Source(verdict, row.model, origins, attempt if row.attempt_id else None)

    query = sa.select(results).where(tx.among(results.c.id, result_ids))
    return {row.id: source(row) for row in tx.run(query)}


def verdict_of(result: DbRow) -> Verdict:
    warnings, full_record = lineage.issues(result.warnings), result.unabridged
    return Verdict(
        "ok", result.record, warnings, result.spans, full_record=full_record, origins=result.origins
    )


def histories(tx: Tx, task_ids: Collection[int]) -> dict[int, History]:
    made = lineage.attempts_of(tx, task_ids)
    query = sa.select(*tasks.c["id", "carried", "round", "first_round"])
    return {
        id: History(made.get(id, ()), round, first_round, lineage.carried(carried))
        for id, carried, round, first_round in tx.run(query.where(tx.among(tasks.c.id, task_ids)))
    }
