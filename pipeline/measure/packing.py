"""Packed calls against single ones, and against the noise between two single runs."""

from dataclasses import dataclass
from typing import Self

from pipeline.display import percent
from pipeline.measure import reasons
from pipeline.measure.differences import Differences
from pipeline.measure.intervals import Rate
from pipeline.measure.series import Series


@dataclass(frozen=True)
class Pace:
    """What one way of sending took. Under a token quota, the tokens decide the pace."""

    calls_a_document: float
    tokens_a_document: float
    cost_a_document: float | None
    documents_a_minute: float
    """As measured, which in a small sample is mostly the wait for its slowest call."""

    @classmethod
    def of(cls, series: Series) -> Self:
        spent, count = series.spent, max(1, sum(map(len, series.sendings)))
        return cls(
            spent.calls / count,
            (spent.input_tokens + spent.output_tokens) / count,
            spent.cost and spent.cost / count,
            series.seconds and 60 * count / series.seconds,
        )


@dataclass(frozen=True)
class Packing:
    variant: str
    pack: int
    single: Pace
    packed: Pace
    asked_again: Rate
    """Of the documents that went in a pack, those that then needed a call of their own."""
    why_asked_again: dict[str, int]
    packed_differs: Differences
    single_differs: Differences
    """A second single run against the first."""

    @classmethod
    def of(cls, single: Series, packed: Series, again: Series) -> Self:
        shares = [[a for a in trial.attempts if a.pack_size] for trial in packed.trials]
        lasts = [attempts[-1] for attempts in shares if attempts]
        errors = [last.verdict.error for last in lasts]
        return cls(
            variant=single.label,
            pack=packed.pack,
            single=Pace.of(single),
            packed=Pace.of(packed),
            asked_again=Rate.of(last.outcome != "ok" for last in lasts),
            why_asked_again=reasons.histogram([error.code] for error in errors if error),
            packed_differs=Differences.of(single, packed),
            single_differs=Differences.of(single, again),
        )

    @property
    def conclusion(self) -> str:
        packed, noise = self.packed_differs.records, self.single_differs.records
        if not self.asked_again.total:
            return "No documents were packed: they are too long, or have no company."
        if packed.value is None or noise.value is None:
            return "Too few records to tell whether packing changes them."
        found = (
            f"Packing changes {percent(packed.value)} of records, and a second single run "
            f"{percent(noise.value)}: "
        )
        if packed.lower > noise.upper:
            return found + "more than chance explains."
        return found + f"no clear effect, though up to {percent(packed.upper)} could change."


def packings_of(series: list[Series]) -> list[Packing]:
    """Each packed series stands between its two single ones."""
    return [Packing.of(*series[n - 1 : n + 2]) for n, each in enumerate(series) if each.pack > 1]
