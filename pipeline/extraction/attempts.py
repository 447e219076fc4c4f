"""A model call or tool call with its outcome, and a task's history of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import add
from typing import Literal, NamedTuple, Self, TypeAlias

from pipeline.contract.schema.walk import Json
from pipeline.errors import ContractError, ExtractionError, Issue, MultipleOutputsError, ParseError
from pipeline.extraction.grounding.spans import Span
from pipeline.extraction.messages import Reply, Strategy, ToolCall

Reason: TypeAlias = Literal[
    "first",
    "repair",
    "retry",
    "fallback",
    "strategy",
    "tool",
    "continue",
    "merge",
    "replay",
    "redo",
    "health_check",
    "revalidate",
    "refill",
    "alone",
]
WITHOUT_CALL: tuple[Reason, ...] = ("revalidate", "refill")
"""These judge what is stored already."""
AttemptOutcome: TypeAlias = Literal[
    "ok",
    "parse_error",
    "contract_error",
    "truncated",
    "refused",
    "tool_calls",
    "tool_result",
    "tool_error",
    "transport_error",
    "strategy_rejected",
    "too_long",
    "rejected",
    "aborted",
    "alive",
    "pack_failed",
]

REPAIRABLE: frozenset[AttemptOutcome] = frozenset({"parse_error", "contract_error", "truncated"})
NO_PROGRESS: frozenset[AttemptOutcome] = frozenset(
    {"transport_error", "strategy_rejected", "alive", "pack_failed"}
)
"""Outcomes that leave a conversation where it was."""
MAY_BE_BILLED = ("timeout", "connection_lost", "abandoned")
"""Faults after which the provider may have finished a reply that we never saw."""
PERSON = "person"
"""Stands where a model's name would, on a record or a value that came through `resolve`."""


@dataclass(slots=True)
class Verdict:
    """What a reply or a fault amounts to: a record with its warnings and spans, or an error."""

    outcome: AttemptOutcome
    record: Json = None
    warnings: list[Issue] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    mends: tuple[str, ...] = ()
    error: ExtractionError | None = None
    full_record: Json = None
    """The record with the fields that its type excludes, if there are any."""
    origins: dict[str, Json] | None = None
    """For each field that is not from the concluding attempt, where its value came from."""


class Carried(NamedTuple):
    """The values that a task's record has before any call, by their stored names."""

    values: dict[str, Json]
    origins: dict[str, Json]
    asked: tuple[str, ...] | None = None
    """The fields to ask for. With None the whole is asked, and the values are laid over it."""
    model: str = PERSON
    """The maker of the record that they are from."""
    warnings: Sequence[Issue] = ()

    def pinned(self) -> "Carried":
        """Only the values that a person gave."""
        origins = {name: each for name, each in self.origins.items() if each["origin"] == PERSON}
        return Carried({name: self.values[name] for name in origins}, origins)


def failed(outcome: AttemptOutcome, code: str, message: str) -> Verdict:
    return Verdict(outcome, error=ExtractionError(code, message))


def restore_error(
    outcome: AttemptOutcome, code: str, message: str, issues: list[Issue]
) -> ExtractionError:
    """A stored error with the type that it was raised with, which `on_invalid` goes by."""
    if code == "multiple_outputs":
        error = MultipleOutputsError(2)
        error.args = (message,)
        return error
    if outcome == "contract_error":
        return ContractError(issues, code)
    kind = ParseError if outcome in REPAIRABLE else ExtractionError
    return kind(code, message, issues)


class Extent(NamedTuple):
    """What a conversation is about, when that is not simply the whole document."""

    start: int
    end: int
    stage: int = 0
    """0 for a chunk of the text; from 1, a call that merges the values found in this range."""


@dataclass(slots=True, eq=False)
class Attempt:
    """A task's part in one model call or tool call: why it was made, and what came of it."""

    reason: Reason
    verdict: Verdict
    model: str
    parent: "Attempt | None" = None
    round: int = 1
    extent: Extent | None = None
    strategy: Strategy | None = None
    reply: Reply | None = None
    """The model's reply, or a tool's result as its text."""
    tool_call: ToolCall | None = None
    """Set when this attempt ran a tool and called no model."""
    max_output_tokens: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost: float | None = None
    latency_ms: int | None = None
    status: int | None = None
    served_model: str | None = None
    fingerprint: str | None = None
    batch_id: int | None = None
    pack_size: int | None = None
    """How many documents shared the call, if it was a pack's."""
    pack_call: "Attempt | None" = None
    """The whole of which this is a share. It is never stored, since it has every item."""
    id: int | None = None
    """Given when the attempt is stored."""

    @property
    def outcome(self) -> AttemptOutcome:
        return self.verdict.outcome

    @property
    def may_be_billed(self) -> bool:
        error = self.verdict.error
        return self.reply is not None or (error is not None and error.code in MAY_BE_BILLED)

    @property
    def is_call(self) -> bool:
        return self.tool_call is None and self.reason not in WITHOUT_CALL


