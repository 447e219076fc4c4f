"""Writing Parquet."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import pyarrow
import pyarrow.parquet

from pipeline.contract.schema.walk import Json
from pipeline.display import as_text
from pipeline.exports.cells import Column, WriteRow, encodable

_GROUP_ROWS = 20_000
_GROUP_CHARS = 8_000_000


@contextmanager
def parquet_table(stream: IO[bytes], columns: Sequence[Column]) -> Iterator[WriteRow]:
    schema = pyarrow.schema([(encodable(name), _TYPES[kind][0]) for name, kind, _ in columns])
    converters = [_TYPES[column.type][1] for column in columns]
    rows: list[list[Json]] = []
    chars = 0

    def flush() -> None:
        nonlocal chars
        if rows:
            writer.write_table(pyarrow.table(list(zip(*rows, strict=True)), schema=schema))
        rows.clear()
        chars = 0

    def write(values: Sequence[Json]) -> None:
        nonlocal chars
        row = [
            None if value is None else convert(value)
            for convert, value in zip(converters, values, strict=True)
        ]
        rows.append(row)
        chars += sum(len(value) for value in row if isinstance(value, str))
        if len(rows) >= _GROUP_ROWS or chars >= _GROUP_CHARS:
            flush()

    with pyarrow.parquet.ParquetWriter(stream, schema) as writer:
        yield write
        flush()


def _integer(value: Json) -> int | None:
    whole = type(value) is int or (type(value) is float and value.is_integer())
    return int(value) if whole and -(2**63) <= value < 2**63 else None


def _number(value: Json) -> float | None:
    return float(value) if type(value) in (int, float) and abs(value) < 2**1023 else None


_TYPES: dict[str, tuple[str, Callable[[Json], Json]]] = {
    "text": ("string", lambda value: encodable(value) if isinstance(value, str) else None),
    "integer": ("int64", _integer),
    "number": ("float64", _number),
    "boolean": ("bool", lambda value: value if isinstance(value, bool) else None),
    "json": ("string", lambda value: encodable(json.dumps(value, ensure_ascii=False))),
    "any": ("string", lambda value: encodable(as_text(value))),
}
