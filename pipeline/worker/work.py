"""Working through the queue, from checking the models to the summary."""

import logging
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

from pipeline.concurrency import task_group
from pipeline.display import counted
from pipeline.errors import Stopped, UsageError
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.model import Model
from pipeline.options.methods import WorkOptions
from pipeline.providers.factory import open_endpoint
from pipeline.store import job_settings, jobs, reads
from pipeline.store.database import Database
from pipeline.store.engine.dialect import Tx
from pipeline.store.queue import batches, runs
from pipeline.store.tables import Priority
from pipeline.worker.addresses import addressed, announce_hosts, remember_addresses
from pipeline.worker.batch.rounds import work_in_batches
from pipeline.worker.live import LiveWorker
from pipeline.worker.route import cache_advice
from pipeline.worker.runtime import Runtime, remember_mask
from pipeline.worker.session import Session, announce_local, check_models, open_session
from pipeline.worker.stopping import STORAGE_CODES, Stop
from pipeline.worker.summary import Progress, Summary
from pipeline.worker.writer import Writer

log = logging.getLogger("pipeline")

_RATE_WINDOW_SECONDS = 30
_LEAST_REST_SECONDS = 2.0
_REST_AFTER_TROUBLE_SECONDS = 60.0
_RESTS_FOR_ONE_RUN = 4
_IDLE_REST_SECONDS = 30.0
"""While the worker stores nothing, only other commands can leave something for the hook."""
_IDLE_LOOK_SECONDS = 5
_WENT_BACK = (
    "The database has gone back to an earlier state, and may lack documents that this command "
    "enqueued: check that it is the right one."
)
_STOPS_OF_EXTRACTION = ("limit", "batches_pending")
"""--limit and pending batches stop extraction, and not the hook after it."""


@dataclass(frozen=True)
class WorkRequest:
    """What to work on and how, checked as far as can be done without creating a database."""

    jobs: Sequence[CompiledJob]
    models: list[Model]
    options: WorkOptions
    command: str

    @classmethod
    async def of(
        cls, runtime: Runtime, jobs: Sequence[CompiledJob], options: WorkOptions, command: str
    ) -> Self:
        if len({job.name for job in jobs}) < max(1, len(jobs)):
            raise UsageError("Name at least one job, and each of them once.")
        if not options.model and any(job.models != jobs[0].models for job in jobs):
            raise UsageError("These jobs name different models: give --model, or a worker each.")
        database, names = await runtime.database_if_any(), [job.name for job in jobs]
        models = await addressed(database, names, options.models(jobs[0].models))
        request = cls(jobs, models, options, command)
        if not request.is_local_by_default:
            check_models(request.models, options, jobs)
        return request

    @property
    def is_local_by_default(self) -> bool:
        return not self.options.model and not self.jobs[0].models

    async def check(self, database: Database) -> None:
        if not self.is_local_by_default:
            for named in self.models:
                await open_endpoint(named).check_credentials()
            announce_hosts(self.models)
            return
        for job in self.jobs:
            if model := (await database.read(job_settings.load, job.name)).model:
                raise UsageError(
                    f"The job {job.name} has run on {model}: name that or another with "
                    "--model, or ask for the small embedded one with --model local."
                )
        check_models(self.models, self.options, self.jobs)
        announce_local()


Hook: TypeAlias = Callable[[Runtime, WorkRequest, Summary], Awaitable[None]]
"""More work that follows from new records. It adds its calls, and any stop, to the summary."""


async def work(
    runtime: Runtime,
    request: WorkRequest,
    summary: Summary,
    given: Iterable[list[str]] = (),
    after_work: Hook | None = None,
) -> Summary:
    """Work through the queue, run the hook `after_work`, and add both to `summary`.

    `given` are pages of ids whose failures count even if another command failed them.
    """
    runtime = runtime.within(request.options, (await runtime.database()).clock)
    await _work(runtime, request, summary, given, after_work)
    if after_work and summary.stopped in (None, *_STOPS_OF_EXTRACTION):
        if summary.stopped and runtime.stop and not runtime.stop.is_urgent:
            runtime.stop.reason = None
        await after_work(runtime, request, summary)
    return summary


