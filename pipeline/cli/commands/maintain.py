"""The commands that change what is stored, and call no model."""

from dataclasses import asdict
from typing import Annotated

import typer

from pipeline.cli.arguments import AnyJob, DocumentId, JobFile, JobName, job_name, load
from pipeline.cli.command import Keywords, opened
from pipeline.cli.output.terminal import tell
from pipeline.display import counted
from pipeline.options import CommonFlags, PruneOptions, RevalidateOptions


async def revalidate(
    job: JobFile, *, options: Annotated[Keywords, RevalidateOptions], common: CommonFlags
) -> None:
    """Run stored replies through today's parser and checks, with no calls."""
    async with opened(common) as pipeline:
        done = await pipeline.revalidate(load(job), **options)
    words = ", ".join(f"{count} {what.replace('_', ' ')}" for what, count in asdict(done).items())
    tell(common, f"{words}.", done)


async def settle(
    job: JobName,
    id: DocumentId,
    happened: Annotated[bool, typer.Option("--happened/--not-happened", help="What you found.")],
    *,
    common: CommonFlags,
) -> None:
    """Say whether a side effect that a crash left unknown took place. Then replay."""
    async with opened(common) as pipeline:
        done = await pipeline.settle(job_name(job), id, happened=happened)
    settled = counted(done.settled, "side effect")
    tell(common, f"Settled {settled}; `pipeline replay` finishes the document.", done)


async def forget(
    job: JobName, ids: Annotated[list[str], typer.Argument(metavar="ID")], *, common: CommonFlags
) -> None:
    """Remove documents with their texts, replies and records, but for what others still use."""
    async with opened(common) as pipeline:
        done = await pipeline.forget(job_name(job), ids)
    tell(common, f"Forgot {counted(done.forgotten, 'document')}.", done)


async def prune(
    job: AnyJob = None, *, options: Annotated[Keywords, PruneOptions], common: CommonFlags
) -> None:
    """Drop old raw replies, and keep the lineage."""
    async with opened(common) as pipeline:
        done = await pipeline.prune(job_name(job) if job else None, **options)
    tell(common, f"Dropped the raw reply of {counted(done.pruned, 'attempt')}.", done)


async def migrate(*, common: CommonFlags) -> None:
    """Create the tables, or bring them up to date. Other commands do so as they need."""
    async with opened(common) as pipeline:
        done = await pipeline.migrate()
    tell(common, f"{done.database} is at format {done.format}.", done)
