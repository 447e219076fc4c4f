"""`Pipeline`, and `run` for code that is not asynchronous."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import fields
from datetime import date, datetime
from pathlib import Path
from typing import Any, Self

from pipeline.api import intake, rework, working
from pipeline.api.intake import Actions, Rows
from pipeline.api.summary import Summary
from pipeline.api.working import WorkRequest
from pipeline.errors import ContractError, UsageError
from pipeline.exports.records import current_items
from pipeline.extraction.job.compiled import CompiledJob
from pipeline.extraction.job.job import Job, compiled_job
from pipeline.sources.rows import ReadOptions
from pipeline.sources.spool import Spool
from pipeline.store.engine.database import Database
from pipeline.store.queries import reads, status
from pipeline.store.queries.reads import FailureGroup, Item
from pipeline.store.queries.status import Status
from pipeline.store.queue.rework import Selection
from pipeline.worker.settings import Models

log = logging.getLogger("pipeline")


class Pipeline:
    """A database of jobs. Keyword options are the command line's, with `_` for `-`."""

    def __init__(self, db: str | Path = "pipeline.db") -> None:
        self._location = db
        self._opened: Database | None = None

    async def __aenter__(self) -> Self:
        self._opened = await Database(self._location).__aenter__()
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        database, self._opened = self._database, None
        await database.__aexit__()

    async def enqueue(self, job: Job, rows: Rows, **options: Any) -> Summary:
        """`rows` are texts, `(id, text)` pairs or dicts; or a file's path; or a `SqlSource`."""
        reading, actions = _read_options(options), _actions(job, options)
        _refuse_others(options)
        with Spool() as spool:
            intake.spool_rows(spool, rows, reading)
            return await intake.take_in(
                self._database, compiled_job(job), spool, rows, reading, actions
            )

    async def work(
        self, job: Job | Sequence[Job], *, model: Models = None, **options: Any
    ) -> Summary:
        """Work until nothing is left. If that cannot be, the summary's `stopped` says why."""
        listed: list[Any] = list(job) if isinstance(job, list | tuple) else [job]
        order = WorkRequest.of([compiled_job(each) for each in listed], model, options)
        await order.check(self._database)
        return _logged(await working.work(self._database, order, Summary()))

    async def run(self, job: Job, rows: Rows, *, model: Models = None, **options: Any) -> Summary:
        """`enqueue`, then `work`."""
        if options.get("dry_run"):
            return await self.enqueue(job, rows, model=model, **options)
        rules, reading = compiled_job(job), _read_options(options)
        actions = Actions(**_take(options, "redo", "yes", "dry_run"))
        order = WorkRequest.of([rules], model, options)
        await order.check(self._database)
        with Spool() as spool:
            intake.spool_rows(spool, rows, reading)
            summary = await intake.take_in(self._database, rules, spool, rows, reading, actions)
            given = intake.answered_for(spool, rows)
            await working.work(self._database, order, summary, command="run", given=given)
        return _logged(summary)

    async def records(self, job: Job | str, *, after: int | None = None) -> AsyncIterator[Item]:
        """Each document's current record, in the order of `seq`, from beyond `after`.

        Given a `Job`, records are of its own type. One from an earlier version with other
        fields than that type stays plain JSON, as all do when only the job's name is given.
        """
        async for item in current_items(self._database, _name(job), after or 0):
            if not isinstance(job, str):
                item.record = _typed(compiled_job(job), item)
            yield item

    async def status(self, job: Job | str) -> Status:
        return await self._database.read(status.status, _name(job))

    async def failures(self, job: Job | str) -> list[FailureGroup]:
        """Failed documents by code and field, the largest group first."""
        return await self._database.read(reads.failure_groups, _name(job))

    async def replay(
        self,
        job: Job,
        *,
        code: str | None = None,
        field: str | None = None,
        model: Models = None,
        **options: Any,
    ) -> Summary:
        """Queue failed documents again. Given a model, also work through them, and them alone."""
        rules = compiled_job(job)
        order = WorkRequest.of([rules], model, options) if model else None
        if not order:
            _refuse_others(options)
        summary = await rework.replay(self._database, rules, code, field)
        if order:
            _logged(await working.work(self._database, order, summary, command="replay"))
        return summary

    async def backfill(
        self,
        job: Job,
        *,
        since: datetime | date | str | None = None,
        until: datetime | date | str | None = None,
        made_by: str | None = None,
        limit: int | None = None,
        **options: Any,
    ) -> Summary:
        """Queue, behind fresh work, the documents that have no record of this version."""
        actions = _actions(job, options)
        _refuse_others(options)
        selection = Selection(
            intake.moment(since, "since"), intake.moment(until, "until"), made_by, actions.redo
        )
        return await intake.backfill(self._database, compiled_job(job), selection, limit, actions)

    @property
    def _database(self) -> Database:
        if self._opened is None:
            raise UsageError("This Pipeline is not open: use it in `async with Pipeline(db)`.")
        return self._opened


def run(job: Job, rows: Rows, *, db: str | Path = "pipeline.db", **options: Any) -> Summary:
    """`Pipeline.run`, blocking until it is done. It also works inside a notebook."""

    async def go() -> Summary:
        async with Pipeline(db) as pipeline:
            return await pipeline.run(job, rows, **options)

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _beside_running_loop(go)
    return asyncio.run(go())


def _beside_running_loop(go: Callable[[], Any]) -> Summary:
    # With a factory, the runner leaves this thread's own loop in place.
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    loop = runner.get_loop()
    task: asyncio.Task[Summary] = loop.create_task(go())
    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(loop.run_until_complete, task).result()
        finally:
            loop.call_soon_threadsafe(task.cancel)  # If the notebook's cell was interrupted.
            thread.submit(runner.close)


def _typed(job: CompiledJob, item: Item) -> Any:
    with suppress(ContractError):
        loaded = job.contract.load(item.record)
        # A field added since must not get its default, as if that had been extracted.
        if item.job_version == job.version or job.contract.dump(loaded) == item.record:
            return loaded
    return item.record


def _name(job: Job | str) -> str:
    return job if isinstance(job, str) else compiled_job(job).name


def _take(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: options.pop(name) for name in names if name in options}


def _read_options(options: dict[str, Any]) -> ReadOptions:
    text = options.pop("text_field", None) or ()
    given = _take(options, *(f.name for f in fields(ReadOptions) if f.name != "text_fields"))
    return ReadOptions(text_fields=(text,) if isinstance(text, str) else tuple(text), **given)


def _actions(job: Job, options: dict[str, Any]) -> Actions:
    actions = Actions(**_take(options, "redo", "yes", "dry_run"))
    if actions.dry_run:
        actions = actions.priced_for(compiled_job(job), options.pop("model", None), dict(options))
        options.clear()
    return actions


def _refuse_others(options: dict[str, Any]) -> None:
    if options:
        raise UsageError(f"The option {min(options)} does not apply here: leave it out.")


def _logged(summary: Summary) -> Summary:
    if summary.message:
        log.warning("Stopped early. %s", summary.message)
    return summary
