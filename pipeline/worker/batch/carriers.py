"""The two halves of a call by batch: writing its request, and reading its response."""

import pickle
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, BinaryIO

import anyio

from pipeline.errors import Stopped
from pipeline.extraction.attempts import Attempt, Spend
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.messages import STRATEGIES, Prompt, Reply, Strategy
from pipeline.extraction.packing.wording import pack_prompt
from pipeline.extraction.prompts import input_tokens, prompt_for
from pipeline.extraction.steps import CallModel, Choice, Policy
from pipeline.extraction.subject import Shown
from pipeline.providers.batch.protocol import BatchStatus
from pipeline.providers.response import Fault, Remedy, Response, Usage
from pipeline.store.queue.batches import Batch, SentRequest, Size
from pipeline.store.queue.transitions import Claim
from pipeline.worker.caller import attempt_from, worst_cost
from pipeline.worker.evidence import BatchEvidence, BatchFindings, HealthCheck
from pipeline.worker.journal import Conversation, Journal
from pipeline.worker.packs import PackJournal
from pipeline.worker.route import PASSING
from pipeline.worker.session import Session
from pipeline.worker.triage import triage
from pipeline.worker.writer import StoredJournal

if TYPE_CHECKING:
    from pipeline.extraction.masking.placeholders import Placeholders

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

    def _custom_id(self, step: CallModel, conversation: Conversation) -> str:
        journal, prefix = conversation.journal, self._prefix(step.request.prompt.strategy)
        if isinstance(journal, PackJournal):
            return f"{prefix}{_PACK}{journal.number}"
        subject = (_task_of(journal), *(conversation.part.extent or ()))
        return prefix + "-".join(map(str, subject))

    def _prefix(self, strategy: Strategy) -> str:
        return f"{strategy}-{self.batch.key[-8:]}-"


class RequestWriter(_BatchCarrier):
    """Writes requests to a file while the batch has room, and defers their conversations."""

    def __init__(self, batch: Batch, session: Session, lines: BinaryIO, most_tokens: float) -> None:
        super().__init__(batch, session)
        self.lines = lines
        self.size = Size()
        self.unsaved: list[SentRequest] = []
        """How the latest requests were put, for whoever collects the batch."""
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
        custom_id = self._custom_id(step, conversation)
        line = self.api.line(custom_id, step.request) + b"\n"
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
            self.unsaved += self._as_sent(custom_id, step, conversation.journal)

    def _as_sent(self, custom_id: str, step: CallModel, journal: Journal) -> Iterator[SentRequest]:
        wording = (custom_id, self.api.null_means_absent(step.request.prompt))
        if isinstance(journal, PackJournal):
            for member in journal.members.values():
                text, _, hidden = member.subject.shown()
                masking = () if hidden is None else (hidden.saved(), text)
                yield SentRequest(_task_of(member.journal), *wording, *masking)
        else:
            saved = None if step.placeholders is None else step.placeholders.saved()
            yield SentRequest(_task_of(journal), *wording, saved)