async def _work(
    runtime: Runtime,
    request: WorkRequest,
    summary: Summary,
    given: Iterable[list[str]],
    after_work: Hook | None,
) -> None:
    database, options = await runtime.database(), request.options
    names, began = [job.name for job in request.jobs], database.clock.monotonic()
    for name in set(names) - set(await database.read(jobs.names)):
        log.warning("Nothing has been enqueued for %s in %s.", name, database.name)
    for job in request.jobs:
        await remember_mask(database, job, options)
        await remember_addresses(database, job.name, request.models)
    # A replay may use a dearer model, which must not be let loose on the rest of the queue.
    lowest = Priority.REPLAY if request.command == "replay" else Priority.BACKFILL
    async with (
        open_session(
            request.models,
            options,
            database,
            command=request.command,
            job=",".join(names),
            stop=runtime.stop,
            is_busy=False,
            allowance=runtime.allowance,
        ) as session,
        task_group() as group,
    ):
        writer = Writer(database, session)
        versions = VersionWatch(writer.database, request.jobs)
        group.start_soon(_watch, names, session, writer, versions, runtime.on_progress)
        async with task_group() as beside:
            hook_stop = session.stop.branch()
            if after_work and options.follow:
                beside.start_soon(_repeat, after_work, runtime, request, hook_stop, writer, summary)
            try:
                if options.uses_batches:
                    await work_in_batches(request.jobs, session, writer, lowest)
                else:
                    await LiveWorker(request.jobs, session, writer, lowest).run()
            except Stopped as error:
                session.stop.request(error)
            # A worker that has done its --limit may end with no stop. Calls in flight finish.
            hook_stop.request(Stopped("limit", "The worker has ended."))
        group.cancel_scope.cancel()

    summary.succeeded += writer.written.succeeded
    summary.failed += writer.written.failed
    summary.add(spent := writer.written.spent)
    if spent.input_tokens and not spent.cached_tokens:
        advice = (cache_advice(session.caller.routes[0], job) for job in request.jobs)
        summary.cache_advice = " ".join(filter(None, advice)) or None
    summary.served_model_changed = writer.drift.change
    summary.retired_models = [route.name for route in session.caller.routes if route.was_retired]
    summary.packs_shrank_to = session.packer.shrank_to
    summary.seconds = round(database.clock.monotonic() - began, 3)
    reason, database = session.stop.reason, writer.database
    try:
        if not (reason and reason.code in STORAGE_CODES):
            await versions.look()
            summary.remaining, summary.parked = await database.read(_unfinished, request.jobs)
            summary.failed_earlier = await _failed_by_others(database, names[0], given, session)
            reason = await database.read(_why_unfinished, request, summary, reason)
            if session.run.was_lost and summary.enqueued:
                reason = Stopped("database", _WENT_BACK)
            if reason is not session.stop.reason:
                await database.write(
                    runs.note_stop, session.run_id, reason.code if reason else None
                )
    except Stopped as trouble:
        reason = trouble
    if reason:
        summary.stopped, summary.message = reason.code, str(reason)
        left = f" with {counted(summary.remaining, 'document')} left" if summary.remaining else ""
        log.log(
            reason.log_level,
            "Stopped%s. %s%s",
            *(left, reason, _how_to_go_on(request, reason)),
            extra={"data": {"event": "stopped", "code": reason.code}},
        )


async def _repeat(
    hook: Hook, runtime: Runtime, request: WorkRequest, stop: Stop, writer: Writer, summary: Summary
) -> None:
    """Run the hook again and again under --follow, which has no end to wait for.

    It rests for most of the time. Its trouble never stops the worker, and is tried again later.
    """
    clock, rest = (await runtime.database()).clock, _LEAST_REST_SECONDS
    seen, began = -1, clock.monotonic()
    with suppress(Stopped):
        while True:
            with stop.scope():
                await clock.sleep(rest)
            if writer.written.succeeded == seen and clock.monotonic() - began < _IDLE_REST_SECONDS:
                continue
            seen, began, done = writer.written.succeeded, clock.monotonic(), Summary()
            await hook(replace(runtime, stop=stop.branch(), on_progress=None), request, done)
            summary.add(done)
            rest = max(_LEAST_REST_SECONDS, _RESTS_FOR_ONE_RUN * (clock.monotonic() - began))
            rest = _REST_AFTER_TROUBLE_SECONDS if done.stopped else rest


