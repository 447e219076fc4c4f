"""Starting a task from what is stored, so that the model is asked only what has changed."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import sqlalchemy as sa
from anyio import to_thread

from pipeline.contract.markers import FieldPath, without_fields
from pipeline.contract.schema.walk import Json, Schema
from pipeline.extraction.attempts import PERSON, Attempt, Carried, History
from pipeline.extraction.carrying import merge, values_in, with_pins
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.job.outline import (
    asked_fields,
    fields_in,
    fields_to_ask,
    filled_paths,
    outline_of,
    recovered_outline,
    request_hash,
)
from pipeline.extraction.steps import Succeed
from pipeline.intake.enqueue import Admission, Document, TaskKey, task_key
from pipeline.rework import sources
from pipeline.rework.revalidate import rejudge
from pipeline.rework.sources import Candidate, Source
from pipeline.store import pins
from pipeline.store.database import Database
from pipeline.store.engine.dialect import DbRow, Tx
from pipeline.store.jobs import LockedJob
from pipeline.store.pins import Pin
from pipeline.store.queue import transitions
from pipeline.store.queue.commit import RoundEnd, finish_without_call
from pipeline.store.tables import tasks, versions

_JUDGED_IN_FULL = 5000
_LATER_ONE_IN = 100


class Refill(NamedTuple):
    """How a task starts. With neither values nor an ending, the model is asked for the whole."""

    source_id: int | None = None
    """The task that it draws on."""
    pin: Pin | None = None
    carried: Carried | None = None
    ending: Succeed | None = None
    """Set if it needs no call."""
    attempts: Sequence[Attempt] = ()

    @property
    def asked(self) -> tuple[str, ...] | None:
        return self.carried.asked if self.carried else None


class Change(NamedTuple):
    """What it takes to bring a record of some version to the job's."""

    asked: tuple[str, ...] | None
    """None if no value can be carried over."""
    removed: Collection[FieldPath]
    is_same_request: bool


