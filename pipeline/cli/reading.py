"""The commands that only read."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli.options import (
    Common,
    DocumentId,
    Format,
    JobName,
    OutputFile,
    job_name,
    refuse_to_overwrite,
    setting,
)
from pipeline.cli.terminal import log, print_json, say
from pipeline.display import counted, dollars, duration

if TYPE_CHECKING:
    from pipeline.store.queries.status import Status


async def status(
    job: Annotated[str | None, typer.Argument(metavar="JOB")] = None, *, common: Common
) -> None:
    """Show how far a job is, who works on it and what it has cost."""
    from pipeline.store.engine.database import Database
    from pipeline.store.queries.status import status as status_of
    from pipeline.store.queue import jobs

    async with Database(common.db, create=False) as database:
        names = [job_name(job)] if job else await database.read(jobs.names)
        found = [await database.read(status_of, name) for name in names]
    if common.json:
        print_json(found[0] if job else {"jobs": found})
    else:
        say("\n\n".join(map(_describe, found)) or "There are no jobs yet.")


async def export(
    job: JobName,
    output: OutputFile = None,
    format: Format = None,
    after: Annotated[int, setting("--after", "Only records beyond this seq.", "SEQ")] = 0,
    *,
    common: Common,
) -> None:
    """Write each document's current record; by default, JSON Lines to standard output."""
    from pipeline.exports import records
    from pipeline.exports.writers import format_of
    from pipeline.store.engine.database import Database

    output = None if str(output) == "-" else output
    refuse_to_overwrite(output, common.db)
    name, format = job_name(job), format_of(output, format)
    async with Database(common.db, create=False) as database:
        count, seq = await records.export(database, name, output, format, after)
    if output and common.json:
        print_json({"records": count, "seq": seq})
    elif output:
        log.info("Wrote %s to %s, up to seq %d.", counted(count, "record"), output, seq)


async def show(job: JobName, id: DocumentId, *, common: Common) -> None:
    """Show one document: its text with the mentions marked, its record and its lineage."""
    from dataclasses import asdict

    from pipeline.cli.story import print_story
    from pipeline.store.engine.database import Database
    from pipeline.store.queries import reads

    async with Database(common.db, create=False) as database:
        story = await database.read(reads.lineage_of, job_name(job), id)
    print_json(asdict(story)) if common.json else print_story(story)


async def failures(job: JobName, *, common: Common) -> None:
    """Group the failed documents by cause, with a sample of each."""
    from pipeline.store.engine.database import Database
    from pipeline.store.queries import reads

    async with Database(common.db, create=False) as database:
        groups = await database.read(reads.failure_groups, job_name(job))
    if common.json:
        print_json({"failed": sum(g.count for g in groups), "groups": list(map(asdict, groups))})
        return
    for group in groups:
        message = group.sample_message.replace("\n", "\n        ")
        say(f"{group.count:>6}  {group.code}  {group.field or ''}".rstrip())
        say(f"        such as {group.sample_id}: {message}")
    if not groups:
        say("No document has failed.")


def _describe(job: "Status") -> str:
    unpriced = f" and {job.unpriced_calls} unpriced" if job.unpriced_calls and job.cost else ""
    lines = [
        f"{job.job} (version {job.version}): {counted(job.documents, 'document')}",
        ", ".join(f"{getattr(job, s)} {s}" for s in ("succeeded", "failed", "running", "queued")),
        f"{counted(job.calls, 'call')}, {job.input_tokens} tokens in, {job.output_tokens} out, "
        f"{dollars(job.cost)}{unpriced}",
    ]
    if job.parked:
        lines.append(f"{job.parked} of the queued wait under an earlier version, for `backfill`")
    if job.pending_batches:
        lines.append(f"batches pending: {job.pending_batches}")
    if job.oldest_waiting_seconds is not None:
        lines.append(f"the oldest has waited {duration(job.oldest_waiting_seconds)}")
    if job.seconds_left:
        lines.append(f"{job.per_second:.1f} documents/s, {duration(job.seconds_left)} left")
    lines += [
        f"worker {worker.pid} on {worker.host}: {worker.model}, {worker.per_second:.1f}/s"
        for worker in job.workers
    ]
    return "\n  ".join(lines)
