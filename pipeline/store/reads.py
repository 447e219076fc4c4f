"""Records, failures and lineage, for people and programs to read."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic

import sqlalchemy as sa

from pipeline.contract.schema.walk import Json
from pipeline.errors import UsageError
from pipeline.extraction.grounding.spans import Span
from pipeline.extraction.job.job import Record
from pipeline.store import job_settings, jobs
from pipeline.store.engine.dialect import DbRow, Select, Tx, storable, within_bytes
from pipeline.store.filter import Filter
from pipeline.store.tables import (
    UNFINISHED,
    attempts,
    documents,
    earlier_texts,
    failures,
    records,
    removals,
    results,
    task_is,
    tasks,
    versions,
)
from pipeline.store.views.row_columns import typed_value

PERSONS_TASK = "\x1f"
"""What the owner of a task starts with if the task holds a person's record."""
_PAGE = 500
LATEST_FAILURE = sa.and_(failures.c.task_id == tasks.c.id, failures.c.round == tasks.c.round)


@dataclass(slots=True)
class Item(Generic[Record]):
    """A document's current record."""

    id: str
    record: Record
    warnings: list[dict[str, str]]
    spans: list[Span]
    model: str
    job_version: str
    seq: int
    extracted_at: datetime
    fields: dict[str, Json]
    """The row's other fields."""
    text: str
    """The text that the record was made from, which the spans point into."""
    columns: dict[str, Json] = field(default_factory=dict)
    """The row's context, columns and date, as the views show them."""
    _full_record: Json = field(default=None, repr=False, compare=False, kw_only=True)
    _context: Json = field(default=None, repr=False, compare=False, kw_only=True)
    _is_replaced: bool = field(default=False, repr=False, compare=False, kw_only=True)


@dataclass(frozen=True)
class FailureGroup:
    """Failed documents with one cause, and a sample of them."""

    code: str
    field: str | None
    """The path of the first broken field, with `*` for a list's index."""
    count: int
    sample_id: str
    sample_message: str


@dataclass(frozen=True)
class TaskLineage:
    """One task of a document, with its attempts and endings as rows of their tables."""

    id: int
    job_version: str
    state: str
    is_current: bool
    is_earlier_text: bool
    attempts: list[dict[str, Json]]
    results: list[dict[str, Json]]
    failures: list[dict[str, Json]]


@dataclass(frozen=True)
class Lineage:
    """Everything about one document: its record, and each task that it has had."""

    id: str
    state: str
    resolved: bool
    text: str
    fields: dict[str, Json]
    record: Json
    record_is_of_earlier_text: bool
    warnings: list[dict[str, str]]
    spans: list[Span]
    tasks: list[TaskLineage]
    origins: dict[str, Json] = field(default_factory=dict)
    """For each field of the record, its row of `pipeline_field_origins` without the NULLs."""


def items_after(tx: Tx, job: str, where: Filter | None, seq: int) -> list[Item]:
    """Read the next page of current records, in the order of `seq`."""
    chosen = [records.c.job == job, records.c.seq > min(seq, 2**62)]
    if where:
        own = documents.c.job == records.c.job, documents.c.id == records.c.document_id
        chosen.append(sa.exists().where(*own, where.matches()).correlate(records))
        if where.id is not None:
            chosen.append(records.c.document_id == where.id)
    page = sa.select(records).where(*chosen).order_by(records.c.seq).limit(_PAGE).subquery()
    size = sa.select(tasks.c.text_bytes).where(
        results.c.id == page.c.result_id, tasks.c.id == results.c.task_id
    )
    sizes = sa.select(page.c.seq, size.scalar_subquery().label("text_bytes"))
    seqs = [row.seq for row in within_bytes(tx.run(sizes.order_by(page.c.seq)))]
    return _items(tx, job, tx.among(records.c.seq, seqs), count=len(seqs))


