"""Refusing a sheet in which one far cell would cost gigabytes.

Calamine gives memory to every place between a sheet's corners, filled or not, and a failed
allocation ends the process. The size that a sheet states may be wrong, so its cells are counted.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import IO
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from pipeline.errors import UsageError
from pipeline.sources.names import quoted

_FREE_PLACES = 3_000_000
_PLACES_FOR_A_CELL = 100
# A cell that only has a format closes its own tag, and takes no place.
_CELL = re.compile(rb'[<:]c [^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>(?!</)')
_CHUNK_BYTES = 1 << 20


def refuse_stray_cells(stream: IO[bytes], name: str, title: str) -> None:
    cells = last_row = 0
    letters: set[bytes] = set()
    # Calamine judges what is damaged, or is not in the .xlsx format.
    with suppress(BadZipFile, KeyError, ElementTree.ParseError), ZipFile(stream) as book:
        for chunk in _chunks(book, title):
            found = _CELL.findall(chunk)
            cells += len(found)
            last_row = max([last_row, *(int(row) for _, row in found)])
            letters.update(column for column, _ in found)
    last_column = max(letters, key=_number, default=b"")
    if last_row * _number(last_column) > max(_FREE_PLACES, _PLACES_FOR_A_CELL * cells):
        raise UsageError(
            f"{name} has only {cells:,} cells in the sheet {quoted(title)}, yet they reach to row "
            f"{last_row:,} and column {last_column.decode()}: delete the stray ones far from the "
            "table, or save the table as CSV."
        )


def _chunks(book: ZipFile, title: str) -> Iterator[bytes]:
    """The sheet's XML. A cell that lies across two chunks is in both."""
    sheets = ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    ids = [id for sheet in sheets if sheet.get("name") == title for id in sheet.attrib.items()]
    wanted = [value for key, value in ids if key.endswith("}id")]
    for link in ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels")):
        if link.get("Id") in wanted:
            target, tail = link.attrib["Target"], b""
            with book.open(target[1:] if target.startswith("/") else f"xl/{target}") as sheet:
                while chunk := sheet.read(_CHUNK_BYTES):
                    yield tail + chunk
                    tail = chunk[-200:]


def _number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
