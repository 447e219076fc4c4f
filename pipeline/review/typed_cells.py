"""A field's value, from a cell that a person has typed or a spreadsheet has saved."""

import json
import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal

from pipeline.contract.parsing.shapes import Shape
from pipeline.contract.schema.walk import Json, Schema, schema_at, types_of
from pipeline.display import as_text, clipped
from pipeline.exports.layout import CUT_MARK
from pipeline.extraction.grounding.mentions import fold
from pipeline.review import respelling
from pipeline.review.respelling import SAVED_TRUTH, DateOrder, text_of
from pipeline.store.views.fields import Field

TRUTH = SAVED_TRUTH | {
    **dict.fromkeys(("yes", "y", "1", "是"), True),
    **dict.fromkeys(("no", "n", "0", "否"), False),
}
_STRAIGHT_QUOTES = str.maketrans("“”„", '"""')


class BadCell(Exception):
    """The message says what is wrong with a cell, and how to write it."""


class FieldCells:
    """Reads the column of one field. A value that it cannot improve on is left to validation."""

    def __init__(self, field: Field, schema: Schema) -> None:
        self.field = field
        self.date_order: DateOrder | None = None
        node = schema if field.key is None else schema_at(schema, [field.key])
        self.shape = Shape.of(node, schema)
        self._types = types_of(node, schema) - {"null"}
        self.is_numeric = field.kind in ("integer", "number", "decimal")
        self._item_types = types_of(field.items or {}, schema) - {"null"}

    @property
    def choices(self) -> list[Json]:
        if self._types == {"boolean"}:
            return [True, False]
        return list(dict.fromkeys(m for m in self.shape.members if isinstance(m, str | int)))

    def is_unchanged(self, shown: Json, cell: Json, *, keeps_types: bool) -> bool:
        """Whether a cell still holds the value that the sheet showed.

        In a sheet that `keeps_types`, a text that is still a text was not respelled.
        """
        text = text_of(cell)
        if shown is None or not text:
            return not text and (shown in (None, []) or not text_of(shown))
        if respelling.is_same_text(as_text(shown), cell):
            return True
        if self.is_numeric and (saved := respelling.numbers_in(text)):
            exact = respelling.numbers_in(str(shown))[:1]
            return any(respelling.is_rounded(a, b, text) for a in exact for b in saved)
        if self.field.kind == "timestamp":
            return respelling.is_same_moment(str(shown), self.read(cell))
        is_typed = self.field.kind == "date" or (keeps_types and isinstance(cell, str))
        if not is_typed and respelling.is_respelled(as_text(shown), cell):
            return True
        return as_text(self.read(cell)) == as_text(shown)

    def read(self, cell: Json) -> Json:
        """Read a cell as the field's value. An empty cell is an empty list, or else None."""
        if isinstance(cell, list | dict):
            return cell
        if not (text := unicodedata.normalize("NFC", text_of(cell))):
            return [] if self._types == {"array"} else None
        if text.endswith(CUT_MARK):
            raise self._bad(text, "was too long for a cell: use `resolve JOB ID FILE`")
        if self.field.kind == "date":
            return self._date(text)
        if self.field.kind == "timestamp":
            return self._moment(text)
        if not self._types or self._types & {"array", "object"}:
            return self._structure(text)
        if self.field.kind in ("number", "decimal") and type(cell) in (int, float):
            return cell
        if self.field.kind == "decimal" and (readings := respelling.numbers_in(text)):
            return str(self._number(text, readings))  # As text, it keeps every digit.
        return self._single(text, self.shape, self._types)

    def _single(self, text: str, shape: Shape, types: set[str]) -> Json:
        if shape.members and shape.allows(text):
            return text
        for member in shape.members:
            if fold(as_text(member)) == fold(text):
                return member
        if types & {"integer", "number"} and (readings := respelling.numbers_in(text)):
            whole = [each for each in readings if each == int(each)]
            number = self._number(text, readings if "number" in types else whole or readings[:1])
            return int(number) if number == int(number) else float(number)
        return TRUTH.get(text.lower(), text) if "boolean" in types else text

    def _number(self, text: str, readings: list[Decimal]) -> Decimal:
        """Choose among the readings of a number.

        A point alone is a decimal point, as the sheet itself writes it.
        """
        if len(readings) > 1 and "," in text:
            raise self._bad(text, f"is ambiguous: write {readings[0]} or {readings[1]}")
        return readings[0]

    def _date(self, text: str) -> str:
        readings = respelling.dates_in(text)
        days = sorted({day.isoformat() for day in readings.values()})
        if len(days) < 2:
            return days[0] if days else text
        if self.date_order is None:
            raise self._bad(text, f"is ambiguous: write {days[0]} or {days[1]}")
        return readings[self.date_order].isoformat()

    def _moment(self, text: str) -> str:
        with suppress(ValueError):
            return datetime.fromisoformat(text).isoformat()
        with suppress(ValueError):
            day = date.fromisoformat(self._date(text))
            return datetime.combine(day, respelling.time_in(text)).isoformat()
        return text

    def _structure(self, text: str) -> Json:
        """JSON; or a list of single values, with a line for each or with semicolons between."""
        for written in (text, text.translate(_STRAIGHT_QUOTES)):
            try:
                value = json.loads(written)
            except (ValueError, RecursionError):
                continue
            if isinstance(value, list | dict) or self.shape.allows(value):
                return value
        if self.shape.allows(text):
            return text
        is_flat = "array" in self._types and not self._item_types & {"array", "object"}
        if not is_flat or text.startswith(("[", "{")):
            raise self._bad(text, "is not JSON: check its quotes, commas and brackets")
        items = filter(None, map(str.strip, re.split("\n" if "\n" in text else "[;；]", text)))
        return [self._single(item, self.shape.item(0), self._item_types) for item in items]

    def _bad(self, text: str, problem: str) -> BadCell:
        return BadCell(f"{self.field.name}: {clipped(text, 60)!r} {problem}")
