"""Finding the items in a packed reply, and checking that each belongs to the document it names."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pipeline.contract.parsing.candidates import survey
from pipeline.contract.parsing.lenient import read_value
from pipeline.contract.parsing.strict import loads_if_strict
from pipeline.contract.parsing.syntax import JsonSyntaxError
from pipeline.contract.schema.walk import Json
from pipeline.errors import ParseError
from pipeline.extraction.grounding.mentions import fold

NAMING = "doc"
"""The member of a flat item that holds its id and its quote."""

_MOST_BROKEN = 300
_START = re.compile(r"""\{\s*+["'“]?(?:id|quote|record)["'”]?\s*+[:：]""")
# A flat item may start with any field, and differs from what wraps it by holding no list.
_FLAT_START = re.compile(r"""\{(?![^:{}]*+:\s*+\[)""")
_FLAT_ID = re.compile(rf"""\b{NAMING}["'”]?\s*+[:：]\s*+["'“]\s*+([a-z0-9]++) """)
# Anything else after an item suggests that a stray bracket has ended it early.
_PROPER_END = re.compile(r"\s*+,?\s*+(?:[{\]]|```|\Z)")

# An id is so short that it counts only as a value by itself, however the model has quoted it.
_LONE_VALUE = re.compile(r"""[:：][\s"'“\\]*+([a-z0-9]++)\s*+(?=["'”\\,}])""")

_AROUND_A_QUOTE = " .\"'"


class PackItem(NamedTuple):
    id: str
    quote: str
    record: Json
    mends: tuple[str, ...] = ()


class Items(NamedTuple):
    whole: list[PackItem]
    answer: str
    """The reply without its reasoning, broken items included."""


def read_items(text: str, *, is_flat: bool) -> Items:
    """Find a reply's whole items. Nested ones are read even where flat ones were asked for."""
    try:
        value = loads_if_strict(text)
    except ValueError:
        value = None
    listed = value.get("items") if isinstance(value, dict) else value
    if isinstance(listed, str):  # Models that call a tool sometimes encode the list twice.
        return read_items(listed, is_flat=is_flat)
    if isinstance(listed, list):
        return Items([item for each in listed if (item := _item(each, is_flat))], text)
    answer = _without_reasoning(text)
    return Items(list(_scan(answer, is_flat)), answer)


def _without_reasoning(text: str) -> str:
    try:
        thoughts = survey(text).reasoning
    except ParseError:
        return ""
    for start, end in reversed(thoughts):
        text = text[:start] + text[end:]
    return text


def _scan(text: str, is_flat: bool) -> Iterator[PackItem]:
    position = broken = 0
    starts = _FLAT_START if is_flat else _START
    while broken < _MOST_BROKEN and (start := starts.search(text, position)):
        try:
            value, position, mends = read_value(text, start.start())
        except JsonSyntaxError:
            position, broken = start.end(), broken + 1
            continue
        if _PROPER_END.match(text, position) and (item := _item(value, is_flat, tuple(mends))):
            yield item


def _item(value: Json, is_flat: bool, mends: tuple[str, ...] = ()) -> PackItem | None:
    """Read a value as an item, if it is one.

    A further key may be a field that has slipped out of the record, so it spoils the item.
    """
    if is_flat and isinstance(value, dict) and isinstance(naming := value.get(NAMING), str):
        id, _, quote = naming.strip().partition(" ")
        return PackItem(id, quote, {k: v for k, v in value.items() if k != NAMING}, mends)
    if not isinstance(value, dict) or value.keys() != {"id", "quote", "record"}:
        return None
    id, quote = value["id"], value["quote"]
    if not (isinstance(id, str) and isinstance(quote, str)):
        return None
    return PackItem(id.strip(), quote, value["record"], mends)


def attribute_items(items: Items, texts: Mapping[str, str]) -> dict[str, PackItem | str]:
    """Map each id to its item, or to the code for why it has none. `texts` are folded."""
    named = {item.id: item for item in items.whole}
    times_named = Counter(_LONE_VALUE.findall(items.answer) + _FLAT_ID.findall(items.answer))
    found: dict[str, PackItem | str] = {}
    quoted: dict[str, PackItem] = {}
    for id, text in texts.items():
        if (item := named.get(id)) is None:
            found[id] = "item_missing"
        elif times_named[id] > 1:
            found[id] = "item_doubled"
        elif not (quote := _bare(item.quote)) or quote not in text:
            found[id] = "item_misquoted"
        else:
            found[id] = quoted[id] = item._replace(quote=quote)
    return found | dict.fromkeys(_interchangeable(quoted, texts), "item_ambiguous")


def _bare(quote: str) -> str:
    folded = fold(quote)
    return folded.strip(_AROUND_A_QUOTE) or folded


def _interchangeable(items: Mapping[str, PackItem], texts: Mapping[str, str]) -> set[str]:
    """The items whose quote also fits a document that has no sure item, and no equal record."""
    everything = "\n".join(texts.values())
    rivals = {
        id: [
            other
            for other in _also_quoted(id, item.quote, texts)
            if other not in items or items[other].record != item.record
        ]
        for id, item in items.items()
        if everything.count(item.quote) > 1
    }
    unsure = set(rivals) | (texts.keys() - items.keys())
    while sure := {id for id in unsure & rivals.keys() if unsure.isdisjoint(rivals[id])}:
        unsure -= sure
    return unsure & rivals.keys()


def _also_quoted(id: str, quote: str, texts: Mapping[str, str]) -> list[str]:
    others = [other for other, text in texts.items() if other != id and quote in text]
    if texts[id].strip(_AROUND_A_QUOTE) == quote:  # No quote could say more than the whole text.
        return [other for other in others if texts[other].strip(_AROUND_A_QUOTE) == quote]
    if not others:
        return []
    as_words = re.compile(rf"(?<![a-z0-9]){re.escape(quote)}(?![a-z0-9])")
    is_words = as_words.search(texts[id])
    return [other for other in others if not is_words or as_words.search(texts[other])]
