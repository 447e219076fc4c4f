"""What a series of trials says about a job's accuracy, given the expected records."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Self

from pipeline.contract.markers import FieldPath
from pipeline.contract.schema.walk import Json, value_at
from pipeline.measure import intervals, reasons
from pipeline.measure.intervals import Interval, Rate
from pipeline.measure.labels import Labelling, field_name
from pipeline.measure.scoring import Answer, Difference, LabelScore, ListScore, score_field
from pipeline.measure.series import Series
from pipeline.measure.trial import Trial

_WORST_MISSES = 10


@dataclass
class Miss:
    """How one document's record differs from the expected one, field by field."""

    id: str
    text: str
    failure: str | None
    missing: dict[str, list[Json]] = field(default_factory=dict)
    spurious: dict[str, list[Json]] = field(default_factory=dict)

    def note(self, name: str, difference: Difference) -> None:
        if difference.missing:
            self.missing[name] = difference.missing
        if difference.spurious:
            self.spurious[name] = difference.spurious

    @property
    def size(self) -> int:
        return sum(map(len, [*self.missing.values(), *self.spurious.values()]))


@dataclass(frozen=True)
class Evaluation:
    series: Series
    with_record: Rate
    failures: dict[str, int]
    fields: dict[str, LabelScore | ListScore]
    misses: list[Miss]
    """One for each trial, in their order. Of size 0 where all was right."""
    also_examples: int
    """The documents that the job also shows the model as examples."""

    @classmethod
    def of(cls, series: Series, labelling: Labelling) -> Self:
        trials = series.trials
        misses = [Miss(t.row.id, t.row.text, t.error.code if t.error else None) for t in trials]
        fields = {}
        for path, answers in _answers_by_field(trials, labelling).items():
            own_filters = [only for only in labelling.filters if only.path == path]
            fields[field_name(path)], differences = score_field(list(answers.values()), own_filters)
            for number, difference in zip(answers, differences, strict=True):
                misses[number].note(field_name(path), difference)
        return cls(
            series=series,
            with_record=Rate.of(trial.succeeded for trial in trials),
            failures=reasons.histogram([trial.error.code] for trial in trials if trial.error),
            fields=fields,
            misses=misses,
            also_examples=len(labelling.examples_among(trial.row for trial in trials)),
        )

    @property
    def label(self) -> str:
        return self.series.label

    @property
    def score(self) -> Interval:
        """The mean over the fields, of accuracy for a single value and F1 for a list."""
        return intervals.mean([score.headline for score in self.fields.values()])

    @property
    def worst_misses(self) -> list[Miss]:
        misses = [miss for miss in self.misses if miss.size or miss.failure]
        return sorted(misses, key=lambda miss: (not miss.failure, -miss.size))[:_WORST_MISSES]

    def as_json(self) -> dict[str, Json]:
        return self.series.identity() | {
            "documents": self.with_record.total,
            "also_examples": self.also_examples,
            "score": self.score.value,
            "lower_95": self.score.lower,
            "upper_95": self.score.upper,
            "with_record": asdict(self.with_record),
            "failures": self.failures,
            "fields": {name: asdict(score) for name, score in self.fields.items()},
            "worst_misses": [asdict(miss) for miss in self.worst_misses],
            "spent": asdict(self.series.spent),
        }


def _answers_by_field(
    trials: Sequence[Trial], labelling: Labelling
) -> dict[FieldPath, dict[int, Answer]]:
    """For each field, the answers of the trials whose labels name it, by the trial's number."""
    fields: dict[FieldPath, dict[int, Answer]] = {}
    for number, trial in enumerate(trials):
        for path, value in labelling.expected(trial.row).items():
            answer = Answer(value, value_at(trial.record, path), failed=not trial.succeeded)
            fields.setdefault(path, {})[number] = answer
    return fields
