"""Excel and OpenDocument workbooks."""

import logging
from collections.abc import Callable, Iterator
from itertools import islice
from typing import IO, TypeAlias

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
from pipeline.intake.formats.workbook_limits import refuse_huge_sheet, refuse_swollen
from pipeline.intake.rows import Origin, Row, json_safe
from pipeline.options.sections import ReadOptions
from pipeline.store.cells import listed, named, quoted

log = logging.getLogger("pipeline")

_Load: TypeAlias = Callable[[str], CalamineSheet]


def read_workbook(stream: IO[bytes], origin: Origin, options: ReadOptions) -> Iterator[Row]:
    refuse_swollen(stream, name := origin.name)
    try:
        with CalamineWorkbook.from_filelike(stream) as workbook:

            def load(title: str) -> CalamineSheet:
                refuse_huge_sheet(stream, name, title)
                return workbook.get_sheet_by_name(title)

            sheet = load(_sheet_title(workbook, load, name, options))
    except CalamineError as error:
        raise UsageError(
            f"{name} cannot be read as a workbook ({error}): "
            "save it again as .xlsx, without a password."
        ) from None
    return table_rows(_lines(sheet), origin, options)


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
