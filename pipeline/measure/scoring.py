"""How close one field comes to its expected values, over many documents."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pipeline.contract.numbers import as_decimal
from pipeline.contract.schema.walk import Json
from pipeline.extraction.grounding.mentions import fold
from pipeline.extraction.prompts import compact
from pipeline.measure.intervals import Interval, Rate, clustered
from pipeline.measure.labels import ItemFilter

FAILED = "(failed)"
_MOST_LABELS_IN_A_MATRIX = 20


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
    """Lists are compared as sets, and objects in them on the keys that the expected ones have."""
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
    """F1 is no share of anything, but it rises with one that is: matches among all items."""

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