def _items(tx: Tx, job: str, condition: Any, count: int) -> list[Item]:
    chosen = sa.select(records).where(records.c.job == job, condition)
    page = chosen.order_by(records.c.seq).limit(count).subquery()
    earlier = sa.select(earlier_texts.c.text).where(
        earlier_texts.c.job == documents.c.job,
        earlier_texts.c.document_id == documents.c.id,
        earlier_texts.c.text_hash == tasks.c.text_hash,
    )
    query = (
        sa.select(
            documents.c.id,
            *results.c["record", "warnings", "spans", "model", "job_version"],
            page.c.seq,
            results.c.created_at,
            documents.c.fields,
            sa.func.coalesce(earlier.scalar_subquery(), documents.c.text),
            *documents.c["columns", "context"],
            results.c.unabridged,
            tasks.c.text_hash != documents.c.text_hash,
        )
        .select_from(page)
        .join(documents, (documents.c.job == page.c.job) & (documents.c.id == page.c.document_id))
        .join(results, results.c.id == page.c.result_id)
        .join(tasks, tasks.c.id == results.c.task_id)
        .order_by(page.c.seq)
    )
    kinds = job_settings.load(tx, job, "column_kinds").column_kinds

    def item(row: DbRow) -> Item:
        *own, stored, context, full, is_replaced = row
        columns = {name: typed_value((stored or {}).get(name), kinds[name]) for name in kinds}
        private = {"_context": context, "_full_record": full, "_is_replaced": is_replaced}
        return Item(*own, columns=columns, **private)  # type: ignore[misc]

    return list(map(item, tx.run(query)))


def removals_after(tx: Tx, job: str, seq: int, count: int | None) -> list[DbRow]:
    """The documents that have lost their record, and have not had a new one since."""
    is_back = sa.exists().where(
        records.c.job == job, records.c.document_id == removals.c.document_id
    )
    query = sa.select(*removals.c["document_id", "seq", "removed_at"])
    query = query.where(removals.c.job == job, removals.c.seq > seq, ~is_back)
    return list(tx.run(query.order_by(removals.c.seq).limit(count)))


def outcomes(tx: Tx, job: str, ids: Collection[str]) -> dict[str, DbRow]:
    """Read each document's `state`, with the `record` or the `code` and `message` behind it."""
    query = (
        sa.select(*documents.c["id", "text_hash"], tasks.c.state, results.c.record)
        .add_columns(*failures.c["code", "message"])
        .join(tasks, tasks.c.id == documents.c.task_id)
        .outerjoin(results, (results.c.task_id == tasks.c.id) & (results.c.round == tasks.c.round))
        .outerjoin(failures, LATEST_FAILURE)
        .where(documents.c.job == job, tx.among(documents.c.id, ids))
    )
    return {row.id: row for row in tx.run(query)}


def count_failed(tx: Tx, job: str, ids: Collection[str], but_in_run: int) -> int:
    """How many of these documents are failed, leaving out those that one run has counted."""
    query = (
        sa.select(sa.func.count())
        .select_from(documents)
        .join(tasks, tasks.c.id == documents.c.task_id)
        .join(failures, LATEST_FAILURE)
        .where(documents.c.job == job, tx.among(documents.c.id, ids))
        .where(failures.c.run_id.is_distinct_from(but_in_run))
    )
    return int(tx.run(query).scalar_one())


def current_failures(job: str, *columns: Any) -> Select:
    """A row for each failed document."""
    return (
        sa.select(*columns)
        .select_from(tasks)
        .join(failures, LATEST_FAILURE)
        .join(documents, documents.c.task_id == tasks.c.id)
        .where(tasks.c.job == job, task_is("failed"))
    )


def field_of(path: str | None) -> str | None:
    return path and "/".join("*" if step.isdecimal() else step for step in path.split("/"))


def failure_groups(tx: Tx, job: str) -> list[FailureGroup]:
    jobs.require(tx, job)
    cause = (failures.c.code, failures.c.path)
    query = current_failures(job, *cause, sa.func.count(), sa.func.min(documents.c.id))
    counts: dict[tuple[str, str | None], int] = {}
    samples: dict[tuple[str, str | None], str] = {}
    for code, path, count, sample in tx.run(query.group_by(*cause).order_by(*cause)):
        key = (code, field_of(path))
        counts[key] = counts.get(key, 0) + count
        samples.setdefault(key, sample)
    found = outcomes(tx, job, list(samples.values()))
    groups = [FailureGroup(*key, counts[key], id, found[id].message) for key, id in samples.items()]
    return sorted(groups, key=lambda group: -group.count)


