"""The two halves of a call by batch: writing its request, and reading its response."""

import pickle
import sqlite3
from functools import partial
from typing import BinaryIO

import anyio

from pipeline.errors import Stopped
from pipeline.extraction.attempts import Attempt
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.messages import STRATEGIES, Prompt, Reply, Strategy
from pipeline.extraction.packing.wording import pack_prompt
from pipeline.extraction.prompts import input_tokens, prompt_for
from pipeline.extraction.steps import CallModel, Choice, Policy
from pipeline.providers.response import Fault, Remedy, Response
from pipeline.store.queue.batches import Batch, Size
from pipeline.worker.caller import attempt_from, worst_cost
from pipeline.worker.evidence import BatchEvidence, BatchFindings, HealthCheck
from pipeline.worker.journal import Conversation
from pipeline.worker.packs import PackJournal
from pipeline.worker.route import PASSING
from pipeline.worker.session import Session
from pipeline.worker.triage import triage
from pipeline.worker.writer import StoredJournal

_PACK = "pack"


class Deferred(Exception):
    """The conversation needs a reply that only a later batch can bring."""


class _BatchCarrier:
    def __init__(self, batch: Batch, session: Session) -> None:
        self.clock = session.clock
        self.batch = batch
        self.route = session.caller.by_name[batch.model]
        self.api = self.route.endpoint.batches()
        self._policy = _policy_of(batch)

    def policy(self, job: CompiledJob) -> Policy:
        """Return the batch's own policy.

        The policy stays as it was when the batch was made, so that the same steps come up.
        """
        return self._policy

    def prompt_of(self, job: CompiledJob, custom_id: str) -> Prompt | None:
        """Return the prompt behind an item, or None for one of another batch that was adopted
        wrongly.
        """
        used = next((s for s in STRATEGIES if custom_id.startswith(self._prefix(s))), None)
        return used and (pack_prompt if _PACK in custom_id else prompt_for)(job, used)

    def _custom_id(self, step: CallModel, conversation: Conversation) -> str:
        journal, prefix = conversation.journal, self._prefix(step.request.prompt.strategy)
        if isinstance(journal, PackJournal):
            return f"{prefix}{_PACK}{journal.number}"
        assert isinstance(journal, StoredJournal)
        subject = (journal.claim.task_id, *(conversation.part.extent or ()))
        return prefix + "-".join(map(str, subject))

    def _prefix(self, strategy: Strategy) -> str:
        return f"{strategy}-{self.batch.key[-8:]}-"


class RequestWriter(_BatchCarrier):
    """Writes requests to a file while the batch has room, and defers their conversations."""

    def __init__(self, batch: Batch, session: Session, lines: BinaryIO, most_tokens: float) -> None:
        super().__init__(batch, session)
        self.lines = lines
        self.size = Size()
        self.is_full = False
        self.unaffordable: Stopped | None = None
        self._budget = session.budget
        most = self.api.max_requests
        self._most_requests = min(session.settings.batch_size or most, most)
        self._most_tokens = most_tokens
        self._turn = anyio.Lock(fast_acquire=True)

    @property
    def room(self) -> int:
        return 0 if self.is_full else self._most_requests - self.size.requests

    async def call(self, step: CallModel, conversation: Conversation) -> None:
        # The lock keeps a document's chunks from seeing the same room while one awaits the budget.
        async with self._turn:
            if step.choice.model == self.route.name and self.room:
                await self._add(step, conversation)
        raise Deferred

    async def _add(self, step: CallModel, conversation: Conversation) -> None:
        line = self.api.line(self._custom_id(step, conversation), step.request) + b"\n"
        tokens = input_tokens(step.request)
        dollars = worst_cost(self.route.endpoint, step.request, batch=True)
        dollars += self._budget.largest_overrun if self._budget else 0
        # A lone request will never have more room than this, so the provider may judge it.
        if (self.size.requests or self.batch.tokens_ahead) and (
            self.lines.tell() + len(line) > self.api.max_bytes
            or self.size.tokens + tokens > self._most_tokens
        ):
            self.is_full = True
        elif self._budget and not await self._budget.take(dollars):
            self.is_full, self.unaffordable = True, self._budget.exhausted(dollars)
        else:
            self.lines.write(line)
            self.size.requests += 1
            self.size.tokens += tokens
            self.size.reserved += dollars