class Refiller:
    """Today's validators and checks judge each refill. What they reject is left to the model.

    `only` overrules the comparison of versions, and names the fields to ask: perhaps none.
    """

    def __init__(
        self,
        database: Database,
        job: CompiledJob,
        stored: Iterable[DbRow],
        only: Sequence[str] | None,
    ) -> None:
        self._database, self._job, self._only = database, job, only
        self._fields = asked_fields(job)
        self._changes = {version.version: self._change_from(version) for version in stored}
        self._objection = pins.objection_of(job.contract.stored_schema)
        self._required = set(map(job.contract.stored_name, job.contract.asked.get("required", ())))
        self._made: set[int] = set()
        self._met = 0
        self._last_free: Refill | None = None

    @classmethod
    async def of(
        cls, database: Database, job: CompiledJob, only: Sequence[str] | None, *, is_redo: bool
    ) -> Self | None:
        """Make a refiller, or return None if the job has nothing that a task could start from."""

        def read(tx: Tx) -> tuple[Sequence[DbRow], bool]:
            stored = tx.run(sa.select(versions).filter_by(job=job.name)).all()
            return stored, pins.has_any(tx, job.name)

        stored, has_pins = await database.read(read)
        if is_redo and only is None:
            stored = []
        if has_pins or only is not None or any(row.version != job.version for row in stored):
            return cls(database, job, stored, only)
        return None

    @property
    def has_sampled(self) -> bool:
        return self._met > _JUDGED_IN_FULL

    def count_made(self, page: Sequence[Document]) -> int:
        """How many of these documents have a text that was refilled with an earlier page."""
        return sum(hash(task_key(self._job, document)) in self._made for document in page)

    async def refills(
        self, admission: Admission, *, is_estimate: bool = False
    ) -> dict[TaskKey, Refill]:
        """Work out how each task that is about to be opened would start.

        In an estimate, after the first thousands, one verdict stands for those that follow.
        """
        if not admission.openings:
            return {}
        chosen, records, histories = await self._database.read(self._read, admission)

        def refill(key: TaskKey, document: Document) -> Refill:
            pin = admission.pins.get(document.id)
            if (found := chosen.get(key)) is None:
                return self._from_record(document.text, pin, None, None)
            history = None if pin else histories.get(found.task_id)
            if history and (replied := self._from_replies(document.text, found, history)):
                return replied
            return self._from_record(document.text, pin, found, records.get(found.result_id or 0))

        def likely(key: TaskKey, document: Document) -> Refill:
            found = chosen.get(key)
            if not (found and self._changes[found.version].asked == ()) or key[1]:
                return refill(key, document)
            self._met += 1
            if not (self._last_free and self.has_sampled and self._met % _LATER_ONE_IN):
                self._last_free = refill(key, document)
            return self._last_free

        def refill_all() -> dict[TaskKey, Refill]:
            each = likely if is_estimate else refill
            return {key: each(key, document) for key, document in admission.openings.items()}

        made = await to_thread.run_sync(refill_all)
        if not is_estimate:
            self._made.update(hash(key) for key in made if made[key].ending)
        return made

    def _read(
        self, tx: Tx, admission: Admission
    ) -> tuple[dict[TaskKey, Candidate], Mapping[int, Source], dict[int, History]]:
        chosen = {
            key: min(usable, key=self._rank)
            for key, found in sources.candidates(tx, self._job, admission).items()
            if (usable := list(filter(self._is_usable, found)))
        }
        records = sources.read(tx, [each.result_id for each in chosen.values() if each.result_id])
        replied = [each.task_id for each in chosen.values() if self._has_replies(each)]
        return chosen, records, sources.histories(tx, replied)

    def _is_usable(self, found: Candidate) -> bool:
        if (change := self._changes.get(found.version)) is None:
            return False
        return self._has_replies(found) or bool(found.result_id and change.asked is not None)

    def _has_replies(self, found: Candidate) -> bool:
        """Whether its replies answer the very request that this version would send."""
        is_same_request = self._changes[found.version].is_same_request
        return is_same_request and found.is_whole and self._only is None

    def _rank(self, found: Candidate) -> tuple[object, ...]:
        """Prefer this version's own record, then the one on show, so that no value moves."""
        is_own = found.version == self._job.version and self._only is None
        asked = self._changes[found.version].asked or ()
        return (
            not found.result_id,
            not is_own,
            not found.is_shown,
            len(asked),
            -(found.result_id or 0),
        )

    def _change_from(self, version: DbRow) -> Change:
        job = self._job
        is_same_request = version.request_hash == request_hash(job)
        before, now = fields_in(version.schema), fields_in(job.contract.stored_schema)
        removed = before.keys() - now.keys() - fields_in(job.contract.asked).keys()
        if self._only is not None:
            return Change(tuple(self._only), removed, is_same_request)
        if is_same_request and not _lacks_replies(job, before, now):
            return Change((), removed, True)
        hashes = (version.version, version.request_hash)
        outline = version.outline or recovered_outline(job, version.schema, hashes)
        asked = None if is_same_request else fields_to_ask(outline, outline_of(job))
        is_whole = asked is None or len(asked) == len(self._fields)
        return Change(None if is_whole else tuple(asked or ()), removed, is_same_request)

    def _from_replies(self, text: str, found: Candidate, history: History) -> Refill | None:
        """None if the replies were pruned, or no longer add up to a record without a call."""
        made, ending = rejudge(self._job, text, history)
        for attempt in made:
            assert attempt.parent is not None
            # With a copy of the reply, `revalidate` and the next version need look no further.
            attempt.reason, attempt.round, attempt.reply = "refill", 1, attempt.parent.reply
        if isinstance(ending, Succeed):
            return Refill(found.task_id, ending=ending, attempts=made)
        return Refill() if ending else None

    def _from_record(
        self, text: str, pin: Pin | None, found: Candidate | None, source: Source | None
    ) -> Refill:
        job, carried = self._job, Carried({}, {})
        if found and source:
            carried = self._carry(source, self._changes[found.version], pin)
        if pin:
            carried = with_pins(job, carried, pin.said)
            carried = carried._replace(model=PERSON) if pin.is_correction else carried
        if carried.asked and job.definition.merge and len(text) > job.definition.chunk_size:
            carried = carried._replace(asked=None)  # The job's own merge needs whole records.
        refill = Refill(found.task_id if found else None, pin, carried if carried.values else None)
        if carried.asked != () or not carried.values:
            return refill
        if (verdict := merge(job, text, carried)).error:
            return refill if pin else Refill()
        attempt = Attempt("refill", verdict, carried.model, parent=source and source.attempt)
        return refill._replace(ending=Succeed(verdict, attempt), attempts=[attempt])

    def _carry(self, source: Source, change: Change, pin: Pin | None) -> Carried:
        """Take from a record the values that need not be asked for again."""
        if change.asked is None:
            return Carried({}, {})
        values = without_fields(values_in(self._job, source.verdict), change.removed)
        pinned = pin.said.values if pin else {}
        # A value that a person has since taken back is nobody's.
        stale = {n for n, o in source.origins.items() if o["origin"] == PERSON and n not in pinned}
        if self._only:
            stale |= self._required - values.keys()
            stale |= {name for name, value in values.items() if self._objection({name: value})}
        asked = tuple(name for name in self._fields if name in change.asked or name in stale)
        kept = {name: value for name, value in values.items() if name not in asked}
        origins = {name: source.origins[name] for name in kept if name in source.origins}
        return Carried(kept, origins, asked, source.model, source.verdict.warnings)


