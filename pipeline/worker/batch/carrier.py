"""What the two halves of a call by batch share: writing its request, and reading its reply."""

from abc import ABC, abstractmethod
from contextlib import ExitStack
from typing import Self

from pipeline.extraction.job.compiled import CompiledJob
from pipeline.extraction.messages import STRATEGIES, Strategy
from pipeline.extraction.steps import CallModel, Choice, Policy
from pipeline.store.queue.batches import Batch
from pipeline.worker.calling.route import Route
from pipeline.worker.journal import Conversation
from pipeline.worker.session import Session
from pipeline.worker.writer import StoredJournal


class Deferred(Exception):
    """The conversation needs a reply that only a later batch can bring."""


class BatchCarrier(ABC):
    def __init__(self, batch: Batch, route: Route, session: Session) -> None:
        self.clock = session.clock
        self.batch = batch
        self.route = route
        self._policy = _policy_of(batch)
        self._resources = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._resources.close()

    def policy(self, job: CompiledJob) -> Policy:
        """As it was when the batch was made, so that the same steps come up again."""
        return self._policy

    @abstractmethod
    async def call(self, step: CallModel, conversation: Conversation) -> None: ...

    def _custom_id(self, step: CallModel, conversation: Conversation) -> str:
        assert isinstance(conversation.journal, StoredJournal)
        subject = (conversation.journal.claim.task_id, *(conversation.part.extent or ()))
        return "-".join([step.request.prompt.strategy, _mark(self.batch), *map(str, subject)])


def strategy_in(custom_id: str, batch: Batch) -> Strategy | None:
    """None for an item of some other batch, as after adopting the wrong one."""
    return next((s for s in STRATEGIES if custom_id.startswith(f"{s}-{_mark(batch)}-")), None)


def strategy_of(batch: Batch) -> Strategy:
    return next(c.strategy for c in _policy_of(batch).choices if c.model == batch.model)


def _policy_of(batch: Batch) -> Policy:
    choices, repairs = batch.policy
    return Policy(tuple(Choice(*choice) for choice in choices), repairs)


def _mark(batch: Batch) -> str:
    return str(batch.key[-8:])
