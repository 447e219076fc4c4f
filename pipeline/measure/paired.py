"""The paired test: whether one variant does better than another on the same texts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, Self, TypeAlias

from pipeline.intervals import sign_test

SIGNIFICANCE = 0.05

TextScores: TypeAlias = Mapping[str, list[float]]
"""By a text's hash, one field's score from 0 to 1 in each row that has the text."""


@dataclass(frozen=True)
class PairedTest:
    """One field's verdict, from the texts on which two variants score differently."""

    fixed: int
    broken: int
    p_value: float
    verdict: Literal["better", "worse", "undecided"]

    @classmethod
    def of(cls, baseline: TextScores, variant: TextScores) -> Self:
        # Rows with one text are no independent evidence, so each text counts once.
        gains = [fmean(variant[t]) - fmean(baseline[t]) for t in baseline.keys() & variant.keys()]
        fixed, broken = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
        if (p_value := sign_test(fixed, broken)) >= SIGNIFICANCE:
            return cls(fixed, broken, p_value, "undecided")
        return cls(fixed, broken, p_value, "better" if fixed > broken else "worse")


@dataclass(frozen=True)
class Paired:
    """A variant against a baseline, in each field that is scored for both."""

    baseline: str
    variant: str
    fields: dict[str, PairedTest]

    @property
    def is_better(self) -> bool:
        """Whether the variant is better in some field and worse in none."""
        return {test.verdict for test in self.fields.values()} - {"undecided"} == {"better"}


def by_text(scores: Iterable[tuple[str, float]]) -> TextScores:
    grouped: dict[str, list[float]] = {}
    for text_hash, score in scores:
        grouped.setdefault(text_hash, []).append(score)
    return grouped
