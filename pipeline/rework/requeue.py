"""Putting a selection of documents in the queue, or saying what that would do.

An input, a backfill and a replay all come through here, since any of them may hold documents
that are finished already. Those are skipped, refilled, or opened again by a redo.
"""

import json
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeAlias

from anyio import to_thread

from pipeline.display import counted
from pipeline.errors import UsageError
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.job.outline import asked_fields
from pipeline.intake import enqueue, versions
from pipeline.intake.enqueue import Admission, Document, TaskKey
from pipeline.measure.estimates import estimator_for
from pipeline.measure.planning import Texts
from pipeline.options.methods import RequeueOptions
from pipeline.options.sections import WorkerOptions
from pipeline.review.decisions import separate_labelled
from pipeline.rework import redos, refill
from pipeline.rework.redos import Redo
from pipeline.rework.refill import Refill, Refiller
from pipeline.rework.selections import Selection, taken_from_starter
from pipeline.store import jobs
from pipeline.store.cells import cell_text
from pipeline.store.database import Database
from pipeline.store.engine.dialect import Tx
from pipeline.store.tables import Priority
from pipeline.worker.summary import Summary

log = logging.getLogger("pipeline")

MOST_UNASKED_REDOS = 1000

Refills: TypeAlias = dict[TaskKey, Refill]


