"""Queueing documents: from a command's input, or from the database for a backfill."""

import logging
import math
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial

from anyio import to_thread

from pipeline.api import frames
from pipeline.api.grouping import keep_current, work_with_groups
from pipeline.api.masking import mask_for, remember_mask
from pipeline.api.queueing import Queueing
from pipeline.api.results import Summary
from pipeline.api.runtime import Runtime
from pipeline.api.versions import VersionWatch
from pipeline.api.work import WorkRequest
from pipeline.display import counted
from pipeline.exports.records import write_back
from pipeline.exports.writers import format_of
from pipeline.extraction.hashing import value_hash
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.masking.mask import Mask
from pipeline.measure.sampling import draw_ids
from pipeline.options import BackfillOptions, EnqueueOptions, ReadOptions, RunOptions
from pipeline.sources.columns.kept import fields_to_store
from pipeline.sources.columns.names import named
from pipeline.sources.reader import Rows, locations_of, read_into
from pipeline.sources.rows import Row
from pipeline.sources.spool import Spool
from pipeline.sources.sql.cursors import before_any_row
from pipeline.sources.sql.identity import was_ambiguous
from pipeline.sources.sql.query import SqlSource
from pipeline.store import jobs
from pipeline.store.engine.database import Database
from pipeline.store.engine.dialect import Tx, encode
from pipeline.store.erasure import dropping
from pipeline.store.queries import resolved
from pipeline.store.queue import enqueue, rework
from pipeline.store.queue.enqueue import Document
from pipeline.store.queue.redos import Redo
from pipeline.store.tables import Priority
from pipeline.store.views.row_columns import kinds_of
from pipeline.worker.stopping import STORAGE_CODES

log = logging.getLogger("pipeline")

_BACKFILL_PAGE = 1000


async def run(runtime: Runtime, job: CompiledJob, rows: Rows, options: RunOptions) -> Summary:
    output, format = options.path, options.path and format_of(options.path, options.format)
    runtime.check_output(output, *locations_of(rows, output, options))
    request = None if options.dry_run else WorkRequest.of([job], options, "run")
    with Spool() as spool:
        summary, queueing = await _take_in(runtime, job, spool, rows, options, request)
        if request:
            # A cursor's look-back is no new input, so its old failures are not reported again.
            given = None if isinstance(rows, SqlSource) and rows.cursor else spool
            await work_with_groups(runtime, request, summary, given)
        if request and output and format:
            await write_back(await runtime.database(), job.name, spool, output, format)
    if request:
        summary = await keep_current(runtime, request, summary)
    # Last, so that a crash while writing the output does not make a redo begin anew.
    if summary.stopped not in STORAGE_CODES:
        await queueing.close_redo()
    return summary


async def take_in(
    runtime: Runtime, job: CompiledJob, rows: Rows, options: EnqueueOptions
) -> Summary:
    with Spool() as spool:
        summary, queueing = await _take_in(runtime, job, spool, rows, options)
    await queueing.close_redo()
    if not options.dry_run:
        await VersionWatch(queueing.database, [job]).look()
    return summary


async def _take_in(
    runtime: Runtime,
    job: CompiledJob,
    spool: Spool,
    rows: Rows,
    options: EnqueueOptions | RunOptions,
    request: WorkRequest | None = None,
) -> tuple[Summary, Queueing]:
    """Files are read before the database is opened, so that a bad one leaves nothing behind."""
    options = options.with_columns_of(job.definition)
    source, position, reached = rows if isinstance(rows, SqlSource) else None, None, None
    layout = None if source else await read_into(spool.add, rows, options)
    database = await runtime.database_to_queue_in(options.dry_run)
    if request:
        await request.check(database)
    keys = await _cursor_keys(database, job.name, source, options) if source else ("", "")
    if source:
        position = await database.read(enqueue.position, job.name, *keys)
        reached = await read_into(spool.add, source, options, None if options.redo else position)

    mask = await mask_for(database, job, options)
    if not options.dry_run:
        await remember_mask(database, job, options, has_input=spool.documents > 0)

    if spool.documents:
        await _warn_of_unnamed(database, job, spool, mask)

    async def pages() -> AsyncIterator[list[Document]]:
        spooled = spool.document_pages()
        while page := await to_thread.run_sync(next, spooled, None):
            page = page if options.redo else await _as_read_before(database, job, page)
            yield await to_thread.run_sync(_documents, page, mask)

    def write(tx: Tx, page: list[Document], redo_id: int) -> Counter[str]:
        sure = page
        if reached:
            jobs.LockedJob(tx, job.name)
            # If another command has read the source meanwhile, its texts may be the newer.
            if enqueue.position(tx, job.name, *keys) != position:
                sure = enqueue.without_replacements(tx, job.name, page)
        tally = enqueue.enqueue(tx, job, sure, Priority.FRESH, redo_id)
        return tally + Counter(in_doubt=len(page) - len(sure))

    def move_cursor(tx: Tx, to: str) -> None:
        enqueue.save_position(tx, job.name, *keys, to)
        enqueue.mark_settled(tx, job.name, keys[0], position or before_any_row(to), is_behind)

    is_behind = bool(reached) and await database.read(dropping.has_fresh_work, job.name)
    queueing = Queueing(database, job, options, Priority.FRESH)
    if options.redo:
        redo = Redo("enqueue", request.models[0].name if request else None)
        await queueing.find_redo(redo, pages)
    summary = await queueing.queue(pages, write, spool.documents, spool.kinds)
    summary.bad_rows, summary.repeated_rows = spool.bad_rows, spool.repeats
    summary.empty_rows = spool.empty_rows
    if options.dry_run:
        return summary, queueing
    if in_doubt := queueing.tally["in_doubt"]:
        log.warning(
            "Another command has stored other texts for %s meanwhile: the next reading of the "
            "source settles which are right.",
            counted(in_doubt, "row"),
        )
        reached = position or "{}"
    # The cursor moves last, so that a crash reads the rows again and never skips them.
    if reached:
        await database.write(move_cursor, reached)
    if layout:
        await frames.remember(database, job.name, layout)
    return summary, queueing


