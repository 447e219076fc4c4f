"""Refusing a small workbook that would fill the memory, before Calamine loads it whole."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import IO
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from pipeline.errors import UsageError
from pipeline.store.cells import quoted

_FREE_PLACES = 3_000_000
_PLACES_FOR_A_CELL = 100
# A cell that only has a format closes its own tag, and takes no place.
_CELL = re.compile(rb'[<:]c [^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>(?!</)')
_CHUNK_BYTES = 1 << 20
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_SHARED_CELL = re.compile(rb"""\bt=["']s["'][^<>]*>\s*<(?:\w+:)?v>\s*(\d{1,9})\s*<""")
# Calamine copies a shared or repeated text into each of its cells.
_FREE_TEXT_BYTES = 200_000_000
_TEXT_FOR_A_FILE_BYTE = 100


def refuse_swollen(stream: IO[bytes], name: str) -> None:
    """Check what Calamine loads as it opens a file: shared strings, or all of an .ods file."""
    with suppress(BadZipFile), ZipFile(stream) as book:
        _check_size(sum(part.file_size for part in book.infolist()), book, name)
    _refuse_stray_ods_cells(stream, name)


def _check_size(text_bytes: int, book: ZipFile, name: str) -> None:
    if text_bytes > _FREE_TEXT_BYTES and text_bytes > _TEXT_FOR_A_FILE_BYTE * sum(
        part.compress_size for part in book.infolist()
    ):
        raise UsageError(
            f"{name} repeats so much text that it would take over {text_bytes // 10**6:,} MB of "
            "memory: remove the long value that its cells repeat, or save the table as CSV."
        )


def _shared_sizes(book: ZipFile) -> dict[int, int]:
    """The bytes of each shared string, by its number."""
    sizes: dict[int, int] = {}
    for part in book.namelist():
        if part.lower().endswith("sharedstrings.xml"):
            with book.open(part) as strings:
                for _, element in ElementTree.iterparse(strings):
                    if element.tag.rpartition("}")[2] == "si":
                        sizes[len(sizes)] = _text_bytes(element)
                        element.clear()
    return sizes


def _text_bytes(element: ElementTree.Element) -> int:
    return sum(len(text.encode()) for text in element.itertext())


def refuse_huge_sheet(stream: IO[bytes], name: str, title: str) -> None:
    cells = last_row = text_bytes = 0
    letters: set[bytes] = set()
    # Calamine judges what is damaged, or is not in the .xlsx format.
    with suppress(BadZipFile, KeyError, ElementTree.ParseError), ZipFile(stream) as book:
        sizes = _shared_sizes(book)
        for chunk in _chunks(book, title):
            text_bytes += sum(sizes.get(int(at), 0) for at in _SHARED_CELL.findall(chunk))
            _check_size(text_bytes, book, name)
            found = _CELL.findall(chunk)
            cells += len(found)
            last_row = max([last_row, *(int(row) for _, row in found)])
            letters.update(column for column, _ in found)
    last_column = max(letters, key=_number, default=b"")
    if _is_sparse(cells, last_row, _number(last_column)):
        raise _refusal(name, title, cells, last_row, last_column.decode())


def _refuse_stray_ods_cells(stream: IO[bytes], name: str) -> None:
    """Calamine loads all the sheets of an .ods file as it opens it."""
    cells = row = column = last_row = last_column = row_bytes = text_bytes = 0
    with (
        suppress(BadZipFile, KeyError, ValueError, ElementTree.ParseError),
        ZipFile(stream) as book,
        book.open("content.xml") as content,
    ):
        for _, element in ElementTree.iterparse(content):
            if element.tag in (f"{_TABLE}table-cell", f"{_TABLE}covered-table-cell"):
                repeats = int(element.get(f"{_TABLE}number-columns-repeated", 1))
                column, row_bytes = column + repeats, row_bytes + repeats * _text_bytes(element)
                if len(element):
                    cells, last_row, last_column = cells + 1, row + 1, max(last_column, column)
            elif element.tag == f"{_TABLE}table-row":
                repeats = int(element.get(f"{_TABLE}number-rows-repeated", 1))
                text_bytes += repeats * row_bytes
                _check_size(text_bytes, book, name)
                row, column, row_bytes = row + repeats, 0, 0
                element.clear()
            elif element.tag == f"{_TABLE}table":
                if _is_sparse(cells, last_row, last_column):
                    title = element.get(f"{_TABLE}name", "")
                    raise _refusal(name, title, cells, last_row, str(last_column))
                cells = row = last_row = last_column = 0
    stream.seek(0)


def _is_sparse(cells: int, rows: int, columns: int) -> bool:
    return rows * columns > max(_FREE_PLACES, _PLACES_FOR_A_CELL * cells)


def _refusal(name: str, title: str, cells: int, row: int, column: str) -> UsageError:
    return UsageError(
        f"{name} has only {cells:,} cells in the sheet {quoted(title)}, yet they reach to row "
        f"{row:,} and column {column}: delete the stray ones far from the table, or save the "
        "table as CSV."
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
