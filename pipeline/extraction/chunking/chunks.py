"""Cutting a text at paragraph and sentence ends."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from pipeline.extraction.chunking.tables import Table, header_at, table_at
from pipeline.extraction.grounding.mentions import Range

_SENTENCE_END = re.compile(r"""[。！？；…]+[”’」』）]*\s*|[.!?]+["'”’)\]]*\s+|\n\s*""")
_WORD_END = re.compile(r"[，、,;：]\s*|\s+")
_BEST_CUTS_FIRST = (re.compile(r"\n[ \t\r]*\n\s*"), _SENTENCE_END, _WORD_END)
_LONGEST_OVERLAP = 200


def cut(
    text: str, start: int, end: int, size: int, tables: Sequence[Table] = ()
) -> Iterator[Range]:
    """Cover `text[start:end]` with overlapping ranges of at most `size` characters.

    A table is cut between rows, and a range that begins in one leaves room for its header.
    """
    while end - start > (room := size - len(header_at(tables, start, size // 2))):
        earliest, latest = start + room // 2, start + room
        row_end = text.rfind("\n", earliest, latest) + 1 if table_at(tables, latest) else 0
        stop = row_end or _last_cut(text, earliest, latest)
        yield start, stop
        start = overlap_start(text, stop, size, tables)
    yield start, end


def overlap_start(text: str, offset: int, size: int, tables: Sequence[Table] = ()) -> int:
    """Where to begin so as to repeat a little of what comes before `offset`."""
    if text[offset - 1] == "\n" and table_at(tables, offset):
        return offset  # Rows stand alone, and a repeated one could be counted twice.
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
