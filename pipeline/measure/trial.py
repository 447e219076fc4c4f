"""One document sent once, and what its attempts say."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from pipeline.contract.schema.walk import Json
from pipeline.errors import ExtractionError
from pipeline.extraction.attempts import REPAIRABLE, Attempt, Extent, calls_behind
from pipeline.extraction.messages import Strategy
from pipeline.extraction.steps import Fail, Succeed
from pipeline.sources.rows import Row

_ANSWERS = REPAIRABLE | {"ok", "refused", "aborted"}
_UNPARSED = ("parse_error", "truncated", "refused")
PROVIDER_FAULTS = ("transport_error", "strategy_rejected", "rejected", "too_long")


@dataclass(frozen=True)
class Trial:
    row: Row
    ending: Succeed | Fail
    attempts: list[Attempt]

    @property
    def succeeded(self) -> bool:
        return isinstance(self.ending, Succeed)

    @property
    def record(self) -> Json:
        return self.ending.verdict.record if isinstance(self.ending, Succeed) else None

    @property
    def error(self) -> ExtractionError | None:
        return self.ending.error if isinstance(self.ending, Fail) else None

    @cached_property
    def first_replies(self) -> list[Attempt]:
        """The first answer in each conversation: one, unless the document was cut into chunks."""
        firsts: dict[Extent | None, Attempt] = {}
        for attempt in self.attempts:
            if attempt.is_call and attempt.outcome in _ANSWERS:
                firsts.setdefault(attempt.extent, attempt)
        return list(firsts.values())

    @property
    def strategies(self) -> set[Strategy | None]:
        return {reply.strategy for reply in self.first_replies}

    @property
    def was_answered(self) -> bool:
        """False where the provider, and not the model, decided how the document ended."""
        if any(reply.outcome != "ok" for reply in self.first_replies):
            return True
        last = self.ending.attempt
        return last is not None and last.outcome not in PROVIDER_FAULTS

    @property
    def parsed(self) -> bool:
        replies = self.first_replies
        return bool(replies) and not any(reply.outcome in _UNPARSED for reply in replies)

    @property
    def conformed(self) -> bool:
        return self.succeeded and all(reply.outcome == "ok" for reply in self.first_replies)

    @property
    def was_mended(self) -> bool:
        return any(reply.verdict.mends for reply in self.first_replies)

    @property
    def repair_attempts(self) -> list[Attempt]:
        """All that followed an invalid reply in its conversation."""
        failed: set[Extent | None] = set()
        repairs = []
        for attempt in self.attempts:
            if attempt.extent in failed:
                repairs.append(attempt)
            elif attempt.outcome in REPAIRABLE:
                failed.add(attempt.extent)
        return repairs


@dataclass(frozen=True)
class Spend:
    calls: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    seconds: float
    """The sum of all latencies, as if nothing had run side by side."""
    cost: float | None
    """In dollars; None if a reply's price is unknown."""

    @classmethod
    def of(cls, attempts: Iterable[Attempt]) -> Self:
        attempts = list(attempts)
        calls = [attempt for attempt in attempts if attempt.is_call]
        is_priced = all(call.cost is not None for call in calls if call.reply)
        return cls(
            calls=len(calls_behind(calls)),
            input_tokens=sum(call.input_tokens or 0 for call in calls),
            output_tokens=sum(call.output_tokens or 0 for call in calls),
            cached_tokens=sum(call.cached_tokens or 0 for call in calls),
            seconds=sum((a.latency_ms or 0) / (a.pack_size or 1) for a in attempts) / 1000,
            cost=sum(call.cost or 0 for call in calls) if is_priced else None,
        )
