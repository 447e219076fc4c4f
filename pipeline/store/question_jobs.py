"""The two small jobs whose documents are the questions that grouping asks about a job."""

import sqlalchemy as sa

from pipeline.extraction.hashing import text_hash
from pipeline.store.engine.dialect import Tx
from pipeline.store.queue import deleting
from pipeline.store.tables import FINISHED, documents, groupings, tasks

_LONGEST_STEM = 90


def naming_job(job: str) -> str:
    return f"{_stem(job)}.naming"


def matching_job(job: str) -> str:
    return f"{_stem(job)}.matching"


def question_jobs(job: str) -> tuple[str, str]:
    return naming_job(job), matching_job(job)


def withdraw_questions(tx: Tx, job: str) -> None:
    """Delete the unanswered questions, and make whoever is grouping start again and reword them."""
    tx.run(groupings.update().filter_by(job=job).values(run_id=None))
    for asking in question_jobs(job):
        unanswered = (
            sa.select(documents.c.id)
            .join(tasks, tasks.c.id == documents.c.task_id)
            .where(documents.c.job == asking, tasks.c.state.not_in(FINISHED))
        )
        if ids := tx.run(unanswered).scalars().all():
            deleting.delete_documents(tx, asking, ids)


def _stem(job: str) -> str:
    """Shorten a job's name, so that a suffix does not take it past the limit."""
    return job if len(job) <= _LONGEST_STEM else job[: _LONGEST_STEM - 8] + text_hash(job)[:8]
