"""The rows of a data frame: pandas', polars' or Arrow's."""

from collections.abc import Iterator
from datetime import date, datetime
from itertools import chain
from typing import Any

import narwhals

from pipeline.options.sections import ReadOptions
from pipeline.store.cells import named
from pipeline.store.job_settings import FrameLayout

_ROWS_AT_ONCE = 500
_TYPE_OF_CLASS: dict[type, str] = {float: "Float64", bytes: "Binary", date: "Date"}


def as_frame(rows: object) -> "narwhals.DataFrame[Any] | None":
    frame = narwhals.from_native(rows, pass_through=True, allow_series=True)
    if isinstance(frame, narwhals.Series):
        frame = frame.alias("text").to_frame()
    elif isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, narwhals.DataFrame):
        return None
    # pandas keeps a column apart once it is the index, which is where ids often are.
    index = narwhals.maybe_get_index(frame)
    if index is not None and all(index.names) and not set(index.names) & set(frame.columns):
        return as_frame(frame.to_native().reset_index())
    return frame


def rows_of(frame: "narwhals.DataFrame[Any]") -> Iterator[dict[str, Any]]:
    if not frame.implementation.is_pyarrow():
        return frame.iter_rows(named=True)
    from pipeline.intake.columns.arrow_rows import arrow_rows

    return chain.from_iterable(map(arrow_rows, frame.to_native().to_batches(_ROWS_AT_ONCE)))


def layout_of(frame: "narwhals.DataFrame[Any]", options: ReadOptions) -> FrameLayout:
    backend = frame.implementation.value
    columns = {str(name): name for name in frame.columns}
    ids = [] if options.id_prefix else named(options.id_field or "id", columns)
    if not ids:
        return FrameLayout(backend, "id", "String")
    return FrameLayout(backend, ids[0], _id_type(frame.get_column(columns[ids[0]])))


def _id_type(ids: "narwhals.Series[Any]") -> str:
    """Name the type that joins to these ids, with its details after spaces."""
    match dtype := ids.dtype:
        case narwhals.Datetime():
            return f"Datetime {dtype.time_unit} {dtype.time_zone or ''}"
        case narwhals.Decimal():
            return f"Decimal {dtype.precision} {dtype.scale}"
    declared = dtype.base_type().__name__
    # These say nothing of their values. pandas also calls objects strings if the first ones are.
    if declared not in ("Object", "Unknown", "Categorical", "Enum", "String"):
        return declared
    if ids.implementation.is_pyarrow() and str(ids.to_native().type) == "large_string":
        return "large_string"
    held = set(map(_type_of_value, ids.drop_nulls().to_list()))
    if held <= {"String", "Digits"}:
        if declared == "Enum" and not ids.implementation.is_polars():
            return "Categorical"
        return declared if declared in ("Categorical", "Enum") else "String"
    if held <= {"String", "Int64", "Mixed"} and held != {"Int64"}:
        return "Mixed"
    return held.pop() if len(held) == 1 else "Object"


def _type_of_value(id: Any) -> str:
    match id.item() if hasattr(id, "item") else id:
        case str(text):
            return "Digits" if text.isdecimal() and text[0] != "0" else "String"
        case int(number):
            return "Int64" if abs(number) < 2**63 else "Mixed"
        case datetime():
            return "TimeObject"
        case other:
            return _TYPE_OF_CLASS.get(type(other), type(other).__name__)
