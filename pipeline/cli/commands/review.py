"""The commands with which a person checks and corrects records."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from pipeline.cli.arguments import JobFile, JobName, job_name, load
from pipeline.cli.command import Keywords, opened
from pipeline.cli.output.terminal import Exit, log, print_result
from pipeline.contract.parsing.strict import loads_strict
from pipeline.display import counted, percent
from pipeline.errors import ParseError, UsageError
from pipeline.extraction.job.loading import names_a_job_file
from pipeline.options.methods import ResolveOptions, ReviewOptions
from pipeline.options.sections import CommonFlags
from pipeline.review.resolving import ResolvedSheet


async def review(
    job: JobName, *, options: Annotated[Keywords, ReviewOptions], common: CommonFlags
) -> None:
    """Write a sheet of records beside their texts, for a person to mark and correct.

    Examples:
      pipeline review feedback --sample 100 --suspect 30 -o review.xlsx
    """
    async with opened(common) as pipeline:
        done = await pipeline.review(job_name(job), **options)
    words = (
        f"Wrote {counted(done.rows, 'row')} to {done.file}: "
        f"{done.sampled:,} at random, {done.suspects:,} suspect."
    )
    if done.rows:
        file = job if names_a_job_file(job) else "JOB_FILE"
        words += (
            "\nCorrect what is wrong, and give each of the others the verdict right. "
            f"Then run `pipeline resolve {file} --from {done.file}`."
        )
    print_result(common, words, done)


async def resolve(
    job: JobFile,
    id: Annotated[str | None, typer.Argument(metavar="ID", help="A document's id.")] = None,
    record_file: Annotated[
        Path | None, typer.Argument(help="Its record as JSON; - is standard input.")
    ] = None,
    *,
    options: Annotated[Keywords, ResolveOptions],
    common: CommonFlags,
) -> Exit:
    """Store a person's records. Each holds until its document's text changes.

    Examples:
      pipeline resolve feedback --from review.xlsx
      pipeline resolve feedback r17 record.json
      pipeline resolve feedback r17 --undo
    """
    if id is not None and not (record_file or options["undo"] or "from_" in options):
        raise UsageError("Name the record's JSON file after the id. A sheet goes with --from.")
    record = _read_record(record_file) if record_file else None
    async with opened(common) as pipeline:
        done = await pipeline.resolve(load(job), id, record, **options)
    if not isinstance(done, ResolvedSheet):
        print_result(
            common, f"{'Took back the review of' if options['undo'] else 'Resolved'} {id}.", done
        )
        return Exit.DONE
    for row in done.rejected:
        place = f"{options['from_']} line {row.line}" + (f", id {row.id}" if row.id else "")
        log.error("%s is %s: %s.", place, row.code, row.message.rstrip("."))
    print_result(common, _describe(done), done)
    return Exit.FAILURES if done.rejected else Exit.DONE


def _read_record(file: Path) -> Any:
    try:
        data = sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()
        return loads_strict(data.decode("utf-8-sig"))
    except (OSError, UnicodeError, ParseError) as error:
        raise UsageError(f"Cannot read {file} ({error}): give a UTF-8 JSON file.") from None


def _describe(done: ResolvedSheet) -> str:
    lines = [
        f"{done.resolved:,} resolved, {done.labelled:,} labelled as right, "
        f"{done.unchanged:,} unchanged, {len(done.rejected):,} rejected."
    ]
    if done.marked_wrong:
        lines.append(f"{done.marked_wrong:,} marked wrong with no correction; those records stay.")
    if rate := done.accuracy:
        lines.append(
            f"Accuracy of the random sample: {percent(rate.value)}, "
            f"{rate.hits:,} of {rate.total:,} "
            f"(95% interval {percent(rate.lower)} to {percent(rate.upper)})."
        )
    if rate and done.without_verdict:
        lines.append(
            f"That leaves out {counted(done.without_verdict, 'sampled row')} with no verdict, "
            "so it may be far off: mark them, and give the sheet again."
        )
    return "\n".join(lines)
