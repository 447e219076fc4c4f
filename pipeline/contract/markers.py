"""Annotations that say more about a field than its type does, and finding the fields they mark."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from pipeline.contract.schema.walk import Json, Schema, branches, items_of, properties_of, walk
from pipeline.errors import UsageError

GROUNDED, MENTIONS, COMPUTED, CODE = "x-grounded", "x-mentions", "x-computed", "x-code"
KEYWORDS = frozenset({GROUNDED, MENTIONS, COMPUTED, CODE})

FieldPath: TypeAlias = tuple[str, ...]
"""Property names from the root. Lists are passed through, so one path reaches every item."""


class _Marker:
    def _keywords(self) -> Schema:
        raise NotImplementedError

    def __get_pydantic_json_schema__(self, core: Any, handler: Callable[[Any], Schema]) -> Schema:
        return handler(core) | self._keywords()


@dataclass(frozen=True)
class Grounded(_Marker):
    """The value is quoted from the document, and each mention of it is stored as a span."""

    def _keywords(self) -> Schema:
        return {GROUNDED: True}


@dataclass(frozen=True)
class Mentions(_Marker):
    """Code fills in how often the text mentions the grounded fields beside this one."""

    def _keywords(self) -> Schema:
        return {MENTIONS: True}


@dataclass(frozen=True)
class Computed(_Marker):
    """Code fills in `function(text)`, and the model is not asked."""

    function: Callable[[str], Any]

    def _keywords(self) -> Schema:
        return {COMPUTED: self.function}


@dataclass(frozen=True)
class Code(_Marker):
    """Source code: asked for in a fence, unwrapped on arrival and, for Python, syntax-checked."""

    language: str = "python"

    def _keywords(self) -> Schema:
        return {CODE: self.language}


@dataclass
class Marks:
    """The marked fields of one schema."""

    grounded: list[FieldPath] = field(default_factory=list)
    mentions: list[FieldPath] = field(default_factory=list)
    computed: dict[FieldPath, Callable[[str], Any]] = field(default_factory=dict)
    code: dict[FieldPath, str] = field(default_factory=dict)


def find_marks(schema: Schema) -> Marks:
    marks = Marks()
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


class Place(NamedTuple):
    """Where one value sits in a record."""

    holder: Any
    key: str | int
    steps: tuple[str | int, ...]

    @property
    def value(self) -> Json:
        return self.holder[self.key]


def objects_at(
    value: Json, path: FieldPath, steps: tuple[str | int, ...] = ()
) -> Iterator[tuple[dict[str, Json], tuple[str | int, ...]]]:
    """Every object that `path` reaches in `value`, with the steps to it."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from objects_at(item, path, (*steps, index))
    elif isinstance(value, dict):
        if not path:
            yield value, steps
        elif path[0] in value:
            yield from objects_at(value[path[0]], path[1:], (*steps, path[0]))


def texts_at(value: Json, path: FieldPath) -> Iterator[Place]:
    """Every string that `path` reaches in `value`."""
    if not path:
        yield from _items(value, ())
        return
    for holder, steps in objects_at(value, path[:-1]):
        if path[-1] in holder:
            yield from _texts(Place(holder, path[-1], (*steps, path[-1])))


def _texts(place: Place) -> Iterator[Place]:
    if isinstance(place.value, str):
        yield place
    else:
        yield from _items(place.value, place.steps)


def _items(value: Json, steps: tuple[str | int, ...]) -> Iterator[Place]:
    for index in range(len(value)) if isinstance(value, list) else ():
        yield from _texts(Place(value, index, (*steps, index)))