async def _cursor_keys(
    database: Database, job: str, source: SqlSource, options: ReadOptions
) -> tuple[str, str]:
    """The source's key, and the one under which release 0.1.0 kept its cursor.

    That release gave some sources one cursor between them. It is this one's only if the rows at
    the cursor have been read before: another's would make it skip rows.
    """
    keys = source.key, source.former_key
    if not was_ambiguous(source.url):
        return keys
    own, former = [await database.read(enqueue.position, job, key, key) for key in keys]
    if former and not own:
        with Spool() as latest:
            await read_into(latest.add, source, options, former)
            for page in latest.document_pages():
                if await database.read(enqueue.has_any, job, [row.id for row in page]):
                    return keys
    return source.key, source.key


async def backfill(runtime: Runtime, job: CompiledJob, options: BackfillOptions) -> Summary:
    selection = rework.Selection(options.moment("since"), options.moment("until"), options.made_by)
    database = await runtime.database()
    await database.read(jobs.require, job.name)
    if not options.dry_run:
        await remember_mask(database, job, options)
    at_most = math.inf if options.limit is None else options.limit
    queueing = Queueing(database, job, options, Priority.BACKFILL)
    if options.redo:
        choice = [str(selection.since), str(selection.until), selection.made_by]
        choice += [] if options.sample is None else [f"{options.sample} {options.seed}"]
        await queueing.find_redo(Redo(f"backfill {value_hash(choice)}"))
        selection = replace(selection, redo_id=queueing.redo_id)
    if options.sample is not None:
        ids = partial(rework.outdated_ids, job=job, selection=selection)
        drawn = await draw_ids(database, ids, options.sample, options.seed)
        selection = replace(selection, sample=drawn)

    async def pages() -> AsyncIterator[list[Document]]:
        after, left = "", at_most
        while page := await database.read(
            rework.outdated, job, selection, after, int(min(left, _BACKFILL_PAGE))
        ):
            after, left = page[-1].id, left - len(page)
            yield page

    def write(tx: Tx, page: list[Document], redo_id: int) -> Counter[str]:
        return rework.backfill(tx, job, selection, [document.id for document in page], redo_id)

    summary = await queueing.queue(pages, write, min(at_most, options.sample or math.inf), {})
    summary.resolved_unfit = len(await database.read(resolved.unfit, job.name, job))
    if options.dry_run:
        return summary
    rest = replace(selection, redo_id=queueing.redo_id)
    is_at_limit = summary.documents >= at_most
    if is_at_limit and len(await database.read(rework.outdated, job, rest, "", 1)):
        log.info("The --limit of %d is reached: the same command queues the next.", at_most)
    else:
        await queueing.close_redo()
    return summary


async def _warn_of_unnamed(database: Database, job: CompiledJob, spool: Spool, mask: Mask) -> None:
    """Earlier commands named columns that this one does not, or that its input lacks."""
    known = await database.read(kinds_of, job.name)
    if unnamed := [name for name in known if name not in spool.kinds]:
        log.warning(
            "The job has the columns %s, which new documents will lack: name them again with "
            "--context-field, --column or --date-field, or in the job.",
            ", ".join(unnamed),
        )
    for name in mask.fields:
        if "." not in name and not named(name, spool.columns):
            log.warning("The job masks %s, but this input has no such column.", name)


async def _as_read_before(database: Database, job: CompiledJob, page: list[Row]) -> list[Row]:
    """A row keeps the text that release 0.1.0 made of it, until it is to be paid for anyway."""
    if not (ids := [row.id for row in page if row.former_hash]):
        return page
    stored = await database.read(enqueue.stored_hashes, job, ids)
    return [
        row._replace(text_hash=former)
        if (former := row.former_hash) and former == stored.get(row.id)
        else row
        for row in page
    ]


def _documents(page: list[Row], mask: Mask) -> list[Document]:
    return [_document(row, mask) for row in page]


def _document(row: Row, mask: Mask) -> Document:
    fields = encode(fields_to_store(row, mask))
    context = encode(row.context) if row.context else None
    return Document(row.id, row.text_hash, fields, row.text, context, row.columns)
