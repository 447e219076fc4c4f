"""The commands that measure a job before a run, and picture it after."""

import time
from collections import Counter
from contextlib import AsyncExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipeline.cli import terminal
from pipeline.cli.command import Exit
from pipeline.cli.options import (
    Columns,
    Common,
    JobFile,
    JobName,
    ModelOptions,
    OutputFile,
    Pacing,
    flag_only,
    job_name,
    load_rules,
    refuse_to_overwrite,
    setting,
)
from pipeline.cli.progress import showing_progress
from pipeline.cli.terminal import log, print_json
from pipeline.errors import NoDatabase, UsageError

if TYPE_CHECKING:
    from pipeline.measure.comparison import Comparison
    from pipeline.measure.sampling import Sample
    from pipeline.measure.series import Series
    from pipeline.measure.trial import Trial
    from pipeline.measure.variants import Variant
    from pipeline.sources.rows import Row
    from pipeline.store.engine.database import Database


@dataclass
class Contenders(ModelOptions):
    model: Annotated[
        list[str] | None,
        setting("--model", "Repeat it to compare models. Default: local.", "PROVIDER:NAME"),
    ] = None


@dataclass
class Experiment:
    strategy: Annotated[
        list[str] | None,
        setting("--strategy", "auto, native, tool, json or prompt. Repeat it to compare.", "NAME"),
    ] = None
    versus: Annotated[
        list[str] | None, flag_only("--versus", "A further job to compare.", "JOB")
    ] = None
    seed: Annotated[int, setting("--seed", "Decides which documents are sampled.")] = 0
    min_lower_bound: Annotated[
        float | None, setting("--min-lower-bound", "Exit with 4 if the lower bound is below this.")
    ] = None
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="Each text beside its record."),
    ] = None

    def variants(self, job: str, models: Contenders, pacing: Pacing) -> list["Variant"]:
        """Checks all that can be checked before the input is read."""
        from pipeline.exports.writers import check_writable, format_of
        from pipeline.measure.variants import variants_of

        if not 0 <= (self.min_lower_bound or 0) < 1:
            raise UsageError("--min-lower-bound is a share below 1, such as 0.8.")
        if self.output:
            format_of(self.output, None)
            check_writable(self.output)
        jobs = {name: load_rules(name) for name in (job, *(self.versus or ()))}
        options = models.options() | asdict(pacing)
        return variants_of(jobs, models.model or (), self.strategy or (), options)


@dataclass
class Input:
    inputs: Annotated[
        list[str] | None,
        typer.Argument(metavar="INPUT", help="Files or folders; - is standard input."),
    ] = None
    source: Annotated[str | None, setting("--source", "A database to read.", "URL")] = None
    query: Annotated[str | None, setting("--query", "Its rows are the documents.", "SQL")] = None

    async def fill(self, sample: "Sample", columns: Columns) -> None:
        from pipeline.sources.sql.query import SqlSource

        if bool(self.inputs) == bool(self.source):
            raise UsageError("Name the documents: either files, or --source with --query.")
        source = self.inputs or SqlSource(str(self.source), self.query or "")
        await sample.draw_from(source, columns.read_options())


async def probe(
    job: JobFile,
    given: Input,
    trials: Annotated[int, setting("--trials", "How many documents to send.")] = 20,
    repeat: Annotated[int, setting("--repeat", "Send each this many times.", "N")] = 1,
    *,
    experiment: Experiment,
    common: Common,
    models: Contenders,
    pacing: Pacing,
    columns: Columns,
) -> Exit:
    """Send a sample, and say how often replies conform and what the whole input would cost."""
    from pipeline.cli.measuring_output import probe_view, show
    from pipeline.measure.comparison import Comparison
    from pipeline.measure.probe import Probe
    from pipeline.measure.sampling import Sample

    _require_positive(trials=trials, repeat=repeat)
    refuse_to_overwrite(experiment.output, common.db, given.source, *(given.inputs or ()))
    variants = experiment.variants(job, models, pacing)
    sample = Sample(trials, experiment.seed, each_text_once=True)
    await given.fill(sample, columns)
    measured = await _send("probe", variants, sample.repeated_to(trials), common, repeat)
    comparison = Comparison([Probe.of(series, sample) for series in measured])
    if not common.json:
        show(probe_view(comparison))
    return _conclude(comparison, experiment, common)


