"""Cutting a text at paragraph and sentence ends, and keeping the headers of its tables."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pipeline.extraction.grounding.mentions import Range

_SENTENCE_END = re.compile(r"""[。！？；…]+[”’」』）]*\s*|[.!?]["'”’)\]]*+\s+|\n\s*""")
_WORD_END = re.compile(r"[，、,;：]\s*|\s+")
_BEST_CUTS_FIRST = (re.compile(r"\n[ \t\r]*\n\s*"), _SENTENCE_END, _WORD_END)
_LONGEST_OVERLAP = 200

_RULE = re.compile(r"^(?=[^\n]*\|)[ \t|:]*+-[-:| \t]*+\r?\n", re.MULTILINE)
_ROWS = re.compile(r"(?:[^\n|]*+\|[^\n]*+\n?)*+")


class Table(NamedTuple):
    header: str
    """The names of the columns, and the rule beneath them."""
    start: int
    """Of the rows."""
    end: int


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


def find_tables(text: str) -> list[Table]:
    tables: list[Table] = []
    position = 0 if "|" in text else len(text)
    while rule := _RULE.search(text, position):
        header = text[text.rfind("\n", 0, max(0, rule.start() - 1)) + 1 : rule.end()]
        rows = _ROWS.match(text, rule.end())
        position = rows.end() if rows else rule.end()
        if "|" in header.removesuffix(rule[0]):
            tables.append(Table(header, rule.end(), position))
    return tables


def table_at(tables: Sequence[Table], offset: int) -> Table | None:
    """The table whose rows hold this offset."""
    at = bisect_right(tables, offset, key=lambda table: table.start)
    return tables[at - 1] if at and offset < tables[at - 1].end else None


def header_at(tables: Sequence[Table], offset: int, room: int) -> str:
    """What a chunk that begins here must repeat, if it has the room."""
    table = table_at(tables, offset)
    return table.header if table and len(table.header) <= room else ""
