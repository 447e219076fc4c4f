"""Each value's vector, kept so that nothing is encoded twice."""

from collections.abc import Collection, Mapping

import sqlalchemy as sa

from pipeline.store.engine.dialect import Tx
from pipeline.store.groups import groupings
from pipeline.store.groups.groupings import of_field
from pipeline.store.jobs import LockedJob
from pipeline.store.tables import group_values, runs, vectors
from pipeline.store.views.grouped import GroupedField

COMMAND = "encode"
"""The `command` of a run that calls an encoder."""


def encoded_ids(tx: Tx, field: GroupedField) -> set[int]:
    return set(tx.run(sa.select(vectors.c.value_id).where(of_field(vectors, field))).scalars())


def read(tx: Tx, ids: Collection[int]) -> dict[int, bytes]:
    query = sa.select(vectors.c.value_id, vectors.c.vector).where(tx.among(vectors.c.value_id, ids))
    return {id: bytes(vector) for id, vector in tx.run(query)}


def save(tx: Tx, field: GroupedField, encoder: str, new: Mapping[int, bytes]) -> None:
    """A value that has been forgotten meanwhile gets none."""
    LockedJob(tx, field.job)
    grouping = groupings.find(tx, field.job, field.path.name)
    if not grouping or grouping.settings["encoder"]["name"] != encoder:
        raise groupings.Outdated
    lacking = sa.select(group_values.c.id).where(
        tx.among(group_values.c.id, new),
        ~sa.exists().where(vectors.c.value_id == group_values.c.id),
    )
    own = {"job": field.job, "field": field.path.name}
    if rows := [{"value_id": id, "vector": new[id], **own} for id in tx.run(lacking).scalars()]:
        tx.connection.execute(vectors.insert(), rows)


def is_another_encoding(tx: Tx, job: str, run_id: int) -> bool:
    """Whether a run that began before this one is still encoding the job's values."""
    earlier = sa.select(runs.c.id).filter_by(command=COMMAND, job=job)
    return (
        tx.run(earlier.where(runs.c.id < run_id, runs.c.alive_until > tx.now)).first() is not None
    )
