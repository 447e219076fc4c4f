"""The calls that grouping makes, to an encoder and to a model, under one budget and deadline."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence

import sqlalchemy as sa
import tenacity

from pipeline.display import counted
from pipeline.errors import Stopped
from pipeline.extraction.attempts import Spend
from pipeline.extraction.hashing import text_hash
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.messages import Reply
from pipeline.groups import groupings
from pipeline.groups.geometry import Vectors, packed
from pipeline.groups.groupings import Asked, Revoked, of_field
from pipeline.groups.questions import Question, Samples
from pipeline.groups.settings import Settings
from pipeline.groups.values import State, Value
from pipeline.intake import enqueue
from pipeline.intake.enqueue import Document
from pipeline.options.methods import WorkOptions
from pipeline.options.sections import LimitOptions
from pipeline.providers.encoder import encoding_request
from pipeline.providers.factory import open_encoder
from pipeline.providers.response import Fault, Response, Usage
from pipeline.store import jobs
from pipeline.store.database import Database, batched
from pipeline.store.engine.dialect import Tx, encode
from pipeline.store.jobs import LockedJob
from pipeline.store.queue.runs import ENCODING
from pipeline.store.tables import Priority, group_values, vectors
from pipeline.store.views.grouped import GroupedField
from pipeline.worker.route import PASSING
from pipeline.worker.runtime import Runtime
from pipeline.worker.session import Session, open_session
from pipeline.worker.summary import Summary
from pipeline.worker.triage import stop_if_outage_is_long
from pipeline.worker.work import WorkRequest, work

log = logging.getLogger("pipeline")

_TEXTS_A_CALL = 64
_INVALID = (400, 413, 422)
_QUESTIONS_A_PAGE = 200
_VECTORS_A_READ = 5000
_SECONDS_BETWEEN_NOTES = 10

_backoff = tenacity.wait_exponential(multiplier=0.2, max=10) + tenacity.wait_random(0, 0.2)


class Calls:
    """Makes grouping's calls under the command's budget and deadline, and adds them to `spent`."""

    def __init__(
        self,
        runtime: Runtime,
        database: Database,
        settings: Settings,
        limits: LimitOptions,
        spent: Summary,
    ) -> None:
        self.database, self.settings, self.spent = database, settings, spent
        self.runtime = runtime.within(limits, database.clock)
        self._limits = WorkOptions(**limits.given_limits)
        self._stopped: Stopped | None = None
        self._texts_a_call = _TEXTS_A_CALL
        """It is halved whenever the encoder refuses so many."""

    async def vectors(self, state: State, values: Sequence[Value]) -> Vectors:
        """Read the values' vectors. Those that are not stored yet are encoded and stored."""
        encoded = await self.database.read(_encoded_ids, state.field)
        if lacking := [value for value in dict.fromkeys(values) if value.id not in encoded]:
            async with open_session(
                [self.settings.encoder],
                self._limits,
                self.database,
                command=ENCODING,
                job=state.field.job,
                stop=self.runtime.stop,
                opener=open_encoder,
                allowance=self.runtime.allowance,
            ) as session:
                await self._encode(session, state.field, lacking)
        ids, stored = list({value.id for value in values}), dict[int, bytes]()
        for page in batched(ids, _VECTORS_A_READ):
            stored |= await self.database.read(_read_vectors, page)
        if len(stored) < len(ids):  # Some were forgotten meanwhile.
            raise Revoked
        return Vectors(stored, is_embedded=self.settings.encoder.name == "local")

    async def ask(
        self, state: State, job: CompiledJob, questions: Iterable[Question]
    ) -> dict[int, Asked]:
        """Return the finished questions, by what they are about. Each is paid for only once.

        Work may have stopped early: use these, and then call `raise_if_stopped`.
        """
        by_id = {groupings.question_id(state.field.path.name, q.about): q for q in questions}
        known = await self.database.read(groupings.asked, job.name, by_id)
        new = [(id, question) for id, question in by_id.items() if id not in known]
        for page in batched(new, _QUESTIONS_A_PAGE):
            await self.database.write(_enqueue, state, job, dict(page))
        if new or not all(each.is_finished for each in known.values()):
            request = WorkRequest([job], self.settings.models, self._limits, "group")
            done = await work(self.runtime, request, Summary())
            self.spent.add(done)
            self._stopped = Stopped(done.stopped, done.message or "") if done.stopped else None
            if done.failed:
                failed = counted(done.failed, "question")
                log.warning("The model failed on %s: see `pipeline failures %s`.", failed, job.name)
            known = await self.database.read(groupings.asked, job.name, by_id)
        return {by_id[id].about: each for id, each in known.items() if each.is_finished}

    def raise_if_stopped(self) -> None:
        if self._stopped:
            raise self._stopped

    async def _encode(self, session: Session, field: GroupedField, values: list[Value]) -> None:
        clock, settings = session.clock, self.settings
        noted_at, done = clock.monotonic(), 0
        while batch := values[done : done + self._texts_a_call]:
            texts = [value.text for value in batch]
            if settings.is_encoder_hosted:
                samples = await self.database.read(Samples, field.job, batch)
                texts = [samples.text(value) or value.text for value in batch]
            try:
                found, spent = await _embed(session, texts)
            except _TooMany:
                self._texts_a_call = len(batch) // 2
                continue
            except Stopped as reason:
                session.stop.request(reason)
                data = {"event": "stopped", "code": reason.code}
                note = "Stopped. %s The same command goes on from here."
                log.log(reason.log_level, note, reason, extra={"data": data})
                raise
            if settings.is_encoder_hosted:
                self.spent.add(spent)
                await self.database.write(groupings.add_encoder_cost, field, spent.dollars)
            new = {value.id: packed(vector) for value, vector in zip(batch, found, strict=True)}
            await self.database.write(_save_vectors, field, settings.encoder.name, new)
            done += len(batch)
            if clock.monotonic() - noted_at > _SECONDS_BETWEEN_NOTES:
                noted_at = clock.monotonic()
                log.info("Encoded %d of %s.", done, counted(len(values), "value"))