async def evaluate(
    job: JobFile,
    given: Input,
    expected_field: Annotated[
        str, setting("--expected-field", "The column of expected records.")
    ] = "expected",
    only: Annotated[
        list[str] | None, flag_only("--only", "Score only these items.", "LIST.KEY=A,B")
    ] = None,
    limit: Annotated[int | None, flag_only("--limit", "Score a sample of this size.")] = None,
    *,
    experiment: Experiment,
    common: Common,
    models: Contenders,
    pacing: Pacing,
    columns: Columns,
) -> Exit:
    """Score a job against rows that have an expected record, which may be partial."""
    from pipeline.cli.measuring_output import evaluation_view, show
    from pipeline.measure.comparison import Comparison
    from pipeline.measure.evaluation import Evaluation
    from pipeline.measure.labels import Labelling
    from pipeline.measure.sampling import Sample

    _require_positive(limit=limit)
    refuse_to_overwrite(experiment.output, common.db, given.source, *(given.inputs or ()))
    variants = experiment.variants(job, models, pacing)
    labellings = {v.job: Labelling(v.job, expected_field, only or ()) for v in variants}
    sample = Sample(limit, experiment.seed, each_text_once=False)
    await given.fill(sample, columns)
    for labelling in labellings.values():
        labelling.check(sample.rows)
    measured = await _send("eval", variants, sample.rows, common)
    comparison = Comparison([Evaluation.of(series, labellings[series.job]) for series in measured])
    if not common.json:
        show(evaluation_view(comparison))
    return _conclude(comparison, experiment, common, expected_field)


async def report(
    job: JobName,
    output: OutputFile = None,
    documents: Annotated[int, setting("--documents", "How many to show in full.")] = 200,
    *,
    common: Common,
) -> None:
    """Write one HTML page about a job; by default, JOB-report.html."""
    from pipeline.exports.destination import check_writable, open_destination
    from pipeline.measure.report.contents import gather
    from pipeline.measure.report.page import render
    from pipeline.store.engine.database import Database

    if documents < 0:
        raise UsageError(f"--documents must be 0 or more, not {documents}.")
    name = job_name(job)
    check_writable(output)
    refuse_to_overwrite(output, common.db)
    async with Database(common.db, create=False) as database:
        page = render(await database.read(gather, name, documents)).encode()
    output = output or Path(f"{name}-report.html")
    with open_destination(output) as stream:
        stream.write(page)
    if common.json:
        print_json({"job": name, "file": str(output), "bytes": len(page)})
    else:
        log.info("Wrote %s.", output)


def _require_positive(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and count < 1:
            raise UsageError(f"--{name} must be at least 1, not {count}.")


async def _send(
    command: str, variants: list["Variant"], rows: list["Row"], common: Common, times: int = 1
) -> list["Series"]:
    from pipeline.api.working import Progress
    from pipeline.measure.sending import send

    began, ended = time.monotonic(), Counter[bool]()

    def note(trial: "Trial") -> None:
        ended[trial.succeeded] += 1
        remaining = max(0, len(variants) * len(rows) * times - ended.total())
        per_second = ended.total() / max(time.monotonic() - began, 0.001)
        show(Progress(ended[True], ended[False], remaining, per_second))

    async with AsyncExitStack() as stack:
        database = await _shared_database(stack, common.db, variants[0].settings.budget)
        show = stack.enter_context(showing_progress(common.log_format))
        stop = terminal.stop()
        return await send(
            variants, rows, database, command=command, times=times, stop=stop, on_trial=note
        )


async def _shared_database(
    stack: AsyncExitStack, location: str, budget: str | None
) -> "Database | None":
    """Where workers share quotas and budgets. Only a named budget is reason to create one."""
    from pipeline.store.engine.database import Database

    try:
        return await stack.enter_async_context(Database(location, create=budget is not None))
    except NoDatabase:
        return None


def _conclude(
    comparison: "Comparison[Any]",
    experiment: Experiment,
    common: Common,
    expected_field: str | None = None,
) -> Exit:
    from pipeline.measure.readout import write_readout

    if common.json:
        print_json(comparison.as_json())
    if experiment.output:
        write_readout(experiment.output, [v.series for v in comparison.variants], expected_field)
    if comparison.stopped:
        log.error("Stopped early, so these figures are partial. %s", comparison.stopped)
        return Exit.STOPPED
    if not comparison.reaches(bound := experiment.min_lower_bound or 0):
        lower = comparison.best.score.lower
        if bound:
            log.error("The lower bound of %.3f is below --min-lower-bound %g.", lower, bound)
        return Exit.FAILURES
    return Exit.DONE
