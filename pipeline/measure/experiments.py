"""`probe` and `eval`: drawing a sample, sending it, and writing each text beside its record."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from pathlib import Path

from anyio import to_thread

from pipeline.contract.parsing.shapes import Shape
from pipeline.contract.schema.walk import Json
from pipeline.errors import UsageError
from pipeline.exports.layout import Column
from pipeline.exports.writers import format_of, open_table
from pipeline.extraction.job.job import CompiledJob, Job
from pipeline.intake.protection import protection_for
from pipeline.intake.reader import Rows, files_of, locations_of
from pipeline.intake.rows import Row
from pipeline.measure import reviewed
from pipeline.measure.comparison import Comparison
from pipeline.measure.evaluation import Evaluation
from pipeline.measure.labels import Labelling
from pipeline.measure.probe import Probe
from pipeline.measure.sampling import Sample
from pipeline.measure.trials import Series, Trial, Variant, send, variants_of
from pipeline.options.methods import EvaluateOptions, ExperimentOptions, ProbeOptions, WorkOptions
from pipeline.paths import user_path
from pipeline.review import queries
from pipeline.worker.runtime import Runtime
from pipeline.worker.session import check_models
from pipeline.worker.summary import Progress

_COLUMNS = [
    Column("id", "text"),
    Column("variant", "text"),
    Column("text", "text"),
    Column("record", "json"),
    Column("error", "text"),
    Column("first_reply", "text"),
    Column("first_error", "text"),
]


async def probe(
    runtime: Runtime, job: Job | str, rows: Rows, options: ProbeOptions
) -> Comparison[Probe]:
    variants = await _checked_variants(runtime, job, rows, options)
    if options.batch:
        check_models([variant.model for variant in variants], WorkOptions(batch=True))
    sample = Sample(options.trials, options.seed, each_text_once=True, pack_by=options.pack_by)
    await sample.draw_from(rows, options.with_columns_of(variants[0].job.definition))
    drawn = sample.repeated_to(options.trials)
    measured = await _send(runtime, "probe", options, variants, rows, drawn, options.repeat)
    if options.path:
        await to_thread.run_sync(write_readout, options.path, measured, None)
    return await to_thread.run_sync(
        Comparison.of,
        measured,
        lambda series: Probe.of(series, sample, batch=options.batch),
        options,
    )


async def evaluate(
    runtime: Runtime, job: Job | str, rows: Rows, options: EvaluateOptions
) -> Comparison[Evaluation]:
    variants = await _checked_variants(runtime, job, rows, options)
    sample = Sample(options.limit, options.seed, each_text_once=False)
    seen = await _draw_labelled(sample, runtime, variants[0].job, rows, options)
    labellings = {v.job: Labelling(v.job, options, seen) for v in variants}
    drawn = sample.rows
    for labelling in labellings.values():
        labelling.check(drawn)
    measured = await _send(runtime, "eval", options, variants, rows, drawn)
    if options.path:
        expected_of = labellings[variants[0].job].written
        await to_thread.run_sync(write_readout, options.path, measured, expected_of)
    return await to_thread.run_sync(
        Comparison.of,
        measured,
        lambda series: Evaluation.of(series, labellings[series.job]),
        options,
    )


async def _draw_labelled(
    sample: Sample, runtime: Runtime, job: CompiledJob, rows: Rows, options: EvaluateOptions
) -> dict[str, Shape] | None:
    """Fill the sample, and return what `Labelling` takes as `seen`."""
    if options.resolved:
        if rows:
            raise UsageError("--resolved takes the stored documents: give no input with it.")
        database = await runtime.database()
        sample.add(await reviewed.stored_rows(database, job.name, options.expected_field))
        schemas = await database.read(queries.schemas_seen, job.name)
        return {id: Shape.of(schema) for id, schema in schemas.items()}
    paths = list(map(user_path, files_of(rows)))
    if paths and all([await to_thread.run_sync(reviewed.is_sheet, p, options) for p in paths]):
        for path in paths:
            sample.add(
                await reviewed.sheet_rows(await runtime.database_if_any(), job, path, options)
            )
        return {}
    await sample.draw_from(rows, options.with_columns_of(job.definition))
    return None


async def _checked_variants(
    runtime: Runtime, job: Job | str, rows: Rows, options: ExperimentOptions
) -> list[Variant]:
    runtime.check_output(options.path, *locations_of(rows, options.path, options))
    if options.path:
        format_of(options.path, None)
    return await variants_of(await runtime.database_if_any(), job, options)


async def _send(
    runtime: Runtime,
    command: str,
    options: ExperimentOptions,
    variants: list[Variant],
    given: Rows,
    rows: list[Row],
    times: int = 1,
) -> list[Series]:
    began, ended = time.monotonic(), Counter[bool]()

    def note(trial: Trial) -> None:
        ended[trial.succeeded] += 1
        remaining = max(0, len(variants) * len(rows) * times - ended.total())
        per_second = ended.total() / max(time.monotonic() - began, 0.001)
        if runtime.on_progress:
            runtime.on_progress(Progress(ended[True], ended[False], remaining, per_second))

    # Workers share quotas through the database, but only a named budget is reason to create one.
    has_budget = variants[0].settings.budget is not None
    database = await (runtime.database(create=True) if has_budget else runtime.database_if_any())
    # Whatever one of the jobs masks stays masked, or to compare two would undo it.
    mask = reduce(
        or_,
        [(await protection_for(database, v.job, options, given, [rows])).mask for v in variants],
    )
    variants = [replace(variant, mask=mask) for variant in variants]
    return await send(
        variants, rows, database, command=command, times=times, stop=runtime.stop, on_trial=note
    )


def write_readout(
    path: Path, measured: Sequence[Series], expected_of: Callable[[Row], Json] | None
) -> None:
    """Write each text beside its record. The variants' rows for one text stand together."""
    columns = [*_COLUMNS, Column("expected", "json")] if expected_of else _COLUMNS
    rows = [(trial, series.label) for series in measured for trial in series.trials]
    rows.sort(key=lambda row: (row[0].row.origin.name, row[0].row.number))
    with open_table(path, format_of(path, None), columns) as write:
        for trial, label in rows:
            row, error = trial.row, trial.error and f"{trial.error.code}: {trial.error}"
            expected = [expected_of(row)] if expected_of else []
            write([row.id, label, row.text, trial.record, error, *_first_miss(trial), *expected])


def _first_miss(trial: Trial) -> tuple[str | None, str | None]:
    for first in trial.first_replies:
        if first.reply and first.verdict.error:
            return first.reply.written or first.reply.text, str(first.verdict.error)
    return None, None
