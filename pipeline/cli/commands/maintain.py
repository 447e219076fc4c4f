"""The commands that change what is stored, and call no model."""

from dataclasses import asdict
from typing import Annotated

import typer

from pipeline.cli.arguments import AnyJob, DocumentId, JobFile, JobName, job_name, load
from pipeline.cli.command import Keywords, opened
from pipeline.cli.output.terminal import print_result
from pipeline.display import clipped, counted
from pipeline.options.methods import DropOptions, ForgetOptions, PruneOptions, RevalidateOptions
from pipeline.options.sections import CommonFlags


async def revalidate(
    job: JobFile, *, options: Annotated[Keywords, RevalidateOptions], common: CommonFlags
) -> None:
    """Run stored replies through today's parser and checks, with no calls."""
    async with opened(common) as pipeline:
        done = await pipeline.revalidate(load(job), **options)
    words = ", ".join(f"{count} {what.replace('_', ' ')}" for what, count in asdict(done).items())
    print_result(common, f"{words}.", done)


async def settle(
    job: JobName,
    id: DocumentId,
    happened: Annotated[
        bool, typer.Option("--happened/--not-happened", help="Whether the side effect took place.")
    ],
    *,
    common: CommonFlags,
) -> None:
    """Say whether a side effect that a crash left unknown took place. Then replay."""
    async with opened(common) as pipeline:
        done = await pipeline.settle(job_name(job), id, happened=happened)
    settled = counted(done.settled, "side effect")
    print_result(common, f"Settled {settled}; `pipeline replay` finishes the document.", done)


async def forget(
    job: Annotated[
        str | None, typer.Argument(metavar="JOB", help="Leave it out with --all-jobs.")
    ] = None,
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID", help="Documents' ids.")] = None,
    *,
    options: Annotated[Keywords, ForgetOptions],
    common: CommonFlags,
) -> None:
    """Remove documents with their texts, replies and records. What other documents use stays.

    Examples:
      pipeline forget feedback 1041 1042
      pipeline forget --all-jobs --where customer_id=77 --for-good
    """
    if options["all_jobs"] and job is not None:
        ids, job = [job, *(ids or ())], None
    async with opened(common) as pipeline:
        done = await pipeline.forget(job and job_name(job), ids or None, **options)
    lines = [
        f"{'Would forget' if done.dry_run else 'Forgot'} {counted(done.forgotten, 'document')}."
    ]
    if done.dry_run or job is None or len(done.ids) > 1:
        lines += [f"{name}: {clipped(', '.join(ids), 500)}" for name, ids in done.ids.items()]
    if done.missing:
        lines.append(f"Not there: {clipped(', '.join(done.missing), 500)}")
    print_result(common, "\n".join(lines), done)


async def drop(
    job: JobName, *, options: Annotated[Keywords, DropOptions], common: CommonFlags
) -> None:
    """Remove a job with its documents, records and views, or only its waiting work.

    Examples:
      pipeline drop feedback --dry-run
      pipeline drop feedback --queued --yes
    """
    async with opened(common) as pipeline:
        done = await pipeline.drop(job_name(job), **options)
    verb, documents = (
        "Would drop" if done.dry_run else "Dropped",
        counted(done.documents, "document"),
    )
    if options["queued"]:
        words = f"{verb} the waiting work of {documents}."
    else:
        views = ", ".join(done.views) or "no views"
        words = f"{verb} {done.job}: {documents}, {counted(done.records, 'record')} and {views}."
    print_result(common, words, done)


async def prune(
    job: AnyJob = None, *, options: Annotated[Keywords, PruneOptions], common: CommonFlags
) -> None:
    """Drop old raw replies, and keep the lineage."""
    async with opened(common) as pipeline:
        done = await pipeline.prune(job_name(job) if job else None, **options)
    print_result(common, f"Dropped the raw reply of {counted(done.pruned, 'attempt')}.", done)


async def migrate(*, common: CommonFlags) -> None:
    """Create the tables, or bring them up to date. Other commands do so as they need."""
    async with opened(common) as pipeline:
        done = await pipeline.migrate()
    print_result(common, f"{done.database} is at format {done.format}.", done)
