"""Making a new version's records from what is stored, where the model would be asked the same."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Self

from anyio import to_thread

from pipeline.contract.markers import FieldPath
from pipeline.contract.schema.walk import Schema
from pipeline.extraction.attempts import Attempt
from pipeline.extraction.grounding.spans import still_dropped
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.job.same_request import fields_in, filled_paths, without_fields
from pipeline.extraction.judge import judge_stored
from pipeline.extraction.steps import Succeed
from pipeline.store.engine.database import Database
from pipeline.store.queue import refills
from pipeline.store.queue.enqueue import Document, task_key
from pipeline.store.queue.refills import Refill, Source, TaskKey
from pipeline.store.queue.transitions import Claim
from pipeline.worker.revalidation import review

_JUDGED_IN_FULL = 5000
_LATER_ONE_IN = 100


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
        """None if no other version of the job sent the same requests."""
        alike = await database.read(refills.versions_like, job)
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
        """For an estimate: after the first thousands, one verdict stands for those that follow."""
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
        return await self._database.read(refills.find, self._job, self._dropped, keys)

    async def _judge(
        self, page: Sequence[Document], found: dict[TaskKey, int]
    ) -> dict[TaskKey, Refill]:
        texts = {task_key(self._job, document): document.text for document in page}
        sources = await self._database.read(refills.sources, list(found.values()))

        def judge_all() -> dict[TaskKey, Refill]:
            return {
                key: refill
                for key, id in found.items()
                if id in sources and (refill := self._refill(texts[key], id, sources[id]))
            }

        return await to_thread.run_sync(judge_all)

    def _refill(self, text: str, id: int, source: Source) -> Refill | None:
        claim = Claim(self._job, id, 0, "", text, source.history)
        ending = review(claim)
        made = claim.history.attempts[len(source.history.attempts) :]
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
        record = without_fields(stored.unabridged or stored.record, dropped)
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
