"""Arrow's rows as Python's values, also where Python has no type for them."""

import re
from collections.abc import Iterator
from typing import Any

import pyarrow

_BEYOND_PYTHON = (ValueError, OverflowError)


def arrow_rows(batch: pyarrow.RecordBatch) -> Iterator[dict[str, Any]]:
    for values in zip(*map(_values, batch.columns), strict=True):
        yield dict(zip(batch.schema.names, values, strict=True))


def _values(column: Any) -> list[Any]:
    try:
        return list(column.to_pylist())
    except _BEYOND_PYTHON:
        return list(map(_value, column))


def _value(scalar: Any) -> Any:
    """A time in nanoseconds, or after the year 9999, becomes ISO text with all its digits."""
    try:
        return scalar.as_py()
    except _BEYOND_PYTHON:
        pass
    match scalar:
        case pyarrow.StructScalar():
            return {name: _value(item) for name, item in scalar.items()}
        case pyarrow.ListScalar():
            return _values(scalar.values)
        case pyarrow.DictionaryScalar() | pyarrow.ExtensionScalar():
            return _value(scalar.value)
        case pyarrow.DurationScalar():
            return f"{scalar.value} {scalar.type.unit}"
    written = re.sub(r"(?<=\d) (?=\d)", "T", scalar.cast(pyarrow.string()).as_py())
    return re.sub(r"([+-]\d\d)(\d\d)$", r"\1:\2", written.replace("Z", "+0000"))
