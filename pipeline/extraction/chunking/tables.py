"""Markdown tables, whose rows mean little without the header."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

_RULE = re.compile(r"^(?=[^\n]*\|)[ \t|:]*+-[-:| \t]*+\r?\n", re.MULTILINE)
_ROWS = re.compile(r"(?:[^\n|]*+\|[^\n]*+\n?)*+")


class Table(NamedTuple):
    header: str
    """The names of the columns, and the rule beneath them."""
    start: int
    """Of the rows."""
    end: int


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
