"""Keeping forgotten documents out of later inputs. Only a hash of each id is kept for that."""

from collections.abc import Collection, Iterator

import sqlalchemy as sa

from pipeline.extraction.hashing import text_hash
from pipeline.store import job_settings
from pipeline.store.engine.dialect import Tx
from pipeline.store.tables import blocked, documents

EVERY_JOB = ""


def block(tx: Tx, job: str, ids: Collection[str], for_good: bool) -> None:
    """Block ids, and the keys by which rows without an id find these documents."""
    keys = sa.select(documents.c.row_key).filter_by(job=job).where(tx.among(documents.c.id, ids))
    names = {*ids, *filter(None, tx.run(keys).scalars())}
    tx.insert(
        blocked, "id_hash", [(_mark(each, for_good),) for each in names], on_conflict=(), job=job
    )


def has_blocked(tx: Tx) -> bool:
    """Most databases have no forgotten ids, and are spared the hashing."""
    return bool(tx.run(sa.select(blocked.c.id_hash).limit(1)).first())


def blocked_among(tx: Tx, job: str, ids: Collection[str], allowed: Collection[str]) -> set[str]:
    """Find the ids that were forgotten in this job, in all, or in a job whose records it reads.

    Those that are `allowed` are blocked only if they were forgotten for good.
    """
    if not has_blocked(tx):
        return set()
    query, found = sa.select(blocked.c.id_hash), set()
    for owner, prefix in [(EVERY_JOB, ""), *_upstream(tx, job, "", set())]:
        if tx.run(query.filter_by(job=owner).limit(1)).first():
            marks = {
                _mark(id.removeprefix(prefix), for_good): id
                for id in ids
                for for_good in (True, False)
                if id.startswith(prefix) and (for_good or id not in allowed)
            }
            marked = query.filter_by(job=owner).where(tx.among(blocked.c.id_hash, marks))
            found |= {marks[mark] for mark in tx.run(marked).scalars()}
    return found


def forgotten_among(tx: Tx, job: str, ids: Collection[str]) -> set[str]:
    """Find the ids that were forgotten, and have not been let in again."""
    stored = sa.select(documents.c.id).filter_by(job=job).where(tx.among(documents.c.id, ids))
    return blocked_among(tx, job, ids, allowed=set(tx.run(stored).scalars()))


def _upstream(tx: Tx, job: str, prefix: str, seen: set[str]) -> Iterator[tuple[str, str]]:
    """Yield a job and those that it reads from, each with what has been put before its ids."""
    yield job, prefix
    for source, own in job_settings.load(tx, job, "sources").sources:
        if source not in seen:
            yield from _upstream(tx, source, prefix + own, seen | {job})


def _mark(id: str, for_good: bool) -> str:
    return text_hash(id if for_good else f"\0{id}")  # No id holds a NUL.
