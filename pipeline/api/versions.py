"""Saying what a change of a job's version does, on the side that makes it and on the other."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from pipeline.contract.schema.changes import changed_fields
from pipeline.contract.schema.walk import Schema
from pipeline.display import counted
from pipeline.extraction.job.job import CompiledJob
from pipeline.store import jobs
from pipeline.store.engine.database import Database
from pipeline.store.engine.dialect import Tx
from pipeline.store.queries import status
from pipeline.store.views.fields import fields_of
from pipeline.store.views.row_columns import Kinds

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
    database: Database, job: CompiledJob, kinds: Kinds, *, is_backfill: bool
) -> None:
    def switch(tx: Tx) -> Switch | None:
        jobs.create_and_lock(tx, job)
        found = _switch_to(tx, job)
        jobs.make_current(tx, job, kinds)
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
        job.version in status.version_names(tx, job.name),
        status.count_unfinished(tx, job.name, stored.version),
        status.count_queued(tx, job.name, job.version),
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


class VersionWatch:
    """Says when another command takes a job from this one's version, or gives it back."""

    def __init__(self, database: Database, watched: Sequence[CompiledJob]) -> None:
        self._database = database
        self._own = {job.name: job.version for job in watched}
        self._seen = dict(self._own)

    @property
    def hindrance(self) -> str | None:
        said = (
            f"It takes nothing of {name}, which is at version {self._seen[name]} and not at {own}."
            for name, own in self._own.items()
            if self._seen[name] != own
        )
        return " ".join(said) or None

    async def look(self) -> None:
        for name, version in (await self._database.read(jobs.current_versions, self._own)).items():
            if version == self._seen[name]:
                continue
            self._seen[name], own = version, self._own[name]
            data = {"job": name, "version": version}
            if version == own:
                extra = {"data": {"event": "version_back", **data}}
                log.info("The job %s is at this command's version again.", name, extra=extra)
            else:
                log.warning(
                    "Another command has put the job %s at version %s, and this one has %s: "
                    "documents that wait for this version are parked, and none is taken here.",
                    *(name, version, own),
                    extra={"data": {"event": "other_version", **data}},
                )
