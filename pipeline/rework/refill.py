"""Making a new version's records from what is stored, where the model would be asked the same."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Self, TypeAlias

import sqlalchemy as sa
from anyio import to_thread

from pipeline.contract.markers import FieldPath
from pipeline.contract.schema.walk import Schema
from pipeline.extraction.attempts import Attempt, History, Verdict
from pipeline.extraction.grounding.spans import still_dropped
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.job.same_request import fields_in, filled_paths, without_fields
from pipeline.extraction.judge import judge_stored
from pipeline.extraction.steps import Succeed
from pipeline.intake.enqueue import Document, task_key
from pipeline.rework.revalidate import rejudge
from pipeline.store import jobs
from pipeline.store.database import Database
from pipeline.store.engine.dialect import DbRow, Tx
from pipeline.store.jobs import LockedJob
from pipeline.store.queue import lineage
from pipeline.store.queue.commit import RoundEnd, finish_without_call
from pipeline.store.tables import FINISHED, results, tasks

_JUDGED_IN_FULL = 5000
_LATER_ONE_IN = 100

TaskKey: TypeAlias = tuple[str, str]
"""A text's hash, and the owner of its task."""


class Source(NamedTuple):
    """A finished task of an earlier version."""

    version: str
    history: History
    verdict: Verdict
    last: Attempt | None
    """The attempt that gave the verdict's record. None if the task failed."""


class Refill(NamedTuple):
    source_id: int
    attempts: list[Attempt]
    ending: Succeed


class Refiller:
    """Today's validators and checks judge each refill. What they reject is left to the model."""

    def __init__(self, database: Database, job: CompiledJob, alike: Mapping[str, Schema]) -> None:
        self._database = database
        self._job = job
        self._dropped = {version: _dropped_fields(job, schema) for version, schema in alike.items()}
        self._made: set[int] = set()
        self._met = 0
        self._last_passed = True

    @classmethod
    async def of(cls, database: Database, job: CompiledJob) -> Self | None:
        """Make a refiller, or return None if no other version of the job sent the same requests."""
        alike = await database.read(jobs.versions_like, job)
        return cls(database, job, alike) if alike else None

    @property
    def has_sampled(self) -> bool:
        return self._met > _JUDGED_IN_FULL

    async def refills(self, page: Sequence[Document]) -> dict[TaskKey, Refill]:
        made = await self._judge(page, await self._find(page))
        self._made.update(map(hash, made))
        return made

    def count_made(self, page: Sequence[Document]) -> int:
        """How many of these documents have a text that was refilled with an earlier page."""
        return sum(hash(task_key(self._job, document)) in self._made for document in page)

    async def likely(self, page: Sequence[Document]) -> set[TaskKey]:
        """Predict which of these documents would be refilled.

        For an estimate: after the first thousands, one verdict stands for those that follow.
        """
        found = await self._find(page)
        numbered = enumerate(found.items(), self._met)
        tried = dict(item for n, item in numbered if n < _JUDGED_IN_FULL or not n % _LATER_ONE_IN)
        self._met += len(found)
        passed, likely = await self._judge(page, tried), set()
        for key in found:
            self._last_passed = key in passed if key in tried else self._last_passed
            if self._last_passed:
                likely.add(key)
        return likely

    async def _find(self, page: Sequence[Document]) -> dict[TaskKey, int]:
        keys = {task_key(self._job, document) for document in page}
        return await self._database.read(find, self._job, self._dropped, keys)

    async def _judge(
        self, page: Sequence[Document], found: dict[TaskKey, int]
    ) -> dict[TaskKey, Refill]:
        texts = {task_key(self._job, document): document.text for document in page}
        earlier = await self._database.read(sources, list(found.values()))

        def judge_all() -> dict[TaskKey, Refill]:
            return {
                key: refill
                for key, id in found.items()
                if id in earlier and (refill := self._refill(texts[key], id, earlier[id]))
            }

        return await to_thread.run_sync(judge_all)

    def _refill(self, text: str, id: int, source: Source) -> Refill | None:
        made, ending = rejudge(self._job, text, source.history)
        for attempt in made:
            assert attempt.parent is not None
            # With a copy of the reply, `revalidate` and the next version need look no further.
            attempt.reason, attempt.round, attempt.reply = "refill", 1, attempt.parent.reply
        if ending is None and (ending := self._from_record(text, source)):
            made = [ending.attempt]
        return Refill(id, made, ending) if isinstance(ending, Succeed) else None

    def _from_record(self, text: str, source: Source) -> Succeed | None:
        """The replies were pruned, or they no longer add up to a record without a further call."""
        job, stored, dropped = self._job, source.verdict, self._dropped[source.version]
        if source.last is None or dropped is None:
            return None
        record = without_fields(stored.full_record or stored.record, dropped)
        verdict = judge_stored(job, text, record, is_of_other_version=True)
        if verdict.error:
            return None
        lost = [w for w in stored.warnings if w.code == "ungrounded" and w not in verdict.warnings]
        lost = still_dropped(lost, verdict.record, job.marks(verdict.record))
        verdict = replace(verdict, warnings=[*lost, *verdict.warnings])
        return Succeed(verdict, Attempt("refill", verdict, source.last.model, parent=source.last))


