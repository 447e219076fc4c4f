"""The two halves of a call that goes by batch: writing its request, and later reading its reply."""

import pickle
import sqlite3
from contextlib import ExitStack, closing
from tempfile import TemporaryFile
from typing import Self

from pipeline.errors import Stopped
from pipeline.extraction.messages import Reply
from pipeline.extraction.rules import Rules
from pipeline.extraction.steps import CallModel, Choice, Policy
from pipeline.providers.response import Remedy, Response
from pipeline.store.batches import Batch
from pipeline.worker.calls import attempt_from, input_tokens, worst_cost
from pipeline.worker.journal import Conversation
from pipeline.worker.route import Route
from pipeline.worker.session import Session
from pipeline.worker.writer import StoredJournal

_ERRORS_TO_FAIL = 3
_FEW_REQUESTS = 10


class Deferred(Exception):
    """The conversation needs a reply that only a later batch can bring."""


class _BatchCarrier:
    def __init__(self, batch: Batch, route: Route, session: Session) -> None:
        self.clock = session.clock
        self._batch = batch
        self._route = route
        self._session = session
        # As it was when the batch was made, so that the same steps come up again.
        choices, repairs = batch.policy
        self._policy = Policy(tuple(Choice(*choice) for choice in choices), repairs)
        self._resources = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._resources.close()

    def policy(self, job: Rules) -> Policy:
        return self._policy

    def _custom_id(self, step: CallModel, conversation: Conversation) -> str:
        """With the batch's key in it, the results of another batch can never pass for these."""
        assert isinstance(conversation.journal, StoredJournal)
        subject = (conversation.journal.claim.task_id, *(conversation.part.extent or ()))
        return "-".join([step.request.prompt.strategy, self._batch.key[-8:], *map(str, subject)])


class Outbound(_BatchCarrier):
    """Writes requests to a temporary file, for as long as the batch has room."""

    def __init__(
        self, batch: Batch, route: Route, session: Session, most_requests: int, most_tokens: float
    ) -> None:
        super().__init__(batch, route, session)
        self.lines = self._resources.enter_context(TemporaryFile())  # noqa: SIM115
        self.requests = self.tokens = 0
        self.reserved = 0.0
        self.is_full = False
        self.unaffordable: Stopped | None = None
        self._api = route.endpoint.batches()
        self._most_requests = min(most_requests, self._api.max_requests)
        self._most_tokens = most_tokens

    @property
    def room(self) -> int:
        return 0 if self.is_full else self._most_requests - self.requests

    async def call(self, step: CallModel, conversation: Conversation) -> None:
        if step.choice.model != self._route.name or not self.room:
            raise Deferred
        request, budget = step.request, self._session.budget
        line = self._api.line(self._custom_id(step, conversation), request) + b"\n"
        tokens = input_tokens(request)
        too_many_bytes = self.lines.tell() + len(line) > self._api.max_bytes
        if self.requests and (too_many_bytes or self.tokens + tokens > self._most_tokens):
            self.is_full = True
            raise Deferred
        dollars = worst_cost(self._route.endpoint, request, batch=True)
        if budget and not await budget.take(dollars):
            self.is_full, self.unaffordable = True, budget.exhausted(dollars)
            raise Deferred
        self.lines.write(line)
        self.requests += 1
        self.tokens += tokens
        self.reserved += dollars
        raise Deferred


class Inbound(_BatchCarrier):
    """Keeps a batch's results on temporary disk, and answers each request from them once."""

    def __init__(self, batch: Batch, route: Route, session: Session) -> None:
        super().__init__(batch, route, session)
        self.replies = 0
        self._store = self._resources.enter_context(closing(sqlite3.connect("")))
        self._store.execute("CREATE TABLE results (id TEXT PRIMARY KEY, response BLOB)")

    def add(self, custom_id: str, response: Response) -> None:
        self.replies += isinstance(response.result, Reply)
        row = (custom_id, pickle.dumps(response))
        self._store.execute("INSERT OR IGNORE INTO results VALUES (?, ?)", row)

    async def call(self, step: CallModel, conversation: Conversation) -> None:
        take = "DELETE FROM results WHERE id = ? RETURNING response"
        found = self._store.execute(take, (self._custom_id(step, conversation),)).fetchall()
        if not found:
            raise Deferred
        response: Response = pickle.loads(found[0][0])
        result, route = response.result, self._route
        attempt = attempt_from(step, conversation.part, route.endpoint, response, self._batch.id)
        ladder = route.ladder(conversation.part.job)
        try:
            if isinstance(result, Reply):
                ladder.note_reply(attempt)
            elif result.remedy is Remedy.STEP_DOWN:
                ladder.note_rejection(attempt.strategy, result.message)
            elif result.remedy is Remedy.STOP:
                raise Stopped(result.code, result.message)
            elif result.code == "request_rejected" and not self._blames_documents:
                attempt.verdict.outcome = "transport_error"
                raise Stopped(result.code, f"Every request was rejected. {result.message}")
            elif result.remedy is Remedy.RETRY and self._keeps_failing(conversation, result.code):
                attempt.verdict.outcome = "rejected"
        except Stopped as reason:
            self._session.stop.request(reason)
        conversation.add(attempt)

    @property
    def _blames_documents(self) -> bool:
        """A large batch with no reply at all tells of the provider, not of its documents."""
        return bool(self.replies) or self._batch.requests <= _FEW_REQUESTS

    def _keeps_failing(self, conversation: Conversation, code: str) -> bool:
        errors = [a.verdict.error for a in conversation.attempts]
        earlier = sum(error is not None and error.code == code for error in errors)
        return self._blames_documents and earlier + 1 >= _ERRORS_TO_FAIL
