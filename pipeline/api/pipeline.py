"""`Pipeline`, and `run` for code that is not asynchronous."""

from asyncio import get_running_loop
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, Self, TypedDict, TypeVar, Unpack, overload

import anyio

from pipeline.api import results, running
from pipeline.erasure import drop, forget, prune
from pipeline.errors import UsageError
from pipeline.exports import records
from pipeline.extraction.job import loading
from pipeline.extraction.job.job import Job, Record, compiled_job
from pipeline.extraction.masking.mask import Mask
from pipeline.groups import upkeep
from pipeline.groups.top import top
from pipeline.intake.reader import Rows
from pipeline.measure import experiments, metrics, preview
from pipeline.measure.report import page
from pipeline.options.keywords import takes
from pipeline.options.methods import (
    BackfillOptions,
    BlockingFrameOptions,
    BlockingRunOptions,
    DropOptions,
    EnqueueOptions,
    EvaluateOptions,
    ExportOptions,
    ForgetOptions,
    FrameOptions,
    GroupOptions,
    ProbeOptions,
    PromptOptions,
    PruneOptions,
    ReplayOptions,
    ReportOptions,
    ResolveOptions,
    RevalidateOptions,
    ReviewOptions,
    RunOptions,
    StatusOptions,
    TopOptions,
    WorkOptions,
)
from pipeline.paths import user_path
from pipeline.review import choosing, examples, resolving
from pipeline.rework import stored
from pipeline.rework.revalidate import revalidate
from pipeline.store import reads
from pipeline.store.database import Database
from pipeline.store.migrate import HEAD
from pipeline.store.queue import effects
from pipeline.worker.runtime import Runtime, database_at_version
from pipeline.worker.stopping import Stop

T = TypeVar("T")


class _Metrics(TypedDict, total=False):
    """`StatusOptions` for editors, since `takes` cannot keep a method's overloads."""

    format: Literal["prometheus"] | None
    output: str | Path | None