def _enqueue(tx: Tx, state: State, job: CompiledJob, page: Mapping[str, Question]) -> None:
    """Word questions under the job's mask as it is now, and queue them."""
    groupings.hold(tx, state.field, state.run_id)
    jobs.make_current(tx, job)
    shown = [value for question in page.values() for value in question.values]
    with_mentions = any(question.shows_mentions for question in page.values())
    samples = Samples(tx, state.field.job, shown, with_mentions=with_mentions)
    documents = [
        Document(id, text_hash(text), encode(question.links), text)
        for id, question in page.items()
        for text in [question.word(samples)]
    ]
    enqueue.enqueue(tx, job, documents, Priority.FRESH)


class _TooMany(Exception):
    """The encoder has refused several texts, and may take fewer."""


async def _embed(session: Session, texts: Sequence[str]) -> tuple[list[list[float]], Spend]:
    """Call the session's encoder, and repeat the call while its fault may pass."""
    route, caller = session.caller.routes[0], session.caller

    async def send() -> Response:
        response = await caller.send(route, encoding_request(texts))
        if isinstance(fault := response.result, Fault):
            # Each server has its own words for its limit, so any invalid request is halved.
            if len(texts) > 1 and response.status in _INVALID:
                raise _TooMany
            if fault.remedy not in PASSING:
                raise Stopped(fault.code, f"The encoder {route.name} refuses. {fault.message}")
            stop_if_outage_is_long(route.health, fault, session.settings.max_outage)
        return response

    has_failed = tenacity.retry_if_result(lambda response: isinstance(response.result, Fault))
    response: Response = await tenacity.AsyncRetrying(
        caller.sleep, wait=_backoff, retry=has_failed
    )(send)
    assert isinstance(response.result, Reply)
    usage = response.usage or Usage(0, 0)
    cost = route.endpoint.cost(usage)
    return response.result.echo, Spend(1, cost is None, usage.input_tokens, dollars=cost or 0)


def _encoded_ids(tx: Tx, field: GroupedField) -> set[int]:
    return set(tx.run(sa.select(vectors.c.value_id).where(of_field(vectors, field))).scalars())


def _read_vectors(tx: Tx, ids: Collection[int]) -> dict[int, bytes]:
    query = sa.select(vectors.c.value_id, vectors.c.vector).where(tx.among(vectors.c.value_id, ids))
    return {id: bytes(vector) for id, vector in tx.run(query)}


def _save_vectors(tx: Tx, field: GroupedField, encoder: str, new: Mapping[int, bytes]) -> None:
    """A value that has been forgotten meanwhile gets none."""
    LockedJob(tx, field.job)
    grouping = groupings.find(tx, field.job, field.path.name)
    if not grouping or grouping.settings["encoder"]["name"] != encoder:
        raise Revoked
    lacking = sa.select(group_values.c.id).where(
        tx.among(group_values.c.id, new),
        ~sa.exists().where(vectors.c.value_id == group_values.c.id),
    )
    own = {"job": field.job, "field": field.path.name}
    if rows := [{"value_id": id, "vector": new[id], **own} for id in tx.run(lacking).scalars()]:
        tx.connection.execute(vectors.insert(), rows)
