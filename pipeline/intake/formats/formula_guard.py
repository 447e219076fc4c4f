"""The apostrophe that keeps a spreadsheet from running a CSV file's text as a formula."""

import re
from collections.abc import Iterator

from pipeline.intake.formats.grid import Line

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# Every table that we write has one of these columns.
_OUR_COLUMN = re.compile(r"(error|extracted_at|removed_at|stamp|group_documents)(_\d+)?")


def guarded(text: str) -> str:
    """Add the apostrophe. A text that only looks guarded gets one too, so that it reads back."""
    return f"'{text}" if text.lstrip("'").startswith(FORMULA_STARTS) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and cell.lstrip("'").startswith(FORMULA_STARTS) else cell


def unguarded_if_ours(lines: Iterator[Line]) -> Iterator[Line]:
    """Take the apostrophes off a table that we wrote. In anybody else's they are text."""
    is_ours = None
    for number, cells in lines:
        if is_ours is None:
            is_ours = isinstance(cells, list) and any(map(_OUR_COLUMN.fullmatch, cells))
        yield number, list(map(unguarded, cells)) if is_ours and isinstance(cells, list) else cells
