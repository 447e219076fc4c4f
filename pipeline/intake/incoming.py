"""A command's input, read and checked, on its way into the queue."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator

from anyio import to_thread

from pipeline.display import counted
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.masking.mask import Mask
from pipeline.intake import enqueue
from pipeline.intake.documents import fields_to_store
from pipeline.intake.enqueue import Document
from pipeline.intake.reader import Rows, read_into
from pipeline.intake.rows import Row
from pipeline.intake.spool import Spool
from pipeline.intake.sql import cursors
from pipeline.intake.sql.query import SqlSource
from pipeline.options.methods import EnqueueOptions, RunOptions
from pipeline.store import job_settings
from pipeline.store.cells import named
from pipeline.store.database import Database
from pipeline.store.engine.dialect import Tx, encode
from pipeline.store.job_settings import FrameLayout, JobSettings
from pipeline.store.jobs import LockedJob
from pipeline.worker.runtime import Runtime, mask_for, remember_mask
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
        self._options = options.with_columns_of(job.definition)
        self._source = rows.key if isinstance(rows, SqlSource) else ""
        self._mask = Mask()
        self._position: str | None = None
        self._reached: str | None = None
        self._is_behind = False
        self._in_doubt: set[str] = set()

    @property
    def at_most(self) -> float:
        return self._spool.documents

    async def read(
        self, runtime: Runtime, check: Callable[[Database], Awaitable[None]] | None = None
    ) -> None:
        """Read every row. `check` may refuse the command before anything is stored."""
        job, spool, options = self._job, self._spool, self._options
        # Files are read before the database is opened, so that a bad one leaves nothing behind.
        found = None if self._source else await read_into(spool.add, self._rows, options)
        self.database = database = await runtime.database_to_queue_in(options.dry_run)
        if check:
            await check(database)
        if self._source:
            self._position = await database.read(cursors.position, job.name, self._source)
            start = None if options.redo else self._position
            found = await read_into(spool.add, self._rows, options, start)
        if isinstance(found, str):
            self._reached = found
            self._is_behind = await database.read(cursors.has_fresh_work, job.name)
        self._mask = await mask_for(database, job, options)
        if not options.dry_run:
            await remember_mask(database, job, options, has_input=spool.documents > 0)
        masked = [name for name in self._mask.fields if named(name, spool.columns)]
        self.settings = JobSettings(
            column_kinds=spool.kinds,
            row_names=[*spool.row_names, *spool.kinds, *masked],
            frame=found if isinstance(found, FrameLayout) else None,
        )
        if spool.documents:
            await self._warn_of_missing_columns()

    async def pages(self, redo_id: int = 0) -> AsyncIterator[list[Document]]:
        spooled = self._spool.document_pages()
        while page := await to_thread.run_sync(next, spooled, None):
            yield await to_thread.run_sync(self._documents, page)

    def recheck(self, tx: Tx, page: list[Document], redo_id: int) -> list[Document]:
        """Leave out replacements if another command has read the source meanwhile.

        That command's texts may be the newer ones.
        """
        if self._reached:
            LockedJob(tx, self._job.name)
            if cursors.position(tx, self._job.name, self._source) != self._position:
                sure = enqueue.without_replacements(tx, self._job.name, page)
                self._in_doubt |= {each.id for each in page} - {each.id for each in sure}
                return sure
        return page

    async def finish(self, summary: Summary) -> None:
        """Count the rows that were left out, and move the cursor.

        The cursor moves last, so that a crash reads the rows again and never skips them.
        """
        spool, reached = self._spool, self._reached
        summary.bad_rows, summary.repeated_rows = spool.bad_rows, spool.repeats
        summary.empty_rows = spool.empty_rows
        if self._in_doubt:
            log.warning(
                "Another command has stored other texts for %s meanwhile: the next reading of the "
                "source settles which are right.",
                counted(len(self._in_doubt), "row"),
            )
            reached = self._position or "{}"
        if reached and not self._options.dry_run:
            moved = (self._source, self._position, reached, self._is_behind)
            await self.database.write(cursors.save_position, self._job.name, *moved)

    def id_pages(self) -> Iterator[list[str]]:
        """Yield the ids whose earlier failures the command reports.

        A cursor's look-back is no new input, so its rows are not among them.
        """
        if not (isinstance(self._rows, SqlSource) and self._rows.cursor):
            yield from ([row.id for row in page] for page in self._spool.document_pages())

    def _documents(self, page: list[Row]) -> list[Document]:
        return [
            Document(
                row.id,
                row.text_hash,
                encode(fields_to_store(row, self._mask) if self._mask.fields else row.fields),
                row.text,
                encode(row.context) if row.context else None,
                row.columns,
            )
            for row in page
        ]

    async def _warn_of_missing_columns(self) -> None:
        """Warn of columns that earlier commands named, and that this one or its input lacks."""
        known = (await self.database.read(job_settings.load, self._job.name)).column_kinds
        if unnamed := [name for name in known if name not in self._spool.kinds]:
            log.warning(
                "The job has the columns %s, which new documents will lack: name them again with "
                "--context-field, --column or --date-field, or in the job.",
                ", ".join(unnamed),
            )
        for name in self._mask.fields:
            if "." not in name and not named(name, self._spool.columns):
                log.warning("The job masks %s, but this input has no such column.", name)
