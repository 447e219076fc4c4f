"""Choosing documents to queue: what any selection must offer, and those of stored documents."""

import math
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Protocol

import sqlalchemy as sa

from pipeline.extraction.job.job import CompiledJob
from pipeline.intake.enqueue import Document
from pipeline.store import job_settings, jobs, reads
from pipeline.store.database import Database
from pipeline.store.engine.dialect import PAGE_IDS, Select, Tx, within_bytes
from pipeline.store.job_settings import JobSettings
from pipeline.store.jobs import LockedJob
from pipeline.store.tables import (
    FINISHED,
    attempts,
    documents,
    failures,
    records,
    results,
    task_is,
    tasks,
)

_PAGE = 1000
_STARTER = "local"


class Selection(Protocol):
    """Documents to queue: those of an input, or stored ones."""

    @property
    def settings(self) -> JobSettings:
        """What the job is to remember of these documents."""

    @property
    def at_most(self) -> float: ...

    def pages(self, redo_id: int) -> AsyncIterator[list[Document]]: ...

    def recheck(self, tx: Tx, page: list[Document], redo_id: int) -> list[Document]:
        """Return what is left of a page in the transaction that stores it."""


@dataclass(frozen=True)
class Stored:
    """The documents that meet `conditions` and that this version of the job has yet to extract.

    In a redo, that includes the finished documents which the redo has not had.
    """

    database: Database
    job: CompiledJob
    conditions: Sequence[Any] = ()
    """SQL about a document and its task."""
    ids: Sequence[str] | None = None
    at_most: float = math.inf
    settings: JobSettings = field(default_factory=JobSettings)

    async def pages(self, redo_id: int) -> AsyncIterator[list[Document]]:
        left = self.at_most
        pages = self.database.pages(self.next_page, redo_id, after="", key=attrgetter("id"))
        while left and (page := await anext(pages, None)):
            page = page[: int(min(left, len(page)))]
            left -= len(page)
            yield page

    def recheck(self, tx: Tx, page: list[Document], redo_id: int) -> list[Document]:
        """Read a page again under the job's lock, since any document may have changed or gone."""
        if (current := LockedJob(tx, self.job.name).row.version) != self.job.version:
            raise jobs.overtaken(self.job, current)
        return self._read(tx, redo_id, [document.id for document in page])

    def next_page(self, tx: Tx, redo_id: int, after: str) -> list[Document]:
        sized = self._select(tx, redo_id, documents.c.id, tasks.c.text_bytes)
        rows = tx.run(sized.where(documents.c.id > after).order_by(documents.c.id).limit(_PAGE))
        return self._read(tx, redo_id, [row.id for row in within_bytes(rows)])

    def next_ids(self, tx: Tx, redo_id: int, after: str) -> list[str]:
        query = self._select(tx, redo_id, documents.c.id).where(documents.c.id > after)
        return list(tx.run(query.order_by(documents.c.id).limit(PAGE_IDS)).scalars())

    def count(self, tx: Tx, redo_id: int) -> int:
        return int(tx.run(self._select(tx, redo_id, sa.func.count())).scalar_one())

    def _read(self, tx: Tx, redo_id: int, ids: Sequence[str]) -> list[Document]:
        fields, context = (sa.cast(c, sa.Text) for c in documents.c["fields", "context"])
        query = self._select(
            tx, redo_id, *documents.c["id", "text_hash"], fields, documents.c.text, context
        )
        rows = tx.run(query.where(tx.among(documents.c.id, ids)))
        found = {row.id: Document(*row) for row in rows}
        return [found[id] for id in ids if id in found]

    def _select(self, tx: Tx, redo_id: int, *columns: Any) -> Select:
        is_to_redo = tasks.c.state.in_(FINISHED) & (tasks.c.redo_id < redo_id)
        query = (
            sa.select(*columns)
            .join_from(documents, tasks, tasks.c.id == documents.c.task_id)
            .where(documents.c.job == self.job.name, *self.conditions)
            .where((tasks.c.job_version != self.job.version) | is_to_redo)
        )
        return query if self.ids is None else query.where(tx.among(documents.c.id, self.ids))


async def taken_from_starter(database: Database, job: CompiledJob, model: str) -> Stored | None:
    """Select what `model` extracts again, since the embedded model had read it by default."""
    if model == _STARTER or not (await database.read(job_settings.load, job.name)).is_on_starter:
        return None
    return Stored(database, job, [ended_by_starter()])


def ended_by_starter() -> Any:
    """Build the condition that the embedded model has ended a task, and no person has since."""
    endings = (
        sa.exists().where(
            ending.c.task_id == tasks.c.id,
            ending.c.round == tasks.c.round,
            ending.c.model == _STARTER,
        )
        for ending in (results, failures)
    )
    return sa.or_(*endings) & ~tasks.c.owner.startswith(reads.PERSONS_TASK)


def was_made_by(model: str) -> Any:
    """Build the condition that a record is a model's, by its name as asked for or as served."""
    # A refill or a revalidation made no call, so the served name is further up its lineage.
    own, parent = attempts.alias(), attempts.alias()
    lineage = sa.select(*own.c["parent_id", "served_model"]).where(own.c.id == results.c.attempt_id)
    chain = lineage.correlate(results).cte(recursive=True, nesting=True)
    chain = chain.union_all(
        sa.select(*parent.c["parent_id", "served_model"]).where(
            parent.c.id == chain.c.parent_id, chain.c.served_model.is_(None)
        )
    )
    return sa.exists().where(
        records.c.job == documents.c.job,
        records.c.document_id == documents.c.id,
        results.c.id == records.c.result_id,
        (results.c.model == model) | sa.select(chain).filter_by(served_model=model).exists(),
    )


def has_failed(tx: Tx, job: str, code: str | None, field: str | None) -> list[Any]:
    """Build the conditions that a document has failed, with this code and in this field."""
    causes = [failures.c.code == code] if code else []
    if field:
        paths = tx.run(reads.current_failures(job, failures.c.path).distinct()).scalars()
        same = [p for p in paths if (reads.field_of(p) or "").strip("/") == field.strip("/")]
        causes.append(tx.among(failures.c.path, same))
    its_cause = sa.exists().where(reads.LATEST_FAILURE, *causes)
    return [tasks.c.job == job, task_is("failed"), its_cause]