class Pipeline:
    """A database of jobs, with a method for every command. Use it in `async with`.

    Keyword options are the command line's flags, with `_` for `-`.
    """

    def __init__(self, db: str | Path = "pipeline.db", *, schema: str | None = None) -> None:
        self._location = db
        self._schema = schema
        self._opened: Runtime | None = None

    async def __aenter__(self) -> Self:
        runtime = Runtime(self._location, self._schema)
        await runtime.database(create=True)
        self._opened = runtime
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        runtime, self._opened = self._runtime, None
        await runtime.resources.aclose()

    @takes(EnqueueOptions)
    async def enqueue(self, job: Job, rows: Rows, options: EnqueueOptions) -> results.Summary:
        """Queue documents for workers.

        `rows` are texts, `(id, text)` pairs or dicts; a frame; a path; or a `SqlSource`.
        """
        return await running.enqueue(self._runtime, compiled_job(job), rows, options)

    @takes(WorkOptions)
    async def work(self, job: Job | Sequence[Job], options: WorkOptions) -> results.Summary:
        """Work until nothing is left. If that cannot be, the summary's `stopped` says why."""
        listed: list[Any] = list(job) if isinstance(job, list | tuple) else [job]
        return await running.work(self._runtime, list(map(compiled_job, listed)), options)

    @takes(RunOptions)
    async def run(self, job: Job, rows: Rows, options: RunOptions) -> results.Summary:
        """Enqueue the rows and work through them. `output` gets them back with the new fields."""
        return await running.run(self._runtime, compiled_job(job), rows, options)

    async def records(
        self, job: Job[Record] | str, *, after: int | None = None
    ) -> AsyncIterator[results.Item[Record]]:
        """Yield each document's current record, in the order of `seq`, from beyond `after`.

        Given a `Job`, records are of its own type. One from an earlier version with other fields
        than that type stays plain JSON, as all do when only the job's name is given.
        """
        async for items in records.current_items(await self._database(), _name(job), after or 0):
            for item in items:
                if not isinstance(job, str):
                    item.record = records.typed_record(compiled_job(job), item)
                yield item

    @overload
    async def status(self, job: Job | str, **options: Unpack[_Metrics]) -> results.Status: ...

    @overload
    async def status(
        self, job: None = None, **options: Unpack[_Metrics]
    ) -> list[results.Status]: ...

    async def status(
        self, job: Job | str | None = None, **options: Unpack[_Metrics]
    ) -> results.Status | list[results.Status]:
        """How one job stands, or with none named, each of them.

        With `format="prometheus"`, metrics are also written to `output` or to standard output.
        """
        found = await metrics.statuses(self._runtime, _name(job), StatusOptions(**options))
        return found if job is None else found[0]

    async def failures(self, job: Job | str) -> list[results.FailureGroup]:
        """Failed documents by code and field, the largest group first."""
        return await (await self._database()).read(reads.failure_groups, _name(job))

    @takes(ReplayOptions)
    async def replay(self, job: Job, options: ReplayOptions) -> results.Summary:
        """Queue failed documents again. Given a model, also work through them, and them alone."""
        return await running.replay(self._runtime, compiled_job(job), options)

    @takes(BackfillOptions)
    async def backfill(self, job: Job, options: BackfillOptions) -> results.Summary:
        """Queue, behind fresh work, the documents that have no record of this version."""
        return await stored.backfill(await self._database(), compiled_job(job), options)

    @takes(ExportOptions)
    async def export(self, job: Job | str, options: ExportOptions) -> results.Exported:
        """Write each document's current record to `output`, or else to standard output.

        With `examples`, write that many of the records that people corrected or confirmed.
        """
        if options.examples:
            mask = Mask() if isinstance(job, str) else compiled_job(job).mask
            return await examples.export_examples(self._runtime, _name(job), mask, options)
        return await records.export(self._runtime, _name(job), options)

    @takes(GroupOptions)
    async def group(self, job: Job | str, field: str, options: GroupOptions) -> results.Grouped:
        """Map each new value of a field to a theme or an entity, whose id never changes."""
        return await upkeep.group(self._runtime, _name(job), field, options)

    @takes(FrameOptions)
    async def frame(self, job: Job | str, options: FrameOptions) -> Any:
        """Return the current records as a data frame, which joins to the input by `id`."""
        return await records.frame(await self._database(), _name(job), options)

    async def show(self, job: Job | str, id: str) -> results.Lineage:
        """Return one document's text and record, with every task and attempt behind it."""
        return await (await self._database()).read(reads.lineage_of, _name(job), str(id))

    @takes(ReviewOptions)
    async def review(self, job: Job | str, options: ReviewOptions) -> results.ReviewSheet:
        """Write a sheet of records beside their texts, for a person to mark and correct."""
        return await choosing.review(self._runtime, _name(job), options)

    @overload
    async def resolve(
        self, job: Job, *, from_: str | Path, **reading: str | None
    ) -> results.ResolvedSheet: ...

    @overload
    async def resolve(self, job: Job, id: str, *, undo: Literal[True]) -> results.Undone: ...

    @overload
    async def resolve(self, job: Job, id: str, record: object) -> results.Resolved: ...

    @overload
    async def resolve(
        self, job: Job, id: str | None = None, record: object = None, **options: Any
    ) -> results.Resolution: ...

    @takes(ResolveOptions).unchecked
    async def resolve(
        self, job: Job, id: str | None = None, record: object = None, *, options: ResolveOptions
    ) -> results.Resolution:
        """Store a person's record, plain or of the job's type. It holds until the text changes.

        `from_` takes in a whole review sheet, and `undo` gives a document back to the model.
        """
        return await resolving.resolve(self._runtime, compiled_job(job), id, record, options)

    @takes(RevalidateOptions)
    async def revalidate(self, job: Job, options: RevalidateOptions) -> results.Revalidated:
        """Judge stored replies by today's parser and checks, with no calls."""
        database = await database_at_version(self._runtime, compiled_job(job))
        return await revalidate(database, compiled_job(job), successes=options.successes)

    async def settle(self, job: Job | str, id: str, *, happened: bool) -> results.Settled:
        """Say whether a side effect that a crash left unknown took place. Then `replay`."""
        database = await self._database()
        return results.Settled(await database.write(effects.settle, _name(job), str(id), happened))

    @takes(ForgetOptions).unchecked
    async def forget(
        self,
        job: Job | str | None = None,
        ids: str | Iterable[str] | None = None,
        *,
        options: ForgetOptions,
    ) -> results.Forgotten:
        """Remove documents with their texts, replies and records, but for what others still use."""
        listed = None if ids is None else [ids] if isinstance(ids, str) else list(map(str, ids))
        return await forget.forget(self._runtime, _name(job), listed, options)

    @takes(DropOptions)
    async def drop(self, job: Job | str, options: DropOptions) -> results.Dropped:
        """Remove a job with its views, or with `queued` only its waiting work. It takes `yes`."""
        return await drop.drop(self._runtime, _name(job), options)

    @takes(PruneOptions).unchecked
    async def prune(self, job: Job | str | None = None, *, options: PruneOptions) -> results.Pruned:
        """Drop the old raw replies of one job or of all, and keep the lineage."""
        return await prune.prune(await self._database(), _name(job), options.age)

    @takes(ProbeOptions)
    async def probe(
        self, job: Job | str, rows: Rows, options: ProbeOptions
    ) -> results.Comparison[results.Probe]:
        """Send a sample, to learn how often replies conform and what all the rows would cost."""
        return await experiments.probe(self._runtime, job, rows, options)

    @takes(EvaluateOptions).unchecked
    async def evaluate(
        self, job: Job | str, rows: Rows = (), *, options: EvaluateOptions
    ) -> results.Comparison[results.Evaluation]:
        """Score a job against rows that have an expected record, or against what is `resolved`."""
        return await experiments.evaluate(self._runtime, job, rows, options)

    @takes(TopOptions)
    async def top(self, job: Job | str, field: str, options: TopOptions) -> results.Top:
        """A field's groups by documents, with their change, their split and a quote."""
        database = await self._database()
        return await database.read(top, _name(job), field, options, database.clock.now())

    @takes(ReportOptions)
    async def report(self, job: Job | str, options: ReportOptions) -> results.Report:
        """Write one HTML page about a job; by default, JOB-report.html."""
        return await page.report(self._runtime, _name(job), options)

    async def init(self, file: str | Path) -> results.Started:
        """Write a working job to edit, as .py or .toml. It never replaces a file."""
        return loading.init(user_path(file))

    @takes(PromptOptions).unchecked
    async def prompt(
        self, job: Job, text: str | None = None, *, options: PromptOptions
    ) -> results.Preview:
        """The exact request for a text or a stored document, with its likely cost and no call."""
        return await preview.prompt(self._runtime, compiled_job(job), text, options)

    async def migrate(self) -> results.Migrated:
        """Create the tables or bring them up to date, which entering a `Pipeline` also does."""
        return results.Migrated((await self._runtime.database(create=True)).name, HEAD)

    async def _database(self) -> Database:
        return await self._runtime.database()

    @property
    def _runtime(self) -> Runtime:
        if self._opened is None:
            raise UsageError("This Pipeline is not open: use it in `async with Pipeline(db)`.")
        return self._opened


