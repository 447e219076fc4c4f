"""From JSON values to Arrow's, for Parquet files and data frames alike."""

import json
import sys
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

import pyarrow

from pipeline.contract.numbers import as_decimal
from pipeline.contract.schema.walk import Json
from pipeline.display import as_text
from pipeline.exports.layout import encodable

_USUAL_SCALE = 9


def _integer(value: Json) -> int | None:
    is_whole = type(value) is int or (type(value) is float and value.is_integer())
    return int(value) if is_whole else None


def _number(value: Json) -> float | None:
    fits = type(value) in (int, float) and abs(value) <= sys.float_info.max
    return float(value) if fits else None


def _timestamp(value: Json) -> datetime:
    moment = datetime.fromisoformat(value)
    return moment.astimezone(UTC) if moment.tzinfo else moment


# Each kind's type, and its converter. With no type, the values decide the precision or the zone.
_KINDS: dict[str, tuple[Any, Callable[[Json], Any]]] = {
    "text": (pyarrow.string(), lambda value: encodable(value) if isinstance(value, str) else None),
    "integer": (None, _integer),
    "number": (pyarrow.float64(), _number),
    "decimal": (None, as_decimal),
    "boolean": (pyarrow.bool_(), lambda value: value if isinstance(value, bool) else None),
    "date": (pyarrow.date32(), date.fromisoformat),
    "timestamp": (None, _timestamp),
    "json": (pyarrow.string(), lambda value: encodable(json.dumps(value, ensure_ascii=False))),
    "any": (pyarrow.string(), lambda value: encodable(as_text(value))),
}


def converted(value: Json, kind: str) -> Any:
    """Convert one value to its kind's Python type. One that does not fit is None."""
    try:
        return None if value is None else _KINDS[kind][1](value)
    except (ArithmeticError, TypeError, ValueError):
        return None


class ArrowColumn:
    """Finds a column's type from its converted values, which may come in several groups."""

    def __init__(self, kind: str, least_scale: int = _USUAL_SCALE) -> None:
        """Room to spare after the point gives all of a job's files one schema."""
        self._kind = kind
        self._whole, self._scale = 0, least_scale if kind == "decimal" else 0

    def note(self, values: Sequence[Any]) -> None:
        for value in values if self._kind in ("integer", "decimal") else ():
            if isinstance(value, Decimal) or (value and not -(2**63) <= value < 2**63):
                number = Decimal(value)
                self._whole = max(self._whole, number.adjusted() + 1)
                self._scale = max(self._scale, -int(number.as_tuple().exponent))

    def type(self, most_digits: int = 76) -> Any:
        """The narrowest type that keeps every digit, which is text beyond `most_digits`."""
        if self._kind not in ("integer", "decimal"):
            return _KINDS[self._kind][0]
        if self._kind == "integer" and not self._whole:
            return pyarrow.int64()
        if (digits := self._whole + self._scale) > most_digits:
            return pyarrow.string()
        if digits > 38:
            return pyarrow.decimal256(76, self._scale)
        return pyarrow.decimal128(38, self._scale)


def to_array(values: Sequence[Any], type: Any) -> Any:
    """Make an array of converted values, in the type that their `ArrowColumn` found."""
    if type == pyarrow.string():
        values = [None if value is None else str(value) for value in values]
    return pyarrow.array(values, type)
