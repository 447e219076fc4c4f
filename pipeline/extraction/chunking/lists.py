"""Joining the lists of a document's chunks, so that each item is there as often as it occurs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pipeline.contract.markers import is_label, names_one_thing
from pipeline.contract.schema.walk import Json, Schema, branches, items_of, properties_of
from pipeline.extraction.grounding.mentions import find_mentions
from pipeline.extraction.hashing import value_hash


class Chunk(NamedTuple):
    text: str
    overlap: str
    """What it repeats of the chunk before."""


def join_lists(
    lists: Mapping[int, list[Json]], chunks: Sequence[Chunk], node: Schema, root: Schema
) -> list[Json]:
    """Join the lists, which are keyed by their chunk's number.

    An item is left out only if an earlier chunk named the same thing, or read it in the overlap.
    """
    is_set = any(branch.get("uniqueItems") for branch in branches(node, root))
    item_node, joined, held = items_of(node, root) or {}, [], Counter[str]()
    for number, items in lists.items():
        before = list(map(value_hash, lists.get(number - 1, ())))
        hashes, repeated = list(map(value_hash, items)), dict[str, int]()
        mentions: dict[str, Counter[str]] = {}
        both = (*lists.get(number - 1, ()), *items)
        listed = Counter(word for item in both for word in _words(item, item_node, root))
        for key, item in dict(zip(hashes, items, strict=True)).items():
            if is_set or names_one_thing(item, item_node, root):
                repeated[key] = held[key]
            elif key in before and chunks[number].overlap:
                words = _words(item, item_node, root)
                seen, mentions[key] = _times_in_overlap(words, listed, chunks, number)
                seen = _seam(before, hashes).count(key) if seen is None else seen
                repeated[key] = min(seen, before.count(key))
        used = Counter[str]()
        for key, item in zip(hashes, items, strict=True):
            # Taxi 40 and Hotel 15 use up the overlap's words, and leave none for a Taxi 15.
            own = mentions.get(key)
            if repeated.get(key) and (not own or own - used):
                repeated[key] -= 1
                used.update(_words(item, item_node, root))
            else:
                joined.append(item)
                held[key] += 1
    return joined


def _words(value: Json, node: Schema, root: Schema) -> list[str]:
    """List an item's single values as the text may write them."""
    if isinstance(value, dict):
        nodes = properties_of(node, root)
        return [word for key in value for word in _words(value[key], nodes.get(key, {}), root)]
    if type(value) not in (str, int, float) or is_label(node, root):
        return []
    return [str(value).removesuffix(".0")]


def _times_in_overlap(
    words: list[str], listed: Counter[str], chunks: Sequence[Chunk], number: int
) -> tuple[int | None, Counter[str]]:
    """Count an item in the overlap by the rarest of its telling words, and count each of those.

    A word is telling if the two chunks mention it about as often as they have `listed` it.
    The item's count is None if it is not in the text's words.
    """
    earlier, later, shared = (
        find_mentions(words, text) for text in (chunks[number - 1].text, *chunks[number])
    )
    totals = {w: len(earlier[w]) + len(later[w]) for w in words if earlier[w] and later[w]}
    if not totals:
        return None, Counter()
    misfit = {word: abs(total - listed[word]) for word, total in totals.items()}
    telling = Counter({w: len(shared[w]) for w in totals if misfit[w] == min(misfit.values())})
    return min((totals[word] - 2 * count, count) for word, count in telling.items())[1], telling


def _seam(earlier: list[str], later: list[str]) -> list[str]:
    """Find the longest run of items that ends one list and begins the next."""
    lengths = range(min(len(earlier), len(later)), 0, -1)
    return next(
        (later[:n] for n in lengths if earlier[-n] == later[0] and earlier[-n:] == later[:n]), []
    )
