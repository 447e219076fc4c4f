"""Reading documents for review, and what people have said about them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from pipeline.contract.schema.walk import Json, Schema
from pipeline.extraction.attempts import REPAIRABLE
from pipeline.extraction.job.job import CompiledJob
from pipeline.store import jobs, pins, reads
from pipeline.store.engine.dialect import PAGE_IDS, DbRow, Select, Tx
from pipeline.store.tables import (
    NO_TASK,
    attempts,
    documents,
    earlier_texts,
    failures,
    labels,
    records,
    results,
    task_is,
    tasks,
    versions,
)
from pipeline.store.tables import pins as pin_rows

_SYMPTOMS_A_PAGE = 1000
_MAKER = tasks.alias("maker")
"""The task that made a document's current record, which need not be its current task."""
_IS_LABELLED = sa.exists().where(
    labels.c.job == documents.c.job,
    labels.c.document_id == documents.c.id,
    labels.c.result_id == results.c.id,
)
_IS_UNREVIEWED = ~documents.c.resolved & ~_IS_LABELLED


class Reviewable(NamedTuple):
    """A document as a sheet shows it. A record of an earlier text is none."""

    id: str
    text: str
    text_hash: str
    resolved: bool
    context: dict[str, str] | None
    result_id: int | None
    record: Json
    full_record: Json = None
    history: Sequence[tuple[str, Json]] = ()
    """Each text's hash and record that an older sheet may show."""


class Symptoms(NamedTuple):
    """What went wrong on the way to a document's record."""

    id: str
    record: Json
    model: str | None
    warnings: list[dict[str, str]] | None
    failure: str | None
    repaired: str | None
    """The error that a repair mended."""
    fell_back: bool
    earlier_record: Json
    """The last that another version of the job made of this text."""


def unreviewed(tx: Tx, job: str, after: str) -> list[str]:
    """The next ids with a model's record that nobody has marked as right."""
    query = _with_record(job, documents.c.id).where(_IS_UNREVIEWED, results.c.id.is_not(None))
    return list(tx.run(_page(query, after, PAGE_IDS)).scalars())


def symptoms(tx: Tx, job: str, after: str) -> list[Symptoms]:
    """The next unreviewed documents that the lineage has anything against."""
    failure = sa.select(failures.c.code + ": " + failures.c.message).where(
        tasks.c.id == documents.c.task_id,
        tasks.c.state == "failed",
        failures.c.task_id == tasks.c.id,
        failures.c.round == tasks.c.round,
    )
    # A replay goes on from the rounds before it, and a redo does not.
    led_to_it = (attempts.c.task_id == results.c.task_id) & (
        (attempts.c.round == results.c.round)
        | attempts.c.round.between(_MAKER.c.first_round, results.c.round)
    )
    bad = attempts.alias("bad")
    repaired = (
        sa.select(sa.func.min(bad.c.code + ": " + sa.func.coalesce(bad.c.message, "")))
        .where(led_to_it, attempts.c.reason == "repair")
        .where(bad.c.task_id == attempts.c.task_id, bad.c.round == attempts.c.round)
        .where(bad.c.outcome.in_(REPAIRABLE))
    )
    fell_back = sa.exists().where(led_to_it, attempts.c.reason == "fallback")
    old_task, old = tasks.alias("old_task"), results.alias("old")
    earlier = (
        sa.select(old.c.record)
        .where(old_task.c.job == job, old_task.c.text_hash == documents.c.text_hash)
        .where(old_task.c.owner == _MAKER.c.owner, old_task.c.id != _MAKER.c.id)
        .where(old.c.task_id == old_task.c.id)
        .order_by(old.c.id.desc())
        .limit(1)
    )
    found = [query.correlate(documents, results, _MAKER) for query in (failure, repaired, earlier)]
    failed, mended, before = (query.scalar_subquery() for query in found)
    columns = results.c["record", "model", "warnings"]
    has_failed = sa.exists().where(tasks.c.id == documents.c.task_id, task_is("failed"))
    query = _with_record(job, documents.c.id, *columns, failed, mended, fell_back, before).where(
        _IS_UNREVIEWED | has_failed,
        sa.or_(
            *(each.is_not(None) for each in (failed, mended, before)),
            fell_back,
            sa.cast(results.c.warnings, sa.Text) != "[]",
        ),
    )
    return [Symptoms(*row) for row in tx.run(_page(query, after, _SYMPTOMS_A_PAGE))]


