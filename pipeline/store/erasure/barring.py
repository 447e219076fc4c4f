"""The documents that were forgotten for good. Only a hash of each id is kept."""

from collections.abc import Iterable

import sqlalchemy as sa

from pipeline.extraction.hashing import text_hash
from pipeline.store.engine.dialect import Tx
from pipeline.store.tables import barred

EVERY_JOB = ""


def bar(tx: Tx, job: str, ids: Iterable[str]) -> None:
    tx.insert(barred, "id_hash", [(text_hash(id),) for id in ids], on_conflict=(), job=job)


def barred_among(tx: Tx, job: str, ids: Iterable[str]) -> set[str]:
    query = sa.select(barred.c.id_hash).where(barred.c.job.in_([job, EVERY_JOB]))
    if not tx.run(query.limit(1)).first():  # Most jobs have none, and are spared the hashing.
        return set()
    by_hash = {text_hash(id): id for id in ids}
    found = tx.run(query.where(tx.among(barred.c.id_hash, by_hash))).scalars()
    return {by_hash[each] for each in found}
