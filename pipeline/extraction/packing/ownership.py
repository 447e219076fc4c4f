"""Telling which items of a packed reply surely belong to the documents that they name."""

import re
from collections.abc import Mapping

from pipeline.extraction.grounding.mentions import fold
from pipeline.extraction.packing.items import Items, PackItem

_AROUND_A_QUOTE = " .\"'"


def sort_out(items: Items, texts: Mapping[str, str]) -> dict[str, PackItem | str]:
    """For each id, its item or else the code for why it has none. `texts` are folded."""
    named = {item.id: item for item in items.whole}
    found: dict[str, PackItem | str] = {}
    quoted: dict[str, PackItem] = {}
    for id, text in texts.items():
        if (item := named.get(id)) is None:
            found[id] = "item_missing"
        elif items.answer.count(id) > 1:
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