def require_document(tx: Tx, job: str, id: str) -> DbRow:
    jobs.require(tx, job)
    query = (
        sa.select(documents, tasks.c.state)
        .join(tasks, tasks.c.id == documents.c.task_id)
        .where(documents.c.job == job, documents.c.id == storable(id))
    )
    if document := tx.run(query).first():
        return document
    raise UsageError(f"The job {job} has no document {id!r}: check the id, and any --id-prefix.")


def tasks_of(tx: Tx, first: DbRow, *others: DbRow) -> list[DbRow]:
    """The tasks for every text that these documents of one job have had, under every version."""
    ids, hashes = zip(*((each.id, each.text_hash) for each in (first, *others)), strict=True)
    earlier = sa.select(earlier_texts.c.text_hash).filter_by(job=first.job)
    earlier = earlier.where(tx.among(earlier_texts.c.document_id, ids))
    query = sa.select(tasks).where(
        tasks.c.job == first.job,
        tx.among(tasks.c.text_hash, [*hashes, *tx.run(earlier).scalars()]),
    )
    owners = {"", *ids, *map(resolver, ids)}
    return sorted(
        (task for task in tx.run(query) if task.owner in owners), key=lambda task: task.id
    )


def resolver(document_id: str) -> str:
    """The owner of the task that holds a person's record for a document."""
    return f"{PERSONS_TASK}{document_id}"


def origins_of(tx: Tx, job: str, id: str) -> dict[str, Json]:
    """Read where each value of a document's current record came from."""
    parts = ("origin", "model", "job_version", "attempt_id")
    view = sa.table(
        "pipeline_field_origins", *map(sa.column, ("job", "document_id", "field", *parts))
    )
    rows = tx.run(sa.select(view).filter_by(job=job, document_id=id))
    return {row.field: {p: getattr(row, p) for p in parts if getattr(row, p)} for row in rows}


def lineage_of(tx: Tx, job: str, id: str) -> Lineage:
    document = require_document(tx, job, id)
    current = _items(tx, job, records.c.document_id == id, count=1)

    def rows(table: sa.Table, task_id: int) -> list[dict[str, Json]]:
        shown = [c for c in table.c if c.name not in ("job", "accepted", "reply_parts")]
        query = sa.select(*shown).where(table.c.task_id == task_id)
        return sorted((row._asdict() for row in tx.run(query)), key=lambda row: row["id"])

    return Lineage(
        id=id,
        state={"batched": "running", "parked": "queued"}.get(document.state, document.state),
        resolved=document.resolved,
        text=document.text,
        fields=document.fields,
        record=current[0].record if current else None,
        record_is_of_earlier_text=bool(current) and current[0].text != document.text,
        warnings=current[0].warnings if current else [],
        spans=current[0].spans if current and current[0].text == document.text else [],
        tasks=[
            TaskLineage(
                id=task.id,
                job_version=task.job_version,
                state=task.state,
                is_current=task.id == document.task_id,
                is_earlier_text=task.text_hash != document.text_hash,
                attempts=rows(attempts, task.id),
                results=rows(results, task.id),
                failures=rows(failures, task.id),
            )
            for task in tasks_of(tx, document)
        ],
        origins=origins_of(tx, job, id),
    )


def count_parked(tx: Tx, name: str, current: str) -> int:
    return sum(count_queued(tx, name, other) for other in version_names(tx, name) - {current})


def count_queued(tx: Tx, name: str, version: str) -> int:
    return count_documents(
        tx, tasks.c.job == name, tasks.c.job_version == version, task_is("queued")
    )


def count_unfinished(tx: Tx, name: str, version: str) -> int:
    own = tasks.c.job == name, tasks.c.job_version == version
    return sum(count_documents(tx, *own, task_is(state)) for state in UNFINISHED)


def version_names(tx: Tx, name: str) -> set[str]:
    return set(tx.run(sa.select(versions.c.version).filter_by(job=name)).scalars())


def count_documents(tx: Tx, *conditions: Any) -> int:
    # A subquery keeps the planner from starting at the documents.
    waiting = sa.select(sa.func.count()).where(documents.c.task_id == tasks.c.id).scalar_subquery()
    query = sa.select(sa.func.sum(waiting)).select_from(tasks).where(*conditions)
    return int(tx.run(query).scalar() or 0)
