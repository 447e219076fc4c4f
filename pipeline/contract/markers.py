"""Annotations that say more about a field than its type does, and finding the fields they mark."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, TypeAlias

from pipeline.contract.schema.walk import (
    Json,
    Schema,
    Steps,
    branches,
    copy_of,
    items_of,
    properties_of,
    types_of,
    walk,
)
from pipeline.errors import UsageError

GROUNDED, MENTIONS, COMPUTED, CODE = "x-grounded", "x-mentions", "x-computed", "x-code"
KEYWORDS = frozenset({GROUNDED, MENTIONS, COMPUTED, CODE})

_FIGURE = re.compile(r"(?<![A-Za-z0-9])[0-9]")

FieldPath: TypeAlias = tuple[str, ...]
"""Property names from the root. Lists are passed through, so one path reaches every item."""


class _Marker:
    _keyword: ClassVar[str]

    def __get_pydantic_json_schema__(self, core: Any, handler: Callable[[Any], Schema]) -> Schema:
        """Add the marker's keyword to the field's schema.

        The keyword's value is the marker's one field, or True if it has none.
        """
        return handler(core) | {self._keyword: next(iter(vars(self).values()), True)}


@dataclass(frozen=True)
class Grounded(_Marker):
    """Marks a field as a quotation.

    The value is quoted from the document, and each mention of it is stored as a span.
    """

    _keyword = GROUNDED


@dataclass(frozen=True)
class Mentions(_Marker):
    """Code fills in how often the text mentions the grounded fields beside this one."""

    _keyword = MENTIONS


@dataclass(frozen=True)
class Computed(_Marker):
    """Code fills in `function(text)`, and the model is not asked."""

    function: Callable[[str], Any]
    _keyword = COMPUTED


@dataclass(frozen=True)
class Code(_Marker):
    """Source code: asked for in a fence, unwrapped on arrival and, for Python, syntax-checked."""

    language: str = "python"
    _keyword = CODE


@dataclass
class Marks:
    """The marked fields of one schema."""

    schema: Schema
    grounded: list[FieldPath] = field(default_factory=list)
    mentions: list[FieldPath] = field(default_factory=list)
    computed: dict[FieldPath, Callable[[str], Any]] = field(default_factory=dict)
    code: dict[FieldPath, str] = field(default_factory=dict)


def find_marks(schema: Schema) -> Marks:
    marks = Marks(schema)
    if not any(KEYWORDS & node.keys() for node in walk(schema)):
        return marks
    for path, keywords in _marked_fields(schema, schema, (), ()):
        if not path and items_of(schema, schema) is None:
            raise UsageError("Only a field can be marked: put the value in a class of its own.")
        if keywords.get(GROUNDED):
            marks.grounded.append(path)
        if keywords.get(MENTIONS):
            marks.mentions.append(path)
        if callable(keywords.get(COMPUTED)):
            marks.computed[path] = keywords[COMPUTED]
        if language := keywords.get(CODE):
            marks.code[path] = "python" if language is True else str(language)
    return marks


def _marked_fields(
    node: Schema, root: Schema, path: FieldPath, above: tuple[Schema, ...]
) -> Iterator[tuple[FieldPath, Schema]]:
    laps = sum(node is ancestor or ("$ref" in node and node == ancestor) for ancestor in above)
    if laps > 1:
        return
    keywords = {key: b[key] for b in branches(node, root) for key in KEYWORDS & b.keys()}
    found = [(path, keywords)] if keywords else []
    if items := items_of(node, root):
        found += _marked_fields(items, root, path, (*above, node))
    for name, child in properties_of(node, root).items():
        found += _marked_fields(child, root, (*path, name), (*above, node))
    if found and laps:
        raise UsageError(
            f"The marked field {'.'.join(found[0][0])} is in a recursive part of the schema, "
            "which is not supported: use a flat list there."
        )
    yield from found


def is_label(node: Schema, root: Schema) -> bool:
    """Whether a field is a choice or a boolean."""
    has_members = any({"enum", "const"} & branch.keys() for branch in branches(node, root))
    return has_members or types_of(node, root) - {"null"} == {"boolean"}


def names_one_thing(item: Json, node: Schema, root: Schema) -> bool:
    """Whether a list's item stands for all mentions of something, so that a second adds nothing.

    That is an item whose mentions are counted, a label, or one text with its labels and lists.
    Any other, such as a charge, is an occurrence, and a text can hold two equal ones.
    """
    if not isinstance(item, dict):
        return is_label(node, root) or (isinstance(item, str) and not _FIGURE.search(item))
    nodes = properties_of(node, root)
    if any(branch.get(MENTIONS) for each in nodes.values() for branch in branches(each, root)):
        return True
    own = [
        key
        for key, value in item.items()
        if not (value is None or isinstance(value, list) or key == "type")
        and not is_label(nodes.get(key, {}), root)
    ]
    if own == ["name"]:  # A figure can be part of a name, as in iPhone 15.
        return True
    return len(own) < 2 and all(names_one_thing(item[k], nodes.get(k, {}), root) for k in own)


class Place(NamedTuple):
    """Where one value sits in a record."""

    holder: Any
    key: str | int
    steps: Steps

    @property
    def value(self) -> Json:
        return self.holder[self.key]


def objects_at(
    value: Json, path: FieldPath, steps: Steps = ()
) -> Iterator[tuple[dict[str, Json], Steps]]:
    """Every object that `path` reaches in `value`, with the steps to it."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from objects_at(item, path, (*steps, index))
    elif isinstance(value, dict):
        if not path:
            yield value, steps
        elif path[0] in value:
            yield from objects_at(value[path[0]], path[1:], (*steps, path[0]))


def without_fields(record: Json, paths: Iterable[FieldPath]) -> Json:
    record = copy_of(record)
    for path in paths:
        for holder, _ in objects_at(record, path[:-1]):
            holder.pop(path[-1], None)
    return record


def texts_at(value: Json, path: FieldPath) -> Iterator[Place]:
    """Every string that `path` reaches in `value`."""
    if not path and isinstance(value, list):
        yield from _texts(Place([value], 0, ()))
    for holder, steps in objects_at(value, path[:-1]):
        if path and path[-1] in holder:
            yield from _texts(Place(holder, path[-1], (*steps, path[-1])))


def _texts(place: Place) -> Iterator[Place]:
    if isinstance(place.value, str):
        yield place
    elif isinstance(place.value, list):
        for index in range(len(place.value)):
            yield from _texts(Place(place.value, index, (*place.steps, index)))
