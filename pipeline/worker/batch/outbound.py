"""Writing a batch's requests to a temporary file, for as long as it has room."""

import asyncio
from tempfile import TemporaryFile

from pipeline.errors import Stopped
from pipeline.extraction.steps import CallModel
from pipeline.store.queue.batches import Batch, Size
from pipeline.worker.batch.carrier import BatchCarrier, Deferred
from pipeline.worker.calling.calls import input_tokens, worst_cost
from pipeline.worker.calling.route import Route
from pipeline.worker.journal import Conversation
from pipeline.worker.session import Session


class Outbound(BatchCarrier):
    def __init__(self, batch: Batch, route: Route, session: Session, most_tokens: float) -> None:
        super().__init__(batch, route, session)
        self.lines = self._resources.enter_context(TemporaryFile())  # noqa: SIM115
        self.size = Size()
        self.is_full = False
        self.unaffordable: Stopped | None = None
        self._api = api = route.endpoint.batches()
        self._budget = session.budget
        self._most_requests = min(session.settings.batch_size or api.max_requests, api.max_requests)
        self._most_tokens = most_tokens
        self._turn = asyncio.Lock()
        """Or a document's chunks would all see the same room while one waits for the budget."""

    @property
    def room(self) -> int:
        """In requests."""
        return 0 if self.is_full else self._most_requests - self.size.requests

    async def call(self, step: CallModel, conversation: Conversation) -> None:
        async with self._turn:
            if step.choice.model == self.route.name and self.room:
                await self._add(step, conversation)
        raise Deferred

    async def _add(self, step: CallModel, conversation: Conversation) -> None:
        line = self._api.line(self._custom_id(step, conversation), step.request) + b"\n"
        tokens = input_tokens(step.request)
        dollars = worst_cost(self.route.endpoint, step.request, batch=True)
        if not self._fits(line, tokens):
            self.is_full = True
        elif self._budget and not await self._budget.take(dollars):
            self.is_full, self.unaffordable = True, self._budget.exhausted(dollars)
        else:
            self.lines.write(line)
            self.size.requests += 1
            self.size.tokens += tokens
            self.size.reserved += dollars

    def _fits(self, line: bytes, tokens: int) -> bool:
        if not (self.size.requests or self.batch.tokens_ahead):
            return True  # It will never have more room than this, so let the provider judge.
        return (
            self.lines.tell() + len(line) <= self._api.max_bytes
            and self.size.tokens + tokens <= self._most_tokens
        )
