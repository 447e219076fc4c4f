"""From JSON values to Arrow's, for Parquet files and data frames alike."""

import json
import sys
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from functools import cached_property
from typing import Any

import pyarrow

from pipeline.contract.numbers import as_decimal
from pipeline.contract.schema.walk import Json
from pipeline.display import as_text
from pipeline.exports.layout import encodable

MISFITS = (ArithmeticError, KeyError, TypeError, ValueError, pyarrow.ArrowException)
"""What converting a value of the wrong kind may raise."""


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
    except MISFITS:
        return None


class Scalars:
    """A column of single values: `note` them all, and then ask for its `type` and `convert` them.

    Room to spare after a decimal's point gives all of a job's files one schema.
    """

    def __init__(self, kind: str, least_scale: int = 9, most_digits: int = 76) -> None:
        self.kind, self._most_digits = kind, most_digits
        self._whole, self._scale = 0, least_scale if kind == "decimal" else 0
        self.offsets: set[timedelta | None] = set()
        """Those of the times' zones."""
        self.zone: timezone = UTC

    def note(self, value: Json) -> None:
        if _KINDS[self.kind][0] or (typed := converted(value, self.kind)) is None:
            return
        if self.kind == "timestamp":
            self.offsets.add(datetime.fromisoformat(value).utcoffset())
        elif isinstance(typed, Decimal) or not -(2**63) <= typed < 2**63:
            number = Decimal(typed)
            self._whole = max(self._whole, number.adjusted() + 1)
            self._scale = max(self._scale, -int(number.as_tuple().exponent))

    @cached_property
    def type(self) -> Any:
        """The narrowest type that keeps every value, which may be text."""
        if fixed := _KINDS[self.kind][0]:
            return fixed
        if self.kind == "timestamp":
            if None not in self.offsets:
                return pyarrow.timestamp("us", self.zone)
            # Times with a zone and times without one have no type in common.
            return pyarrow.timestamp("us") if len(self.offsets) == 1 else pyarrow.string()
        if self.kind == "integer" and not self._whole:
            return pyarrow.int64()
        if (digits := self._whole + self._scale) > self._most_digits:
            return pyarrow.string()
        if digits > 38:
            return pyarrow.decimal256(76, self._scale)
        return pyarrow.decimal128(38, self._scale)

    def convert(self, value: Json) -> Any:
        return converted(value, self._final_kind)

    @cached_property
    def _final_kind(self) -> str:
        return "any" if self.type == pyarrow.string() != _KINDS[self.kind][0] else self.kind
