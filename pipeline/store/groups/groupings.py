"""A grouped field's row: its settings, how far it has come, and the guard on its changes."""

from typing import Any

import sqlalchemy as sa

from pipeline.store.engine.dialect import Row, Tx, encode
from pipeline.store.queue import jobs
from pipeline.store.queue.jobs import LockedJob
from pipeline.store.tables import groupings
from pipeline.store.views.grouped import GroupedField
from pipeline.store.views.paths import text_path


class Outdated(Exception):
    """Another process has changed the field's groups since they were read."""


def of_field(table: sa.Table, field: GroupedField) -> sa.ColumnElement[bool]:
    return sa.and_(table.c.job == field.job, table.c.field == field.path.name)


def find(tx: Tx, job: str, field: str) -> Row | None:
    return tx.run(sa.select(groupings).filter_by(job=job, field=field)).first()


def of_job(tx: Tx, job: str) -> list[Row]:
    return list(tx.run(sa.select(groupings).filter_by(job=job).order_by("field")))


def save(tx: Tx, job: str, name: str, kind: str, settings: dict[str, Any]) -> GroupedField:
    LockedJob(tx, job)
    schema = jobs.current_schema(tx, job)
    field = GroupedField.of(job, schema, text_path(schema, name), kind)
    row = (job, name, kind, encode(settings))
    tx.insert(groupings, "job field kind settings", [row], on_conflict=("kind", "settings"))
    jobs.refresh_views(tx, job)
    return field


def advance(tx: Tx, field: GroupedField, revision: int) -> None:
    """Take the job's lock, and count a change to groups that were read at `revision`."""
    LockedJob(tx, field.job)
    unchanged = groupings.update().where(of_field(groupings, field)).filter_by(revision=revision)
    if not tx.run(unchanged.values(revision=revision + 1)).rowcount:
        raise Outdated
