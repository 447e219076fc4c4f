"""Putting a selection of documents in the queue, or saying what that would do.

An input, a backfill and a replay all come through here, since any of them may hold documents
that are finished already. Those are skipped, refilled, or opened again by a redo.
"""

import json
import logging
import math
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol

from anyio import to_thread

from pipeline.errors import UsageError
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.job.outline import asked_fields
from pipeline.intake import enqueue, versions
from pipeline.intake.enqueue import Admission, Document, TaskKey
from pipeline.measure.estimates import estimator_for
from pipeline.measure.planning import Texts
from pipeline.options.methods import RequeueOptions
from pipeline.rework import redos, refill
from pipeline.rework.redos import Redo
from pipeline.rework.refill import Refill, Refiller
from pipeline.store import jobs
from pipeline.store.cells import cell_text
from pipeline.store.database import Database
from pipeline.store.engine.dialect import Tx
from pipeline.store.job_settings import JobSettings
from pipeline.store.tables import Priority
from pipeline.worker.summary import Summary

log = logging.getLogger("pipeline")

MOST_UNASKED_REDOS = 1000


class Selection(Protocol):
    """Documents to queue: those of an input, or stored ones."""

    @property
    def settings(self) -> JobSettings:
        """What the job is to remember of these documents."""

    @property
    def at_most(self) -> float: ...

    def pages(self, redo_id: int) -> AsyncIterator[list[Document]]: ...

    def recheck(self, tx: Tx, page: list[Document], redo_id: int) -> list[Document]:
        """Return what is left of a page in the transaction that stores it."""


