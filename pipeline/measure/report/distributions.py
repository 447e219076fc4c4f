"""The commonest values of a job's fields."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pipeline.contract.markers import FieldPath
from pipeline.contract.schema.walk import Json, Schema, branches, items_of, properties_of, types_of
from pipeline.display import clipped
from pipeline.extraction.prompts import compact
from pipeline.measure.labels import field_name

_MOST_FIELDS = 12
_MOST_VALUES = 8
_LONGEST_VALUE = 80


class Distribution(NamedTuple):
    field: str
    top: list[tuple[str, int]]
    """Values, each with the number of records that have it."""
    distinct: int


def distributions(records: Sequence[Json], schema: Schema) -> list[Distribution]:
    """Count labels, texts in lists such as entities' names, and other texts that recur."""
    counts: defaultdict[FieldPath, Counter[str]] = defaultdict(Counter)
    for record in records:
        for path, value in dict.fromkeys(_values(record, ())):
            counts[path][value] += 1
    return [
        Distribution(field_name(path), _top(values), len(values))
        for path, values in counts.items()
        if _is_worth_counting(path, values, schema)
    ][:_MOST_FIELDS]


def _top(values: Counter[str]) -> list[tuple[str, int]]:
    return [(clipped(value, _LONGEST_VALUE), n) for value, n in values.most_common(_MOST_VALUES)]


def _values(value: Json, path: FieldPath) -> Iterator[tuple[FieldPath, str]]:
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _values(child, (*path, key))
    elif isinstance(value, list):
        for item in value:
            yield from _values(item, path)
    elif value is not None:
        yield path, value if isinstance(value, str) else compact(value)


def _is_worth_counting(path: FieldPath, values: Counter[str], schema: Schema) -> bool:
    node = items_of(schema, schema) or schema
    is_in_list = node is not schema
    for name in path:
        node = properties_of(node, schema).get(name, {})
        if items := items_of(node, schema):
            node, is_in_list = items, True
    types = types_of(node, schema)
    if "boolean" in types or any({"enum", "const"} & b.keys() for b in branches(node, schema)):
        return True
    recurs = len(values) <= values.total() / 2
    if "string" in types:
        return is_in_list or recurs
    return "integer" in types and recurs and not is_in_list  # Such as a number of stars.
