"""A job's accuracy in a series of trials, given the expected records."""

from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, field
from typing import Self

from pipeline import intervals
from pipeline.contract.markers import FieldPath
from pipeline.contract.schema.walk import Json, value_at
from pipeline.intervals import Interval, Rate
from pipeline.measure import reasons
from pipeline.measure.labels import Labelling, field_name
from pipeline.measure.paired import TextScores, by_text
from pipeline.measure.scoring import Answer, LabelScore, ListScore, score_field
from pipeline.measure.trials import Series

_WORST_MISSES = 10


@dataclass
class Miss:
    """How one document's record differs from the expected one, field by field."""

    id: str
    text: str
    failure: str | None
    missing: dict[str, list[Json]] = field(default_factory=dict)
    spurious: dict[str, list[Json]] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return sum(map(len, [*self.missing.values(), *self.spurious.values()]))


@dataclass(frozen=True)
class Evaluation:
    series: Series
    with_record: Rate
    failures: dict[str, int]
    fields: dict[str, LabelScore | ListScore]
    text_scores: dict[str, TextScores]
    """By field, what the paired test compares."""
    worst_misses: list[Miss]
    also_examples: int
    """The documents that were left out, since some variant shows them as examples."""
    new_choices: dict[str, int]
    """By field, the answers with a choice that the labeller did not have. They are not scored."""

    @classmethod
    def of(cls, series: Series, labelling: Labelling, also_examples: int) -> Self:
        trials, new_choices = series.trials, Counter[str]()
        answers = defaultdict[FieldPath, dict[int, Answer]](dict)
        for number, trial in enumerate(trials):
            for path, expected in labelling.expected(trial.row).items():
                predicted = value_at(trial.record, path)
                if labelling.is_new_choice(trial.row, path, predicted):
                    new_choices[field_name(path)] += 1
                else:
                    answers[path][number] = Answer(expected, predicted, not trial.succeeded)

        misses = [Miss(t.row.id, t.row.text, t.error.code if t.error else None) for t in trials]
        fields, text_scores = {}, {}
        for path, own in answers.items():
            name, filters = field_name(path), [f for f in labelling.filters if f.path == path]
            fields[name], differences = score_field(list(own.values()), filters)
            scores = []
            for number, difference in zip(own, differences, strict=True):
                trial = trials[number]
                scores.append((trial.row.text_hash, difference.f1 if trial.succeeded else 0))
                if difference.missing:
                    misses[number].missing[name] = difference.missing
                if difference.spurious:
                    misses[number].spurious[name] = difference.spurious
            text_scores[name] = by_text(scores)
        misses.sort(key=lambda miss: (not miss.failure, -miss.size))
        return cls(
            series=series,
            with_record=Rate.of(trial.succeeded for trial in trials),
            failures=reasons.histogram([trial.error.code] for trial in trials if trial.error),
            fields=fields,
            text_scores=text_scores,
            worst_misses=[miss for miss in misses[:_WORST_MISSES] if miss.size or miss.failure],
            also_examples=also_examples,
            new_choices=dict(new_choices),
        )

    @property
    def label(self) -> str:
        return self.series.label

    @property
    def score(self) -> Interval:
        """The mean over the fields, of accuracy for a single value and F1 for a list."""
        return intervals.mean([score.headline for score in self.fields.values()])

    def as_json(self) -> dict[str, Json]:
        return self.series.as_json() | {
            "documents": self.with_record.total,
            "also_examples": self.also_examples,
            "new_choices": self.new_choices,
            "score": self.score.value,
            "lower_95": self.score.lower,
            "upper_95": self.score.upper,
            "with_record": asdict(self.with_record),
            "failures": self.failures,
            "fields": {name: asdict(score) for name, score in self.fields.items()},
            "worst_misses": [asdict(miss) for miss in self.worst_misses],
        }
