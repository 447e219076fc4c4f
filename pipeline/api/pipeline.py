"""`Pipeline`, and `run` for code that is not asynchronous."""

from asyncio import get_running_loop
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self, TypedDict, TypeVar, Unpack, overload

import anyio

from pipeline.api import (
    erasure,
    experiments,
    frames,
    grouping,
    intake,
    maintenance,
    monitoring,
    preview,
    results,
    reviewing,
    templates,
)
from pipeline.api.results import Progress, Summary
from pipeline.api.runtime import Runtime
from pipeline.api.work import WorkRequest
from pipeline.errors import ContractError, UsageError
from pipeline.exports.records import current_items, export
from pipeline.exports.writers import format_of
from pipeline.extraction.job.job import CompiledJob, Job, compiled_job
from pipeline.groups.top import Top, top
from pipeline.keywords import takes
from pipeline.measure.comparison import Comparison
from pipeline.measure.evaluation import Evaluation
from pipeline.measure.probe import Probe
from pipeline.options import (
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
from pipeline.sources.reader import Rows
from pipeline.store.engine.migrate import HEAD
from pipeline.store.queries import reads
from pipeline.store.queries.reads import FailureGroup, Item, Lineage, TaskLineage
from pipeline.store.queries.status import Status
from pipeline.store.queue import effects
from pipeline.worker.revalidation import revalidate
from pipeline.worker.stopping import Stop

__all__ = ["CommandPipeline", "Lineage", "Pipeline", "Status", "TaskLineage", "frame", "run"]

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
    async def enqueue(self, job: Job, rows: Rows, options: EnqueueOptions) -> Summary:
        """`rows` are texts, `(id, text)` pairs or dicts; a frame; a path; or a `SqlSource`."""
        return await intake.take_in(self._runtime, compiled_job(job), rows, options)

    @takes(WorkOptions)
    async def work(self, job: Job | Sequence[Job], options: WorkOptions) -> Summary:
        """Work until nothing is left. If that cannot be, the summary's `stopped` says why."""
        listed: list[Any] = list(job) if isinstance(job, list | tuple) else [job]
        request = WorkRequest.of([compiled_job(each) for each in listed], options, "work")
        await request.check(await self._runtime.database(create=True))
        summary = await grouping.work_with_groups(self._runtime, request, Summary())
        return await grouping.keep_current(self._runtime, request, summary)

    @takes(RunOptions)
    async def run(self, job: Job, rows: Rows, options: RunOptions) -> Summary:
        """`enqueue`, then `work`. `output` gets the input back with the new fields."""
        return await intake.run(self._runtime, compiled_job(job), rows, options)

    async def records(self, job: Job | str, *, after: int | None = None) -> AsyncIterator[Item]:
        """Each document's current record, in the order of `seq`, from beyond `after`.

        Given a `Job`, records are of its own type. One from an earlier version with other
        fields than that type stays plain JSON, as all do when only the job's name is given.
        """
        async for item in current_items(await self._runtime.database(), _name(job), after or 0):
            if not isinstance(job, str):
                item.record = _typed(compiled_job(job), item)
            yield item

    @overload
    async def status(self, job: Job | str, **options: Unpack[_Metrics]) -> Status: ...

    @overload
    async def status(self, job: None = None, **options: Unpack[_Metrics]) -> list[Status]: ...

    async def status(
        self, job: Job | str | None = None, **options: Unpack[_Metrics]
    ) -> Status | list[Status]:
        """How one job stands, or with none named, each of them.

        With `format="prometheus"`, metrics are also written to `output` or to standard output.
        """
        name = None if job is None else _name(job)
        found = await monitoring.statuses(self._runtime, name, StatusOptions(**options))
        return found if job is None else found[0]

    async def failures(self, job: Job | str) -> list[FailureGroup]:
        """Failed documents by code and field, the largest group first."""
        return await (await self._runtime.database()).read(reads.failure_groups, _name(job))

    @takes(ReplayOptions)
    async def replay(self, job: Job, options: ReplayOptions) -> Summary:
        """Queue failed documents again. Given a model, also work through them, and them alone."""
        return await maintenance.replay(self._runtime, compiled_job(job), options)

    @takes(BackfillOptions)
    async def backfill(self, job: Job, options: BackfillOptions) -> Summary:
        """Queue, behind fresh work, the documents that have no record of this version."""
        return await intake.backfill(self._runtime, compiled_job(job), options)

    @takes(ExportOptions)
    async def export(self, job: Job | str, options: ExportOptions) -> results.Exported:
        """Write each document's current record to `output`, or else to standard output."""
        output = None if str(options.output) == "-" else options.path
        self._runtime.check_output(output)
        format, database = format_of(output, options.format), await self._runtime.database()
        return results.Exported(*await export(database, _name(job), output, format, options))

    @takes(GroupOptions)
    async def group(self, job: Job | str, field: str, options: GroupOptions) -> results.Grouped:
        """Map each new value of a field to a theme or an entity, whose id never changes."""
        return await grouping.group(self._runtime, _name(job), field, options)

    @takes(FrameOptions)
    async def frame(self, job: Job | str, options: FrameOptions) -> Any:
        """Each document's current record in a data frame, whose `id` joins to the input's."""
        return await frames.frame(await self._runtime.database(), _name(job), options)

    async def show(self, job: Job | str, id: str) -> Lineage:
        """One document's text and record, with every task and attempt behind it."""
        return await (await self._runtime.database()).read(reads.lineage_of, _name(job), str(id))

    @takes(ReviewOptions)
    async def review(self, job: Job | str, options: ReviewOptions) -> results.ReviewSheet:
        """Write a sheet of records beside their texts, for a person to mark and correct."""
        return await reviewing.review(self._runtime, _name(job), options)

    @takes(ResolveOptions)
    async def resolve(
        self,
        job: Job,
        id: str | None = None,
        record: object = None,
        options: ResolveOptions = ...,  # type: ignore[assignment]
    ) -> reviewing.Resolution:
        """Store a person's record, plain or of the job's type. It holds until the text changes.

        `from_` takes in a whole review sheet, and `undo` gives a document back to the model.
        """
        return await reviewing.resolve(self._runtime, compiled_job(job), id, record, options)

    @takes(RevalidateOptions)
    async def revalidate(self, job: Job, options: RevalidateOptions) -> results.Revalidated:
        """Judge stored replies by today's parser and checks, with no calls."""
        database = await maintenance.database_at_version(self._runtime, compiled_job(job))
        tally = await revalidate(database, compiled_job(job), successes=options.successes)
        return results.Revalidated(**tally)

    async def settle(self, job: Job | str, id: str, *, happened: bool) -> results.Settled:
        """Say whether a side effect that a crash left unknown took place. Then `replay`."""
        database = await self._runtime.database()
        return results.Settled(await database.write(effects.settle, _name(job), str(id), happened))

    @takes(ForgetOptions)
    async def forget(
        self,
        job: Job | str | None = None,
        ids: str | Iterable[str] | None = None,
        options: Any = None,
    ) -> results.Forgotten:
        """Remove documents with their texts, replies and records, but for what others still use."""
        listed = None if ids is None else [ids] if isinstance(ids, str) else list(map(str, ids))
        name = None if job is None else _name(job)
        return await erasure.forget(self._runtime, name, listed, options)

    @takes(DropOptions)
    async def drop(self, job: Job | str, options: DropOptions) -> results.Dropped:
        """Remove a job with its views, or with `queued` only its waiting work. It takes `yes`."""
        return await erasure.drop(self._runtime, _name(job), options)

    @takes(PruneOptions)
    async def prune(self, job: Job | str | None = None, options: Any = None) -> results.Pruned:
        """Drop the old raw replies of one job or of all, and keep the lineage."""
        name = None if job is None else _name(job)
        return results.Pruned(await maintenance.prune(self._runtime, name, options.age))

    @takes(ProbeOptions)
    async def probe(self, job: Job | str, rows: Rows, options: ProbeOptions) -> Comparison[Probe]:
        """Send a sample, to learn how often replies conform and what all the rows would cost."""
        return await experiments.probe(self._runtime, job, rows, options)

    @takes(EvaluateOptions)
    async def evaluate(
        self,
        job: Job | str,
        rows: Rows = (),
        options: EvaluateOptions = ...,  # type: ignore[assignment]
    ) -> Comparison[Evaluation]:
        """Score a job against rows that have an expected record, or against what is `resolved`."""
        return await experiments.evaluate(self._runtime, job, rows, options)

    @takes(TopOptions)
    async def top(self, job: Job | str, field: str, options: TopOptions) -> Top:
        """A field's groups by documents, with their change, their split and a quote."""
        return await (await self._runtime.database()).read(top, _name(job), field, options)

    @takes(ReportOptions)
    async def report(self, job: Job | str, options: ReportOptions) -> results.Report:
        """Write one HTML page about a job; by default, JOB-report.html."""
        return await experiments.report(self._runtime, _name(job), options)

    async def init(self, file: str | Path) -> results.Started:
        """Write a working job to edit, as .py or .toml. It never replaces a file."""
        return templates.init(user_path(file))

    @takes(PromptOptions)
    async def prompt(
        self,
        job: Job,
        text: str | None = None,
        options: PromptOptions = ...,  # type: ignore[assignment]
    ) -> results.Preview:
        """The exact request for a text or a stored document, with its likely cost and no call."""
        return await preview.prompt(self._runtime, compiled_job(job), text, options)

    async def migrate(self) -> results.Migrated:
        """Create the tables or bring them up to date, which entering a `Pipeline` also does."""
        return results.Migrated((await self._runtime.database(create=True)).name, HEAD)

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
        self, db: str, schema: str | None, on_progress: Callable[[Progress], None]
    ) -> None:
        self.stop = Stop()
        self._opened = Runtime(db, schema, stop=self.stop, on_progress=on_progress)

    async def __aenter__(self) -> Self:
        return self


@takes(BlockingRunOptions)
def run(job: Job, rows: Rows, options: BlockingRunOptions) -> Summary:
    """`Pipeline.run`, blocking until it is done. It also works inside a notebook."""

    async def go() -> Summary:
        async with Pipeline(options.db, schema=options.schema) as pipeline:
            return await intake.run(pipeline._runtime, compiled_job(job), rows, options)

    return _blocking(go)


@takes(BlockingFrameOptions)
def frame(job: Job | str, options: BlockingFrameOptions) -> Any:
    """`Pipeline.frame`, blocking until it is done. It also works inside a notebook."""

    async def go() -> Any:
        runtime = Runtime(options.db, options.schema)
        async with runtime.resources:
            return await frames.frame(await runtime.database(), _name(job), options)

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


def _typed(job: CompiledJob, item: Item) -> Any:
    with suppress(ContractError):
        loaded = job.contract.load(item._unabridged or item.record)
        # A field added since must not get its default, as if that had been extracted.
        if item.job_version == job.version:
            return loaded
        published = job.contract.publish(written := job.contract.dump(loaded))
        if item.record in (written, published and published.record):
            return loaded
    return item.record


def _name(job: Job | str) -> str:
    return job if isinstance(job, str) else compiled_job(job).name
