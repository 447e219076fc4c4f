"""The I/O around the rules in `pipeline.groups`. Its libraries load only once they are needed."""

import logging
from importlib.util import find_spec

from pipeline.api.results import Grouped, Summary
from pipeline.api.runtime import Runtime
from pipeline.api.work import WorkRequest
from pipeline.errors import UsageError, missing_extra
from pipeline.options import GroupOptions
from pipeline.store.groups import groupings

log = logging.getLogger("pipeline")


async def group(runtime: Runtime, job: str, field: str, options: GroupOptions) -> Grouped:
    _require_extra()
    from pipeline.api.grouping import command

    return await command.group(runtime, job, field, options)


async def keep_current(runtime: Runtime, request: WorkRequest, summary: Summary) -> Summary:
    """After work, place the new values of the jobs' grouped fields, within what limits are left."""
    if summary.stopped not in (None, "limit", "batches_pending"):
        return summary
    database = await runtime.database()
    for job in request.jobs:
        for grouping in await database.read(groupings.behind, job.name):
            try:
                _require_extra()
                from pipeline.api.grouping import command

                done = await command.catch_up(runtime, grouping, request, summary)
                stopped, message = done.stopped, done.message
            except UsageError as error:  # The records are stored, so the summary must not be lost.
                stopped, message = "groups_behind", str(error)
                log.error("The groups of %s are not up to date. %s", grouping.field, error)
            if stopped:
                summary.stopped, summary.message = stopped, message
                return summary
    return summary


def _require_extra() -> None:
    if not all(map(find_spec, ("opencc", "rapidfuzz", "scipy"))):
        raise missing_extra("Grouping", "groups")
