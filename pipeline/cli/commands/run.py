"""The commands that queue documents and work through them."""

from typing import Annotated

import typer

from pipeline.cli.arguments import Inputs, JobFile, load, rows_from
from pipeline.cli.command import Keywords, opened
from pipeline.cli.output.summary import print_summary
from pipeline.cli.output.terminal import Exit
from pipeline.errors import UsageError
from pipeline.options.methods import (
    BackfillOptions,
    EnqueueOptions,
    ReplayOptions,
    RunOptions,
    WorkOptions,
)
from pipeline.options.sections import CommonFlags, CursorFlags, FailureFlags


async def run(
    job: JobFile,
    inputs: Inputs = None,
    *,
    options: Annotated[Keywords, RunOptions, "follow"],
    sql: CursorFlags,
    tolerance: FailureFlags,
    common: CommonFlags,
) -> Exit:
    """Enqueue, work until nothing is left, and summarise.

    With -o, write the input back as a table with the new fields and an error column.

    Examples:
      pipeline run feedback reviews.csv --model openai:gpt-6-luna -o out.xlsx
      pipeline run news articles/ --model openai:gpt-6-luna --batch --max-cost 20
    """
    loaded, rows = load(job), rows_from(inputs, sql)
    if "output" in options and not rows:
        raise UsageError("-o writes an input back: name one, or use `pipeline export`.")
    if options["redo"] and not rows:
        raise UsageError("--redo needs an input: name one, or use `pipeline backfill --redo`.")
    async with opened(common) as pipeline:
        summary = await pipeline.run(loaded, rows, **_tolerating(options, tolerance))
    return print_summary(summary, common, tolerance, worked=not summary.dry_run)


async def enqueue(
    job: JobFile,
    inputs: Inputs = None,
    *,
    options: Annotated[Keywords, EnqueueOptions],
    sql: CursorFlags,
    tolerance: FailureFlags,
    common: CommonFlags,
) -> Exit:
    """Queue documents for workers. A model is needed only to price a dry run.

    Examples:
      pipeline enqueue feedback reviews.csv --dry-run --model openai:gpt-6-luna
    """
    loaded, rows = load(job), rows_from(inputs, sql)
    if not rows:
        raise UsageError("There is nothing to enqueue: name a file, - for stdin, or --source.")
    async with opened(common) as pipeline:
        summary = await pipeline.enqueue(loaded, rows, **options)
    return print_summary(summary, common, tolerance, worked=False)


async def work(
    jobs: Annotated[list[str], typer.Argument(metavar="JOB", help="Built-in jobs or files.")],
    *,
    options: Annotated[Keywords, WorkOptions],
    tolerance: FailureFlags,
    common: CommonFlags,
) -> Exit:
    """Work through the queue. Any number of workers can share one database.

    Examples:
      pipeline work feedback news --model openai:gpt-6-luna --rpm 4000 --follow
    """
    loaded = [load(job) for job in jobs]
    async with opened(common) as pipeline:
        summary = await pipeline.work(loaded, **_tolerating(options, tolerance))
    return print_summary(summary, common, tolerance, worked=True)


async def replay(
    job: JobFile,
    *,
    options: Annotated[Keywords, ReplayOptions, "follow"],
    tolerance: FailureFlags,
    common: CommonFlags,
) -> Exit:
    """Queue failed documents for a new round. With --model, also work through just those.

    Examples:
      pipeline replay feedback --code schema_violation --model openai:gpt-6.3-astra
    """
    if works := "model" in options:
        options = _tolerating(options, tolerance)
    async with opened(common) as pipeline:
        summary = await pipeline.replay(load(job), **options)
    return print_summary(summary, common, tolerance, worked=works, points_to_work=True)


async def backfill(
    job: JobFile, *, options: Annotated[Keywords, BackfillOptions], common: CommonFlags
) -> Exit:
    """Queue, behind fresh work, the documents that have no record of the job's version.

    Examples:
      pipeline backfill feedback --since 2026-03-01 --dry-run
      pipeline backfill edited.py --sample 200
    """
    async with opened(common) as pipeline:
        summary = await pipeline.backfill(load(job), **options)
    return print_summary(
        summary, common, FailureFlags(), worked=False, points_to_work=True, is_backfill=True
    )


def _tolerating(options: Keywords, tolerance: FailureFlags) -> Keywords:
    """Add `keep_going` if --max-failed allows most documents to fail."""
    accepts_most = tolerance.max_failed.endswith("%") and tolerance.allowed(100) > 50
    return options | {"keep_going": options["keep_going"] or accepts_most}
