"""Scoring one field's answers against the expected values."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pipeline.contract.numbers import as_decimal
from pipeline.contract.schema.walk import Json
from pipeline.display import as_text
from pipeline.extraction.grounding.mentions import fold
from pipeline.intervals import Interval, Rate, clustered
from pipeline.measure.labels import ItemFilter

_FAILED = "(failed)"
_MOST_LABELS_IN_A_MATRIX = 20
_MOST_CONFUSIONS = 10


class Answer(NamedTuple):
    """One field of one document."""

    expected: Json
    predicted: Json
    failed: bool = False
    """The document got no record."""


class Difference(NamedTuple):
    matched: int
    missing: list[Json]
    spurious: list[Json]

    @property
    def f1(self) -> float:
        """For a single value, this is 1 if it is right and 0 if it is not."""
        errors = len(self.missing) + len(self.spurious)
        return 2 * self.matched / (2 * self.matched + errors) if errors else 1


@dataclass(frozen=True)
class Confusion:
    expected: str
    predicted: str
    count: int


@dataclass(frozen=True)
class LabelScore:
    accuracy: Rate
    confusion: dict[str, dict[str, int]] | None
    """Counts by expected, then by predicted value. None if there are many values."""
    commonest_confusions: list[Confusion]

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


def score_field(
    answers: list[Answer], filters: list[ItemFilter]
) -> tuple[LabelScore | ListScore, list[Difference]]:
    if any(isinstance(answer.expected, list) for answer in answers):
        differences = compare_lists(answers, filters)
        return score_lists(differences), differences
    return score_labels(answers), [_compare_label(answer) for answer in answers]


def _compare_label(answer: Answer) -> Difference:
    if answer.failed:
        return Difference(0, [answer.expected], [])
    if _comparable(answer.expected) == _comparable(answer.predicted):
        return Difference(1, [], [])
    return Difference(0, [answer.expected], [answer.predicted])


def score_labels(answers: Sequence[Answer]) -> LabelScore:
    spellings: dict[Hashable, str] = {}

    def label(value: Json) -> str:
        return spellings.setdefault(_comparable(value), as_text(value))

    matrix = {label(answer.expected): Counter[str]() for answer in answers}
    wrong = Counter[tuple[str, str]]()
    for answer in answers:
        expected, got = (
            label(answer.expected),
            _FAILED if answer.failed else label(answer.predicted),
        )
        matrix[expected][got] += 1
        if not _compare_label(answer).matched:
            wrong[expected, got] += 1
    is_small = len(spellings) <= _MOST_LABELS_IN_A_MATRIX
    return LabelScore(
        Rate.counted(len(answers) - wrong.total(), len(answers)),
        {expected: dict(matrix[expected]) for expected in sorted(matrix)} if is_small else None,
        [Confusion(*pair, count) for pair, count in wrong.most_common(_MOST_CONFUSIONS)],
    )


def compare_lists(answers: Sequence[Answer], filters: Sequence[ItemFilter]) -> list[Difference]:
    """Compare each answer's list with the expected one.

    Lists are compared as sets, and objects in them on the keys that the expected ones have.
    """
    labelled = (item for answer in answers for item in _as_list(answer.expected))
    keys = dict.fromkeys(key for item in labelled if isinstance(item, dict) for key in item)

    def cut(item: Json) -> Json:
        return {k: item[k] for k in keys if k in item} if keys and isinstance(item, dict) else item

    def scored(items: Json) -> list[Json]:
        kept = [cut(item) for item in _as_list(items) if all(f.admits(item) for f in filters)]
        return list({_comparable(item): item for item in kept}.values())

    return [_match(scored(answer.expected), scored(answer.predicted)) for answer in answers]


def score_lists(differences: Sequence[Difference]) -> ListScore:
    counts = [(d.matched, len(d.missing), len(d.spurious)) for d in differences]
    # F1 is no share of anything, so its interval comes from that of the matches among all items.
    jaccard = clustered([(hits, hits + missing + extra) for hits, missing, extra in counts])
    f1, lower, upper = (2 * j / (1 + j) for j in (jaccard.value or 0, jaccard.lower, jaccard.upper))
    return ListScore(
        precision=clustered([(hits, hits + extra) for hits, _, extra in counts]),
        recall=clustered([(hits, hits + missing) for hits, missing, _ in counts]),
        f1=Interval(None if jaccard.value is None else f1, lower, upper),
        matched=sum(hits for hits, _, _ in counts),
        missing=sum(missing for _, missing, _ in counts),
        spurious=sum(extra for _, _, extra in counts),
    )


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


def _as_list(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _comparable(value: Json) -> Hashable:
    """Equal whatever the letter case, width, spacing or order of items. True is not 1."""
    # A record holds a decimal as text. A leading zero marks a code, such as "007".
    is_code = isinstance(value, str) and re.match("-?0[0-9]", value)
    if not is_code and (number := as_decimal(value)) is not None:
        return False, number
    if isinstance(value, str):
        return fold(re.sub(r"(?<=\d)\+00:00$", "Z", value))  # UTC has two spellings.
    if isinstance(value, dict):
        return frozenset((key, _comparable(child)) for key, child in value.items())
    if isinstance(value, list):
        return "list", frozenset(map(_comparable, value))
    return isinstance(value, bool), value
