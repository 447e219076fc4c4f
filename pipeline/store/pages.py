"""How much text is read at once. Counting rows alone would let long texts fill the memory."""

from collections.abc import Iterable

from pipeline.store.engine.dialect import DbRow

PAGE_BYTES = 8_000_000


def within_bytes(rows: Iterable[DbRow]) -> list[DbRow]:
    """The first rows, up to the one whose `text_bytes` fill a page."""
    page, room = [], PAGE_BYTES
    for row in rows:
        if room > 0:
            page.append(row)
            room -= row.text_bytes
    return page
