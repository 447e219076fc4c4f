"""The commonest values of each field, and how the shares of labels move over time."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from pipeline.contract.markers import FieldPath, is_label
from pipeline.contract.parsing.shapes import Shape
from pipeline.contract.schema.walk import Json, Schema, items_of, properties_of, types_of
from pipeline.display import as_text
from pipeline.groups.top import edges_of
from pipeline.groups.trends import rising
from pipeline.measure.labels import field_name
from pipeline.options.sections import Period, PeriodOptions

_MOST_FIELDS = 12
_MOST_VALUES = 8
_MOST_PERIODS = 28


class DatedRecord(NamedTuple):
    id: str
    record: Json
    day: date | None


class Periods(NamedTuple):
    unit: str
    starts: list[date]
    """The first day of each, in order."""
    ids: list[set[str]]
    """The documents of each."""


class ValueCount(NamedTuple):
    text: str
    records: int
    document_id: str
    """A document that has the value, and whose mask therefore covers it."""
    history: list[int]
    """For a label, its records in each period."""
    is_rising: bool


class Distribution(NamedTuple):
    field: str
    top: list[ValueCount]
    distinct: int
    is_label: bool


def periods_of(records: Sequence[DatedRecord], options: PeriodOptions, today: date) -> Periods:
    """Divide records into the latest days, weeks or months. A trend needs two such periods."""
    since, until = options.day("since") or date.min, options.day("until") or date.max
    days = {r.id: r.day for r in records if r.day and since <= r.day < until and r.day <= today}
    # A few stray dates must not decide the scale.
    usual = sorted(days.values())[len(days) // 50 :]
    span = (usual[-1] - usual[0]).days if usual else 0
    fitting: Period = (
        "day" if span <= _MOST_PERIODS else "week" if span <= 7 * _MOST_PERIODS else "month"
    )
    unit = options.period or fitting
    edges = edges_of(days.values(), PeriodOptions(period=unit))[::-1] if days else []
    ids = [{id for id, day in days.items() if start <= day < end} for start, end in pairwise(edges)]
    first = next((number for number, held in enumerate(ids) if held), 0)
    return (
        Periods(unit, edges[first:-1], ids[first:]) if ids[first + 1 :] else Periods(unit, [], [])
    )


def distributions(
    records: Sequence[DatedRecord], schema: Schema, periods: Periods, *, with_texts: bool
) -> list[Distribution]:
    """Count labels and, `with_texts`, the texts that are in lists or that recur."""
    fields = defaultdict[FieldPath, defaultdict[str, set[str]]](lambda: defaultdict(set))
    for id, record, _ in records:
        for path, value in _values(record, ()):
            fields[path][value].add(id)
    found = []
    for path, holders in fields.items():
        node, is_in_list = _node_at(schema, path)
        counts = Counter({value: len(ids) for value, ids in holders.items()})
        types, recurs = types_of(node, schema), len(counts) <= counts.total() / 2
        has_labels, histories = is_label(node, schema), {}
        if has_labels:
            # A union, or the record of an earlier version, may have free text in this field.
            labels = {"true", "false", *map(as_text, Shape.of(node, schema).members)}
            counts = Counter({v: n for v, n in counts.items() if with_texts or v in labels})
            histories = {v: [len(holders[v] & ids) for ids in periods.ids] for v in counts}
        elif "string" in types:
            if not (with_texts and (is_in_list or recurs)):
                continue
        elif is_in_list or not ("integer" in types and recurs):  # Such as a number of stars.
            continue
        totals = [len(ids) for ids in reversed(periods.ids)] or [0]
        risen = rising({value: history[::-1] for value, history in histories.items()}, totals)
        top = [
            ValueCount(value, count, min(holders[value]), histories.get(value, []), value in risen)
            for rank, (value, count) in enumerate(counts.most_common())
            if rank < _MOST_VALUES or value in risen
        ]
        found.append(Distribution(field_name(path), top, len(counts), has_labels))
    return sorted((d for d in found if d.top), key=lambda d: not d.is_label)[:_MOST_FIELDS]


def _values(value: Json, path: FieldPath) -> Iterator[tuple[FieldPath, str]]:
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _values(child, (*path, key))
    elif isinstance(value, list):
        for item in value:
            yield from _values(item, path)
    elif value is not None:
        yield path, as_text(value)


def _node_at(schema: Schema, path: FieldPath) -> tuple[Schema, bool]:
    """Find the schema of a path's values, and whether the path leads through a list."""
    node = items_of(schema, schema) or schema
    is_in_list = node is not schema
    for name in path:
        node = properties_of(node, schema).get(name, {})
        if items := items_of(node, schema):
            node, is_in_list = items, True
    return node, is_in_list
