"""Putting pages of documents in the queue, or saying what that would do."""

import json
import logging
import math
from collections import Counter
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeAlias

from anyio import to_thread

from pipeline.api import versions
from pipeline.api.estimate import estimator_for
from pipeline.api.results import Summary
from pipeline.errors import UsageError
from pipeline.extraction.job.job import CompiledJob
from pipeline.measure.estimating.texts import Texts
from pipeline.options import BackfillOptions, EnqueueOptions, RunOptions
from pipeline.sources.columns.kept import cell_text
from pipeline.store import jobs
from pipeline.store.engine.database import Database
from pipeline.store.engine.dialect import Tx
from pipeline.store.queue import enqueue, redos, refills
from pipeline.store.queue.enqueue import Document
from pipeline.store.queue.redos import Redo
from pipeline.store.queue.refills import Refill, TaskKey
from pipeline.store.tables import Priority
from pipeline.store.views.row_columns import Kinds
from pipeline.worker.refilling import Refiller

log = logging.getLogger("pipeline")

Pages: TypeAlias = Callable[[], AsyncIterator[list[Document]]]

_MOST_UNASKED_REDOS = 1000


@dataclass
class Queueing:
    """One command's pages, on their way into the queue."""

    database: Database
    job: CompiledJob
    options: EnqueueOptions | RunOptions | BackfillOptions
    priority: Priority
    redo: Redo | None = None
    redo_id: int = 0
    is_resumed: bool = False
    tally: Counter[str] = field(default_factory=Counter)

    async def find_redo(self, redo: Redo, given: Pages | None = None) -> None:
        """Go on with an unfinished redo: of any document, or of one of the `given`."""

        async def look(page: list[Document] | None) -> int:
            ids = None if page is None else [document.id for document in page]
            return await self.database.read(redos.unfinished, self.job, redo, ids)

        found = await look(None)
        if found and given:
            found = max([await look(page) async for page in given()], default=0)
        self.redo, self.redo_id, self.is_resumed = redo, found or redos.NOT_BEGUN, bool(found)
        if found:
            log.info("Going on with an unfinished --redo, and leaving what it has done already.")

    async def queue(
        self,
        pages: Pages,
        write: Callable[[Tx, list[Document], int], Counter[str]],
        at_most: float,
        kinds: Kinds,
    ) -> Summary:
        """`write` stores one page, as part of the redo whose id it is given, if any."""
        database, job, options = self.database, self.job, self.options
        stored = await database.read(jobs.find, job.name)
        refiller = None if self.redo else await Refiller.of(database, job)
        if options.dry_run:
            return await self._dry_run(pages, refiller)
        preview = partial(self._preview, pages, refiller)
        finished = stored.succeeded + stored.failed if stored else 0
        is_large = not options.yes and min(finished, at_most) > _MOST_UNASKED_REDOS
        if is_large and (again := (await preview())["again"]) > _MOST_UNASKED_REDOS:
            raise UsageError(
                f"This would extract {again} finished documents again: "
                "add --yes to go ahead, or --dry-run to see the likely cost."
            )
        # A reader of the views can keep this waiting, but not beyond the deadline.
        seconds = math.inf if options.deadline is None else options.deadline
        until = database.clock.monotonic() + seconds
        waiting = database.for_session(False, lambda: database.clock.monotonic() > until)
        await versions.make_current(waiting, job, kinds, is_backfill=self._is_backfill)
        if self.redo and not self.is_resumed:
            self.redo_id = await database.write(redos.begin, job, self.redo)
        if self.redo and self._is_backfill:
            await database.write(redos.mark_waiting, job, self.redo_id)

        def write_and_refill(
            tx: Tx, page: list[Document], refilled: dict[TaskKey, Refill]
        ) -> Counter[str]:
            """In one transaction, so that no worker can claim a task in between and pay for it."""
            tally = write(tx, page, self.redo_id)
            return tally + Counter(refilled=refills.conclude(tx, job, refilled))

        async for page in pages():
            repeats = refiller.count_made(page) if refiller else 0
            refilled = await refiller.refills(page) if refiller else {}
            tally = await database.write(write_and_refill, page, refilled)
            repeats = min(repeats, tally["done"])
            self.tally.update(tally, done=-repeats, queued=repeats, refilled=repeats)
        return self._summary(self.tally)

    @property
    def _is_backfill(self) -> bool:
        return self.priority is Priority.BACKFILL

    async def close_redo(self) -> None:
        if self.redo and not self.options.dry_run:
            await self.database.write(redos.close, self.job, self.redo_id)

    def _summary(self, tally: Counter[str]) -> Summary:
        return Summary(
            documents=tally["done"] + tally["queued"],
            new=tally["new"],
            replaced=tally["replaced"],
            skipped=tally["done"],
            enqueued=tally["queued"],
            refilled=tally["refilled"],
            succeeded=0 if self.options.dry_run else tally["refilled"],
            forgotten_rows=tally["barred"],
            redo=("resumed" if self.is_resumed else "begun") if self.redo else None,
        )

    async def _dry_run(self, pages: Pages, refiller: Refiller | None) -> Summary:
        job, options, texts = self.job, self.options, Texts()
        await versions.preview(self.database, job, is_backfill=self._is_backfill)
        summary = self._summary(await self._preview(pages, refiller, texts))
        estimator = await estimator_for(self.database, job, options)
        estimate = await to_thread.run_sync(
            partial(estimator.estimate, texts, batch=options.batch, pack=options.pack)
        )
        if refiller and refiller.has_sampled:
            estimate.assumptions.append("The checks accept as many refills as in a sample of them.")
        likely = estimate.likely
        share = likely.cached_tokens / (likely.input_tokens or 1)
        return replace(summary, dry_run=True, estimate=estimate, cached_share=share, **vars(likely))

    async def _preview(
        self, pages: Pages, refiller: Refiller | None, texts: Texts | None = None
    ) -> Counter[str]:
        """Adds to `texts` those that would go to the model, each once."""
        job, options, tally = self.job, self.options, Counter[str]()
        most = math.inf if options.limit is None else options.limit
        seen: set[int] = set()

        def collect(texts: Texts, documents: list[Document], free: set[TaskKey]) -> None:
            for document in documents:
                key = enqueue.task_key(job, document)
                if key not in free and hash(key) not in seen and len(seen) < most:
                    seen.add(hash(key))
                    texts.add(
                        document.text, json.loads(document.context) if document.context else None
                    )
                    if options.pack_by:
                        row = (document.columns or {}) | json.loads(document.fields)
                        texts.note_company(cell_text(row, options.pack_by))

        async for page in pages():
            free = await refiller.likely(page) if refiller else set()
            changes = await self.database.read(
                enqueue.preview, job, page, self.priority, self.redo_id, free
            )
            tally += changes.tally
            if texts is not None:
                await to_thread.run_sync(collect, texts, changes.to_extract, free)
        return tally
