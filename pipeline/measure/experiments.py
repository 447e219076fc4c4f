"""`probe` and `eval`: drawing a sample, sending it, and writing each text beside its record."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import chain, cycle, islice
from operator import or_
from pathlib import Path

from anyio import to_thread

from pipeline.display import counted
from pipeline.errors import UsageError
from pipeline.exports.layout import Column
from pipeline.exports.writers import format_of, open_table
from pipeline.extraction.job.example_files import ExampleTexts
from pipeline.extraction.job.job import Job
from pipeline.intake.protection import protection_for
from pipeline.intake.reader import Rows, locations_of
from pipeline.intake.rows import Row
from pipeline.measure.comparison import Comparison, M
from pipeline.measure.evaluation import Evaluation
from pipeline.measure.labels import Labelling
from pipeline.measure.probe import Probe
from pipeline.measure.reviewed import reviewed_rows
from pipeline.measure.sampling import Sample
from pipeline.measure.trials import Sender, Series, Trial, Variant, variants_of
from pipeline.options.methods import EvaluateOptions, ExperimentOptions, ProbeOptions, WorkOptions
from pipeline.worker.runtime import Runtime, refuse_unmasked_examples
from pipeline.worker.session import check_models, open_session
from pipeline.worker.summary import Progress

log = logging.getLogger("pipeline")

_COLUMNS = ("id", "variant", "text", "record", "error", "first_reply", "first_error")


async def probe(
    runtime: Runtime, job: Job | str, rows: Rows, options: ProbeOptions
) -> Comparison[Probe]:
    variants = await _checked_variants(runtime, job, rows, options)
    if options.batch:
        check_models([variant.model for variant in variants], WorkOptions(batch=True))
    sample = Sample(options.trials, options.seed, each_text_once=True, pack_by=options.pack_by)
    await sample.draw_from(rows, options.with_columns_of(variants[0].job.definition))
    await sample.drop_forgotten(await runtime.database_if_any(), variants[0].job.name)
    drawn = list(islice(cycle(sample.rows), options.trials))
    measured = await _send(runtime, "probe", options, variants, rows, drawn, options.repeat)
    assess = partial(Probe.of, sample=sample, batch=options.batch)
    return await to_thread.run_sync(_conclude, measured, assess, options, None)


async def evaluate(
    runtime: Runtime, job: Job | str, rows: Rows, options: EvaluateOptions
) -> Comparison[Evaluation]:
    variants = await _checked_variants(runtime, job, rows, options)
    # A model is shown its examples' answers. All variants leave out all, to be scored alike.
    first, examples = variants[0].job, ExampleTexts(chain(*map(_example_texts, variants)))
    sample = Sample(options.limit, options.seed, each_text_once=False, without=examples)
    if reviewed := await reviewed_rows(runtime, first, rows, options):
        sample.add(reviewed.rows)
    else:
        await sample.draw_from(rows, options.with_columns_of(first.definition))
    await sample.drop_forgotten(await runtime.database_if_any(), first.name)
    if not sample.rows:
        raise UsageError(
            "Every labelled row is one of the job's examples, which are not scored: "
            "label more rows, or give the job fewer examples."
        )
    if sample.left_out:
        words = "Left out %s among the examples, whose answers the model is shown."
        log.info(words, counted(sample.left_out, "row"))
    labellings = {v.job: Labelling(v.job, options, reviewed and reviewed.seen) for v in variants}
    for labelling in labellings.values():
        labelling.check(sample.rows)
    measured = await _send(runtime, "eval", options, variants, rows, sample.rows)

    def assess(series: Series) -> Evaluation:
        return Evaluation.of(series, labellings[series.job], sample.left_out)

    return await to_thread.run_sync(_conclude, measured, assess, options, labellings[first])


def _example_texts(variant: Variant) -> list[str]:
    is_local = variant.model.name.partition(":")[0] == "local"
    more = variant.job.definition.local_examples if is_local else ()
    return [text for text, _ in (*variant.job.examples, *more)]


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
    """Send each row `times` times under one variant after another, all within one budget."""
    began, ended = time.monotonic(), Counter[bool]()

    def show_progress(trial: Trial) -> None:
        ended[trial.succeeded] += 1
        remaining = max(0, len(variants) * len(rows) * times - ended.total())
        per_second = ended.total() / max(time.monotonic() - began, 0.001)
        if runtime.on_progress:
            runtime.on_progress(Progress(ended[True], ended[False], remaining, per_second))

    # Workers share quotas through the database, but only a named budget is reason to create one.
    settings = variants[0].settings
    has_budget = settings.budget is not None
    database = await (runtime.database(create=True) if has_budget else runtime.database_if_any())
    # Whatever one of the jobs masks stays masked, or to compare two would undo it.
    masks = [(await protection_for(database, v.job, options, given, [rows])).mask for v in variants]
    named = [variant.model for variant in variants]
    models = [model for number, model in enumerate(named) if model not in named[:number]]
    measured, mask, stop = [], reduce(or_, masks), runtime.stop
    for variant in variants:
        refuse_unmasked_examples(variant.job, mask)
    async with open_session(models, settings, database, command=command, stop=stop) as session:
        for variant in variants:
            route = session.caller.routes[models.index(variant.model)]
            sender = Sender(variant, session.branch(route, variant.settings), mask, show_progress)
            measured.append(series := await sender.send(rows, times))
            if series.stopped and series.stopped.code == "max_cost":
                session.stop.request(series.stopped)
    return measured


def _conclude(
    measured: list[Series],
    assess: Callable[[Series], M],
    options: ExperimentOptions,
    labelling: Labelling | None,
) -> Comparison[M]:
    if options.path:
        _write_trials(options.path, measured, labelling)
    return Comparison.of(measured, assess, options)


def _write_trials(path: Path, measured: Sequence[Series], labelling: Labelling | None) -> None:
    """Write each text beside its record. The variants' rows for one text stand together."""
    names = [*_COLUMNS, "expected"] if labelling else _COLUMNS
    columns = [Column(name, "json" if name in ("record", "expected") else "text") for name in names]
    rows = [(trial, series.label) for series in measured for trial in series.trials]
    rows.sort(key=lambda row: (row[0].row.origin.name, row[0].row.number))
    with open_table(path, format_of(path, None), columns) as write:
        for trial, label in rows:
            row, error = trial.row, trial.error and f"{trial.error.code}: {trial.error}"
            expected = [labelling.written(row)] if labelling else []
            write([row.id, label, row.text, trial.record, error, *_first_miss(trial), *expected])


def _first_miss(trial: Trial) -> tuple[str | None, str | None]:
    for first in trial.first_replies:
        if first.reply and first.verdict.error:
            return first.reply.written or first.reply.text, str(first.verdict.error)
    return None, None