def is_oversized_repair(attempt: Attempt, conversation: Sequence[Attempt]) -> bool:
    """Whether a request was too long only because of the repair in it.

    The model has read this text before, so what is too long is the reply shown back to it.
    """
    return attempt.outcome == "too_long" and any(
        other.outcome in ("parse_error", "contract_error")
        and (other.model, other.round) == (attempt.model, attempt.round)
        for other in conversation
    )


class History:
    """All attempts of a task, which are all the state that `plan` and `next_step` need.

    Rounds from `first_round` on may lend their finished chunks to the current round.
    """

    def __init__(
        self,
        attempts: Iterable[Attempt] = (),
        round: int = 1,
        first_round: int = 1,
        carried: Carried | None = None,
    ) -> None:
        self.carried = carried
        self.round = round
        self.first_round = first_round
        self.attempts: list[Attempt] = []
        self.conversations: dict[Extent | None, list[Attempt]] = {}
        self.too_long: list[Attempt] = []
        self._before_this_round: Attempt | None = None
        for attempt in attempts:
            self.add(attempt)

    def add(self, attempt: Attempt) -> None:
        self.attempts.append(attempt)
        if attempt.round < self.round:
            self._before_this_round = attempt
        if attempt.round < self.first_round:
            return
        if attempt.reason == "refill" and attempt.verdict.error:
            # The carried values made no valid record, so all but a person's are asked afresh.
            self.carried = self.carried and self.carried.pinned()
            self.conversations, self.too_long, self._before_this_round = {}, [], attempt
        else:
            conversation = self.conversations.setdefault(attempt.extent, [])
            conversation.append(attempt)
            if attempt.outcome == "too_long" and not is_oversized_repair(attempt, conversation):
                self.too_long.append(attempt)

    @property
    def asked(self) -> tuple[str, ...] | None:
        """The fields that the conversations are about, or None for the whole record."""
        return self.carried.asked if self.carried else None

    def current(self, extent: Extent | None) -> list[Attempt]:
        """The attempts that this round's conversation about `extent` goes on from."""
        attempts = self.conversations.get(extent, [])
        if self.round == self.first_round or (extent and attempts and attempts[-1].outcome == "ok"):
            return attempts
        return [attempt for attempt in attempts if attempt.round == self.round]

    def parent_for(self, extent: Extent | None) -> Attempt | None:
        """The attempt that the next one about `extent` follows from."""
        if attempts := self.conversations.get(extent):
            return attempts[-1]
        if extent and extent.stage:
            return self.attempts[-1]
        causes = (a for a in reversed(self.too_long) if extent and _overlaps(a.extent, extent))
        return next(causes, self._before_this_round)

    def was_too_long(self, extent: Extent | None) -> bool:
        """Whether a model could not take `extent` in, and no fallback has answered since."""
        was_refused = any(attempt.extent == extent for attempt in self.too_long)
        return was_refused and self.conversations[extent][-1].outcome != "ok"

    def is_divided(self, extent: Extent | None) -> bool:
        """Whether work on smaller parts of `extent` has begun."""
        parts = (each for each in self.conversations if each and each != extent and not each.stage)
        return any(not extent or extent.start <= p.start <= p.end <= extent.end for p in parts)

    @property
    def is_cut(self) -> bool:
        """Whether work on chunks has begun."""
        return any(extent is not None for extent in self.conversations)


def _overlaps(outer: Extent | None, inner: Extent) -> bool:
    return outer is None or (outer.start < inner.end and inner.start < outer.end)


@dataclass(frozen=True)
class Spend:
    """What some calls took. Every total of calls, tokens or cost is one of these."""

    calls: int = 0
    unpriced_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    dollars: float = 0
    """The cost of the calls whose price is known."""
    seconds: float = 0
    """The sum of all latencies, as if nothing had run side by side."""

    @classmethod
    def of(cls, attempts: Iterable[Attempt]) -> Self:
        """Add up attempts. A pack counts once, however many of its documents are among them."""
        calls = unpriced = input = output = cached = milliseconds = 0
        dollars = 0.0
        for each in dict.fromkeys([attempt.pack_call or attempt for attempt in attempts]):
            milliseconds += each.latency_ms or 0
            if each.is_call:
                calls += 1
                input += each.input_tokens or 0
                output += each.output_tokens or 0
                cached += each.cached_tokens or 0
                dollars += each.cost or 0
                unpriced += each.cost is None and each.may_be_billed
        return cls(calls, unpriced, input, output, cached, dollars, milliseconds / 1000)

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(*map(add, vars(self).values(), vars(other).values()))

    @property
    def cost(self) -> float | None:
        """The cost in dollars, or None if the only calls that may be billed have no price."""
        return None if self.unpriced_calls and not self.dollars else round(self.dollars, 10)

    def as_columns(self) -> dict[str, Json]:
        """The counters that a job's row and a batch's row keep."""
        names = ("calls", "unpriced_calls", "input_tokens", "output_tokens")
        return {name: getattr(self, name) for name in names} | {"cost": self.dollars}

    def as_json(self) -> dict[str, Json]:
        names = ("calls", "input_tokens", "output_tokens", "cached_tokens", "seconds", "cost")
        return {name: getattr(self, name) for name in names}