@dataclass
class Requeuer:
    """One command's way into the queue, with the redo that it begins or resumes."""

    database: Database
    job: CompiledJob
    options: RequeueOptions
    priority: Priority
    only: Sequence[str] | None = None
    """The fields to ask for, whatever has changed. With none, only what needs no call is moved."""
    redo: Redo | None = None
    redo_id: int = 0
    is_resumed: bool = False
    tally: Counter[str] = field(default_factory=Counter)
    _refiller: Refiller | None = field(default=None, init=False)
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

    async def requeue(self, selection: Selection) -> Summary:
        """Queue the selection under this version of the job, a page to a transaction."""
        database, job, is_backfill = self.database, self.job, self.priority is Priority.BACKFILL
        if self.priority is not Priority.REPLAY:  # A replay stays on the job's current version.
            self._refiller = await Refiller.of(database, job, self.only, is_redo=bool(self.redo))
            if self.options.dry_run:
                await versions.preview(database, job, is_backfill=is_backfill)
                return await self._dry_run(selection)
            await self._hold_large_bill(selection)
            await versions.make_current(database, job, selection.settings, is_backfill=is_backfill)
        if self.redo:
            await database.write(separate_labelled, job.name)
        if self.redo and not self.is_resumed:
            self.redo_id = await database.write(redos.begin, job, self.redo)
        if self.redo and is_backfill:
            await database.write(redos.mark_waiting, job, self.redo_id)

        def store(tx: Tx, page: list[Document], refills: Refills) -> Counter[str]:
            # Refills share the transaction, so that no worker can claim their tasks and pay.
            page = selection.recheck(tx, page, self.redo_id)
            admitted = enqueue.enqueue(tx, job, page, self.priority, self.redo_id)
            if self.redo:
                redos.mark(tx, self.redo_id, admitted.task_ids)
            return admitted.tally + Counter(refilled=refill.store(tx, job, admitted, refills))

        async for page in selection.pages(self.redo_id):
            repeats = self._refiller.count_made(page) if self._refiller else 0
            refills: Refills = {}
            if self._refiller or self._held:
                admission, refills = await self._look_ahead(page)
                page = self._choose(page, admission, refills)
            tally = await database.write(store, page, refills)
            repeats = min(repeats, tally["done"])
            self.tally.update(tally, done=-repeats, queued=repeats, refilled=repeats)
        return self._summary()

    async def close_redo(self) -> None:
        if self.redo and not self.options.dry_run:
            await self.database.write(redos.close, self.job, self.redo_id)

    async def _admission(self, page: list[Document]) -> Admission:
        return await self.database.read(
            enqueue.preview, self.job, page, self.priority, self.redo_id
        )

    async def _look_ahead(
        self, page: list[Document], *, is_estimate: bool = False
    ) -> tuple[Admission, Refills]:
        admission = await self._admission(page)
        if self._refiller is None:
            return admission, {}
        return admission, await self._refiller.refills(admission, is_estimate=is_estimate)

    def _choose(
        self, page: list[Document], admission: Admission, refills: Refills
    ) -> list[Document]:
        """Leave out the documents that this command may not pay for, and count what is asked."""
        paid = _paid(admission, refills)
        if self.only == ():
            left = {*paid, *admission.failed}
            self.tally["not_kept"] += len(left)
        else:
            left = {id for id in paid if admission.again.get(id) in self._held}
            self.tally["held_back"] += len(left)
        for id, key in admission.waits_for.items():
            if id not in left and key in refills:
                self._asked.update(refills[key].asked or ())
        # A document whose text is the same still takes its row's other values.
        staying = {id for id in left if self._held and admission.again[id]}
        self.tally["done"] -= len(staying)
        return [
            document._replace(keeps_version=True) if document.id in staying else document
            for document in page
            if document.id in staying or document.id not in left
        ]

    async def _hold_large_bill(self, selection: Selection) -> None:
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
            admission, refills = await self._look_ahead(page, is_estimate=True)
            paid = _paid(admission, refills)
            again.update(admission.again[id] for id in paid if id in admission.again)
        if again.total() <= MOST_UNASKED_REDOS:
            return
        if self.options.redo or self.priority is not Priority.FRESH:
            raise UsageError(
                f"This would extract {again.total()} finished documents again: "
                "add --yes to go ahead, or --dry-run to see the likely cost."
            )
        # A few edited texts are fresh work too.
        self._held = {True, False} if again[False] > MOST_UNASKED_REDOS else {True}

    def _summary(self) -> Summary:
        tally = self.tally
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

    async def _dry_run(self, selection: Selection) -> Summary:
        """Count what would happen, and price it with what the model takes from the starter."""
        database, job, options = self.database, self.job, self.options
        unsent = _Unsent(options)
        takeover = replace(self, only=None, redo_id=redos.NOT_BEGUN)
        starters = await taken_from_starter(database, job, options.models(job.models)[0].name)
        left: set[str] = set()
        if starters:
            takeover._refiller = await Refiller.of(database, job, None, is_redo=True)
            async for ids in database.pages(starters.next_ids, redos.NOT_BEGUN, after=""):
                left.update(ids)
        taken = len(left)

        async for page in selection.pages(self.redo_id):
            again = [each._replace(keeps_version=False) for each in page if each.id in left]
            await self._preview([each for each in page if each.id not in left], unsent)
            await takeover._preview(again, unsent)
            left.difference_update(each.id for each in again)
        summary = self._summary()
        if starters and left:
            async for page in starters.pages(redos.NOT_BEGUN):
                await takeover._preview([each for each in page if each.id in left], unsent)

        estimator = await estimator_for(database, job, options)
        estimate = await to_thread.run_sync(
            partial(estimator.estimate, unsent.texts, batch=options.batch, pack=options.pack)
        )
        if taken:
            estimate.assumptions.append(
                f"The model takes over {counted(taken, 'document')} from the embedded model."
            )
        if self._refiller and self._refiller.has_sampled:
            estimate.assumptions.append("The checks accept as many refills as in a sample of them.")
        likely = estimate.likely
        share = likely.cached_tokens / (likely.input_tokens or 1)
        return replace(summary, dry_run=True, estimate=estimate, cached_share=share, **vars(likely))

    async def _preview(self, page: list[Document], unsent: "_Unsent") -> None:
        if not page:
            return
        admission, refills = await self._look_ahead(page, is_estimate=True)
        if len(chosen := self._choose(page, admission, refills)) < len(page):
            admission = await self._admission(chosen)
        paid = _paid(admission, refills)
        self.tally.update(admission.tally, refilled=len(admission.waits_for) - len(paid))
        await to_thread.run_sync(unsent.add, chosen, paid, refills)


class _Unsent:
    """The texts that a dry run would send, each once."""

    def __init__(self, options: RequeueOptions) -> None:
        self.texts = Texts()
        self._limit = options.limit if isinstance(options, WorkerOptions) else None
        self._pack_by = options.pack_by
        self._seen: set[int] = set()

    def add(self, page: list[Document], paid: dict[str, TaskKey], refills: Refills) -> None:
        for document in page:
            key = paid.get(document.id)
            if key is None or hash(key) in self._seen or len(self._seen) == self._limit:
                continue
            self._seen.add(hash(key))
            if (fields := refills.get(key, Refill()).asked) == ():
                continue
            self.texts.add(document.text, json.loads(document.context or "null"), fields)
            if self._pack_by:
                row = (document.columns or {}) | json.loads(document.fields)
                self.texts.note_pack_key(cell_text(row, self._pack_by))


def _paid(admission: Admission, refills: Refills) -> dict[str, TaskKey]:
    """The documents that wait for a worker, each with its task."""
    free = {key for key, refill in refills.items() if refill.ending}
    return {id: key for id, key in admission.waits_for.items() if key not in free}
