"""`group`: from its options to its result."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from anyio import to_thread

from pipeline.api.grouping import sheet
from pipeline.api.grouping.calls import Calls
from pipeline.api.grouping.updating import Update
from pipeline.api.results import Grouped, Summary
from pipeline.api.runtime import Runtime
from pipeline.api.work import WorkRequest
from pipeline.display import counted
from pipeline.errors import Stopped, UsageError
from pipeline.exports.writers import format_of
from pipeline.groups.decisions import decide
from pipeline.groups.settings import Settings
from pipeline.options import GroupOptions, WorkOptions
from pipeline.providers.factory import open_encoder
from pipeline.store.engine.dialect import DbRow, Tx
from pipeline.store.erasure import retention
from pipeline.store.groups import evidence, groupings, questions, values
from pipeline.store.groups.values import State
from pipeline.store.views.grouped import GroupedField
from pipeline.worker.session import check_models

log = logging.getLogger("pipeline")


async def group(runtime: Runtime, job: str, name: str, options: GroupOptions) -> Grouped:
    output = options.path
    format = output and format_of(output, options.format)
    runtime.check_output(output)
    database = await runtime.database()
    stored = await database.read(groupings.find, job, name)
    before = Settings.stored(stored) if stored else Settings.usual(name)
    settings = before.changed_by(options)
    field = await database.read(groupings.field_of, job, name, settings.kind)
    if stored and settings.kind != before.kind and not options.reset:
        raise UsageError(f"{name} is grouped as {before.kind}: add --reset to start again.")
    limits = WorkOptions(max_cost=options.max_cost)
    check_models(settings.models, limits)
    if settings.kind == "themes" or settings.models or output:
        check_models([settings.encoder], limits, opener=open_encoder)
    source = options.source
    entries = await to_thread.run_sync(sheet.read, source, options) if source else []
    await database.write(_save, field, settings, options.reset)
    result = Grouped(job, name, settings.kind)

    async def steps(update: Update, state: State) -> None:
        has_work = bool(entries) or state.seen != state.seq
        if entries:
            changes = await to_thread.run_sync(decide, state, entries)
            result.moved = sum(changes.group_of(value) != value.group for value in changes.placed)
            result.renamed = sum(id > 0 for id in changes.names)
            await update.write(changes)
            entries.clear()
            if changes.added:  # A spreadsheet may have made 7 of 007, which should not pass unseen.
                unknown, first = counted(len(changes.added), "value"), changes.added[0].text
                log.info("The sheet has %s that no record has, such as %r.", unknown, first)
        if has_work:
            await update.place_waiting(
                has_new_count=settings.count != before.count or options.reset
            )
        if output and format:
            similar = await update.similar_groups() if settings.kind == "names" else None
            documents = await database.read(evidence.documents_by_group, field)
            await to_thread.run_sync(sheet.write, output, format, state, documents, similar)

    await _update(Calls(runtime, database, options, Summary()), field, settings, result, steps)
    if options.groups and options.groups != before.count and result.groups > options.groups:
        log.warning("Placed values never move, so there are more groups: --reset starts again.")
    return result


async def catch_up(
    runtime: Runtime, grouping: DbRow, request: WorkRequest, summary: Summary
) -> Grouped:
    """Adds its calls and their cost to the summary."""
    database, settings = (
        await runtime.database(),
        Settings.stored(grouping).reached_as(request.models),
    )
    field = await database.read(groupings.field_of, grouping.job, grouping.field, settings.kind)
    result = Grouped(grouping.job, grouping.field, settings.kind)
    calls = Calls(runtime, database, request.options, summary)
    await _update(
        calls, field, settings, result, lambda update, _: update.place_waiting(has_new_count=False)
    )
    if result.new:
        log.info("Grouped %s of %s.", counted(result.new, "new value"), result.field)
    return result


async def _update(
    calls: Calls,
    field: GroupedField,
    settings: Settings,
    result: Grouped,
    steps: Callable[[Update, State], Awaitable[None]],
) -> None:
    """Store the new values and take the steps, again if another process gets there first."""
    while True:
        state, counted = await calls.database.read(values.read, field)
        update = Update(calls, state, settings)
        with suppress(groupings.Outdated):
            try:
                await update.write(counted)
                result.new += len(counted.added)
                await steps(update, state)
            except Stopped as reason:
                result.stopped, result.message = reason.code, str(reason)
            break
    used = [value for value in state.values.values() if value.documents]
    result.values, result.groups = len(used), len(state.names)
    result.waiting = sum(value.is_waiting for value in used)
    result.calls, result.cost = calls.spent.calls, calls.spent.cost


def _save(tx: Tx, field: GroupedField, settings: Settings, resets: bool) -> None:
    groupings.save(tx, field, settings.kind, settings.to_store())
    if resets:
        groupings.reset(tx, field)
        for job in questions.jobs_of(field.job):
            if ids := [
                id for id in questions.asked(tx, job) if id.rpartition(":")[0] == field.path.name
            ]:
                retention.forget(tx, job, ids)
