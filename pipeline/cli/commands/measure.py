"""The commands that measure a job before a run, and picture it after."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pipeline.cli.arguments import Inputs, JobFile, JobName, job_name, rows_from
from pipeline.cli.command import Keywords, opened
from pipeline.cli.output.terminal import Exit, log, print_json
from pipeline.errors import UsageError
from pipeline.options.methods import EvaluateOptions, ProbeOptions, ReportOptions
from pipeline.options.sections import CommonFlags, QueryFlags

if TYPE_CHECKING:
    from pipeline import SqlSource
    from pipeline.measure.comparison import Comparison


async def probe(
    job: JobFile,
    inputs: Inputs = None,
    *,
    sql: QueryFlags,
    options: Annotated[Keywords, ProbeOptions],
    common: CommonFlags,
) -> Exit:
    """Send a sample, and say how often replies conform and what the whole input would cost.

    Examples:
      pipeline probe feedback reviews.csv --model openai:gpt-6-luna --trials 50
    """
    async with opened(common) as pipeline:
        comparison = await pipeline.probe(job, _rows(inputs, sql), **options)
    return _print_comparison(comparison, common)


async def eval(
    job: JobFile,
    inputs: Inputs = None,
    *,
    sql: QueryFlags,
    options: Annotated[Keywords, EvaluateOptions],
    common: CommonFlags,
) -> Exit:
    """Score a job against rows that have an expected record, which may be partial.

    Examples:
      pipeline eval feedback labelled.jsonl --model openai:gpt-6-luna --min-lower-bound 0.8
      pipeline eval feedback review.xlsx --min-lower-bound sentiment=0.9
      pipeline eval edited.py --resolved --versus job.py --model openai:gpt-6-luna
    """
    async with opened(common) as pipeline:
        rows = rows_from(inputs, sql) if options["resolved"] else _rows(inputs, sql)
        comparison = await pipeline.evaluate(job, rows, **options)
    return _print_comparison(comparison, common)


async def report(
    job: JobName, *, options: Annotated[Keywords, ReportOptions], common: CommonFlags
) -> None:
    """Write one HTML page about a job; by default, JOB-report.html."""
    async with opened(common) as pipeline:
        done = await pipeline.report(job_name(job), **options)
    if common.as_json:
        print_json(done)
    else:
        log.info("Wrote %s.", done.file)


def _rows(inputs: list[Path] | None, sql: QueryFlags) -> "list[Path] | SqlSource":
    if rows := rows_from(inputs, sql):
        return rows
    raise UsageError("Name the documents: either files, or --source with --query.")


def _print_comparison(comparison: "Comparison[Any]", common: CommonFlags) -> Exit:
    from pipeline.cli.output.measurements import print_comparison

    if common.as_json:
        print_json(comparison.as_json())
    else:
        print_comparison(comparison)
    if comparison.stopped:
        words = "Stopped early, so these figures are partial. %s"
        log.log(comparison.stopped.log_level, words, comparison.stopped)
        return Exit.STOPPED
    for missed in comparison.missed_bounds:
        words = "The lower bound of %s is %.3f, which is below --min-lower-bound %g."
        log.error(words, missed.field or "the score", missed.lower_95, missed.bound)
    is_unmeasured = comparison.best.score.value is None
    return Exit.FAILURES if comparison.missed_bounds or is_unmeasured else Exit.DONE
