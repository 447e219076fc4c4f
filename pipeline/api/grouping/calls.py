"""The calls that grouping makes, to an encoder and to a model, under one budget and deadline."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeAlias

from pipeline.api.results import Summary, add_calls
from pipeline.api.runtime import Runtime
from pipeline.api.work import WorkRequest, work
from pipeline.display import counted
from pipeline.errors import Stopped
from pipeline.extraction.hashing import text_hash
from pipeline.extraction.job.job import CompiledJob
from pipeline.groups.geometry import Vectors, packed
from pipeline.groups.questions import Question
from pipeline.groups.samples import Samples
from pipeline.groups.settings import Settings
from pipeline.options import LimitOptions, WorkOptions
from pipeline.providers.factory import open_encoder
from pipeline.store import jobs
from pipeline.store.engine.database import Database
from pipeline.store.engine.dialect import Tx, encode
from pipeline.store.groups import groupings, questions, vectors
from pipeline.store.groups.questions import Asked
from pipeline.store.groups.values import State, Value
from pipeline.store.queue import enqueue
from pipeline.store.tables import Priority
from pipeline.worker import embedding
from pipeline.worker.session import Session, open_session

log = logging.getLogger("pipeline")

Wording: TypeAlias = Callable[[Tx, Sequence[int]], list[Question]]
"""Makes the questions about these ids."""

_TEXTS_A_CALL = 64
_QUESTIONS_A_PAGE = 200
_VECTORS_A_READ = 5000
_SECONDS_BETWEEN_NOTES = 10


class Calls:
    """Adds what it spends to `spent`, whose cost so far counts against `--max-cost`."""

    def __init__(
        self, runtime: Runtime, database: Database, limits: LimitOptions, spent: Summary
    ) -> None:
        self.database, self.spent = database, spent
        self._runtime, self._limits = runtime, limits
        self._stopped: Stopped | None = None
        self._began = database.clock.monotonic() - spent.seconds

    async def vectors(self, state: State, settings: Settings, values: Sequence[Value]) -> Vectors:
        """Those that are not stored yet are encoded, and stored call by call."""
        if await self._lacking(state, values):
            async with open_session(
                [settings.encoder],
                self._limits_left(),
                self.database,
                command=vectors.COMMAND,
                job=state.field.job,
                stop=self._runtime.stop,
                opener=open_encoder,
                budget=self._runtime.budget,
            ) as session:
                # Two commands that overlap must not both pay for the same values.
                while await self.database.read(
                    vectors.is_another_encoding, state.field.job, session.run_id
                ):
                    await session.caller.sender.sleep(0.5)
                await self._encode(session, state, settings, await self._lacking(state, values))
        ids, stored = list({value.id for value in values}), dict[int, bytes]()
        for start in range(0, len(ids), _VECTORS_A_READ):
            stored |= await self.database.read(vectors.read, ids[start : start + _VECTORS_A_READ])
        if len(stored) < len(ids):  # Some were forgotten meanwhile.
            raise groupings.Outdated
        return Vectors(stored, is_embedded=settings.is_embedded)

    async def ask(
        self,
        state: State,
        settings: Settings,
        job: CompiledJob,
        about: Sequence[int],
        word: Wording,
    ) -> dict[int, Asked]:
        """The finished questions. One that was put before stands as it was, so it is paid for once.

        Work may have stopped early: use these, and then call `raise_if_stopped`.
        """
        ids = {questions.document_id(state.field.path.name, id): id for id in about}
        known = await self.database.read(questions.asked, job.name, ids)
        new = [id for document, id in ids.items() if document not in known]
        for start in range(0, len(new), _QUESTIONS_A_PAGE):
            page = await self.database.read(word, new[start : start + _QUESTIONS_A_PAGE])
            await self.database.write(_enqueue, state, job, page)
        if new or not all(each.is_finished for each in known.values()):
            request = WorkRequest([job], settings.models, self._limits_left(), "group")
            done = await work(self._runtime, request, Summary())
            add_calls(self.spent, done)
            self._stopped = Stopped(done.stopped, done.message or "") if done.stopped else None
            if done.failed:
                failed = counted(done.failed, "question")
                log.warning("The model failed on %s: see `pipeline failures %s`.", failed, job.name)
            known = await self.database.read(questions.asked, job.name, ids)
        return {ids[document]: each for document, each in known.items() if each.is_finished}

    def raise_if_stopped(self) -> None:
        if self._stopped:
            raise self._stopped

    async def _lacking(self, state: State, values: Sequence[Value]) -> list[Value]:
        encoded = await self.database.read(vectors.encoded_ids, state.field)
        return [value for value in dict.fromkeys(values) if value.id not in encoded]

    async def _encode(
        self, session: Session, state: State, settings: Settings, values: list[Value]
    ) -> None:
        clock, field = session.clock, state.field
        noted_at = clock.monotonic()
        for start in range(0, len(values), _TEXTS_A_CALL):
            batch = values[start : start + _TEXTS_A_CALL]
            texts = [value.text for value in batch]
            if settings.is_encoder_hosted:
                samples = await self.database.read(Samples, field.job, batch)
                texts = [samples.text(value) or value.text for value in batch]
            try:
                found, tokens, cost = await embedding.encode(session, texts)
            except Stopped as reason:
                session.stop.request(reason)
                data = {"event": "stopped", "code": reason.code}
                note = "Stopped. %s The same command goes on from here."
                log.log(reason.log_level, note, reason, extra={"data": data})
                raise
            if settings.is_encoder_hosted:
                add_calls(self.spent, Summary(calls=1, input_tokens=tokens, cost=cost))
                await self.database.write(groupings.add_encoder_cost, field, cost or 0)
            new = {value.id: packed(vector) for value, vector in zip(batch, found, strict=True)}
            await self.database.write(vectors.save, field, settings.encoder.name, new)
            if clock.monotonic() - noted_at > _SECONDS_BETWEEN_NOTES:
                noted_at = clock.monotonic()
                log.info("Encoded %d of %s.", start + len(batch), counted(len(values), "value"))

    def _limits_left(self) -> WorkOptions:
        limits, left = self._limits, self._limits.given_limits
        if limits.max_cost is not None and not limits.budget:  # A named one keeps its own count.
            left["max_cost"] = max(0, limits.max_cost - (self.spent.cost or 0))
        if limits.deadline is not None:
            elapsed = self.database.clock.monotonic() - self._began
            left["deadline"] = max(0, limits.deadline - elapsed)
        return WorkOptions(**left)


def _enqueue(tx: Tx, state: State, job: CompiledJob, page: list[Question]) -> None:
    groupings.hold(tx, state.field, state.revision)
    jobs.make_current(tx, job)
    field = state.field.path.name
    documents = [
        enqueue.Document(questions.document_id(field, about), text_hash(text), encode(links), text)
        for about, text, links in page
    ]
    enqueue.enqueue(tx, job, documents, Priority.FRESH, False)