def _lacks_replies(
    job: CompiledJob, before: Mapping[FieldPath, Schema], now: Mapping[FieldPath, Json]
) -> bool:
    """Whether records with the fields `before` lack something that only a reply could give."""
    filled = filled_paths(job) | {path for path, field in now.items() if field.get("readOnly")}
    added = now.keys() - before.keys()
    return not all(any(path[: len(each)] == each for each in filled) for path in added)


def store(tx: Tx, job: CompiledJob, admission: Admission, refills: Mapping[TaskKey, Refill]) -> int:
    """Start the tasks that have just been opened, and return how many documents that finishes."""
    # Since the refills were made, a person may have spoken, or a source may have been forgotten.
    wanted = {
        key: refill
        for key, document in admission.openings.items()
        if (refill := refills.get(key)) and refill.pin == admission.pins.get(document.id)
    }
    if not wanted:
        return 0
    with LockedJob(tx, job.name) as locked:
        drawn_on = tx.among(tasks.c.id, {each.source_id or 0 for each in wanted.values()})
        present = {None, *tx.run(sa.select(tasks.c.id).where(drawn_on)).scalars()}
        query = sa.select(*tasks.c["id", "text_hash", "owner", "round", "claim"]).where(
            tasks.c.job == job.name,
            tx.among(tasks.c.text_hash, {hash for hash, _ in wanted}),
            tasks.c.job_version == job.version,
        )
        carried, ends = {}, []
        for row in tx.run(query.with_for_update(key_share=True)).all():
            refill = wanted.get((row.text_hash, row.owner))
            is_unclaimed = not row.claim or row.id in admission.redone
            if not (refill and is_unclaimed and refill.source_id in present):
                continue
            if refill.carried or row.id in admission.woken:
                carried[row.id] = refill.carried
            if refill.ending:
                for attempt in refill.attempts:
                    attempt.round = row.round
                ends.append(
                    RoundEnd(row.id, row.round, job.version, refill.ending, refill.attempts)
                )
        transitions.carry(tx, carried)
        finish_without_call(locked, ends, reopened=admission.redone)
    return locked.added["succeeded"]
