"""The commands that queue documents and work through them."""

import gc
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, redirect_stdout
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipeline.cli import terminal
from pipeline.cli.command import Exit
from pipeline.cli.options import (
    Columns,
    Common,
    Format,
    JobFile,
    ModelOptions,
    OutputFile,
    Pacing,
    Redo,
    Source,
    Tolerance,
    Working,
    flag_only,
    load_rules,
    refuse_to_overwrite,
    setting,
)
from pipeline.cli.progress import showing_progress
from pipeline.cli.summaries import conclude
from pipeline.errors import UsageError

if TYPE_CHECKING:
    from pipeline.api.intake import Rows
    from pipeline.api.summary import Summary
    from pipeline.api.working import WorkRequest
    from pipeline.store.engine.database import Database

Inputs = Annotated[
    list[Path] | None,
    typer.Argument(metavar="INPUT", help="Files or folders; - is standard input.", readable=False),
]


async def run(
    job: JobFile,
    inputs: Inputs = None,
    output: OutputFile = None,
    format: Format = None,
    *,
    common: Common,
    models: ModelOptions,
    pacing: Pacing,
    working: Working,
    tolerance: Tolerance,
    redo: Redo,
    columns: Columns,
    source: Source,
) -> Exit:
    """Enqueue, work until nothing is left, and summarise.

    With -o, write the input back as a table with the new fields and an error column.
    """
    from pipeline.api import intake
    from pipeline.api.working import WorkRequest
    from pipeline.exports import records
    from pipeline.exports.destination import check_writable
    from pipeline.exports.writers import format_of
    from pipeline.sources.spool import Spool

    rules, rows, reading = load_rules(job), _rows(inputs, source), columns.read_options()
    options = _options(models, pacing, working, tolerance)
    actions = intake.Actions(**asdict(redo))
    if output and not rows:
        raise UsageError("-o writes an input back: name one, or use `pipeline export`.")
    if redo.redo and not rows:
        raise UsageError("--redo needs an input: name one, or use `pipeline backfill --redo`.")
    if output:
        format = format_of(output, format)
        check_writable(output)
        refuse_to_overwrite(output, common.db, source.source, *(inputs or ()))
    order = None if redo.dry_run else WorkRequest.of([rules], models.model, options)
    if redo.dry_run:
        actions = actions.priced_for(rules, models.model, options)

    with Spool() as spool:
        intake.spool_rows(spool, rows, reading)
        async with _database(common, redo.dry_run) as database:
            if order:
                await order.check(database)
            summary = await intake.take_in(database, rules, spool, rows, reading, actions)
            if order:
                given = intake.answered_for(spool, rows)
                await _work(database, order, summary, common, command="run", given=given)
            if order and output:
                await records.write_back(database, rules.name, spool, output, str(format))
    return conclude(summary, common, tolerance, worked=order is not None)


async def enqueue(
    job: JobFile,
    inputs: Inputs = None,
    *,
    common: Common,
    tolerance: Tolerance,
    redo: Redo,
    columns: Columns,
    source: Source,
    models: ModelOptions,
) -> Exit:
    """Queue documents for workers. A model is needed only to price a dry run."""
    from pipeline.api import intake
    from pipeline.sources.spool import Spool

    rules, rows, reading = load_rules(job), _rows(inputs, source), columns.read_options()
    if not rows:
        raise UsageError("There is nothing to enqueue: name a file, - for stdin, or --source.")
    actions = intake.Actions(**asdict(redo))
    actions = actions.priced_for(rules, models.model, _options(models, tolerance=tolerance))
    with Spool() as spool:
        intake.spool_rows(spool, rows, reading)
        async with _database(common, redo.dry_run) as database:
            summary = await intake.take_in(database, rules, spool, rows, reading, actions)
    return conclude(summary, common, tolerance, worked=False)


async def work(
    jobs: Annotated[list[str], typer.Argument(metavar="JOB", help="Built-in jobs or files.")],
    follow: Annotated[bool, setting("--follow", "Wait for new documents, for ever.")] = False,
    *,
    common: Common,
    models: ModelOptions,
    pacing: Pacing,
    working: Working,
    tolerance: Tolerance,
) -> Exit:
    """Work through the queue. Any number of workers can share one database."""
    from pipeline.api.summary import Summary
    from pipeline.api.working import WorkRequest

    options = _options(models, pacing, working, tolerance) | {"follow": follow}
    order, summary = (
        WorkRequest.of([load_rules(job) for job in jobs], models.model, options),
        Summary(),
    )
    async with _database(common) as database:
        await order.check(database)
        await _work(database, order, summary, common)
    return conclude(summary, common, tolerance, worked=True)


