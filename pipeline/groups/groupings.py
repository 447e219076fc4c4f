"""A grouped field's row: its settings, how far it has come, and the guard on its changes."""

from collections.abc import Collection
from typing import Any, NamedTuple

import sqlalchemy as sa

from pipeline.errors import UsageError
from pipeline.store import jobs
from pipeline.store.engine.dialect import DbRow, Tx, encode
from pipeline.store.jobs import LockedJob
from pipeline.store.question_jobs import question_jobs
from pipeline.store.queue import runs
from pipeline.store.tables import (
    documents,
    group_values,
    groupings,
    groups,
    records,
    results,
    tasks,
    vectors,
)
from pipeline.store.views.field_paths import text_path
from pipeline.store.views.grouped import GroupedField, grouped_fields

NOTHING_SEEN = -1
"""As the row's `seq`, this has every record looked at again."""


class Revoked(Exception):
    """The lease on a field's groups is lost, and so what was read of them no longer holds."""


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
    revoke_lease(tx, of_field(groupings, field))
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
    revoke_lease(tx, of_field(groupings, field))


def drop_empty_groups(tx: Tx, job: str) -> None:
    used = sa.select(group_values.c.group_id).filter_by(job=job)
    used = used.where(group_values.c.group_id.is_not(None))
    tx.run(groups.delete().where(groups.c.job == job, groups.c.id.not_in(used)))


def revoke_lease(tx: Tx, which: sa.ColumnElement[bool]) -> None:
    """Make whoever is updating these fields start again, and have all records looked at anew."""
    tx.run(groupings.update().where(which).values(seq=NOTHING_SEEN, run_id=None))


def take_lease(tx: Tx, field: GroupedField, run_id: int) -> bool:
    """Give the lease on a field's groups to a run, unless another that is alive has it."""
    LockedJob(tx, field.job)
    if (row := find(tx, field.job, field.path.name)) is None:
        raise UsageError(f"The job {field.job} has just been dropped: enqueue it again.")
    if row.run_id not in (None, run_id) and runs.is_alive(tx, row.run_id):
        return False
    tx.run(groupings.update().where(of_field(groupings, field)).values(run_id=run_id))
    return True


def hold(tx: Tx, field: GroupedField, run_id: int) -> None:
    """Lock the job for a change to its groups. Raises Revoked unless the run has the lease."""
    LockedJob(tx, field.job)
    if not (row := find(tx, field.job, field.path.name)) or row.run_id != run_id:
        raise Revoked


def mark_seen(tx: Tx, field: GroupedField, run_id: int, seq: int) -> None:
    """Note that the values of the records up to `seq` have been placed."""
    hold(tx, field, run_id)
    tx.run(groupings.update().where(of_field(groupings, field)).values(seq=seq))


def add_encoder_cost(tx: Tx, field: GroupedField, dollars: float) -> None:
    total = groupings.c.encoder_cost + dollars
    tx.run(groupings.update().where(of_field(groupings, field)).values(encoder_cost=total))


def cost(tx: Tx, job: str) -> float:
    """What the job's groups have cost, in calls to encoders and in questions to models."""
    asking = filter(None, (jobs.find(tx, name) for name in question_jobs(job)))
    return float(sum(row.encoder_cost for row in of_job(tx, job)) + sum(j.cost for j in asking))


class Asked(NamedTuple):
    links: dict[str, Any]
    record: Any
    is_finished: bool
    """With no record, the model has failed to answer."""


def question_id(field: str, about: int) -> str:
    return f"{field}:{about}"


def asked(tx: Tx, job: str, ids: Collection[str] | None = None) -> dict[str, Asked]:
    """The documents of a job of questions, or those with these ids."""
    answered = sa.and_(records.c.job == job, records.c.document_id == documents.c.id)
    query = (
        sa.select(documents.c.id, documents.c.fields, results.c.record, tasks.c.state)
        .join_from(documents, tasks, tasks.c.id == documents.c.task_id)
        .outerjoin(records, answered)
        .outerjoin(results, results.c.id == records.c.result_id)
        .where(documents.c.job == job, sa.true() if ids is None else tx.among(documents.c.id, ids))
    )
    return {
        id: Asked(links, record, state in ("succeeded", "failed"))
        for id, links, record, state in tx.run(query)
    }
