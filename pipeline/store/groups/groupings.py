"""A grouped field's row: its settings, how far it has come, and the guard on its changes."""

from typing import Any

import sqlalchemy as sa

from pipeline.store import jobs
from pipeline.store.engine.dialect import DbRow, Tx, encode
from pipeline.store.groups import questions
from pipeline.store.jobs import LockedJob
from pipeline.store.tables import group_values, groupings, groups, vectors
from pipeline.store.views.grouped import GroupedField, grouped_fields
from pipeline.store.views.paths import text_path

NOTHING_SEEN = -1
"""As the row's `seq`, this has every record looked at again."""


class Outdated(Exception):
    """Another process has changed the field's groups since they were read."""


def of_field(table: sa.Table, field: GroupedField) -> sa.ColumnElement[bool]:
    return sa.and_(table.c.job == field.job, table.c.field == field.path.name)


def find(tx: Tx, job: str, field: str) -> DbRow | None:
    return tx.run(sa.select(groupings).filter_by(job=job, field=field)).first()


def of_job(tx: Tx, job: str) -> list[DbRow]:
    return list(tx.run(sa.select(groupings).filter_by(job=job).order_by("field")))


def behind(tx: Tx, job: str) -> list[DbRow]:
    """The fields of the current schema that have records to look at."""
    if not (found := of_job(tx, job)):
        return []
    seq, fields = jobs.require(tx, job).seq, grouped_fields(tx, job, jobs.current_schema(tx, job))
    return [row for row in found if row.seq != seq and row.field in fields]


def field_of(tx: Tx, job: str, name: str, kind: str) -> GroupedField:
    schema = jobs.current_schema(tx, job)
    return GroupedField.of(job, schema, text_path(schema, name), kind)


def save(tx: Tx, field: GroupedField, kind: str, settings: dict[str, Any]) -> None:
    """Remember the settings. The vectors of another encoder are of no use, and go."""
    LockedJob(tx, field.job)
    before = find(tx, field.job, field.path.name)
    if before and (before.kind, before.settings) == (kind, settings):
        return
    if before and before.settings["encoder"]["name"] != settings["encoder"]["name"]:
        tx.run(vectors.delete().where(of_field(vectors, field)))
    row = (field.job, field.path.name, kind, encode(settings))
    tx.insert(groupings, "job field kind settings", [row], on_conflict=("kind", "settings"))
    unsettle(tx, of_field(groupings, field))
    jobs.refresh_views(tx, field.job)


def reset(tx: Tx, field: GroupedField) -> None:
    """Undo every placement but people's. A group that a person has named keeps its values."""
    LockedJob(tx, field.job)
    named = sa.select(groups.c.id).where(of_field(groups, field)).filter_by(named_by="person")
    automatic = group_values.update().where(
        of_field(group_values, field),
        group_values.c.placed_by != "person",
        sa.func.coalesce(group_values.c.group_id, 0).not_in(named),
    )
    tx.run(automatic.values(group_id=None, placed_by=None))
    drop_empty_groups(tx, field.job)
    unsettle(tx, of_field(groupings, field))


def drop_empty_groups(tx: Tx, job: str) -> None:
    used = sa.select(group_values.c.group_id).filter_by(job=job)
    used = used.where(group_values.c.group_id.is_not(None))
    tx.run(groups.delete().where(groups.c.job == job, groups.c.id.not_in(used)))


def unsettle(tx: Tx, which: sa.ColumnElement[bool]) -> None:
    """Outdate what any process has read of these fields, and leave them with work to do."""
    changed = {"seq": NOTHING_SEEN, "revision": groupings.c.revision + 1}
    tx.run(groupings.update().where(which).values(**changed))


def hold(tx: Tx, field: GroupedField, revision: int) -> None:
    """Take the job's lock, if its groups are still as they were read at `revision`."""
    LockedJob(tx, field.job)
    if not (row := find(tx, field.job, field.path.name)) or row.revision != revision:
        raise Outdated


def advance(tx: Tx, field: GroupedField, revision: int, seq: int | None = None) -> None:
    """`hold`, and count a change."""
    hold(tx, field, revision)
    changed = {"revision": revision + 1, "seq": groupings.c.seq if seq is None else seq}
    tx.run(groupings.update().where(of_field(groupings, field)).values(**changed))


def add_encoder_cost(tx: Tx, field: GroupedField, dollars: float) -> None:
    total = groupings.c.encoder_cost + dollars
    tx.run(groupings.update().where(of_field(groupings, field)).values(encoder_cost=total))


def cost(tx: Tx, job: str) -> float:
    """What the job's groups have cost, in calls to encoders and in questions to models."""
    asking = filter(None, (jobs.find(tx, name) for name in questions.jobs_of(job)))
    return float(sum(row.encoder_cost for row in of_job(tx, job)) + sum(j.cost for j in asking))
