"""Queueing documents: from a command's input, or from the database for a backfill."""

import math
from collections import Counter
from collections.abc import AsyncIterator, Callable
from typing import TypeAlias

from anyio import to_thread

from pipeline.api.estimate import add_estimate
from pipeline.api.results import Summary
from pipeline.api.runtime import Runtime
from pipeline.api.work import WorkRequest, work
from pipeline.errors import UsageError
from pipeline.exports.records import write_back
from pipeline.exports.writers import format_of
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.tokens import estimate_tokens
from pipeline.options import BackfillOptions, EnqueueOptions, RunOptions
from pipeline.sources.reader import Rows, locations_of, read_into
from pipeline.sources.rows import Row
from pipeline.sources.spool import Spool
from pipeline.sources.sql.query import SqlSource
from pipeline.store.engine.database import Database
from pipeline.store.engine.dialect import encode
from pipeline.store.queries import resolved
from pipeline.store.queue import enqueue, jobs, rework
from pipeline.store.queue.enqueue import Document
from pipeline.store.queue.transitions import Priority
from pipeline.store.views.row_columns import Kinds

Pages: TypeAlias = Callable[[], AsyncIterator[list[Document]]]

_MOST_UNASKED_REDOS = 1000
_BACKFILL_PAGE = 1000


async def run(runtime: Runtime, job: CompiledJob, rows: Rows, options: RunOptions) -> Summary:
    output, format = options.path, options.path and format_of(options.path, options.format)
    runtime.check_output(output, *locations_of(rows))
    request = None if options.dry_run else WorkRequest.of([job], options, "run")
    with Spool() as spool:
        summary = await take_in(runtime, job, spool, rows, options, request)
        if request:
            # A cursor's look-back is no new input, so its old failures are not reported again.
            given = None if isinstance(rows, SqlSource) and rows.cursor else spool
            await work(runtime, request, summary, given)
        if request and output and format:
            await write_back(await runtime.database(), job.name, spool, output, format)
    return summary


async def take_in(
    runtime: Runtime,
    job: CompiledJob,
    spool: Spool,
    rows: Rows,
    options: EnqueueOptions | RunOptions,
    request: WorkRequest | None = None,
) -> Summary:
    """Files are read before the database is opened, so that a bad one leaves nothing behind."""
    options = options.with_columns_of(job.definition)
    source, position = rows if isinstance(rows, SqlSource) else None, None
    if not source:
        await read_into(spool.add, rows, options)
    database = await runtime.database_to_queue_in(options.dry_run)
    if request:
        await request.check(database)
    if source:
        position = await database.read(enqueue.position, job.name, source.key, source.former_key)
        position = await read_into(spool.add, source, options, None if options.redo else position)

    async def pages() -> AsyncIterator[list[Document]]:
        documents = (list(map(_document, page)) for page in spool.document_pages())
        while page := await to_thread.run_sync(next, documents, None):
            yield page

    summary = await _queue(
        database, job, pages, Priority.FRESH, options, spool.documents, spool.kinds
    )
    summary.bad_rows, summary.repeated_rows = spool.bad_rows, spool.repeats
    summary.empty_rows = spool.empty_rows
    # The cursor moves last, so that a crash reads the rows again and never skips them.
    if source and position and not options.dry_run:
        keys = (source.key, source.former_key)
        await database.write(enqueue.save_position, job.name, *keys, position)
    return summary


async def backfill(runtime: Runtime, job: CompiledJob, options: BackfillOptions) -> Summary:
    selection = rework.Selection(
        options.moment("since"), options.moment("until"), options.made_by, options.redo
    )
    database = await runtime.database()
    await database.read(jobs.require, job.name)
    at_most = math.inf if options.limit is None else options.limit

    async def pages() -> AsyncIterator[list[Document]]:
        after, left = "", at_most
        while page := await database.read(
            rework.outdated, job, selection, after, int(min(left, _BACKFILL_PAGE))
        ):
            after, left = page[-1].id, left - len(page)
            yield page

    summary = await _queue(database, job, pages, Priority.BACKFILL, options, at_most, {})
    summary.resolved_unfit = len(await database.read(resolved.unfit, job.name, job))
    return summary


async def _queue(
    database: Database,
    job: CompiledJob,
    pages: Pages,
    priority: Priority,
    options: EnqueueOptions | RunOptions | BackfillOptions,
    at_most: float,
    kinds: Kinds,
) -> Summary:
    stored = await database.read(jobs.find, job.name)
    if options.dry_run:
        tally = await _preview(database, job, pages, priority, options.redo)
        add_estimate(summary := _summary(tally), job, tally, stored, options)
        return summary
    finished = stored.succeeded + stored.failed if stored else 0
    if not options.yes and min(finished, at_most) > _MOST_UNASKED_REDOS:
        again = (await _preview(database, job, pages, priority, options.redo))["again"]
        if again > _MOST_UNASKED_REDOS:
            raise UsageError(
                f"This would extract {again} finished documents again: "
                "add --yes to go ahead, or --dry-run to see the likely cost."
            )
    # A reader of the views can keep this waiting, but not beyond the deadline.
    until = database.clock.monotonic() + (options.deadline or math.inf)
    waiting = database.for_session(False, lambda: database.clock.monotonic() > until)
    await waiting.write(jobs.make_current, job, kinds)
    tally = Counter()
    async for page in pages():
        tally += await database.write(enqueue.enqueue, job, page, priority, options.redo)
    return _summary(tally)


async def _preview(
    database: Database, job: CompiledJob, pages: Pages, priority: Priority, redo: bool
) -> Counter[str]:
    tally: Counter[str] = Counter()
    async for page in pages():
        changes = await database.read(enqueue.preview, job, page, priority, redo)
        tally += changes.tally
        for document in changes.to_extract:
            chunks = math.ceil(len(document.text) / job.definition.chunk_size)
            tally["calls"] += chunks + (chunks > 1)
            tally["text_tokens"] += estimate_tokens(document.text)
    return tally


def _document(row: Row) -> Document:
    context = encode(row.context) if row.context else None
    return Document(row.id, row.text_hash, encode(row.fields), row.text, context, row.columns)


def _summary(tally: Counter[str]) -> Summary:
    return Summary(
        documents=tally["done"] + tally["queued"],
        new=tally["new"],
        replaced=tally["replaced"],
        skipped=tally["done"],
        enqueued=tally["queued"],
    )
