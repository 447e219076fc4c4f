"""What every source yields."""

import base64
import datetime
import math
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from enum import Enum
from itertools import islice
from typing import NamedTuple, TypeAlias, TypeVar

from pipeline.contract.schema.walk import Json

T = TypeVar("T")

PASSED_OVER = "it has no text"
"""The `problem` of a row that `--skip-empty` leaves out, and that does not count as bad."""

ColumnTypes: TypeAlias = tuple[tuple[str, str], ...]
"""Each column's name and its type's name, where an input declares them."""


class Origin(NamedTuple):
    """What the rows of one input share."""

    name: str
    unit: str = ""
    """What a row's number counts: `line` or `row`. Empty if the input is one document."""
    id_column: str | None = None
    text_columns: tuple[str, ...] = ()
    likely_id: str | None = None
    """Where there is no id column, one that could serve."""
    types: ColumnTypes = ()
    input: str = ""
    """The file or folder that the command named, if any."""

    @property
    def is_table(self) -> bool:
        return self.unit in ("line", "row")

    def place(self, number: int) -> str:
        return f"{self.name} {self.unit} {number}" if self.unit else self.name


class Row(NamedTuple):
    id: str
    """Empty for a bad row whose id is unknown or unusable."""
    text: str
    text_hash: str
    cells: dict[str, Json]
    """All the row's own columns in order, id and text included."""
    origin: Origin
    number: int
    problem: str | None = None
    """Why this is a bad row, and the remedy."""
    context: dict[str, str] | None = None
    """What the model sees beside the text. `text_hash` covers it."""
    columns: dict[str, str | None] | None = None
    """What the views show: the context, the columns and the date."""
    undated_key: str = ""
    """For a row with no id of its own, what it would be known by if it had no date."""

    @property
    def fields(self) -> dict[str, Json]:
        """The cells that are neither id nor text."""
        fields = self.cells.copy()
        fields.pop(self.origin.id_column, None)  # type: ignore[arg-type]
        for column in self.origin.text_columns:
            fields.pop(column, None)
        return fields

    @property
    def where(self) -> str:
        return self.origin.place(self.number)


class Unreadable(NamedTuple):
    """Stands in for a row that could not be split into cells."""

    problem: str


def take(rows: Iterator[T], most: int, most_chars: int, size: Callable[[T], int]) -> list[T]:
    """Take the next rows, and fewer than `most` where they are very long."""
    taken, chars = [], 0
    for row in islice(rows, most):
        taken.append(row)
        if (chars := chars + size(row)) >= most_chars:
            break
    return taken


def json_safe(value: object) -> Json:
    if value is None or type(value) in (str, int, bool):
        return value
    match value:
        case Enum():
            return json_safe(value.value)
        case float():
            return float(value) if math.isfinite(value) else None
        case Decimal():
            return _decimal(value)
        case datetime.date() | datetime.time():
            return None if value != value else value.isoformat()  # pandas' NaT is a date too.
        case bytes() | bytearray() | memoryview():
            try:
                return bytes(value).decode()
            except UnicodeDecodeError:
                return {"base64": base64.b64encode(bytes(value)).decode()}
        case Mapping():
            return {str(key): json_safe(item) for key, item in value.items()}
        case list() | tuple():
            return [json_safe(item) for item in value]
        case set() | frozenset():
            return sorted(map(json_safe, value), key=str)
    return _foreign(value)


def _decimal(value: Decimal) -> Json:
    if not value.is_finite():
        return None
    if value == value.to_integral_value():
        return int(value)
    return float(value) if Decimal(str(float(value))) == value else str(value)


def _foreign(value: object) -> Json:
    """NumPy's, pydantic's and pandas' values, known without importing those libraries."""
    for method in ("tolist", "model_dump"):
        if convert := getattr(value, method, None):
            return json_safe(convert())
    return None if type(value).__name__ == "NAType" else str(value)
