"""What a job's latest documents took, to estimate further work by."""

from typing import NamedTuple

import sqlalchemy as sa

from pipeline.extraction.attempts import WITHOUT_CALL, Attempt, Verdict
from pipeline.store.engine.dialect import Tx
from pipeline.store.pages import within_bytes
from pipeline.store.tables import FINISHED, attempts, documents, tasks

_MOST_TASKS = 200
_FIGURES = ("input_tokens", "output_tokens", "cached_tokens", "cost", "batch_id", "pack_size")


class Sent(NamedTuple):
    version: str
    text: str
    context: dict[str, str] | None
    calls: list[Attempt]
    """The answered ones of its last round that had any, with their figures alone."""


def latest(tx: Tx, job: str) -> list[Sent]:
    was_answered = (
        attempts.c.output_tokens.is_not(None)
        & (attempts.c.input_tokens > 0)
        & attempts.c.reason.not_in([*WITHOUT_CALL, "health_check"])
    )
    newest = sa.select(attempts.c.task_id).where(attempts.c.job == job, was_answered)
    ids = set(tx.run(newest.order_by(attempts.c.id.desc()).limit(_MOST_TASKS)).scalars())
    finished = sa.select(*tasks.c["id", "job_version", "text_hash", "text_bytes"]).where(
        tx.among(tasks.c.id, ids), tasks.c.state.in_(FINISHED)
    )
    chosen = {row.id: row for row in within_bytes(tx.run(finished.order_by(tasks.c.id.desc())))}

    # A text's documents may have moved on to another version's task.
    holders = (
        sa.select(sa.func.min(documents.c.id))
        .join_from(tasks, documents, documents.c.task_id == tasks.c.id)
        .where(
            tasks.c.job == job, tx.among(tasks.c.text_hash, {t.text_hash for t in chosen.values()})
        )
        .group_by(tasks.c.text_hash)
    )
    query = sa.select(*documents.c["text_hash", "text", "context"]).where(
        documents.c.job == job, tx.among(documents.c.id, list(tx.run(holders).scalars()))
    )
    texts = {row.text_hash: (row.text, row.context) for row in tx.run(query)}

    query = sa.select(*attempts.c["task_id", "round", "reason", "outcome", "model", *_FIGURES])
    query = query.where(tx.among(attempts.c.task_id, chosen), was_answered).order_by(attempts.c.id)
    calls: dict[int, list[Attempt]] = {}
    for row in tx.run(query):
        figures = {name: getattr(row, name) for name in _FIGURES}
        call = Attempt(row.reason, Verdict(row.outcome), row.model, round=row.round, **figures)
        calls[row.task_id] = [
            *(c for c in calls.get(row.task_id, ()) if c.round == row.round),
            call,
        ]
    return [
        Sent(task.job_version, *texts[task.text_hash], calls[id])
        for id, task in chosen.items()
        if task.text_hash in texts
    ]
