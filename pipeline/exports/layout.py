"""What the table writers share."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from pipeline.contract.schema.walk import Json
from pipeline.exports.nesting import NestedKind

WriteRow: TypeAlias = Callable[[Sequence[Json]], None]


class ColumnStyle(NamedTuple):
    """How a workbook shows a column that a person reads and fills in."""

    width: int
    choices: Sequence[Json] = ()


class Column(NamedTuple):
    name: str
    type: Literal["text", "integer", "number", "decimal", "boolean", "json", "any"]
    form: ColumnStyle | None = None
    shape: NestedKind | None = None
    """For Parquet, a finer type. That of an `any` column applies only if all its values fit."""


def encodable(text: str) -> str:
    """The text with any lone surrogate spelled out, as JSON would spell it."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()
