"""Excel and OpenDocument workbooks."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, TypeAlias
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from pipeline.contract.schema.walk import Json
from pipeline.errors import UsageError
from pipeline.intake.documents import MAX_EXACT_NUMBER
from pipeline.intake.formats.grid import SAMPLE_LINES, Line, find_header, table_rows
from pipeline.intake.rows import Origin, Row, json_safe
from pipeline.options.sections import ReadOptions
from pipeline.store.cells import listed, named, quoted

log = logging.getLogger("pipeline")

_Load: TypeAlias = Callable[[str], CalamineSheet]

_FREE_PLACES = 3_000_000
_PLACES_FOR_A_CELL = 100
# A cell that only has a format closes its own tag, and takes no place.
_CELL = re.compile(rb'[<:]c [^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>(?!</)')
_CHUNK_BYTES = 1 << 20
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def read_workbook(stream: IO[bytes], name: str, options: ReadOptions) -> Iterator[Row]:
    refuse_stray_ods_cells(stream, name)
    try:
        with CalamineWorkbook.from_filelike(stream) as workbook:

            def load(title: str) -> CalamineSheet:
                refuse_stray_cells(stream, name, title)
                return workbook.get_sheet_by_name(title)

            sheet = load(_sheet_title(workbook, load, name, options))
    except CalamineError as error:
        raise UsageError(
            f"{name} cannot be read as a workbook ({error}): "
            "save it again as .xlsx, without a password."
        ) from None
    return table_rows(_lines(sheet), Origin(name, "row"), options)


def _sheet_title(workbook: CalamineWorkbook, load: _Load, name: str, options: ReadOptions) -> str:
    titles = workbook.sheet_names
    if options.sheet is not None:
        if matches := named(options.sheet, titles):
            return matches[0]
        raise UsageError(
            f"{name} has no sheet {options.sheet!r}: choose among {listed(titles)}, "
            f"as in --sheet {quoted(titles[0])}."
        )
    if len(titles) == 1:
        return titles[0]
    likely = _likely_sheets(workbook, load, options) or titles[:1]
    if len(likely) > 1:
        raise UsageError(
            f"{name} has several sheets that could hold the documents ({listed(likely)}): "
            f"choose one, as in --sheet {quoted(likely[0])}."
        )
    log.info("%s: reading the sheet %r; --sheet chooses another.", name, likely[0])
    return likely[0]


def _likely_sheets(workbook: CalamineWorkbook, load: _Load, options: ReadOptions) -> list[str]:
    """The visible sheets with a familiar header or, failing that, with anything in them."""
    headers = {}
    for sheet in workbook.sheets_metadata:
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible:
            sample = list(islice(_lines(load(sheet.name)), SAMPLE_LINES))
            if header := find_header(sample, options):
                headers[sheet.name] = header
    return [title for title, header in headers.items() if header.familiarity] or list(headers)


def _lines(sheet: CalamineSheet) -> Iterator[Line]:
    if sheet.start is None:
        return
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = [_cell(value) for value in row]
        if any(cell is not None and str(cell).strip() for cell in cells):
            yield number, cells


def _cell(value: object) -> Json:
    # A workbook holds every number as a float.
    if isinstance(value, float) and value.is_integer() and abs(value) < MAX_EXACT_NUMBER:
        return int(value)
    return None if value == "" else json_safe(value)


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
    if _is_sparse(cells, last_row, _number(last_column)):
        raise _refusal(name, title, cells, last_row, last_column.decode())


def refuse_stray_ods_cells(stream: IO[bytes], name: str) -> None:
    """Calamine loads all the sheets of an .ods file as it opens it."""
    cells = row = column = last_row = last_column = 0
    with (
        suppress(BadZipFile, KeyError, ValueError, ElementTree.ParseError),
        ZipFile(stream) as book,
        book.open("content.xml") as content,
    ):
        for _, element in ElementTree.iterparse(content):
            if element.tag in (f"{_TABLE}table-cell", f"{_TABLE}covered-table-cell"):
                column += int(element.get(f"{_TABLE}number-columns-repeated", 1))
                if len(element):
                    cells, last_row, last_column = cells + 1, row + 1, max(last_column, column)
            elif element.tag == f"{_TABLE}table-row":
                row, column = row + int(element.get(f"{_TABLE}number-rows-repeated", 1)), 0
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
