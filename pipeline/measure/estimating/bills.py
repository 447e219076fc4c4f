"""An estimate, as a command returns it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Bill:
    calls: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    cost: float | None


@dataclass(frozen=True)
class Estimate:
    low: Bill
    likely: Bill
    high: Bill
    assumptions: list[str]
