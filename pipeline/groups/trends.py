"""Whether a group's share of documents has risen by more than chance and ordinary days explain.

Shares wander from period to period even when nothing has happened, so a test that allows only for
sampling raises a false alarm on one day in three. Here a count is Poisson, around
a share that itself varies log-normally. How much it varies is learnt from the other groups' past.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from statistics import NormalDist
from typing import NamedTuple, TypeVar

K = TypeVar("K", bound=Hashable)

FALSE_ALARM_RATE = 0.05
"""The chance that any group at all is marked in a period in which none has risen."""

# A short past may look calmer than it is, so every share is taken to vary by at least 20%.
_LEAST_DISPERSION = 0.2**2
_NORMAL = NormalDist()
_NORMAL_GRID = [(step / 10, _NORMAL.pdf(step / 10) / 10) for step in range(-50, 71)]


class _Scatter(NamedTuple):
    """A group's variance beyond sampling is `excess / weight`, relative to its squared mean."""

    excess: float
    weight: float


def rising(counts: Mapping[K, Sequence[int]], totals: Sequence[int]) -> set[K]:
    """Find the groups whose share has risen.

    Each sequence has a count of documents for each period, the latest first.
    """
    if not (totals[0] and any(totals[1:])):
        return set()
    scatters = {group: _scatter(own, totals) for group, own in counts.items()}
    excess = sum(s.excess for s in scatters.values())
    weight = 1 + sum(s.weight for s in scatters.values())
    found = set()
    for group, own in counts.items():
        # A group's own rise must not pass for ordinary variation.
        others = (excess - scatters[group].excess) / (weight - scatters[group].weight)
        dispersion = _dispersion_of(own[1:], totals[1:], max(others, _LEAST_DISPERSION))
        if _chance_of_as_many(own, totals, dispersion) < FALSE_ALARM_RATE / len(counts):
            found.add(group)
    return found


def _scatter(counts: Sequence[int], totals: Sequence[int]) -> _Scatter:
    documents, excess, weight = sum(totals), 0.0, 0.0
    share = sum(counts) / documents
    for count, total in zip(counts, totals, strict=True):
        mean, freedom = share * total, 1 - total / documents
        precision = (1 + _LEAST_DISPERSION * mean) ** -2
        excess += precision * ((count - mean) ** 2 - mean * freedom)
        weight += precision * mean**2 * freedom
    return _Scatter(excess, weight)


def _dispersion_of(counts: Sequence[int], totals: Sequence[int], usual: float) -> float:
    """Return the usual dispersion, or the group's own if its past clearly varies more."""
    own, periods = _scatter(counts, totals), sum(map(bool, totals))
    if periods < 3 or not own.weight:
        return usual
    noise = (usual + periods / sum(counts)) * math.sqrt(2 / (periods - 1))
    return own.excess / own.weight if own.excess / own.weight > usual + 3 * noise else usual


def _chance_of_as_many(counts: Sequence[int], totals: Sequence[int], dispersion: float) -> float:
    count, seen, past = counts[0], sum(counts[1:]) + 1, sum(totals[1:])
    mean = totals[0] * seen / past
    if count <= mean:
        return 1
    # The past gives the usual share only roughly, which widens what this period may bring.
    concentration = sum((total / past) ** 2 for total in totals[1:])
    variance = math.log1p(dispersion * (1 + concentration) + 1 / seen)
    return sum(
        weight * _poisson_tail(count, mean * math.exp(z * math.sqrt(variance) - variance / 2))
        for z, weight in _NORMAL_GRID
    )


def _poisson_tail(count: int, mean: float) -> float:
    """Wilson and Hilferty's approximation. It takes half of the count's own probability."""
    shape = count + 0.5
    return _NORMAL.cdf(((mean / shape) ** (1 / 3) - 1 + 1 / (9 * shape)) * 3 * math.sqrt(shape))
