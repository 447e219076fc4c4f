"""The questions that grouping has put to a model, as documents of two jobs of their own."""

from collections.abc import Collection
from typing import Any, NamedTuple

import sqlalchemy as sa

from pipeline.extraction.hashing import text_hash
from pipeline.store.engine.dialect import Tx
from pipeline.store.tables import documents, records, results, tasks

_LONGEST_STEM = 90


class Asked(NamedTuple):
    links: dict[str, Any]
    record: Any
    is_finished: bool
    """With no record, the model has failed to answer."""


def naming_job(job: str) -> str:
    return f"{_stem(job)}.naming"


def matching_job(job: str) -> str:
    return f"{_stem(job)}.matching"


def jobs_of(job: str) -> tuple[str, str]:
    return naming_job(job), matching_job(job)


def document_id(field: str, about: int) -> str:
    return f"{field}:{about}"


def asked(tx: Tx, job: str, ids: Collection[str] | None = None) -> dict[str, Asked]:
    """The documents of a job of questions, or those with these ids."""
    answered = sa.and_(records.c.job == job, records.c.document_id == documents.c.id)
    query = (
        sa.select(documents.c.id, documents.c.fields, results.c.record, tasks.c.state)
        .join_from(documents, tasks, tasks.c.id == documents.c.task_id)
        .outerjoin(records, answered)
        .outerjoin(results, results.c.id == records.c.result_id)
        .where(documents.c.job == job, sa.true() if ids is None else tx.among(documents.c.id, ids))
    )
    return {
        id: Asked(links, record, state in ("succeeded", "failed"))
        for id, links, record, state in tx.run(query)
    }


def _stem(job: str) -> str:
    """A job's name has a limit, which a suffix must not take it past."""
    return job if len(job) <= _LONGEST_STEM else job[: _LONGEST_STEM - 8] + text_hash(job)[:8]