class ResultReader(_BatchCarrier):
    """Keeps a batch's responses in a temporary database, and answers each request once."""

    def __init__(
        self, batch: Batch, session: Session, store: sqlite3.Connection, has_answered_lately: bool
    ) -> None:
        super().__init__(batch, session)
        self.billed = Spend()
        self.is_foreign = False
        """It has items that we never sent, as when the wrong batch was adopted."""
        self.setback: str | None = "It was empty."
        """What went wrong, for as long as every request would be sent again just as it was."""
        self.reason_to_stop: Stopped | None = None
        self._findings = BatchFindings(batch.requests, has_answered_lately)
        self._caller = session.caller
        self._store = store
        self._paid = 0
        self._sent: dict[str, SentRequest] = {}
        store.execute("CREATE TABLE results (id TEXT PRIMARY KEY, response BLOB)")

    @property
    def replies(self) -> int:
        return self._findings.replies

    def prompt_of(self, job: CompiledJob, custom_id: str) -> Prompt | None:
        """Return the prompt behind an item, or None if it is not of this batch."""
        used = next((s for s in STRATEGIES if custom_id.startswith(self._prefix(s))), None)
        self.is_foreign |= used is None
        return used and (pack_prompt if _PACK in custom_id else prompt_for)(job, used)

    def missing(self, status: BatchStatus) -> int:
        """How many results the provider counts beyond those that were read."""
        return 0 if self.is_foreign else max(0, status.done - self.billed.calls)

    def missing_replies(self, status: BatchStatus) -> int:
        """How many of the missing results are paid for."""
        return min(self.missing(status), max(0, status.answered - self._paid))

    def bill(self, status: BatchStatus) -> Spend:
        """What the whole batch took. Unread replies go by the provider's total, if any."""
        if self.is_foreign or (count := status.answered - self._paid) <= 0:
            return self.billed
        total = status.usage or Usage(0, 0)
        input = max(0, total.input_tokens - self.billed.input_tokens)
        output = max(0, total.output_tokens - self.billed.output_tokens)
        # Prices rise with a request's length, so one request of the mean length is priced.
        mean = Usage(round(input / count), round(output / count))
        each = self.route.endpoint.cost(mean, batch=True) if input else None
        unpriced = count if each is None else 0
        calls = self.missing_replies(status)  # A line that was unreadable is counted already.
        return self.billed + Spend(calls, unpriced, input, output, dollars=count * (each or 0))

    def recall(self, claims: Sequence[Claim], sent: Sequence[SentRequest]) -> set[int]:
        """Take up how the claims' requests were put, and return the tasks that lack no result."""
        self._sent = {each.custom_id: each for each in sent}
        subjects = {claim.task_id: claim.subject for claim in claims}
        for each in sent:
            if each.masked_text is not None and (subject := subjects[each.task_id]):
                subject.as_packed = Shown(each.masked_text, None, _placeholders_of(each))
        for task in subjects.keys() - {each.task_id for each in sent}:
            if (subject := subjects[task]) and (hidden := (shown := subject.shown()).placeholders):
                subject.as_packed = shown._replace(placeholders=hidden.unambiguous())
        find = "SELECT 1 FROM results WHERE id = ?"
        lacking = [e for e in sent if not self._store.execute(find, [e.custom_id]).fetchone()]
        return {each.task_id for each in sent} - {each.task_id for each in lacking}

    def add(self, custom_id: str, response: Response) -> None:
        row, result = (custom_id, pickle.dumps(response)), response.result
        if not self._store.execute("INSERT OR IGNORE INTO results VALUES (?, ?)", row).rowcount:
            return
        usage, is_paid = response.usage or Usage(0, 0), isinstance(result, Reply)
        cost = self.route.endpoint.cost(usage, batch=True) if response.usage else None
        tokens = (usage.input_tokens, usage.output_tokens, usage.cached_tokens)
        self.billed += Spend(1, int(is_paid and cost is None), *tokens, cost or 0)
        self._paid += is_paid or bool(response.usage)
        if isinstance(result, Reply):
            self._findings.replies += 1
            self.route.largest_answered = max(self.route.largest_answered, usage.input_tokens)
        else:
            self._findings.faults[result.code] += 1
        if not (isinstance(result, Fault) and result.remedy in (*PASSING, Remedy.RESEND)):
            self.setback = None
        elif self.setback is not None:
            self.setback = result.message

    async def call(self, step: CallModel, conversation: Conversation) -> None:
        take = "DELETE FROM results WHERE id = ? RETURNING response"
        custom_id = self._custom_id(step, conversation)
        if not (rows := self._store.execute(take, [custom_id]).fetchall()):
            raise Deferred
        response, part = pickle.loads(rows[0][0]), conversation.part
        if (sent := self._sent.get(custom_id)) and isinstance(response.result, Reply):
            response.result.null_means_absent = sent.null_means_absent
            step = step if step.read_pack else replace(step, placeholders=_placeholders_of(sent))
        elif step.placeholders:  # A batch that an earlier release sent has no stored requests.
            step = replace(step, placeholders=step.placeholders.unambiguous())
        attempt = attempt_from(step, part, self.route.endpoint, response, self.batch.id)
        if budget := self._caller.budget:
            overrun = (attempt.cost or 0) - worst_cost(
                self.route.endpoint, step.request, batch=True
            )
            budget.largest_overrun = max(budget.largest_overrun, overrun)
        checks: list[Attempt] = []
        live = partial(self._caller.check, step, conversation, checks)
        check: HealthCheck = partial(self._check_once, step, live)
        if not self.api.allows_live_calls:
            check = partial(self._check_by_the_batch, response.result)
        evidence = BatchEvidence(self.route, step, check, self._findings, conversation.attempts)
        try:
            await triage(response.result, attempt, self.route.selector(part.job), evidence)
        except Stopped as reason:  # The rest of the batch is paid for, so it is read first.
            if not (
                reason.code == "unknown_model" and self._caller.retire(self.route, str(reason))
            ):
                self.reason_to_stop = self.reason_to_stop or reason
        for made in (attempt, *checks):
            conversation.add(made)

    async def _check_by_the_batch(
        self, result: Reply | Fault, strategy: Strategy, cap: int
    ) -> Fault | None:
        """Stand in for a health check where the model takes no live call.

        An error about the account or the strategy is everyone's, unless some request passed.
        """
        if self.replies or isinstance(result, Reply):
            return None
        return result if result.remedy in (Remedy.STOP, Remedy.STEP_DOWN) else None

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


def _task_of(journal: Journal) -> int:
    assert isinstance(journal, StoredJournal)
    return journal.claim.task_id


def _placeholders_of(sent: SentRequest) -> "Placeholders | None":
    if sent.placeholders is None:
        return None
    from pipeline.extraction.masking.placeholders import Placeholders  # It loads phone data.

    return Placeholders.loaded(sent.placeholders)


def strategy_of(batch: Batch) -> Strategy:
    return next(c.strategy for c in _policy_of(batch).choices if c.model == batch.model)


def _policy_of(batch: Batch) -> Policy:
    choices, repairs = batch.policy
    return Policy(tuple(Choice(*choice) for choice in choices), repairs)