def shown(tx: Tx, job: str, ids: Collection[str]) -> dict[str, Reviewable]:
    own = documents.c["id", "text", "text_hash", "resolved", "context"]
    query = _with_record(job, *own, *results.c["id", "record", "unabridged"])
    return {row[0]: Reviewable(*row) for row in tx.run(query.where(tx.among(documents.c.id, ids)))}


def shown_one(tx: Tx, job: str, id: str) -> Reviewable:
    reads.require_document(tx, job, id)
    return shown(tx, job, [id])[id]


def whole_documents(tx: Tx, job: str, ids: Collection[str]) -> dict[str, DbRow]:
    query = sa.select(documents).where(documents.c.job == job, tx.among(documents.c.id, ids))
    return {row.id: row for row in tx.run(query)}


def shown_with_history(tx: Tx, job: str, ids: Collection[str]) -> dict[str, Reviewable]:
    found = shown(tx, job, ids)
    texts = {id: [document.text_hash] for id, document in found.items()}
    earlier = sa.select(*earlier_texts.c["document_id", "text_hash"]).filter_by(job=job)
    for id, text_hash in tx.run(earlier.where(tx.among(earlier_texts.c.document_id, found))):
        texts[id].append(text_hash)
    made = (
        sa.select(tasks.c.text_hash, results.c.record)
        .join(results, results.c.task_id == tasks.c.id)
        .where(tasks.c.job == job)
        .where(tx.among(tasks.c.text_hash, {each for hashes in texts.values() for each in hashes}))
    )
    by_text: defaultdict[str, list[Json]] = defaultdict(lambda: [None])
    for text_hash, record in tx.run(made):
        by_text[text_hash].append(record)
    return {
        id: document._replace(history=[(h, record) for h in texts[id] for record in by_text[h]])
        for id, document in found.items()
    }


def _with_record(job: str, *columns: Any) -> Select:
    of_this_text = sa.exists().where(
        tasks.c.id == results.c.task_id, tasks.c.text_hash == documents.c.text_hash
    )
    return (
        sa.select(*columns)
        .select_from(documents)
        .outerjoin(records, (records.c.job == job) & (records.c.document_id == documents.c.id))
        .outerjoin(results, (results.c.id == records.c.result_id) & of_this_text)
        .outerjoin(_MAKER, _MAKER.c.id == results.c.task_id)
        .where(documents.c.job == job)
    )


def _page(query: Select, after: str, count: int) -> Select:
    return query.where(documents.c.id > after).order_by(documents.c.id).limit(count)


def expected(tx: Tx, job: str) -> list[DbRow]:
    """Read each document with the `record` that a person wrote for its text, or marked as right.

    `job_version` is the version that the person saw.
    """
    jobs.require(tx, job)
    query = _of_people(job, documents, results.c.record)
    ordered = query.order_by(~pin_rows.c.is_correction, documents.c.id)
    return [row for row in tx.run(ordered) if pins.holds(row, row)]


def schemas_seen(tx: Tx, job: str) -> dict[str, Schema]:
    """Read, for each document of `expected`, the schema that the person had to choose from."""
    stored = tx.run(sa.select(*versions.c["version", "schema"]).filter_by(job=job))
    schemas = {row.version: row.schema for row in stored}
    return {row.id: schemas[row.job_version] for row in expected(tx, job)}


def unfit(tx: Tx, job: str, edited: CompiledJob | None = None) -> dict[str, str]:
    """The documents with a person's value that the current schema forbids, or that of `edited`."""
    version = edited.version if edited else jobs.require(tx, job).version
    query = _of_people(job, *documents.c["id", "text", "context"])
    if not (older := tx.run(query.where(results.c.job_version != version)).all()):
        return {}
    schema = edited.contract.stored_schema if edited else jobs.current_schema(tx, job)
    objection = pins.objection_of(schema)
    return {row.id: why for row in older if (why := objection(row.pinned)) and pins.holds(row, row)}


def _of_people(job: str, *columns: sa.Table | sa.ColumnElement[object]) -> Select:
    its_document = (documents.c.job == job) & (documents.c.id == pin_rows.c.document_id)
    query = pins.select(job, *columns).join(documents, its_document)
    return query.where(documents.c.task_id != NO_TASK)