@dataclass
class Requeuer:
    """One command's way into the queue, with the redo that it begins or resumes."""

    database: Database
    job: CompiledJob
    options: RequeueOptions
    redo: Redo | None = None
    redo_id: int = 0
    is_resumed: bool = False
    only: Sequence[str] | None = None
    """The fields to ask for, whatever has changed. With none, only what needs no call is moved."""
    tally: Counter[str] = field(default_factory=Counter)
    _asked: Counter[str] = field(default_factory=Counter, init=False)
    _held: set[bool] = field(default_factory=set, init=False)
    """Finished documents are left as they are if their text is the same (True), or is not."""

    async def find_redo(self, redo: Redo, among: Selection | None = None) -> None:
        """Make this a redo. It goes on with an unfinished one, if that has any of `among`."""

        async def look(page: list[Document] | None) -> int:
            ids = None if page is None else [document.id for document in page]
            return await self.database.read(redos.unfinished, self.job, redo, ids)

        found = await look(None)
        if found and among:
            found = max([await look(page) async for page in among.pages(0)], default=0)
        self.redo, self.redo_id, self.is_resumed = redo, found or redos.NOT_BEGUN, bool(found)
        if found and self.options.redo:
            log.info("Going on with an unfinished --redo, and leaving what it has done already.")

    async def requeue(self, selection: Selection, priority: Priority) -> Summary:
        """Queue the selection under this version of the job, a page to a transaction."""
        database, job = self.database, self.job
        refiller = None
        if priority is not Priority.REPLAY:
            refiller = await Refiller.of(database, job, self.only, is_redo=bool(self.redo))
        if self.options.dry_run:
            return await self._dry_run(selection, priority, refiller)
        if priority is not Priority.REPLAY:  # A replay stays on the job's current version.
            await self._hold_large_bill(selection, priority, refiller)
            await self._make_current(selection, priority)
        if self.redo and not self.is_resumed:
            self.redo_id = await database.write(redos.begin, job, self.redo)
        if self.redo and priority is Priority.BACKFILL:
            await database.write(redos.mark_waiting, job, self.redo_id)

        def store(tx: Tx, page: list[Document], refilled: dict[TaskKey, Refill]) -> Counter[str]:
            # Refills share the transaction, so that no worker can claim their tasks and pay.
            page = selection.recheck(tx, page, self.redo_id)
            admitted = enqueue.enqueue(tx, job, page, priority, self.redo_id)
            if self.redo:
                redos.mark(tx, self.redo_id, admitted.task_ids)
            return admitted.tally + Counter(refilled=refill.store(tx, job, admitted, refilled))

        async for page in selection.pages(self.redo_id):
            repeats = refiller.count_made(page) if refiller else 0
            refilled: dict[TaskKey, Refill] = {}
            if refiller or self._held:
                admission, refilled = await self._look_ahead(page, priority, refiller)
                page = self._without_left(page, admission, refilled, self.tally)
                self._count_asked(page, admission, refilled)
            tally = await database.write(store, page, refilled)
            repeats = min(repeats, tally["done"])
            self.tally.update(tally, done=-repeats, queued=repeats, refilled=repeats)
        return self._summary(self.tally)

    async def close_redo(self) -> None:
        if self.redo and not self.options.dry_run:
            await self.database.write(redos.close, self.job, self.redo_id)

    async def _look_ahead(
        self,
        page: list[Document],
        priority: Priority,
        refiller: Refiller | None,
        is_estimate: bool = False,
    ) -> tuple[Admission, dict[TaskKey, Refill]]:
        changes = await self.database.read(enqueue.preview, self.job, page, priority, self.redo_id)
        return changes, await refiller.refills(changes, is_estimate=is_estimate) if refiller else {}

    def _without_left(
        self,
        page: list[Document],
        admission: Admission,
        refills: dict[TaskKey, Refill],
        tally: Counter[str],
    ) -> list[Document]:
        """Take out and count the documents that this command may not pay for."""
        paid = _paid(admission, refills)
        if self.only == ():
            left = {*paid, *admission.failed}
            tally["not_kept"] += len(left)
        else:
            left = {id for id in paid if admission.again.get(id) in self._held}
            tally["held_back"] += len(left)
        return [document for document in page if document.id not in left]

    def _count_asked(
        self, page: list[Document], admission: Admission, refills: dict[TaskKey, Refill]
    ) -> None:
        for document in page:
            if (key := admission.waits_for.get(document.id)) and key in refills:
                self._asked.update(refills[key].asked or ())

    async def _hold_large_bill(
        self, selection: Selection, priority: Priority, refiller: Refiller | None
    ) -> None:
        """Without --yes, hold back or refuse extracting many finished documents again.

        An input's new documents must not wait for that, unless the command is a redo.
        """
        stored = await self.database.read(jobs.find, self.job.name)
        finished = stored.succeeded + stored.failed if stored else 0
        is_small = min(finished, selection.at_most) <= MOST_UNASKED_REDOS
        if self.options.yes or self.only == () or is_small:
            return
        again = Counter[bool]()
        async for page in selection.pages(self.redo_id):
            admission, refills = await self._look_ahead(page, priority, refiller, True)
            paid = _paid(admission, refills)
            again.update(admission.again[id] for id in paid if id in admission.again)
        if again.total() <= MOST_UNASKED_REDOS:
            return
        if self.options.redo or priority is not Priority.FRESH:
            raise UsageError(
                f"This would extract {again.total()} finished documents again: "
                "add --yes to go ahead, or --dry-run to see the likely cost."
            )
        # A few edited texts are fresh work too.
        self._held = {True, False} if again[False] > MOST_UNASKED_REDOS else {True}

    async def _make_current(self, selection: Selection, priority: Priority) -> None:
        # A reader of the views can keep this waiting, but not beyond the deadline of a run.
        clock, seconds = self.database.clock, getattr(self.options, "deadline", None)
        until = clock.monotonic() + (math.inf if seconds is None else seconds)
        waiting = self.database.for_session(False, lambda: clock.monotonic() > until)
        is_backfill = priority is Priority.BACKFILL
        await versions.make_current(waiting, self.job, selection.settings, is_backfill=is_backfill)

    def _summary(self, tally: Counter[str]) -> Summary:
        return Summary(
            documents=sum(tally[each] for each in ("done", "queued", "held_back", "not_kept")),
            new=tally["new"],
            replaced=tally["replaced"],
            skipped=tally["done"],
            enqueued=tally["queued"],
            refilled=tally["refilled"],
            asked_fields={n: self._asked[n] for n in asked_fields(self.job) if self._asked[n]},
            not_kept=tally["not_kept"],
            held_back=tally["held_back"],
            succeeded=0 if self.options.dry_run else tally["refilled"],
            forgotten_rows=tally["blocked"],
            redo=("resumed" if self.is_resumed else "begun") if self.redo else None,
        )

    async def _dry_run(
        self, selection: Selection, priority: Priority, refiller: Refiller | None
    ) -> Summary:
        job, options, texts = self.job, self.options, Texts()
        await versions.preview(self.database, job, is_backfill=priority is Priority.BACKFILL)
        summary = self._summary(await self._preview(selection, priority, refiller, texts))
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
        self,
        selection: Selection,
        priority: Priority,
        refiller: Refiller | None,
        texts: Texts,
    ) -> Counter[str]:
        """Count what would happen, and add to `texts` those that would go to the model."""
        options, tally = self.options, Counter[str]()
        limit, seen = getattr(options, "limit", None), set[int]()

        def collect(
            page: list[Document], paid: dict[str, TaskKey], asked: dict[TaskKey, Refill]
        ) -> None:
            for document in page:
                key = paid.get(document.id)
                if key and hash(key) not in seen and len(seen) != limit:
                    seen.add(hash(key))
                    fields = asked.get(key, Refill()).asked
                    if fields != ():
                        texts.add(document.text, json.loads(document.context or "null"), fields)
                    if fields != () and options.pack_by:
                        row = (document.columns or {}) | json.loads(document.fields)
                        texts.note_pack_key(cell_text(row, options.pack_by))

        async for page in selection.pages(self.redo_id):
            admission, refills = await self._look_ahead(page, priority, refiller, True)
            if len(chosen := self._without_left(page, admission, refills, tally)) < len(page):
                admission, _ = await self._look_ahead(chosen, priority, None)
            paid = _paid(admission, refills)
            tally.update(admission.tally, refilled=len(admission.waits_for) - len(paid))
            self._count_asked(chosen, admission, refills)
            await to_thread.run_sync(collect, chosen, paid, refills)
        return tally


def _paid(admission: Admission, refills: dict[TaskKey, Refill]) -> dict[str, TaskKey]:
    """The documents that wait for a worker, each with its task."""
    free = {key for key, refill in refills.items() if refill.ending}
    return {id: key for id, key in admission.waits_for.items() if key not in free}