def _dropped_fields(job: CompiledJob, schema: Schema) -> set[FieldPath] | None:
    """What a record of that schema has too much. None if it lacks what only a reply could give."""
    before, now = fields_in(schema), fields_in(job.contract.stored_schema)
    filled = filled_paths(job) | {path for path, field in now.items() if field.get("readOnly")}
    for path in now.keys() - before.keys():
        if not any(path[: len(each)] == each for each in filled):
            return None
    return before.keys() - now.keys() - fields_in(job.contract.asked).keys()


def find(
    tx: Tx, job: CompiledJob, alike: Collection[str], keys: Collection[TaskKey]
) -> dict[TaskKey, int]:
    """Find, for each key that is new to this version, the task whose record is the latest."""
    latest = sa.select(sa.func.max(results.c.id)).where(results.c.task_id == tasks.c.id)
    query = sa.select(
        *tasks.c["id", "text_hash", "owner", "job_version", "state", "claim"],
        latest.scalar_subquery().label("result_id"),
    ).where(tasks.c.job == job.name, tx.among(tasks.c.text_hash, {hash for hash, _ in keys}))
    rows = sorted(tx.run(query), key=lambda row: (row.state == "succeeded", row.result_id or 0))
    begun = {(r.text_hash, r.owner) for r in rows if r.job_version == job.version and r.claim}
    return {
        key: row.id
        for row in rows
        if row.job_version in alike and row.state in FINISHED
        if (key := (row.text_hash, row.owner)) in keys and key not in begun
    }


def sources(tx: Tx, ids: Collection[int]) -> dict[int, Source]:
    made = lineage.attempts_of(tx, ids)
    last_round = (results.c.task_id == tasks.c.id) & (results.c.round == tasks.c.round)
    query = sa.select(
        *tasks.c["id", "job_version", "round", "first_round"],
        *results.c["attempt_id", "record", "warnings", "unabridged"],
    ).outerjoin(results, last_round)

    def source(row: DbRow) -> Source:
        history = History(made.get(row.id, ()), row.round, row.first_round)
        last = next((each for each in history.attempts if each.id == row.attempt_id), None)
        warnings = lineage.issues(row.warnings or [])
        verdict = Verdict("ok", row.record, warnings, full_record=row.unabridged)
        return Source(row.job_version, history, verdict, last)

    return {row.id: source(row) for row in tx.run(query.where(tx.among(tasks.c.id, ids)))}


def store(tx: Tx, job: CompiledJob, refills: Mapping[TaskKey, Refill]) -> int:
    """End the tasks that no worker has had yet, and return how many documents that finishes."""
    if not refills:
        return 0
    with LockedJob(tx, job.name) as locked:
        query = sa.select(*tasks.c["id", "text_hash", "owner", "job_version"]).where(
            tasks.c.job == job.name, tx.among(tasks.c.text_hash, {hash for hash, _ in refills})
        )
        rows = tx.run(query).all()
        present = {row.id for row in rows}  # A source may have been forgotten meanwhile.
        ends = [
            RoundEnd(row.id, 1, job.version, refill.ending, refill.attempts)
            for row in rows
            if row.job_version == job.version
            if (refill := refills.get((row.text_hash, row.owner))) and refill.source_id in present
        ]
        finish_without_call(locked, ends)
    return locked.added["succeeded"]
