"""Which of a batch's tasks share a request."""

from collections.abc import Mapping

import sqlalchemy as sa

from pipeline.extraction.job.job import CompiledJob
from pipeline.store.engine.dialect import Tx, encode
from pipeline.store.queue.transitions import CLAIMED, Claim, claims_for
from pipeline.store.tables import packs, task_is, tasks

_PAGE = 32


def add(tx: Tx, batch_id: int, made: Mapping[int, Mapping[str, Claim]]) -> None:
    """For each pack's number, its tasks by the ids that the model is shown."""
    rows = [
        (number, encode({id: claim.task_id for id, claim in members.items()}))
        for number, members in made.items()
    ]
    tx.insert(packs, "number members", rows, batch_id=batch_id)


def in_batch(tx: Tx, job: CompiledJob, batch_id: int, after: int) -> dict[int, dict[str, Claim]]:
    """The next packs by number, each with those of its tasks that the batch still holds."""
    query = sa.select(*packs.c["number", "members"]).filter_by(batch_id=batch_id)
    page = tx.run(query.where(packs.c.number > after).order_by(packs.c.number).limit(_PAGE)).all()
    ids = [id for _, members in page for id in members.values()]
    held = sa.select(*CLAIMED).where(
        tx.among(tasks.c.id, ids), task_is("batched"), tasks.c.batch_id == batch_id
    )
    claims = {claim.task_id: claim for claim in claims_for(tx, job, tx.run(held).all(), batch_id)}
    return {
        number: {name: claims[id] for name, id in members.items() if id in claims}
        for number, members in page
    }
