"""The I/O around the rules in `pipeline.groups`. Its libraries load only once they are needed."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from importlib.util import find_spec

from pipeline.api.results import Grouped, Summary, add_calls
from pipeline.api.runtime import Runtime
from pipeline.api.work import WorkRequest, work
from pipeline.concurrency import task_group
from pipeline.errors import Stopped, UsageError, missing_extra
from pipeline.options import GroupOptions
from pipeline.sources.spool import Spool
from pipeline.store.groups import groupings
from pipeline.worker.session import Session
from pipeline.worker.stopping import Stop

log = logging.getLogger("pipeline")

_LEAST_REST_SECONDS = 2
_REST_AFTER_TROUBLE_SECONDS = 60
_REST_FOR_EACH_SECOND_OF_WORK = 4


async def group(runtime: Runtime, job: str, field: str, options: GroupOptions) -> Grouped:
    _require_extra()
    from pipeline.api.grouping import command

    return await command.group(runtime, job, field, options)


async def work_with_groups(
    runtime: Runtime, request: WorkRequest, summary: Summary, given: Spool | None = None
) -> Summary:
    """`work`. Under `--follow`, which has no end to wait for, values are placed meanwhile."""
    if not request.options.follow:
        return await work(runtime, request, summary, given)
    spent = Summary()

    @asynccontextmanager
    async def following(session: Session) -> AsyncIterator[None]:
        stop = session.stop.branch()
        async with task_group() as beside:
            beside.start_soon(_follow, runtime, request, session, stop, spent)
            yield
            # A worker that has done its --limit may end with no stop. Calls in flight finish.
            stop.request(Stopped("limit", "The worker has ended."))

    await work(runtime, request, summary, given, following)
    add_calls(summary, spent)
    return summary


async def _follow(
    runtime: Runtime, request: WorkRequest, session: Session, stop: Stop, spent: Summary
) -> None:
    """Trouble with the groups is logged and tried again later. It never stops the worker."""
    # A named budget is shared through the database.
    budget = None if request.options.budget else session.budget
    clock, rest = session.clock, float(_LEAST_REST_SECONDS)
    while not stop.reason:
        with suppress(Stopped), stop.scope():
            await clock.sleep(rest)
        began, rest = clock.monotonic(), _REST_AFTER_TROUBLE_SECONDS
        with suppress(Stopped):
            stop.check()
            own = replace(runtime, stop=stop.branch(), on_progress=None, budget=budget)
            add_calls(spent, done := await keep_current(own, request, Summary()))
            if not done.stopped:
                took = clock.monotonic() - began
                rest = max(_LEAST_REST_SECONDS, _REST_FOR_EACH_SECOND_OF_WORK * took)


async def keep_current(runtime: Runtime, request: WorkRequest, summary: Summary) -> Summary:
    """After work, place the new values of the jobs' grouped fields, within what limits are left."""
    if summary.stopped not in (None, "limit", "batches_pending"):
        return summary
    if summary.stopped and runtime.stop and not runtime.stop.is_urgent:
        runtime.stop.reason = None  # These two are stops for documents alone.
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
