"""A command's input, read and checked, on its way into the queue."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from datetime import datetime
from itertools import groupby
from operator import attrgetter

import sqlalchemy as sa
from anyio import to_thread

from pipeline.display import counted
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.masking.mask import Mask
from pipeline.intake import enqueue, origins
from pipeline.intake.documents import fields_to_store
from pipeline.intake.enqueue import Document
from pipeline.intake.origins import Origins
from pipeline.intake.protection import protection_for
from pipeline.intake.reader import Rows, locations_of, read_into
from pipeline.intake.rows import Row
from pipeline.intake.spool import KEEP_APART, Spool
from pipeline.intake.sql import bookmark
from pipeline.intake.sql.bookmark import Bookmark
from pipeline.intake.sql.query import SqlReader, SqlSource
from pipeline.options.methods import EnqueueOptions, RunOptions
from pipeline.options.sections import NONE
from pipeline.store import job_settings, reads
from pipeline.store.cells import named
from pipeline.store.database import Database
from pipeline.store.engine.address import sqlite_path
from pipeline.store.engine.dialect import Tx, encode
from pipeline.store.job_settings import JobSettings
from pipeline.store.masked import widen_mask
from pipeline.store.tables import Priority, documents, source_rows, task_is, tasks
from pipeline.store.views.row_columns import DATE
from pipeline.worker.runtime import Runtime, remember_mask
from pipeline.worker.summary import Summary

log = logging.getLogger("pipeline")


class Incoming:
    """The documents of one input. Call `read`, queue its `pages`, and then call `finish`."""

    database: Database
    settings: JobSettings

    def __init__(
        self, job: CompiledJob, spool: Spool, rows: Rows, options: EnqueueOptions | RunOptions
    ) -> None:
        self._job, self._spool, self._rows = job, spool, rows
        self._asked = options
        self._options = options.with_columns_of(job.definition)
        self._origins = Origins(job.name, rows, spool, options)
        self._has_cursor = isinstance(rows, SqlSource) and rows.cursor is not None
        self._bookmark: Bookmark | None = None
        self._mask = Mask()
        self._missing = 0
        self._gone: list[str] = []
        self._contested: set[str] = set()

    @property
    def at_most(self) -> float:
        return self._spool.documents

    async def read(
        self, runtime: Runtime, check: Callable[[Database], Awaitable[None]] | None = None
    ) -> None:
        """Read every row. `check` may refuse the command before anything is stored."""
        job, spool, rows, asked = self._job, self._spool, self._rows, self._asked
        known, stored, began = JobSettings(), 0, None
        # No database is created before the files are read, so that a bad one leaves nothing behind.
        if existing := await runtime.database_if_any():
            known = await existing.read(job_settings.load, job.name)
            stored, began = await existing.read(origins.count_and_time, job.name)
        # Flags only add, so that forgetting one of several changes no request.
        earlier = [] if NONE in asked.context_field else known.context_fields or []
        context = [name for name in earlier if not named(name, asked.context_field)]
        columns = [name for name in known.column_kinds if name != DATE]
        options = self._options.with_remembered(
            context, columns, known.date_field, known.date_order
        )
        sync = known.sync if asked.sync is None else asked.sync
        self._options = options = options.model_copy(update={"sync": sync})
        frame = None if isinstance(rows, SqlSource) else await read_into(spool.add, rows, options)
        if clash := spool.clash:
            problem = "{} and {} have the same ids for different texts".format(*clash)
            origins.require_yes(
                f"{problem}: {KEEP_APART}; to take the first's, add --yes.", options
            )
        self.database = database = await runtime.database_to_queue_in(options.dry_run)
        if check:
            await check(database)
        if isinstance(rows, SqlSource):
            await self._read_query(rows)
        if began:
            await self._origins.compare(database)
            await self._find_missing(began, stored)
            self._gone += await self._origins.emptied(database)
        pages = spool.document_pages()
        self._mask, sources = await protection_for(
            database, job, options, rows, pages, spool.columns
        )
        if not options.dry_run:
            await runtime.keep_as_private_as(locations_of(rows, None, options))
            await remember_mask(database, job, options, has_input=spool.documents > 0)
            if self._mask:
                await database.write(widen_mask, job.name, self._mask)
            if sources:
                await database.write(job_settings.remember, job.name, JobSettings(sources=sources))
        masked = [name for name in self._mask.fields if named(name, spool.columns)]
        self.settings = JobSettings(
            column_kinds=spool.kinds,
            row_names=[*spool.row_names, *spool.kinds, *masked],
            frame=frame,
            context_fields=[*context, *(n for n in asked.context_field if n != NONE)]
            if asked.context_field
            else None,
            date_field="" if asked.date_field == NONE else asked.date_field,
            date_order=asked.date_order,
            sync=asked.sync,
        )
        if spool.documents and (lacking := [n for n in known.column_kinds if n not in spool.kinds]):
            log.warning(
                "This input lacks the job's columns %s, so its new documents have no value there.",
                ", ".join(lacking),
            )

    async def pages(self, redo_id: int = 0) -> AsyncIterator[list[Document]]:
        spooled = self._spool.document_pages()
        while page := await to_thread.run_sync(next, spooled, None):
            yield await to_thread.run_sync(self._documents, page)

    def recheck(self, tx: Tx, page: list[Document], redo_id: int) -> list[Document]:
        """Leave out replacements if another command has read the source meanwhile.

        That command's texts may be the newer ones.
        """
        if self._bookmark and self._bookmark.is_overtaken(tx):
            kept = enqueue.without_replacements(tx, self._job.name, page)
            self._contested |= {each.id for each in page} - {each.id for each in kept}
            return kept
        return page

    async def finish(self, summary: Summary) -> None:
        """Count the rows that were left out, withdraw those that are gone, and save the bookmark.

        The bookmark comes last, so that a crash reads the rows again and never skips them.
        """
        spool, database = self._spool, self.database
        summary.bad_rows, summary.repeated_rows = spool.bad_rows, spool.repeats
        summary.empty_rows = spool.empty_rows
        summary.missing, summary.withdrawn = self._missing, len(self._gone)
        if self._contested:
            log.warning(
                "Another command has stored other texts for %s meanwhile: the next reading of the "
                "source settles which are right.",
                counted(len(self._contested), "row"),
            )
        if self._options.dry_run:
            return
        if spool.files:
            await database.write(self._origins.remember_files)
        summary.withdrawn = await origins.withdraw(database, self._job.name, self._gone)
        if self._bookmark and not summary.held_back:
            await self._bookmark.save()

    def id_pages(self) -> Iterator[list[str]]:
        """Yield the ids whose earlier failures the command reports.

        What a cursor reads again is no new input, so its rows are not among them.
        """
        if not self._has_cursor:
            yield from ([row.id for row in page] for page in self._spool.document_pages())

    async def _read_query(self, source: SqlSource) -> None:
        database, job, options = self.database, self._job.name, self._options
        if path := sqlite_path(source.url):
            self._spool.files.add(str(path))
        if source.cursor is not None:
            position = await database.read(bookmark.position, job, source.key)
            self._bookmark = Bookmark(database, job, source.key, position, self._spool.scratch)
            is_behind = await database.read(_has_parked_rows, self._job, self._bookmark.source)
            if options.redo or options.allow_forgotten or is_behind:
                self._bookmark.reading = None
        await read_into(self._spool.add, source, options, self._bookmark)

    async def _find_missing(self, began: datetime, stored: int) -> None:
        rows, mark = self._rows, self._bookmark
        missing = await self._origins.missing(self.database, mark, began)
        if isinstance(rows, SqlSource) and mark and mark.since and any(missing.values()):
            # A row that lies before --since was not read, but it is not gone.
            async for ids in SqlReader(rows, self._options).id_pages(mark.id_column):
                self._spool.note_present(ids)
            missing = {name: self._spool.absent(ids) for name, ids in missing.items()}
        self._gone = self._origins.to_withdraw(missing, stored) if self._options.sync else []
        self._missing = sum(map(len, missing.values())) - len(self._gone)

    def _documents(self, page: list[Row]) -> list[Document]:
        mask, may_return = self._mask, self._options.allow_forgotten
        keeps_version = self._has_cursor and not self._options.redo
        found = []
        for origin, rows in groupby(page, attrgetter("origin")):
            key, is_table = self._origins.key_of(origin), origin.is_table
            found += [
                Document(
                    row.id,
                    row.text_hash,
                    encode(fields_to_store(row, mask) if mask.fields else row.fields),
                    row.text,
                    encode(row.context) if row.context else None,
                    row.columns,
                    key,
                    keeps_version,
                    may_return,
                    is_dateless=not is_table and not (row.columns or {}).get(DATE),
                )
                for row in rows
            ]
        return found


def _has_parked_rows(tx: Tx, job: CompiledJob, source: str) -> bool:
    """Whether rows that a cursor has passed still wait under another version of the job.

    No worker takes those until they are given again.
    """
    others = [name for name in reads.version_names(tx, job.name) if name != job.version]
    was_read = sa.select(source_rows.c.source).filter_by(job=job.name, source=source)
    was_read = was_read.where(source_rows.c.document_id == documents.c.id)
    query = (
        sa.select(tasks.c.id)
        .where(tasks.c.job == job.name, tasks.c.job_version.in_(others), task_is("queued"))
        .where(tasks.c.priority == int(Priority.FRESH), documents.c.task_id == tasks.c.id)
        .where(was_read.limit(1).scalar_subquery().is_not(None))
    )
    return bool(others and tx.run(query.limit(1)).first())