async def replay(
    job: JobFile,
    code: Annotated[str | None, flag_only("--code", "Only failures with this code.")] = None,
    field: Annotated[str | None, flag_only("--field", "Only failures of this field.")] = None,
    ids: Annotated[list[str] | None, flag_only("--id", "Only this document.")] = None,
    *,
    common: Common,
    models: ModelOptions,
    pacing: Pacing,
    working: Working,
    tolerance: Tolerance,
) -> Exit:
    """Queue failed documents for a new round. With --model, also work through just those."""
    from pipeline.api import rework
    from pipeline.api.working import WorkRequest
    from pipeline.store.engine.database import Database

    rules, options = load_rules(job), _options(models, pacing, working, tolerance)
    order = WorkRequest.of([rules], models.model, options) if models.model else None
    async with Database(common.db, create=False) as database:
        summary = await rework.replay(database, rules, code, field, ids or ())
        if order:
            await _work(database, order, summary, common, command="replay")
    _point_to_work(summary, order is not None)
    return conclude(summary, common, tolerance, worked=order is not None)


async def backfill(
    job: JobFile,
    since: Annotated[str | None, flag_only("--since", "First enqueued from.", "DATE")] = None,
    until: Annotated[str | None, flag_only("--until", "First enqueued before.", "DATE")] = None,
    made_by: Annotated[str | None, flag_only("--made-by", "Records of this.", "MODEL")] = None,
    limit: Annotated[int | None, flag_only("--limit", "Queue at most this many.")] = None,
    batch: Annotated[bool, setting("--batch", "Price a dry run for batches.")] = False,
    *,
    common: Common,
    redo: Redo,
    models: ModelOptions,
) -> Exit:
    """Queue, behind fresh work, the documents that have no record of the job's version."""
    from pipeline.api import intake
    from pipeline.store.engine.database import Database
    from pipeline.store.queue.rework import Selection

    rules = load_rules(job)
    selection = Selection(
        intake.moment(since, "--since"), intake.moment(until, "--until"), made_by, redo.redo
    )
    actions = intake.Actions(**asdict(redo))
    actions = actions.priced_for(rules, models.model, models.options() | {"batch": batch})
    async with Database(common.db, create=False) as database:
        summary = await intake.backfill(database, rules, selection, limit, actions)
    _point_to_work(summary, redo.dry_run)
    return conclude(summary, common, Tolerance(), worked=False)


def _options(
    models: ModelOptions,
    pacing: Pacing | None = None,
    working: Working | None = None,
    tolerance: Tolerance | None = None,
) -> dict[str, Any]:
    options = models.options()
    if pacing and working:
        options |= asdict(pacing) | asdict(working)
    # Whoever accepts that half may fail does not want to be stopped for it.
    if tolerance and tolerance.allowed(100) > 50 and tolerance.max_failed.endswith("%"):
        options["keep_going"] = True
    return options


def _rows(inputs: list[Path] | None, source: Source) -> "Rows":
    from pipeline.sources.sql.query import SqlSource

    if source.source is None:
        if any(value is not None for value in asdict(source).values()):
            raise UsageError("--query, --cursor, --since and --look-back need --source URL.")
        return inputs or []
    if inputs:
        raise UsageError("Give either files or --source, not both.")
    return SqlSource(
        source.source,
        source.query or "",
        source.cursor,
        since=source.since,
        look_back=source.look_back,
    )


@asynccontextmanager
async def _database(common: Common, dry_run: bool = False) -> AsyncIterator["Database"]:
    from pipeline.store.engine.connect import sqlite_path
    from pipeline.store.engine.database import Database

    # Left alone, the collector walks every imported module again and again: a tenth of all CPU.
    gc.freeze()
    gc.set_threshold(50_000)
    path = sqlite_path(common.db)
    if dry_run and path and not path.exists():
        with TemporaryDirectory() as folder:
            async with Database(Path(folder, "empty.db"), announce=False) as database:
                yield database
    else:
        async with Database(common.db) as database:
            yield database


async def _work(
    database: "Database", order: "WorkRequest", summary: "Summary", common: Common, **how: Any
) -> None:
    from pipeline.api import working

    # What a job's own code prints must not get into the output.
    with redirect_stdout(sys.stderr), showing_progress(common.log_format) as show:
        await working.work(database, order, summary, stop=terminal.stop(), on_progress=show, **how)


def _point_to_work(summary: "Summary", is_needless: bool) -> None:
    if summary.enqueued and not is_needless:
        terminal.log.info("`pipeline work` extracts what is now queued.")
