"""Tying a record's quoted fields to the text."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias, TypedDict

from pipeline.contract.markers import FieldPath, Marks, Place, names_one_thing, objects_at, texts_at
from pipeline.contract.schema.walk import (
    Json,
    Schema,
    Steps,
    copy_of,
    items_of,
    pointer,
    properties_of,
)
from pipeline.errors import ContractError, Issue
from pipeline.extraction.grounding.mentions import Range, find_mentions, fold
from pipeline.extraction.hashing import value_hash

_Found: TypeAlias = tuple[Steps, int, int]

_DROPPED = ", so it was dropped"


class Span(TypedDict):
    path: str
    start: int
    end: int


class Grounding(NamedTuple):
    record: Json
    warnings: list[Issue]
    spans: list[Span]


def ground(
    record: Json, text: str, marks: Marks, on_ungrounded: Literal["repair", "drop", "warn"]
) -> Grounding:
    """Deal with invented values, merge items that name one thing, and find the mentions."""
    if not marks.grounded:
        return Grounding(record, [], [])
    record = copy_of(record)
    quotes = _quotes(record, marks)
    mentions = find_mentions((quote.value for quote in quotes), text)
    if on_ungrounded == "drop":
        _rename_by_aliases(record, marks, mentions)
        quotes = _quotes(record, marks)
    invented = [quote for quote in quotes if not mentions[quote.value]]

    if on_ungrounded == "warn":
        _merge_duplicates(record, marks)
        invented = [quote for quote in _quotes(record, marks) if not mentions[quote.value]]
        warnings = [_not_in_text(quote) for quote in invented]
    else:
        # Only a list's item can be dropped; for any other field that would leave a hole.
        errors = [q for q in invented if on_ungrounded == "repair" or not _item_of(q.steps)]
        if errors:
            raise ContractError([_not_in_text(quote) for quote in errors], "ungrounded")
        warnings = [_not_in_text(quote, _DROPPED) for quote in invented]
        _drop(record, {_item_of(quote.steps) for quote in invented})
        _merge_duplicates(record, marks)
    return Grounding(record, warnings, _spans(record, marks, mentions))


def still_dropped(warnings: Iterable[Issue], record: Json, marks: Marks) -> list[Issue]:
    """Return a warning for each value dropped from one chunk and supplied by no other."""
    supplied = {_not_in_text(quote, _DROPPED).message for quote in _quotes(record, marks)}
    return list({w.message: w for w in warnings if w.message not in supplied}.values())


def _quotes(record: Json, marks: Marks) -> list[Place]:
    return [place for path in marks.grounded for place in texts_at(record, path)]


def _rename_by_aliases(record: Json, marks: Marks, mentions: dict[str, list[Range]]) -> None:
    """Swap a name that the text lacks with an alias that it has, so only that name is dropped."""
    for *path, _ in marks.mentions:
        keys = [key for *holder, key in marks.grounded if holder == path]
        for thing, _ in objects_at(record, tuple(path)):
            names = [key for key in keys if isinstance(thing.get(key), str)]
            lists = [thing[key] for key in keys if isinstance(thing.get(key), list)]
            if len(names) != 1 or len(lists) != 1 or mentions.get(thing[names[0]]):
                continue
            (name,), (aliases,) = names, lists
            if found := [each for each in aliases if isinstance(each, str) and mentions.get(each)]:
                longest = max(found, key=len)
                aliases[aliases.index(longest)], thing[name] = thing[name], longest


def _not_in_text(quote: Place, consequence: str = "") -> Issue:
    message = f'"{quote.value}" is not in the text{consequence}'
    return Issue(pointer(quote.steps), "ungrounded", message)


def _item_of(steps: Steps) -> Steps:
    """The steps to the nearest list item around a value; empty if there is none."""
    while steps and not isinstance(steps[-1], int):
        steps = steps[:-1]
    return steps


def _drop(value: Json, items: set[Steps], steps: Steps = ()) -> None:
    if not items or not isinstance(value, list | dict):
        return
    for key, child in enumerate(value) if isinstance(value, list) else value.items():
        _drop(child, items, (*steps, key))
    if isinstance(value, list):
        value[:] = [item for index, item in enumerate(value) if (*steps, index) not in items]


def _merge_duplicates(record: Json, marks: Marks) -> None:
    def identity(item: Json, path: FieldPath) -> Json:
        """An object with a quoted field is told apart by its single values, not by its lists."""
        if isinstance(item, str) and path in marks.grounded:
            return fold(item)
        if isinstance(item, dict):
            fields = {key: (*path, key) for key in item if not isinstance(item[key], list)}
            if any(field in marks.grounded for field in fields.values()):
                kept = {key: field for key, field in fields.items() if field not in marks.mentions}
                return {key: identity(item[key], field) for key, field in kept.items()}
        return item

    def visit(value: Json, node: Schema, path: FieldPath) -> None:
        if not any(grounded[: len(path)] == path for grounded in marks.grounded):
            return
        if isinstance(value, dict):
            nodes = properties_of(node, marks.schema)
            for key, child in value.items():
                visit(child, nodes.get(key, {}), (*path, key))
        elif isinstance(value, list):
            firsts: dict[str, Json] = {}
            item_node = items_of(node, marks.schema) or {}
            for index, item in enumerate(value):
                is_name = names_one_thing(item, item_node, marks.schema)
                key = value_hash(identity(item, path)) if is_name else str(index)
                first: Json = firsts.setdefault(key, item)
                if first is not item and isinstance(item, dict):
                    _join_lists(first, item)
            value[:] = firsts.values()
            for item in value:
                visit(item, item_node, path)

    visit(record, marks.schema, ())


def _join_lists(first: dict[str, Json], duplicate: dict[str, Json]) -> None:
    for key, items in duplicate.items():
        if isinstance(items, list):
            known = first.get(key) or []
            first[key] = known + [item for item in items if item not in known]


def _without_nested(found: list[_Found], marks: Marks) -> list[_Found]:
    """Drop mentions that lie inside a longer name.

    A name within a longer one is no mention, unless the text has no other of it.
    """
    counted = {counter[:-1] for counter in marks.mentions}
    widest: dict[FieldPath, Range] = {}
    alone = set()
    for span in sorted(found, key=lambda span: (span[1], -span[2])):
        path = tuple(step for step in span[0] if isinstance(step, str))
        # The names of one list compete with each other, and not with a quoted sentence.
        rivals = path[:-1] if path[:-1] in counted else path
        if rivals not in widest or span[2] > widest[rivals][1]:
            widest[rivals] = span[1:]
        if widest[rivals] == span[1:]:
            alone.add(span)
    standing = {steps for steps, _, _ in alone}
    return [span for span in found if span in alone or span[0] not in standing]


def _spans(record: Json, marks: Marks, mentions: dict[str, list[Range]]) -> list[Span]:
    found = [
        (quote.steps, start, end)
        for quote in _quotes(record, marks)
        for start, end in mentions[quote.value]
    ]
    found = _without_nested(found, marks)
    for counter in marks.mentions:
        holders = {steps: holder for holder, steps in objects_at(record, counter[:-1])}
        depth = len(next(iter(holders), ()))
        counts, reached = dict.fromkeys(holders, 0), dict.fromkeys(holders, 0)
        kept = []
        # Longest first at each place, so that a short name inside the full one is not counted.
        for steps, start, end in sorted(found, key=lambda span: (span[1], -span[2])):
            if (owner := steps[:depth]) in holders:
                if start < reached[owner]:
                    continue
                reached[owner] = end
                counts[owner] += 1
            kept.append((steps, start, end))
        found = kept
        for owner, count in counts.items():
            holders[owner][counter[-1]] = count
    found.sort(key=lambda span: span[1:])
    return [Span(path=pointer(steps), start=start, end=end) for steps, start, end in found]
