"""Grouping's two entries, the command and the hook after work, which load its libraries."""

import logging
from importlib.util import find_spec

from pipeline.errors import UsageError, missing_extra
from pipeline.groups import groupings
from pipeline.groups.settings import Grouped
from pipeline.options.methods import GroupOptions
from pipeline.worker.runtime import Runtime
from pipeline.worker.summary import Summary
from pipeline.worker.work import WorkRequest

log = logging.getLogger("pipeline")


async def group(runtime: Runtime, job: str, field: str, options: GroupOptions) -> Grouped:
    _require_extra()
    from pipeline.groups import command

    return await command.group(runtime, job, field, options)


async def keep_current(runtime: Runtime, request: WorkRequest, summary: Summary) -> None:
    """Place the new values of the jobs' grouped fields. This is the worker's hook after work."""
    database = await runtime.database()
    for job in request.jobs:
        for grouping in await database.read(groupings.behind, job.name):
            try:
                _require_extra()
                from pipeline.groups import command

                done = await command.catch_up(runtime, grouping, request, summary)
                stopped, message = done.stopped, done.message
            except UsageError as error:  # The records are stored, so the summary must not be lost.
                stopped, message = "groups_behind", str(error)
                log.error("The groups of %s are not up to date. %s", grouping.field, error)
            if stopped:
                summary.stopped, summary.message = stopped, message
                return


def _require_extra() -> None:
    if not all(map(find_spec, ("rapidfuzz", "scipy"))):
        raise missing_extra("Grouping", "groups")
