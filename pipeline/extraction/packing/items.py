"""Finding the items in a packed reply, which may be sloppy, broken in places or cut off."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.contract.parsing.candidates import survey
from pipeline.contract.parsing.lenient import read_value
from pipeline.contract.parsing.strict import loads_if_strict
from pipeline.contract.parsing.syntax import JsonSyntaxError
from pipeline.contract.schema.walk import Json
from pipeline.errors import ParseError

_MOST_BROKEN = 300
_START = re.compile(r"""\{\s*+["'“]?(?:id|quote|record)["'”]?\s*+[:：]""")
# Anything else after an item suggests that a stray bracket has ended it early.
_PROPER_END = re.compile(r"\s*+,?\s*+(?:[{\]]|```|\Z)")


class PackItem(NamedTuple):
    id: str
    quote: str
    record: Json
    mends: tuple[str, ...] = ()


class Items(NamedTuple):
    whole: list[PackItem]
    answer: str
    """The reply without its reasoning, broken items included."""


def read_items(text: str) -> Items:
    try:
        value = loads_if_strict(text)
    except ValueError:
        value = None
    listed = value.get("items") if isinstance(value, dict) else value
    if isinstance(listed, str):  # Models that call a tool sometimes encode the list twice.
        return read_items(listed)
    if isinstance(listed, list):
        return Items([item for each in listed if (item := _item(each))], text)
    answer = _without_reasoning(text)
    return Items(list(_scan(answer)), answer)


def _without_reasoning(text: str) -> str:
    try:
        thoughts = survey(text).reasoning
    except ParseError:
        return ""
    for start, end in reversed(thoughts):
        text = text[:start] + text[end:]
    return text


def _scan(text: str) -> Iterator[PackItem]:
    position = broken = 0
    while broken < _MOST_BROKEN and (start := _START.search(text, position)):
        try:
            value, position, mends = read_value(text, start.start())
        except JsonSyntaxError:
            position, broken = start.end(), broken + 1
            continue
        if _PROPER_END.match(text, position) and (item := _item(value, tuple(mends))):
            yield item


def _item(value: Json, mends: tuple[str, ...] = ()) -> PackItem | None:
    """A further key may be a field that has slipped out of the record, so it spoils the item."""
    if not isinstance(value, dict) or value.keys() != {"id", "quote", "record"}:
        return None
    id, quote = value["id"], value["quote"]
    if not (isinstance(id, str) and isinstance(quote, str)):
        return None
    return PackItem(id.strip(), quote, value["record"], mends)