class ResultReader(_BatchCarrier):
    """Keeps a batch's responses in a temporary database, and answers each request once."""

    def __init__(
        self, batch: Batch, session: Session, store: sqlite3.Connection, has_answered_lately: bool
    ) -> None:
        super().__init__(batch, session)
        self.cost = 0.0
        self.setback: str | None = "It was empty."
        """What went wrong, for as long as every request would be sent again just as it was."""
        self.reason_to_stop: Stopped | None = None
        self._findings = BatchFindings(batch.requests, has_answered_lately)
        self._caller = session.caller
        self._store = store
        store.execute("CREATE TABLE results (id TEXT PRIMARY KEY, response BLOB)")

    @property
    def replies(self) -> int:
        return self._findings.replies

    def add(self, custom_id: str, response: Response) -> None:
        row, result = (custom_id, pickle.dumps(response)), response.result
        if not self._store.execute("INSERT OR IGNORE INTO results VALUES (?, ?)", row).rowcount:
            return
        if response.usage:
            self.cost += self.route.endpoint.cost(response.usage, batch=True) or 0
        if isinstance(result, Reply):
            self._findings.replies += 1
            answered = response.usage.input_tokens if response.usage else 0
            self.route.largest_answered = max(self.route.largest_answered, answered)
        else:
            self._findings.faults[result.code] += 1
        if not (isinstance(result, Fault) and result.remedy in (*PASSING, Remedy.RESEND)):
            self.setback = None
        elif self.setback is not None:
            self.setback = result.message

    async def call(self, step: CallModel, conversation: Conversation) -> None:
        take = "DELETE FROM results WHERE id = ? RETURNING response"
        if not (
            rows := self._store.execute(take, [self._custom_id(step, conversation)]).fetchall()
        ):
            raise Deferred
        response, part = pickle.loads(rows[0][0]), conversation.part
        attempt = attempt_from(step, part, self.route.endpoint, response, self.batch.id)
        if budget := self._caller.budget:
            overrun = (attempt.cost or 0) - worst_cost(
                self.route.endpoint, step.request, batch=True
            )
            budget.largest_overrun = max(budget.largest_overrun, overrun)
        checks: list[Attempt] = []
        check = partial(
            self._check_once, step, partial(self._caller.check, step, conversation, checks)
        )
        evidence = BatchEvidence(self.route, step, check, self._findings, conversation.attempts)
        try:
            await triage(response.result, attempt, self.route.selector(part.job), evidence)
        except Stopped as reason:  # The rest of the batch is paid for, so it is read first.
            self.reason_to_stop = self.reason_to_stop or reason
        for made in (attempt, *checks):
            conversation.add(made)

    async def _check_once(
        self, step: CallModel, check: HealthCheck, strategy: Strategy, cap: int
    ) -> Fault | None:
        known = self._findings.checks
        if (strategy, cap) not in known:
            # Pending batches may hold the whole budget, and that must not stop their collection.
            if budget := self._caller.budget:
                dollars = worst_cost(self.route.endpoint, step.request) + budget.largest_overrun
                if not await budget.take(dollars):
                    return Fault(Remedy.WAIT, "max_cost", "The budget allows no health check.")
                budget.give_back(dollars)
            known[strategy, cap] = await check(strategy, cap)
        return known[strategy, cap]


def strategy_of(batch: Batch) -> Strategy:
    return next(c.strategy for c in _policy_of(batch).choices if c.model == batch.model)


def _policy_of(batch: Batch) -> Policy:
    choices, repairs = batch.policy
    return Policy(tuple(Choice(*choice) for choice in choices), repairs)
