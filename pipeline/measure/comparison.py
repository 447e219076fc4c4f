"""Ranking variants that were measured on the same documents."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Generic, Self, TypeVar

from pipeline.contract.schema.walk import Json
from pipeline.display import counted
from pipeline.errors import Stopped
from pipeline.measure.differences import Differences
from pipeline.measure.evaluation import Evaluation
from pipeline.measure.packing import Packing, packings_of
from pipeline.measure.probe import Probe
from pipeline.measure.series import Series

M = TypeVar("M", bound=Probe | Evaluation)


@dataclass(frozen=True)
class Comparison(Generic[M]):
    variants: Sequence[M]
    """In the order in which they were named. There may be just one."""
    packings: Sequence[Packing] = ()
    controls: Sequence[Series] = ()

    @classmethod
    def of(cls, measured: list[Series], assess: Callable[[Series], M]) -> Self:
        controls = [series for series in measured if series.is_control]
        variants = [assess(series) for series in measured if not series.is_control]
        return cls(variants, packings_of(measured), controls)

    @property
    def stopped(self) -> Stopped | None:
        """The first reason why a variant was not measured in full."""
        measured = [*(variant.series for variant in self.variants), *self.controls]
        return next(filter(None, (series.stopped for series in measured)), None)

    @property
    def ranked(self) -> list[M]:
        return sorted(self.variants, key=lambda v: (v.score.value is None, -v.score.lower))

    @property
    def best(self) -> M:
        return self.ranked[0]

    @property
    def undecided(self) -> list[M]:
        """The others that may be as good as the best."""
        best, *others = self.ranked
        return [other for other in others if other.score.overlaps(best.score)]

    @cached_property
    def differences(self) -> list[Differences]:
        """Each later variant's records against those of the first."""
        first, *others = self.variants
        return [Differences.of(first.series, other.series) for other in others]

    @property
    def conclusion(self) -> str:
        """Variants that score alike may still give other records."""
        unlike = (
            f" {each.variant} gives another record than {each.baseline} for {rate.hits:,} of "
            f"{counted(rate.total, 'text')}."
            for each in self.differences
            if (rate := each.records).hits
        )
        return self._ranking + "".join(unlike)

    @property
    def _ranking(self) -> str:
        if not self.undecided:
            return f"{self.best.label} is best: no other interval overlaps its own."
        others = "; ".join(other.label for other in self.undecided)
        return f"Undecided: {self.best.label} ranks first, but its interval overlaps {others}."

    def reaches(self, lower_bound: float) -> bool:
        return self.best.score.value is not None and self.best.score.lower >= lower_bound

    def as_json(self) -> dict[str, Json]:
        summary = self.best.as_json() | {"stopped": self.stopped and self.stopped.code}
        if len(self.variants) > 1:
            summary["variants"] = [variant.as_json() for variant in self.ranked]
            summary["undecided"] = [variant.label for variant in self.undecided]
            summary["differences"] = [asdict(each) for each in self.differences]
            summary["conclusion"] = self.conclusion
        if self.packings:
            summary["packing"] = [asdict(p) | {"conclusion": p.conclusion} for p in self.packings]
        return summary
