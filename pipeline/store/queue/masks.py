"""Each job's mask. It is read at every claim, so it also binds workers that were started before."""

import sqlalchemy as sa

from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.masking.mask import USUAL_REGIONS, Mask
from pipeline.store.engine.dialect import Tx, encode
from pipeline.store.tables import batches, masks

_OF_JOB = sa.select(masks.c.mask).where(masks.c.job == sa.bindparam("job"))


def stored(tx: Tx, job: str) -> Mask:
    return _mask(tx.run(_OF_JOB, job=job).scalar())


def in_force(tx: Tx, job: CompiledJob, batch_id: int | None = None) -> Mask:
    """A batch keeps the mask that it was opened under, since only that restores its replies."""
    if batch_id is None:
        return stored(tx, job.name) | job.mask
    return _mask(tx.run(sa.select(batches.c.mask).filter_by(id=batch_id)).scalar())


def widen(tx: Tx, job: str, mask: Mask) -> None:
    tx.insert(masks, "job mask", [(job, "[]")], on_conflict=())
    wider = _mask(tx.run(_OF_JOB.with_for_update(), job=job).scalar()) | mask
    if "phone" in wider.kinds:  # Spelled out, so that naming a further region takes none away.
        wider = wider._replace(regions=wider.regions or USUAL_REGIONS)
    tx.insert(masks, "job mask", [(job, encode(wider))], on_conflict=("mask",))


def lift(tx: Tx, job: str) -> None:
    tx.run(masks.delete().filter_by(job=job))


def _mask(lists: list[list[str]] | None) -> Mask:
    return Mask(*map(tuple, lists or ()))
