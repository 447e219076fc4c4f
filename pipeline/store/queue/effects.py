"""The ledger that lets a tool with side effects run at most once."""

from dataclasses import dataclass
from typing import NamedTuple

import sqlalchemy as sa

from pipeline.errors import UsageError
from pipeline.store.engine.dialect import Tx, storable
from pipeline.store.jobs import LockedJob
from pipeline.store.queue.transitions import Claim, LeaseLost, is_task_of
from pipeline.store.tables import documents, effects, tasks


class EffectKey(NamedTuple):
    job: str
    document_id: str
    tool: str
    key: str


class Effect(NamedTuple):
    result: str | None
    """None if the tool was started and never seen to end."""
    is_error: bool = False


def begin(tx: Tx, claim: Claim, key: EffectKey, arguments: str) -> Effect | None:
    """Note the intent and return None, unless it was noted before.

    Raises LeaseLost if the document was forgotten, corrected or resolved since it was claimed.
    """
    LockedJob(tx, key.job)
    waiting = sa.select(documents.c.id).join(tasks, tasks.c.id == documents.c.task_id)
    if not tx.run(waiting.where(is_task_of(claim))).first():
        raise LeaseLost
    query = sa.select(*effects.c["result", "is_error"]).filter_by(**key._asdict())
    if earlier := tx.run(query).first():
        return Effect(*earlier)
    intent = {"arguments": storable(arguments), "started_at": tx.now}
    tx.run(effects.insert().values(**key._asdict(), **intent))
    return None


def end(tx: Tx, claim: Claim, key: EffectKey, arguments: str, effect: Effect) -> None:
    """What the tool did outranks a `settle` made while it ran, but not a `forget`."""
    LockedJob(tx, key.job)
    if tx.run(sa.select(tasks.c.id).where(is_task_of(claim))).first():
        tx.insert(
            effects,
            "job document_id tool key arguments result is_error",
            [(*key, storable(arguments), storable(effect.result or ""), effect.is_error)],
            on_conflict=("result", "is_error"),
            started_at=tx.now,
        )


def settle(tx: Tx, job: str, document_id: str, happened: bool) -> int:
    """Take a person's word for a document's unknown effects, and return how many there were."""
    # A tool that raised may have done its work first.
    in_doubt = effects.c.result.is_(None) | effects.c.is_error
    unknown = sa.and_(effects.c.job == job, effects.c.document_id == document_id, in_doubt)
    confirm = effects.update().values(result="Done, as a person has confirmed.", is_error=False)
    if count := tx.run((confirm if happened else effects.delete()).where(unknown)).rowcount:
        return count
    raise UsageError(
        f"The document {document_id} has no side effect to settle: "
        f"`pipeline failures {job}` lists those that have, under effect_unknown."
    )


@dataclass(frozen=True)
class Settled:
    settled: int
