"""What submitting and collecting one job's batches share."""

import logging
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from typing import Self

from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.steps import Fail, Succeed
from pipeline.providers.batch.protocol import BatchCallFailed
from pipeline.store.queue import batches
from pipeline.store.queue.batches import Batch, BatchOutcome
from pipeline.store.queue.transitions import Claim, LeaseLost
from pipeline.worker.batch.carriers import Deferred, strategy_of
from pipeline.worker.driver import Carrier, extract_document
from pipeline.worker.packs import Member, PackJournal
from pipeline.worker.route import PASSING, Route
from pipeline.worker.session import Session
from pipeline.worker.writer import StoredJournal, Writer

log = logging.getLogger("pipeline")

PAGE = 500
"""This many tasks are in memory, and in one commit."""

_GROWTH = 1.2
_LATELY = 3


class BatchContext:
    """One job in a session, with the steps that both submitting and collecting take."""

    def __init__(self, job: CompiledJob, session: Session, writer: Writer) -> None:
        self.job = job
        self.session = session
        self.settings = session.settings
        self.writer = writer
        self.database = writer.database
        self.routes = session.caller.by_name
        self.charged: dict[int, float] = {}
        """The dollars for which each batch counts against the command's own budget."""

    def is_own(self, batch: Batch) -> bool:
        """Whether a batch belongs to this version of the job.

        Only the version that wrote a batch's requests can judge its replies.
        """
        return bool(batch.job_version == self.job.version)

    def as_sent_in(self, batch: Batch) -> Self:
        """Return the context for reading a batch, whose job cuts texts as they were cut then."""
        if batch.chunk_size in (None, self.job.definition.chunk_size):
            return self
        context = copy(self)
        context.job = self.job.variant(chunk_size=batch.chunk_size)
        return context

    async def update_budget(self) -> None:
        """Count a batch at its worst case while it is pending, and then at what it cost.

        A named budget needs none of this, because the store settles it as each batch ends.
        """
        if (budget := self.session.budget) and not budget.name:
            charges = await self.database.read(batches.charges, self.job.name, list(self.charged))
            budget.give_back(sum(self.charged.values()) - sum(charges.values()))
            self.charged = charges

    async def drive(self, claim: Claim, carrier: Carrier) -> Succeed | Fail | None:
        """Take a document as far as the carrier can. Returns None if that is not to its end."""
        if claim.subject is None:
            return None
        journal = StoredJournal(self.writer, claim)
        with suppress(Deferred, LeaseLost):
            return await extract_document(self.job, claim.subject, claim.history, carrier, journal)
        return None

    async def drive_pack(self, number: int, claims: Mapping[str, Claim], carrier: Carrier) -> None:
        """Have the carrier take the one call of a pack, whose claims go by the ids shown."""
        members = {
            id: Member(self.job, claim.subject, claim.history, StoredJournal(self.writer, claim))
            for id, claim in claims.items()
            if claim.subject
        }
        if members:
            journal = PackJournal(members, self.session.packer.size(self.job), number)
            with suppress(Deferred):
                await carrier.call(*journal.opening(carrier.policy(self.job)))

    async def close(self, batch: Batch) -> None:
        """Delete the files of a batch that holds no more tasks."""
        api = self.routes[batch.model].endpoint.batches()
        try:
            if batch.outcome == BatchOutcome.UNREAD:
                log.warning("Batch %s has unread replies, so it is not deleted.", batch.provider_id)
            elif batch.provider_id:
                await api.clean_up(await api.poll(batch.provider_id))
            elif batch.requests:
                await api.discard_upload(batch.key)
        except BatchCallFailed as error:
            if error.fault.remedy in PASSING:
                raise
            # A key that may not delete files must not hold up the work for ever.
            if error.fault.code != "not_found":
                log.warning("The files of %s could not be deleted. %s", batch.key, error)
        await self.database.write(batches.close, batch.id)


def token_ceiling(history: Sequence[Batch]) -> float:
    """How many input tokens the model's queue seems to hold.

    It grows again as batches pass, for the queue may have been full of someone else's work.
    """
    ceiling = math.inf
    for batch in history:
        if batch.outcome != BatchOutcome.QUEUE_FULL:
            ceiling *= _GROWTH if batch.outcome == BatchOutcome.ANSWERED else 1
        elif is_least_possible(batch.requests, batch.tokens_ahead):
            ceiling = math.inf
        else:
            ceiling = min(ceiling, max(batch.tokens_ahead, batch.tokens / 2))
    return ceiling


def is_least_possible(requests: int, tokens_ahead: int) -> bool:
    """Whether a batch is as small as one can be.

    If the queue has no room for such a batch, our own batches are not the cause.
    """
    return requests == 1 and not tokens_ahead


def recall_strategies(job: CompiledJob, route: Route, history: Sequence[Batch]) -> None:
    selector = route.selector(job)
    for batch in _of_job(job, history):
        if batch.outcome == BatchOutcome.STEPPED_DOWN and selector.is_in_doubt:
            selector.note_rejection(strategy_of(batch), "it failed in an earlier batch")


def has_answered_lately(job: CompiledJob, history: Sequence[Batch]) -> bool:
    return any(batch.outcome == BatchOutcome.ANSWERED for batch in _of_job(job, history)[-_LATELY:])


def _of_job(job: CompiledJob, history: Sequence[Batch]) -> list[Batch]:
    return [b for b in history if (b.job, b.job_version) == (job.name, job.version)]
