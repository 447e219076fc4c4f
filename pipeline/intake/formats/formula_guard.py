"""The apostrophe that keeps a spreadsheet from running a CSV file's text as a formula."""

import re
from collections.abc import Iterator

from pipeline.intake.formats.grid import Header, Line, names_in

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# Every table that we write has one of these columns.
_OUR_COLUMN = re.compile(r"(error|extracted_at|removed_at|stamp|group_documents)(_\d+)?")


def guarded(text: str) -> str:
    """Add the apostrophe. A text that only looks guarded gets one too, so that it reads back."""
    return f"'{text}" if text.lstrip("'").startswith(FORMULA_STARTS) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and cell.lstrip("'").startswith(FORMULA_STARTS) else cell


def unguarded_if_ours(lines: Iterator[Line], header: Header | None) -> Iterator[Line]:
    """Take the apostrophes off a table that we wrote. In anybody else's they are text."""
    if not (header and any(_OUR_COLUMN.fullmatch(name.lower()) for name in names_in(header.cells))):
        return lines
    return ((n, list(map(unguarded, row)) if isinstance(row, list) else row) for n, row in lines)
