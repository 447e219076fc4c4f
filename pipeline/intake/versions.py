"""Saying what a change of a job's version does, on the side that makes it and on the other."""

import logging
from typing import NamedTuple

from pipeline.contract.schema.fingerprint import changed_fields
from pipeline.contract.schema.walk import Schema
from pipeline.display import counted
from pipeline.extraction.job.job import CompiledJob
from pipeline.store import jobs, reads
from pipeline.store.database import Database
from pipeline.store.engine.dialect import Tx
from pipeline.store.job_settings import JobSettings
from pipeline.store.views.fields import fields_of

log = logging.getLogger("pipeline")


class Switch(NamedTuple):
    """What it takes for a job to go from the version `before` to another."""

    before: str
    is_return: bool
    """The job has had that other version already."""
    parked: int
    restored: int
    removed_fields: list[str]
    added_fields: list[str]
    changes: list[str]
    """To the fields that stay, in words."""


async def make_current(
    database: Database, job: CompiledJob, settings: JobSettings, *, is_backfill: bool
) -> None:
    def switch(tx: Tx) -> Switch | None:
        jobs.create_and_lock(tx, job)
        found = _switch_to(tx, job)
        jobs.make_current(tx, job, settings)
        return found

    if made := await database.write(switch):
        _announce(job, made, is_done=True, is_backfill=is_backfill)


async def preview(database: Database, job: CompiledJob, *, is_backfill: bool) -> None:
    if switch := await database.read(_switch_to, job):
        _announce(job, switch, is_done=False, is_backfill=is_backfill)


def _switch_to(tx: Tx, job: CompiledJob) -> Switch | None:
    stored = jobs.find(tx, job.name)
    if not stored or stored.version == job.version:
        return None
    schemas = jobs.current_schema(tx, job.name), job.contract.stored_schema
    before, after = map(_fields, schemas)
    return Switch(
        stored.version,
        job.version in reads.version_names(tx, job.name),
        reads.count_unfinished(tx, job.name, stored.version),
        reads.count_queued(tx, job.name, job.version),
        [name for name in before if name not in after],
        [name for name in after if name not in before],
        changed_fields(*schemas),
    )


def _fields(schema: Schema) -> list[str]:
    names = []
    for field in fields_of(schema, schema):
        parts = fields_of(field.items, schema) if field.items else []
        names += [field.name, *(f"{field.name}.{part.name}" for part in parts if part.key)]
    return names


def _announce(job: CompiledJob, switch: Switch, *, is_done: bool, is_backfill: bool) -> None:
    # A backfill with an old file is how one rolls back. In other commands it may be an oversight.
    may_be_stale = switch.is_return and not is_backfill
    way = "back to its earlier version" if switch.is_return else "to the new version"
    effects = {
        f"parks {counted(switch.parked, 'unfinished document')}": switch.parked,
        f"restores {counted(switch.restored, 'parked document')}": switch.restored,
        f"removes {', '.join(switch.removed_fields)} from the views": switch.removed_fields,
        f"adds {', '.join(switch.added_fields)} to the views": switch.added_fields,
    }
    listed = "; ".join(effect for effect, applies in effects.items() if applies)
    said = {
        f"The job {job.name} {'goes' if is_done else 'would go'} "
        f"from version {switch.before} {way} {job.version}.": True,
        f"That {listed}.": listed,
        f"In its schema, {'; '.join(switch.changes)}.": switch.changes,
        "Parked documents wait until they are given again, or for `pipeline backfill`.": (
            switch.parked
        ),
        "If this job file is out of date, run `pipeline backfill` with the right one.": (
            may_be_stale
        ),
    }
    has_losses = switch.parked or switch.removed_fields or switch.changes or may_be_stale
    data = {"event": "version_changed", "job": job.name, "version": job.version} | switch._asdict()
    log.log(
        logging.WARNING if has_losses else logging.INFO,
        "%s",
        " ".join(line for line, applies in said.items() if applies),
        extra={"data": data} if is_done else None,
    )
