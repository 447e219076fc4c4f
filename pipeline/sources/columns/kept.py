"""What a document takes from its row besides the text: context, columns and a date."""

from collections.abc import Mapping

from pipeline.contract.schema.walk import Json
from pipeline.display import as_text, clipped
from pipeline.errors import UsageError
from pipeline.extraction.masking.mask import Mask
from pipeline.options import ReadOptions
from pipeline.sources.columns.dates import AmbiguousDate, read_date
from pipeline.sources.columns.names import named
from pipeline.sources.rows import Row
from pipeline.store.engine.dialect import storable
from pipeline.store.views.row_columns import DATE

_LONGEST_CONTEXT = 10_000


class ColumnPicker:
    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._names = list(dict.fromkeys([*options.context_field, *options.column]))
        if DATE in self._names:
            raise UsageError(f"{DATE} is the views' name for the date: give it to --date-field.")

    def pick(
        self, cells: dict[str, Json], place: str
    ) -> tuple[dict[str, str] | None, dict[str, str | None] | None]:
        """A row's context and its columns. Raises `ValueError` if that makes it a bad row."""
        columns = {name: cell_text(cells, name) for name in self._names}
        if name := self._options.date_field:
            written = cell_text(cells, name)
            columns[DATE] = written and self._date(written, place)
        context = {name: text for name in self._options.context_field if (text := columns[name])}
        if sum(map(len, context.values())) > _LONGEST_CONTEXT:
            raise ValueError(
                f"its context is over {_LONGEST_CONTEXT:,} characters; "
                "send a long column with --text-field, which is read in chunks"
            )
        return context or None, columns or None

    def _date(self, written: str, place: str) -> str:
        order = self._options.date_order
        try:
            return read_date(written, order).isoformat()
        except AmbiguousDate:
            raise UsageError(
                f"{place} has the date {written!r}, in which day and month could be either way "
                "round: add --date-order dmy or --date-order mdy."
            ) from None
        except ValueError:
            raise ValueError(
                f"its {self._options.date_field!r} is {clipped(written, 40)!r}, which is no date"
                f"{f' in --date-order {order}' if order else ''}; write it as 2026-03-01, "
                "or leave it empty"
            ) from None


def fields_to_store(row: Row, mask: Mask) -> dict[str, Json]:
    """A masked field is kept under the mask's name for it, also if it is the id or in the text."""
    fields = row.fields
    for name in mask.fields:
        if name not in fields and (text := cell_text(row.cells, name)):
            fields[name] = text
    return fields


def cell_text(cells: Mapping[str, Json], name: str) -> str | None:
    """A value as text, the same from a CSV file, a workbook and a database. None if it is empty."""
    value = cells[name] if name in cells else next(map(cells.get, named(name, cells)), None)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if value is None else storable(as_text(value).strip()) or None
