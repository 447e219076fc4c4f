"""The commands that only read."""

from typing import Annotated

import typer

from pipeline.cli.arguments import AnyJob, DocumentId, JobName, job_name, job_or_name
from pipeline.cli.command import Keywords, opened
from pipeline.cli.output.lineage import print_lineage
from pipeline.cli.output.summary import describe_status
from pipeline.cli.output.terminal import log, print_json, print_result, print_text
from pipeline.cli.output.top import print_top
from pipeline.display import counted
from pipeline.errors import UsageError
from pipeline.options.methods import ExportOptions, StatusOptions, TopOptions
from pipeline.options.sections import CommonFlags


async def status(job: AnyJob = None, *, options: StatusOptions, common: CommonFlags) -> None:
    """Show how far a job is, who works on it and what it has cost.

    Examples:
      pipeline status --format prometheus -o /var/lib/node_exporter/pipeline.prom
    """
    keywords, has_stdout = options.model_dump(), str(options.output or "-") == "-"
    if options.format and has_stdout and common.as_json:
        raise UsageError("Metrics and --json cannot both go to standard output: add -o FILE.")
    async with opened(common, has_stdout=True) as pipeline:
        if job:
            found = [await pipeline.status(job_name(job), **keywords)]
        else:
            found = await pipeline.status(**keywords)
    if options.format and not common.as_json:
        return
    words = "\n\n".join(map(describe_status, found)) or "There are no jobs yet."
    print_result(common, words, found[0] if job else {"jobs": found})


async def top(
    job: JobName,
    field: Annotated[str, typer.Argument(metavar="FIELD", help="Such as entities.name.")],
    *,
    options: Annotated[Keywords, TopOptions],
    common: CommonFlags,
) -> None:
    """Count a field's groups by documents, with their change, a split and a quote.

    Examples:
      pipeline top feedback key_issues --period week --by product
      pipeline top news entities.name --where type=organization
    """
    async with opened(common) as pipeline:
        found = await pipeline.top(job_name(job), field, **options)
    (print_json if common.as_json else print_top)(found)


async def export(
    job: JobName, *, options: Annotated[Keywords, ExportOptions], common: CommonFlags
) -> None:
    """Write each document's current record; by default, JSON Lines to standard output.

    Examples:
      pipeline export feedback -o records.xlsx
      pipeline export feedback --format table --where sentiment=negative --limit 20
      pipeline export feedback --examples 20 -o examples.jsonl
    """
    async with opened(common, has_stdout=True) as pipeline:
        done = await pipeline.export(job_or_name(job), **options)
    if (output := options.get("output", "-")) == "-":
        return
    if common.as_json:
        print_json(done)
    elif options.get("examples"):
        written = counted(done.records, "example")
        log.info("Wrote %s to %s. Name it as the job's examples_file.", written, output)
    else:
        noun = "removal" if options["removed"] else "record"
        log.info("Wrote %s to %s, up to seq %d.", counted(done.records, noun), output, done.seq)


async def show(job: JobName, id: DocumentId, *, common: CommonFlags) -> None:
    """Show one document: its text with the mentions marked, its record and its lineage."""
    async with opened(common) as pipeline:
        lineage = await pipeline.show(job_name(job), id)
    (print_json if common.as_json else print_lineage)(lineage)


async def failures(job: JobName, *, common: CommonFlags) -> None:
    """Group the failed documents by cause, with a sample of each."""
    async with opened(common) as pipeline:
        groups = await pipeline.failures(job_name(job))
    if common.as_json:
        print_json({"failed": sum(group.count for group in groups), "groups": groups})
        return
    for group in groups:
        message = group.sample_message.replace("\n", "\n        ")
        print_text(f"{group.count:>6}  {group.code}  {group.field or ''}".rstrip())
        print_text(f"        such as {group.sample_id}: {message}")
    if not groups:
        print_text("No document has failed.")