class VersionWatch:
    """Says when another command takes a job from this one's version, or gives it back."""

    def __init__(self, database: Database, watched: Sequence[CompiledJob]) -> None:
        self._database = database
        self._own = {job.name: job.version for job in watched}
        self._seen = dict(self._own)

    @property
    def delay(self) -> str | None:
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


async def _watch(
    names: list[str],
    session: Session,
    writer: Writer,
    versions: VersionWatch,
    show: Callable[[Progress], None] | None,
) -> None:
    clock, database, written = session.clock, writer.database, writer.written
    samples = deque([(clock.monotonic(), 0)], maxlen=_RATE_WINDOW_SECONDS)
    with suppress(Stopped):  # The worker meets the same trouble, and reports it.
        parked = await database.read(_parked, names) if show else 0
        while True:
            await versions.look()
            await session.set_delay(versions.delay)
            if show:
                left = max(0, await database.read(_not_finished, names) - parked)
                show(Progress(written.succeeded, written.failed, left, session.per_second))
            for _ in range(_IDLE_LOOK_SECONDS if session.settings.follow else 1):
                await clock.sleep(1)
                if session.is_busy or written.succeeded + written.failed > samples[-1][1]:
                    break
            samples.append((clock.monotonic(), written.succeeded + written.failed))
            (then, before), (now, after) = samples[0], samples[-1]
            session.per_second = (after - before) / (now - then)


def _not_finished(tx: Tx, names: list[str]) -> int:
    return sum(job.documents - job.succeeded - job.failed for job in jobs.counters(tx, names))


def _parked(tx: Tx, names: list[str]) -> int:
    unfinished = [j.name for j in jobs.counters(tx, names) if j.documents > j.succeeded + j.failed]
    current = jobs.current_versions(tx, unfinished)
    return sum(reads.count_parked(tx, *job) for job in current.items())


def _unfinished(tx: Tx, own: Sequence[CompiledJob]) -> tuple[int, int]:
    """The documents that wait for the current version or this command's, and those for others."""
    names = [job.name for job in own]
    current = jobs.current_versions(tx, names)
    overtaken = (job for job in own if current.get(job.name, job.version) != job.version)
    parked = _parked(tx, names)
    parked -= sum(reads.count_queued(tx, job.name, job.version) for job in overtaken)
    return _not_finished(tx, names) - parked, parked


def _how_to_go_on(request: WorkRequest, reason: Stopped) -> str:
    """Say how to go on after a stop, unless the stop's own message does."""
    is_dead_end = reason.code in ("other_version", "batch_in_doubt") or (
        reason.code == "batches_pending" and not request.options.uses_batches
    )
    if is_dead_end or request.options.cancel:
        return ""
    if reason.code in ("signal", "deadline", "limit", "batches_pending"):
        return " The same command goes on from here."
    return " Once that is dealt with, the same command goes on from here."


def _why_unfinished(
    tx: Tx, request: WorkRequest, summary: Summary, reason: Stopped | None
) -> Stopped | None:
    if reason and reason.code in ("batches_pending", "batch_in_doubt"):
        return reason
    # The other version may have taken this command's documents, and even finished them.
    fell_short = summary.remaining or summary.enqueued > summary.succeeded + summary.failed
    if fell_short and not (reason or request.options.cancel):
        current = jobs.current_versions(tx, [job.name for job in request.jobs])
        for job in request.jobs:
            if current.get(job.name, job.version) != job.version:
                return jobs.overtaken(job, current[job.name])
    if not summary.remaining:
        return None
    if reason or request.options.cancel:
        return reason
    for job in request.jobs:
        if batches.unclosed(tx, job.name):
            return Stopped(
                "batches_pending",
                "Batches are pending: collect them with --batch and the job file that made them, "
                "or end them with --cancel.",
            )
    return None


async def _failed_by_others(
    database: Database, job: str, given: Iterable[list[str]], session: Session
) -> int:
    stored = await database.read(jobs.find, job)
    if not (stored and stored.failed):
        return 0
    return sum([await database.read(reads.count_failed, job, ids, session.run_id) for ids in given])
