"""`group`: from its options to its result."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from itertools import count

from anyio import to_thread

from pipeline.display import counted
from pipeline.errors import Stopped, UsageError
from pipeline.exports.overwriting import note_sheet, protect_output
from pipeline.exports.writers import format_of
from pipeline.groups import group_sheet, groupings, values
from pipeline.groups.calls import Calls
from pipeline.groups.settings import Grouped, Settings
from pipeline.groups.updating import Update
from pipeline.groups.values import State
from pipeline.options.methods import GroupOptions, WorkOptions
from pipeline.providers.factory import open_encoder
from pipeline.store.database import Database
from pipeline.store.engine.dialect import DbRow, Tx
from pipeline.store.question_jobs import naming_job, question_jobs
from pipeline.store.queue import deleting
from pipeline.store.views.grouped import GroupedField
from pipeline.worker.addresses import announce_hosts, at_known, remember_addresses, remembered
from pipeline.worker.runtime import Runtime
from pipeline.worker.session import check_models, standing_run
from pipeline.worker.summary import Summary
from pipeline.worker.work import WorkRequest

log = logging.getLogger("pipeline")

_POLL_SECONDS = 0.25


async def group(runtime: Runtime, job: str, name: str, options: GroupOptions) -> Grouped:
    output = options.path
    format = output and format_of(output, options.format)
    source = options.source
    is_given_back = bool(output and source and source.resolve() == output.resolve())
    if is_given_back:
        runtime.check_output(output)
    else:
        await protect_output(runtime, job, output, is_sheet=True)
    database = await runtime.database()
    stored = await database.read(groupings.find, job, name)
    before = Settings.stored(stored) if stored else Settings.usual(name)
    given = before.changed_by(options)
    settings = await _addressed(database, job, given)
    field = await database.read(groupings.field_of, job, name, settings.kind)
    if stored and settings.kind != before.kind and not options.reset:
        raise UsageError(f"{name} is grouped as {before.kind}: add --reset to start again.")
    limits = WorkOptions(max_cost=options.max_cost)
    check_models(settings.models, limits)
    if settings.kind == "themes" or settings.models or output:
        check_models([settings.encoder], limits, opener=open_encoder)
    entries = await to_thread.run_sync(group_sheet.read, source, options) if source else []
    await database.write(_save, field, given, options.reset)
    announce_hosts(used := [*settings.models, settings.encoder])
    await remember_addresses(database, naming_job(job), used)
    result = Grouped(job, name, settings.kind)

    async def steps(update: Update, state: State) -> None:
        has_work = bool(entries) or state.seen != state.seq
        if entries:
            changes = await to_thread.run_sync(group_sheet.decide, state, entries)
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
            documents = await database.read(values.documents_by_group, field)
            await to_thread.run_sync(group_sheet.write, output, format, state, documents, similar)

    await _update(Calls(runtime, database, settings, options, Summary()), field, result, steps)
    for sheet in filter(None, (source, output)):
        await note_sheet(database, job, sheet)
    if options.groups and options.groups != before.count and result.groups > options.groups:
        log.warning("Placed values never move, so there are more groups: --reset starts again.")
    return result


async def catch_up(
    runtime: Runtime, grouping: DbRow, request: WorkRequest, summary: Summary
) -> Grouped:
    """Place a field's new values after work, and add the calls and their cost to the summary."""
    database, stored = await runtime.database(), Settings.stored(grouping)
    settings = await _addressed(database, grouping.job, stored.reached_as(request.models))
    field = await database.read(groupings.field_of, grouping.job, grouping.field, settings.kind)
    result = Grouped(grouping.job, grouping.field, settings.kind)
    calls = Calls(runtime, database, settings, request.options, summary)
    await _update(calls, field, result, lambda update, _: update.place_waiting())
    if result.new:
        log.info("Grouped %s of %s.", counted(result.new, "new value"), result.field)
    return result


async def _addressed(database: Database, job: str, settings: Settings) -> Settings:
    """Values go where the job's texts go, or else where its grouping has sent them before."""
    known = await remembered(database, naming_job(job)) | await remembered(database, job)
    encoder, *models = (at_known(each, known) for each in (settings.encoder, *settings.models))
    return replace(settings, encoder=encoder, models=models)


async def _update(
    calls: Calls,
    field: GroupedField,
    result: Grouped,
    steps: Callable[[Update, State], Awaitable[None]],
) -> None:
    """Under the lease, store the new values and take the steps. A lost lease starts that again."""
    database, state = calls.database, None
    try:
        async with standing_run(database, "group") as run_id:
            while state is None:
                await _wait_for_lease(calls, field, run_id)
                try:
                    state, new = await database.read(values.read, field, run_id)
                    update = Update(calls, state)
                    await update.write(new)
                    result.new += len(new.added)
                    await steps(update, state)
                except groupings.Revoked:
                    state = None
    except Stopped as reason:
        result.stopped, result.message = reason.code, str(reason)
    result.calls, result.cost = calls.spent.calls, calls.spent.cost
    if state is None:
        return
    used = [value for value in state.values.values() if value.documents]
    result.values, result.groups = len(used), len(state.names)
    result.waiting = sum(value.is_waiting for value in used)


async def _wait_for_lease(calls: Calls, field: GroupedField, run_id: int) -> None:
    """Two commands that overlap must not both pay for the same values."""
    database, runtime = calls.database, calls.runtime
    for tries in count():
        if await database.write(groupings.take_lease, field, run_id):
            return
        if not tries:
            log.info("Waiting for another command, which is grouping %s.", field.path.name)
        if runtime.stop:
            runtime.stop.check()
        if runtime.allowance and database.clock.monotonic() > runtime.allowance.deadline_at:
            raise Stopped("deadline", "The --deadline has passed.")
        await database.clock.sleep(_POLL_SECONDS)


def _save(tx: Tx, field: GroupedField, settings: Settings, resets: bool) -> None:
    groupings.save(tx, field, settings.kind, settings.to_store())
    if resets:
        groupings.reset(tx, field)
        for job in question_jobs(field.job):
            if ids := [
                id for id in groupings.asked(tx, job) if id.rpartition(":")[0] == field.path.name
            ]:
                deleting.delete_documents(tx, job, ids)
