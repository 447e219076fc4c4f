"""The columns of a worksheet that a person fills in: wrapped, and with drop-downs."""

from collections.abc import Sequence
from typing import Any

from xlsxwriter.utility import xl_range_abs

from pipeline.contract.schema.walk import Json
from pipeline.display import as_text
from pipeline.exports.cells import Column

_LONGEST_INLINE_LIST = 255
_CHOICES = "choices"


def lay_out_forms(workbook: Any, sheet: Any, columns: Sequence[Column]) -> None:
    for at, column in enumerate(columns):
        if column.form is None:
            continue
        # In a column that is formatted as text, what a person types stays as it was typed.
        as_typed = {"num_format": "@"} if column.type == "text" else {}
        style = workbook.add_format({"text_wrap": True, "valign": "top"} | as_typed)
        sheet.set_column(at, at, column.form.width, style)
        if column.form.choices:
            source = _source(workbook, column.form.choices)
            last_row = sheet.xls_rowmax - 1
            sheet.data_validation(1, at, last_row, at, {"validate": "list", "source": source})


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
