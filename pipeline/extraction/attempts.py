"""One model call or tool call, and what came of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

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


@dataclass(slots=True)
class Verdict:
    """What a reply or a fault amounts to: a record with its warnings and spans, or an error."""

    outcome: AttemptOutcome
    record: Json = None
    warnings: list[Issue] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    mends: tuple[str, ...] = ()
    error: ExtractionError | None = None
    unabridged: Json = None
    """The record with the fields that its type excludes, if there are any."""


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
    def is_of_unknown_cost(self) -> bool:
        error = self.verdict.error
        may_be_billed = self.reply is not None or (error and error.code in MAY_BE_BILLED)
        return self.cost is None and bool(may_be_billed)

    @property
    def is_call(self) -> bool:
        return self.tool_call is None and self.reason not in WITHOUT_CALL


def calls_behind(attempts: Iterable[Attempt]) -> list[Attempt]:
    """One for each request: a pack counts once, however many of its documents are here."""
    return list(dict.fromkeys(each.pack_call or each for each in attempts if each.is_call))


def is_oversized_repair(attempt: Attempt, conversation: Sequence[Attempt]) -> bool:
    """The model has read this text before, so what is too long is the reply shown back to it."""
    return attempt.outcome == "too_long" and any(
        other.outcome in ("parse_error", "contract_error")
        and (other.model, other.round) == (attempt.model, attempt.round)
        for other in conversation
    )
