"""Finding where a text mentions a value. Offsets are code points into the original text."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import TypeAlias

from ahocorasick_rs import AhoCorasick, Implementation

Range: TypeAlias = tuple[int, int]

# Scripts that put no spaces between words, or glue particles to them as Korean does.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff"
    "\uff01-\uff0f\uff1a-\uff20\uff5f-\uff9f\U00020000-\U0003ffff]"
)
# All white space but a single one within ASCII, and all that is neither ASCII nor common Chinese.
_MAY_FOLD = re.compile(r"(?!(?<=[!-~]) [!-~])\s+|[^\x00-\x7f\u4e00-\u9fff\s]+")
_QUOTES = str.maketrans("‘’“”", "''\"\"")
_JOINER = "\u200d"
_MOST_MARKS = 30
"""Unicode's bound for real text. Normalising a longer run of marks takes quadratic time."""


def find_mentions(values: Iterable[str], text: str) -> dict[str, list[Range]]:
    """Find each value's mentions, whatever their white space and width.

    Letter case is ignored only for a value that is nowhere written in its own, so "US" does not
    find "us" in a text that has both.
    """
    mentions: dict[str, list[Range]] = {value: [] for value in values}
    for caseless in (False, True):
        if missing := [value for value, found in mentions.items() if not found]:
            mentions |= _search(missing, text, caseless)
    return mentions


def fold(value: str, *, caseless: bool = True) -> str:
    """Equal for values that differ only in ways that matching ignores."""
    return _Folded(value, caseless).text.strip()


def _search(values: list[str], text: str, caseless: bool) -> dict[str, list[Range]]:
    folded = {value: fold(value, caseless=caseless) for value in values}
    patterns = [pattern for pattern in dict.fromkeys(folded.values()) if pattern]
    found: dict[str, list[Range]] = {pattern: [] for pattern in patterns}
    haystack = _Folded(text, caseless)
    automaton = AhoCorasick(patterns, implementation=Implementation.NoncontiguousNFA)
    for index, *match in automaton.find_matches_as_indexes(haystack.text, overlapping=True):
        start, end = map(haystack.original_offset, match, (True, False))
        earlier = found[patterns[index]]
        if start is None or end is None or (earlier and start < earlier[-1][1]):
            continue
        if _can_cut(text, start) and _can_cut(text, end):
            earlier.append((start, end))
    return {value: found.get(pattern, []) for value, pattern in folded.items()}


class _Folded:
    """A text in plain forms, and the way back to its offsets."""

    def __init__(self, text: str, caseless: bool) -> None:
        pieces: list[str] = []
        # For each replacement that changed the length: its end here, its length here and there,
        # and its end in the original.
        self._ends: list[int] = []
        self._changes: list[tuple[int, int, int]] = []
        done = length = 0
        for start, end, plain in _replacements(text, caseless):
            pieces += (text[done:start], plain)
            length += start - done + len(plain)
            done = end
            if len(plain) != end - start:
                self._ends.append(length)
                self._changes.append((len(plain), end - start, end))
        pieces.append(text[done:])
        self.text = "".join(pieces).casefold() if caseless else "".join(pieces)

    def original_offset(self, offset: int, is_start: bool) -> int | None:
        """Map an offset in the folded text back to the original.

        None inside a replacement: "s" is no part of the "ß" that became "ss".
        """
        passed = bisect_right(self._ends, offset)
        if passed < len(self._ends) and self._ends[passed] - self._changes[passed][0] < offset:
            return None
        if not passed:
            return offset
        length, original_length, original_end = self._changes[passed - 1]
        beyond = offset - self._ends[passed - 1]
        if not is_start and not beyond and not length:
            return original_end - original_length  # Removed space belongs to no mention.
        return original_end + beyond


def _replacements(text: str, caseless: bool) -> Iterator[tuple[int, int, str]]:
    for match in _MAY_FOLD.finditer(text):
        start, end = match.span()
        if match[0].isspace():
            before, after = text[start - 1 : start], text[end : end + 1]
            is_paragraph_end = match[0].count("\n") > 1
            if not is_paragraph_end and (_UNSPACED.match(before) or _UNSPACED.match(after)):
                yield start, end, ""
            elif match[0] != " ":
                yield start, end, " "
            continue
        if start and unicodedata.combining(text[start]) and not text[start - 1].isspace():
            start -= 1
        for first, last in _characters(text, start, end):
            plain = _plain(text[first:last], caseless)
            if plain != text[first:last]:
                yield first, last, plain


def _characters(text: str, start: int, end: int) -> Iterator[Range]:
    """Yield each character together with its combining marks."""
    for offset in range(start + 1, end + 1):
        if offset == end or offset - start > _MOST_MARKS or not unicodedata.combining(text[offset]):
            yield start, offset
            start = offset


@lru_cache(maxsize=4096)
def _plain(character: str, caseless: bool) -> str:
    if "\ud800" <= character[0] <= "\udfff":
        return "\ufffd"
    plain = unicodedata.normalize("NFKC", character).translate(_QUOTES)
    return plain.casefold() if caseless else plain


def _can_cut(text: str, offset: int) -> bool:
    """Whether a mention may start or end here: not inside a word, a character or an emoji."""
    if offset in (0, len(text)):
        return True
    before, after = text[offset - 1], text[offset]
    if _is_mark(after) or _JOINER in (before, after) or "\U0001f3fb" <= after <= "\U0001f3ff":
        return False
    if _is_flag_half(before) and _is_flag_half(after):
        start = offset
        while start > max(0, offset - 200) and _is_flag_half(text[start - 1]):
            start -= 1
        return (offset - start) % 2 == 0
    return not (_in_word(after) and _in_word(_base_before(text, offset)))


def _base_before(text: str, offset: int) -> str:
    """The character that ends at `offset`, without its marks."""
    while offset > 1 and _is_mark(text[offset - 1]):
        offset -= 1
    return text[offset - 1]


def _is_mark(character: str) -> bool:
    return unicodedata.category(character).startswith("M")


def _is_flag_half(character: str) -> bool:
    return "\U0001f1e6" <= character <= "\U0001f1ff"


def _in_word(character: str) -> bool:
    return character.isalnum() and not _UNSPACED.match(character)