class CommandPipeline(Pipeline):
    """A `Pipeline` for one command of the command line, which can watch it and stop it.

    It opens the database only on first use, so that a mistyped command leaves nothing behind.
    """

    def __init__(
        self, db: str, schema: str | None, on_progress: Callable[[results.Progress], None]
    ) -> None:
        self.stop = Stop()
        self._opened = Runtime(db, schema, stop=self.stop, on_progress=on_progress)

    async def __aenter__(self) -> Self:
        return self


@takes(BlockingRunOptions)
def run(job: Job, rows: Rows, options: BlockingRunOptions) -> results.Summary:
    """Call `Pipeline.run`, and block until it is done. It also works inside a notebook."""

    async def go() -> results.Summary:
        async with Pipeline(options.db, schema=options.schema) as pipeline:
            return await running.run(pipeline._runtime, compiled_job(job), rows, options)

    return _blocking(go)


@takes(BlockingFrameOptions)
def frame(job: Job | str, options: BlockingFrameOptions) -> Any:
    """Call `Pipeline.frame`, and block until it is done. It also works inside a notebook."""

    async def go() -> Any:
        runtime = Runtime(options.db, options.schema)
        async with runtime.resources:
            return await records.frame(await runtime.database(), _name(job), options)

    return _blocking(go)


def _blocking(function: Callable[[], Awaitable[T]]) -> T:
    try:
        get_running_loop()
    except RuntimeError:
        pass
    else:
        # A notebook's own loop holds this thread. An interrupted cell cancels the portal's task.
        with anyio.from_thread.start_blocking_portal() as portal:
            return portal.call(function)
    return anyio.run(function)


@overload
def _name(job: Job | str) -> str: ...
@overload
def _name(job: None) -> None: ...
def _name(job: Job | str | None) -> str | None:
    return job if job is None or isinstance(job, str) else compiled_job(job).name
