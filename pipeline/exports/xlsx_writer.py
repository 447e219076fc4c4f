"""Writing a workbook, within Excel's limits and with no silent loss."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from tempfile import TemporaryDirectory
from typing import IO, Any

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_range_abs

from pipeline.contract.numbers import as_decimal
from pipeline.contract.schema.walk import Json
from pipeline.display import as_text
from pipeline.errors import UsageError
from pipeline.exports.layout import CUT_MARK, Column, ColumnStyle, WriteRow, encodable
from pipeline.intake.documents import MAX_EXACT_NUMBER

log = logging.getLogger("pipeline")

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CELL_UNITS = 32_767  # Of UTF-16, so an emoji counts twice.

_LONGEST_INLINE_LIST = 255
_CHOICES = "choices"


@contextmanager
def xlsx_table(stream: IO[bytes], columns: Sequence[Column]) -> Iterator[WriteRow]:
    if len(columns) > MAX_COLUMNS:
        raise UsageError(f"A worksheet holds {MAX_COLUMNS:,} columns: choose another --format.")
    with TemporaryDirectory() as scratch:
        workbook = Workbook(stream, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        sheets = _Sheets(workbook, columns)
        try:
            types = [column.type for column in columns]
            yield lambda values: sheets.write(list(map(_cell, values, types)))
            workbook.close()
        finally:
            for sheet in workbook.worksheets():
                sheet.row_data_fh.close()
    if sheets.cut_cells:
        log.warning(
            "Cells too long for Excel are cut and marked (%d); other formats keep them whole.",
            sheets.cut_cells,
        )


class _Sheets:
    def __init__(self, workbook: Workbook, columns: Sequence[Column]) -> None:
        self.cut_cells = 0
        self._workbook = workbook
        self._columns = columns
        self._bold = workbook.add_format({"bold": True})
        self._start_sheet()

    def write(self, values: Sequence[Json]) -> None:
        if self._row == MAX_ROWS:
            self._start_sheet()
            log.warning("A worksheet is full, so the rows go on in %s.", self._sheet.name)
        for column, value in enumerate(values):
            if isinstance(value, bool):
                self._sheet.write_boolean(self._row, column, value)
            elif _is_exact_number(value):
                self._sheet.write_number(self._row, column, value)
            elif value is not None and value != "":
                self._write_text(column, as_text(value))
        self._row += 1

    def _start_sheet(self) -> None:
        self._sheet = self._workbook.add_worksheet()
        self._sheet.freeze_panes(1, 0)
        self._sheet.set_column(0, max(len(self._columns) - 1, 0), 18)
        for at, column in enumerate(self._columns):
            if column.style:
                self._style(at, column.style, is_text=column.type == "text")
        self._sheet.set_row(0, None, self._bold)
        self._row = 0
        self.write([column.name for column in self._columns])

    def _style(self, at: int, style: ColumnStyle, *, is_text: bool) -> None:
        # In a column that is formatted as text, what a person types stays as it was typed.
        as_typed = {"num_format": "@"} if is_text else {}
        format = self._workbook.add_format({"text_wrap": True, "valign": "top"} | as_typed)
        self._sheet.set_column(at, at, style.width, format)
        if style.choices:
            drop_down = {"validate": "list", "source": _source(self._workbook, style.choices)}
            self._sheet.data_validation(1, at, self._sheet.xls_rowmax - 1, at, drop_down)

    def _write_text(self, column: int, text: str) -> None:
        text = self._fitted(encodable(text))
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup and copy it into the XML as it is.
            self._sheet.write_rich_string(self._row, column, text[:1], text[1:2], text[2:])
        else:
            self._sheet.write_string(self._row, column, text)

    def _fitted(self, text: str) -> str:
        if len(text) * 2 <= MAX_CELL_UNITS:
            return text
        units = text.encode("utf-16-le")
        if len(units) <= 2 * MAX_CELL_UNITS:
            return text
        self.cut_cells += 1
        return (
            units[: 2 * (MAX_CELL_UNITS - len(CUT_MARK))].decode("utf-16-le", "ignore") + CUT_MARK
        )


def _cell(value: Json, column_type: str) -> Json:
    """Choose how a workbook stores a value.

    A decimal is a number if the 15 digits of a cell hold it, and else stays text.
    """
    if column_type == "decimal" and (number := as_decimal(value)) is not None:
        return float(number) if Decimal(f"{float(number):.15g}") == number else value
    # A cell is written with 16 digits, and an input's value must read back as it was.
    is_rounded = column_type == "any" and type(value) is float and float(f"{value:.16g}") != value
    return as_text(value) if is_rounded else value


def _is_exact_number(value: Json) -> bool:
    if isinstance(value, int):
        return abs(value) < MAX_EXACT_NUMBER
    return isinstance(value, float) and math.isfinite(value)


def _source(workbook: Any, choices: Sequence[Json]) -> list[str] | str:
    """Choices that Excel's own short list cannot hold go in a row of a hidden sheet."""
    words = [str(each).upper() if isinstance(each, bool) else as_text(each) for each in choices]
    is_plain = all(word[:1].isalnum() and not {",", '"'} & set(word) for word in words)
    if is_plain and len(",".join(words)) <= _LONGEST_INLINE_LIST:
        return words
    hidden = workbook.get_worksheet_by_name(_CHOICES) or workbook.add_worksheet(_CHOICES)
    hidden.hide()
    row = 0 if hidden.dim_rowmax is None else hidden.dim_rowmax + 1
    for at, word in enumerate(words):
        hidden.write_string(row, at, word)
    return f"={_CHOICES}!{xl_range_abs(row, 0, row, len(words) - 1)}"
