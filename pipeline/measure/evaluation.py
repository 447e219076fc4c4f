"""What a series of trials says about a job's accuracy, given the expected records."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import asdict, dataclass, field
from typing import NamedTuple, Self

from pipeline import intervals
from pipeline.contract.markers import FieldPath
from pipeline.contract.numbers import as_decimal
from pipeline.contract.schema.walk import Json, value_at
from pipeline.extraction.grounding.mentions import fold
from pipeline.extraction.prompts import compact
from pipeline.intervals import Interval, Rate, clustered
from pipeline.measure import reasons
from pipeline.measure.labels import ItemFilter, Labelling, field_name
from pipeline.measure.trials import Series, Trial

_WORST_MISSES = 10

FAILED = "(failed)"
_MOST_LABELS_IN_A_MATRIX = 20


class Difference(NamedTuple):
    matched: int
    missing: list[Json]
    spurious: list[Json]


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
class LabelScore:
    accuracy: Rate
    confusion: dict[str, dict[str, int]] | None
    """Counts by expected, then by predicted value. None for free text."""

    @property
    def headline(self) -> Interval:
        return self.accuracy


@dataclass(frozen=True)
class ListScore:
    precision: Interval
    recall: Interval
    f1: Interval
    matched: int
    missing: int
    spurious: int

    @property
    def headline(self) -> Interval:
        return self.f1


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
    new_choices: dict[str, int]
    """By field, the answers with a choice that the labeller did not have. They are not scored."""

    @classmethod
    def of(cls, series: Series, labelling: Labelling) -> Self:
        trials = series.trials
        misses = [Miss(t.row.id, t.row.text, t.error.code if t.error else None) for t in trials]
        fields = {}
        new_choices = Counter(
            field_name(path)
            for trial in trials
            for path in labelling.with_new_choices(trial.row, trial.record)
        )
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
            new_choices=dict(new_choices),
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
            "new_choices": self.new_choices,
            "score": self.score.value,
            "lower_95": self.score.lower,
            "upper_95": self.score.upper,
            "with_record": asdict(self.with_record),
            "failures": self.failures,
            "fields": {name: asdict(score) for name, score in self.fields.items()},
            "worst_misses": [asdict(miss) for miss in self.worst_misses],
            "spent": self.series.spent.as_json(),
        }


class Answer(NamedTuple):
    """One field of one document."""

    expected: Json
    predicted: Json
    failed: bool = False
    """The document got no record."""


def _answers_by_field(
    trials: Sequence[Trial], labelling: Labelling
) -> dict[FieldPath, dict[int, Answer]]:
    """Collect, for each field, the answers of the trials whose labels name it, by number."""
    fields: dict[FieldPath, dict[int, Answer]] = {}
    for number, trial in enumerate(trials):
        apart = labelling.with_new_choices(trial.row, trial.record)
        for path, value in labelling.expected(trial.row).items():
            if path in apart:
                continue
            answer = Answer(value, value_at(trial.record, path), failed=not trial.succeeded)
            fields.setdefault(path, {})[number] = answer
    return fields


def score_field(
    answers: list[Answer], filters: list[ItemFilter]
) -> tuple[LabelScore | ListScore, list[Difference]]:
    if any(isinstance(answer.expected, list) for answer in answers):
        differences = compare_lists(answers, filters)
        return score_lists(differences), differences
    return score_labels(answers), [compare_label(answer) for answer in answers]


def compare_label(answer: Answer) -> Difference:
    if answer.failed:
        return Difference(0, [answer.expected], [])
    if _comparable(answer.expected) == _comparable(answer.predicted):
        return Difference(1, [], [])
    return Difference(0, [answer.expected], [answer.predicted])


def compare_lists(answers: Sequence[Answer], filters: Sequence[ItemFilter]) -> list[Difference]:
    """Compare each answer's list with the expected one.

    Lists are compared as sets, and objects in them on the keys that the expected ones have.
    """
    labelled = (item for answer in answers for item in _as_list(answer.expected))
    keys = dict.fromkeys(key for item in labelled if isinstance(item, dict) for key in item)

    def scored(items: Json) -> list[Json]:
        kept = [item for item in _as_list(items) if all(_admits(f, item) for f in filters)]
        cut = [_only_keys(item, list(keys)) if keys else item for item in kept]
        return list({_comparable(item): item for item in cut}.values())

    return [_match(scored(answer.expected), scored(answer.predicted)) for answer in answers]


def score_labels(answers: Sequence[Answer]) -> LabelScore:
    accuracy = Rate.of(bool(compare_label(answer).matched) for answer in answers)
    return LabelScore(accuracy, _confusion(answers))


def score_lists(differences: Sequence[Difference]) -> ListScore:
    counts = [(d.matched, len(d.missing), len(d.spurious)) for d in differences]
    overlap = clustered([(hits, hits + missing + extra) for hits, missing, extra in counts])
    return ListScore(
        precision=clustered([(hits, hits + extra) for hits, _, extra in counts]),
        recall=clustered([(hits, hits + missing) for hits, missing, _ in counts]),
        f1=_f1_from_jaccard(overlap),
        matched=sum(hits for hits, _, _ in counts),
        missing=sum(missing for _, missing, _ in counts),
        spurious=sum(extra for _, _, extra in counts),
    )


def _f1_from_jaccard(overlap: Interval) -> Interval:
    """Turn an interval for the share of matches into one for F1.

    F1 is no share of anything, but it rises with one that is: matches among all items.
    """

    def f1(jaccard: float) -> float:
        return 2 * jaccard / (1 + jaccard)

    value = None if overlap.value is None else f1(overlap.value)
    return Interval(value, f1(overlap.lower), f1(overlap.upper))


def _confusion(answers: Sequence[Answer]) -> dict[str, dict[str, int]] | None:
    spellings: dict[Hashable, str] = {}

    def label(value: Json) -> str:
        written = value if isinstance(value, str) else compact(value)
        return spellings.setdefault(_comparable(value), written)

    rows: dict[str, Counter[str]] = {label(answer.expected): Counter() for answer in answers}
    for answer in answers:
        rows[label(answer.expected)][FAILED if answer.failed else label(answer.predicted)] += 1
    if len(spellings) > _MOST_LABELS_IN_A_MATRIX:
        return None
    return {expected: dict(rows[expected]) for expected in sorted(rows)}


def _match(expected: list[Json], predicted: list[Json]) -> Difference:
    missing, unclaimed = [], list(predicted)
    # The most exacting first, so that a vaguer item does not take its match.
    for wanted in sorted(expected, key=lambda item: -len(item) if isinstance(item, dict) else 0):
        place = next((n for n, item in enumerate(unclaimed) if _satisfies(item, wanted)), None)
        if place is None:
            missing.append(wanted)
        else:
            del unclaimed[place]
    return Difference(len(expected) - len(missing), missing, unclaimed)


def _satisfies(item: Json, wanted: Json) -> bool:
    if isinstance(item, dict) and isinstance(wanted, dict):
        return all(_satisfies(item.get(key), value) for key, value in wanted.items())
    return _comparable(item) == _comparable(wanted)


def _admits(only: ItemFilter, item: Json) -> bool:
    if not isinstance(item, dict) or only.key not in item:
        return True
    value = item[only.key]
    return fold(value if isinstance(value, str) else compact(value)) in map(fold, only.values)


def _only_keys(item: Json, keys: list[str]) -> Json:
    return {key: item[key] for key in keys if key in item} if isinstance(item, dict) else item


def _as_list(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _comparable(value: Json) -> Hashable:
    """Equal whatever the letter case, width, spacing or order of items. True is not 1."""
    # A record holds a decimal as text. A leading zero marks a code, such as "007".
    is_code = isinstance(value, str) and re.match("-?0[0-9]", value)
    if not is_code and (number := as_decimal(value)) is not None:
        return False, number
    if isinstance(value, str):
        return fold(value)
    if isinstance(value, dict):
        return frozenset((key, _comparable(child)) for key, child in value.items())
    if isinstance(value, list):
        return "list", frozenset(map(_comparable, value))
    return isinstance(value, bool), value
