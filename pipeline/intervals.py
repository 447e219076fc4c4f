"""Rates, and how far a sample of their size can be trusted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Self

_Z_95 = 1.959964


@dataclass(frozen=True)
class Interval:
    """A share between 0 and 1 with its 95% interval. Without a sample it has no value."""

    value: float | None
    lower: float
    upper: float


@dataclass(frozen=True)
class Rate(Interval):
    hits: int
    total: int

    @classmethod
    def counted(cls, hits: int, total: int) -> Self:
        estimate = wilson(hits / total, total) if total else UNKNOWN
        return cls(estimate.value, estimate.lower, estimate.upper, hits, total)

    @classmethod
    def of(cls, outcomes: Iterable[bool]) -> Self:
        listed = list(outcomes)
        return cls.counted(sum(listed), len(listed))


UNKNOWN = Interval(None, 0.0, 1.0)


def wilson(share: float, trials: float) -> Interval:
    """Wilson's score interval, which unlike the normal one holds up near 0 and 1."""
    weight = _Z_95**2 / trials
    centre = (share + weight / 2) / (1 + weight)
    margin = sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    lower = centre - margin if share > 0 else 0.0
    upper = centre + margin if share < 1 else 1.0
    return Interval(share, lower, upper)


def trials_to_reach(bound: float, share: float) -> int | None:
    """How many trials passing at `share` would lift the lower bound to `bound`, if any would."""
    if share <= bound:
        return None
    return int(_Z_95**2 * bound * (1 - bound) / (share - bound) ** 2) + 1


def clustered(documents: Sequence[tuple[int, int]]) -> Interval:
    """The share of hits among items, given (hits, items) for each document.

    The items of one document tend to fail together, so they count as fewer independent trials:
    as many as would explain the variance between documents (Kish's effective sample size).
    """
    documents = [(hits, items) for hits, items in documents if items]
    if not documents:
        return UNKNOWN
    total = sum(items for _, items in documents)
    share = sum(hits for hits, _ in documents) / total
    if share in (0, 1) or len(documents) == 1:
        return wilson(share, len(documents))
    squares = sum((hits - share * items) ** 2 for hits, items in documents)
    variance = squares / total**2 * len(documents) / (len(documents) - 1)
    return wilson(share, min(total, share * (1 - share) / variance) if variance else total)


def sign_test(wins: int, losses: int) -> float:
    """Return the chance that a fair coin splits at least this unevenly, either way.

    On paired right and wrong answers, this is the p-value of McNemar's exact test.
    """
    tosses, ways, tail = wins + losses, 1, 0
    for heads in range(min(wins, losses) + 1):
        tail += ways
        ways = ways * (tosses - heads) // (heads + 1)
    return min(1.0, 2 * tail / (1 << tosses))


def mean(estimates: Sequence[Interval]) -> Interval:
    """Averaging the bounds errs on the wide side."""
    known = [(each.value, each.lower, each.upper) for each in estimates if each.value is not None]
    if not known:
        return UNKNOWN
    return Interval(*(sum(column) / len(known) for column in zip(*known, strict=True)))
