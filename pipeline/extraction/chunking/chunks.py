"""Cutting a text at paragraph and sentence ends."""

import re
import unicodedata
from collections.abc import Iterator

from pipeline.extraction.grounding.mentions import Range

_SENTENCE_END = re.compile(r"""[。！？；…]+[”’」』）]*\s*|[.!?]+["'”’)\]]*\s+|\n\s*""")
_WORD_END = re.compile(r"[，、,;：]\s*|\s+")
_BEST_CUTS_FIRST = (re.compile(r"\n[ \t\r]*\n\s*"), _SENTENCE_END, _WORD_END)
_LONGEST_OVERLAP = 200


def cut(text: str, start: int, end: int, size: int) -> Iterator[Range]:
    """Cover `text[start:end]` with overlapping ranges of at most `size` characters."""
    while end - start > size:
        stop = _last_cut(text, start + size // 2, start + size)
        yield start, stop
        start = overlap_start(text, stop, size)
    yield start, end


def overlap_start(text: str, offset: int, size: int) -> int:
    """Where to begin so as to repeat a little of what comes before `offset`."""
    earliest = max(0, offset - overlap(size))
    for boundary in (_SENTENCE_END, _WORD_END):
        match = boundary.search(text, earliest, offset)
        if match and match.end() < offset:
            return match.end()
    return _between_characters(text, earliest)


def overlap(size: int) -> int:
    return min(_LONGEST_OVERLAP, size // 5)


def _last_cut(text: str, earliest: int, latest: int) -> int:
    for boundary in _BEST_CUTS_FIRST:
        if ends := [match.end() for match in boundary.finditer(text, earliest, latest)]:
            return ends[-1]
    return _between_characters(text, latest)


def _between_characters(text: str, offset: int) -> int:
    """Step back from a combining mark or a joined emoji, but not far."""
    for candidate in range(offset, max(0, offset - 10), -1):
        joined = "\u200d" in text[candidate - 1 : candidate + 1]
        if not joined and not unicodedata.category(text[candidate]).startswith("M"):
            return candidate
    return offset
