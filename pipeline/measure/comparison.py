"""Ranking variants that were measured on the same documents."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Generic, Self, TypeVar

from pipeline.contract.schema.walk import Json
from pipeline.display import counted, percent
from pipeline.errors import Stopped
from pipeline.extraction.carrying import fields_by_name
from pipeline.intervals import Rate
from pipeline.measure import reasons
from pipeline.measure.evaluation import Evaluation
from pipeline.measure.paired import Paired, PairedTest
from pipeline.measure.probe import Probe
from pipeline.measure.trials import Series
from pipeline.options.methods import ExperimentOptions
from pipeline.review.corrections import differing_fields

M = TypeVar("M", bound=Probe | Evaluation)

_EXAMPLES = 3


@dataclass(frozen=True)
class ChangedValue:
    id: str
    text: str
    before: Json
    after: Json


@dataclass(frozen=True)
class FieldDifference:
    differs: Rate
    examples: list[ChangedValue]


@dataclass(frozen=True)
class Differences:
    """One variant against the first that was named, over the texts for which both have a record."""

    baseline: str
    variant: str
    records: Rate
    """The records that differ in any field."""
    fields: dict[str, FieldDifference]
    only_baseline: int
    """Texts for which the variant failed and the baseline did not."""
    only_variant: int

    @classmethod
    def of(cls, baseline: Series, variant: Series) -> Self:
        # A text that the sample repeats counts once.
        ours, theirs = (
            {trial.row.text_hash: trial for trial in reversed(series.answered)}
            for series in (baseline, variant)
        )
        pairs = [(ours[text], theirs[text]) for text in reversed(ours) if text in theirs]
        both = [(old, new) for old, new in pairs if old.succeeded and new.succeeded]
        found: dict[str, list[ChangedValue]] = {
            name: [] for pair in both for trial in pair for name in fields_by_name(trial.record)
        }
        differing = 0
        for old, new in both:
            changes = list(differing_fields(old.record, new.record))
            differing += bool(changes)
            for name, before, after in changes:
                found[name].append(ChangedValue(old.row.id, old.row.text, before, after))
        return cls(
            baseline=baseline.label,
            variant=variant.label,
            records=Rate.counted(differing, len(both)),
            fields={
                name: FieldDifference(Rate.counted(len(examples), len(both)), examples[:_EXAMPLES])
                for name, examples in found.items()
            },
            only_baseline=sum(old.succeeded and not new.succeeded for old, new in pairs),
            only_variant=sum(new.succeeded and not old.succeeded for old, new in pairs),
        )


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
            pack=packed.settings.pack,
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
            return "No documents were packed: they are too long, or have none to share a call with."
        if packed.value is None or noise.value is None:
            return "Too few records to tell whether packing changes them."
        found = (
            f"Packing changes {percent(packed.value)} of records, and a second single run "
            f"{percent(noise.value)}: "
        )
        if packed.lower > noise.upper:
            return found + "more than chance explains."
        return found + f"no clear effect, though up to {percent(packed.upper)} could change."


@dataclass(frozen=True)
class MissedBound:
    """A gate of `--min-lower-bound` that the best variant did not pass."""

    field: str | None
    """None for the overall score."""
    lower_95: float
    bound: float


@dataclass(frozen=True)
class Comparison(Generic[M]):
    variants: Sequence[M]
    """In the order in which they were named. There may be just one."""
    packings: Sequence[Packing]
    stopped: Stopped | None
    """The first reason why a variant was not measured in full."""
    lower_bounds: Mapping[str | None, float]

    @classmethod
    def of(
        cls, measured: list[Series], assess: Callable[[Series], M], options: ExperimentOptions
    ) -> Self:
        # Each packed series stands between its two single ones.
        packed = [n for n, series in enumerate(measured) if series.settings.pack > 1]
        return cls(
            [assess(series) for series in measured if not series.is_control],
            [Packing.of(*measured[n - 1 : n + 2]) for n in packed],
            next((series.stopped for series in measured if series.stopped), None),
            options.lower_bounds,
        )

    @property
    def ranked(self) -> list[M]:
        return sorted(self.variants, key=lambda v: (v.score.value is None, -v.score.lower))

    @property
    def best(self) -> M:
        return self.ranked[0]

    @property
    def undecided(self) -> list[M]:
        """The others that the paired test does not show the best to be better than."""
        best, *others = self.ranked
        return [other for other in others if not _paired(other, best).is_better]

    @cached_property
    def paired(self) -> list[Paired]:
        """Test each later variant's scores against those of the first."""
        first, *others = self.variants
        return [_paired(first, other) for other in others]

    @cached_property
    def differences(self) -> list[Differences]:
        """Compare each later variant's records against those of the first."""
        first, *others = self.variants
        return [Differences.of(first.series, other.series) for other in others]

    @property
    def conclusion(self) -> str:
        words = f"{self.best.label} is best, by the paired test."
        if others := "; ".join(other.label for other in self.undecided):
            words = (
                f"Undecided: {self.best.label} ranks first, but the paired test does not put it "
                f"ahead of {others}."
            )
        # Variants that score alike may still give other records.
        return words + "".join(
            f" {each.variant} gives another record than {each.baseline} for {rate.hits:,} of "
            f"{counted(rate.total, 'text')}."
            for each in self.differences
            if (rate := each.records).hits
        )

    @property
    def missed_bounds(self) -> list[MissedBound]:
        best = self.best
        lowers: dict[str | None, float] = {None: best.score.lower}
        if isinstance(best, Evaluation):
            lowers.update((name, score.headline.lower) for name, score in best.fields.items())
        return [
            MissedBound(name, lowers.get(name, 0), bound)
            for name, bound in self.lower_bounds.items()
            if lowers.get(name, 0) < bound
        ]

    def as_json(self) -> dict[str, Json]:
        summary = self.best.as_json() | {"stopped": self.stopped and self.stopped.code}
        summary["missed_bounds"] = [asdict(each) for each in self.missed_bounds]
        if len(self.variants) > 1:
            summary["variants"] = [variant.as_json() for variant in self.ranked]
            summary["undecided"] = [variant.label for variant in self.undecided]
            summary["paired"] = [asdict(each) for each in self.paired]
            summary["differences"] = [asdict(each) for each in self.differences]
            summary["conclusion"] = self.conclusion
        if self.packings:
            summary["packing"] = [asdict(p) | {"conclusion": p.conclusion} for p in self.packings]
        return summary


def _paired(baseline: M, variant: M) -> Paired:
    before, after = baseline.text_scores, variant.text_scores
    fields = {name: PairedTest.of(before[name], after[name]) for name in before if name in after}
    return Paired(baseline.label, variant.label, fields)
