"""Where two records for one text differ, and how often two variants' records do."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from pipeline.contract.schema.walk import Json
from pipeline.extraction.hashing import value_hash
from pipeline.measure.intervals import Rate
from pipeline.measure.series import Series

_EXAMPLES = 3


@dataclass(frozen=True)
class Disagreement:
    id: str
    text: str
    before: Json
    after: Json


@dataclass(frozen=True)
class FieldDifference:
    differs: Rate
    examples: list[Disagreement]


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
            {trial.row.text_hash: trial for trial in reversed(series.trials) if trial.was_answered}
            for series in (baseline, variant)
        )
        pairs = [(ours[text], theirs[text]) for text in reversed(ours) if text in theirs]
        both = [(old, new) for old, new in pairs if old.succeeded and new.succeeded]
        found: dict[str, list[Disagreement]] = {
            name: [] for pair in both for trial in pair for name in _fields(trial.record)
        }
        differing = 0
        for old, new in both:
            changes = list(differing_fields(old.record, new.record))
            differing += bool(changes)
            for name, before, after in changes:
                found[name].append(Disagreement(old.row.id, old.row.text, before, after))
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


def differing_fields(before: Json, after: Json) -> Iterator[tuple[str, Json, Json]]:
    """Each with its two values. Only the order of a list's items makes no difference."""
    old, new = _fields(before), _fields(after)
    for name in old | new:
        if _unordered(old.get(name)) != _unordered(new.get(name)):
            yield name, old.get(name), new.get(name)


def _fields(record: Json) -> dict[str, Json]:
    return record if isinstance(record, dict) else {"record": record}


def _unordered(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _unordered(child) for key, child in value.items()}
    return sorted(map(_unordered, value), key=value_hash) if isinstance(value, list) else value
