"""Writing Parquet."""

import json
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from tempfile import TemporaryFile
from typing import IO

import pyarrow
import pyarrow.parquet

from pipeline.contract.numbers import as_decimal
from pipeline.contract.schema.walk import Json
from pipeline.display import as_text
from pipeline.exports.cells import Column, WriteRow, encodable

_GROUP_ROWS = 20_000
_GROUP_CHARS = 8_000_000
_USUAL_SCALE = 9


@contextmanager
def parquet_table(stream: IO[bytes], columns: Sequence[Column]) -> Iterator[WriteRow]:
    """Rows wait in a file, since only the last shows how many digits each column needs."""
    converters = [_TYPES[column.type][1] for column in columns]
    exact = {
        at: _Digits() for at, (_, kind, _) in enumerate(columns) if kind in ("integer", "decimal")
    }
    rows: list[list[Json]] = []
    chars = groups = 0

    def flush() -> None:
        nonlocal chars, groups
        if group := list(zip(*rows, strict=True)):
            for at, digits in exact.items():
                digits.note(group[at])
            pickle.dump(group, held)
            groups += 1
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

    with TemporaryFile() as held:
        yield write
        flush()
        held.seek(0)
        schema = pyarrow.schema(
            (encodable(name), exact[at].type(kind) if at in exact else _TYPES[kind][0])
            for at, (name, kind, _) in enumerate(columns)
        )
        with pyarrow.parquet.ParquetWriter(stream, schema) as writer:
            for _ in range(groups):
                group = pickle.load(held)
                for at in exact:
                    if schema.field(at).type == "string":
                        group[at] = [None if value is None else str(value) for value in group[at]]
                writer.write_table(pyarrow.table(group, schema=schema))


class _Digits:
    """The room that a column of exact numbers needs, before the point and after it."""

    def __init__(self) -> None:
        self._whole = self._fraction = 0

    def note(self, values: Sequence[int | Decimal | None]) -> None:
        for value in values:
            if isinstance(value, Decimal) or (value and not -(2**63) <= value < 2**63):
                number = Decimal(value)
                self._whole = max(self._whole, number.adjusted() + 1)
                self._fraction = max(self._fraction, -int(number.as_tuple().exponent))

    def type(self, kind: str) -> pyarrow.DataType:
        if kind == "integer" and not self._whole:
            return pyarrow.int64()
        # Room to spare gives one job's files one schema.
        scale = max(self._fraction, _USUAL_SCALE if kind == "decimal" else 0)
        for precision, decimal in ((38, pyarrow.decimal128), (76, pyarrow.decimal256)):
            if self._whole + scale <= precision:
                return decimal(precision, scale)
        return pyarrow.string()


def _integer(value: Json) -> int | None:
    is_whole = type(value) is int or (type(value) is float and value.is_integer())
    return int(value) if is_whole else None


def _number(value: Json) -> float | None:
    return (
        float(value) if type(value) in (int, float) and abs(value) <= sys.float_info.max else None
    )


_TYPES: dict[str, tuple[str, Callable[[Json], Json]]] = {
    "text": ("string", lambda value: encodable(value) if isinstance(value, str) else None),
    "integer": ("int64", _integer),
    "number": ("float64", _number),
    "decimal": ("decimal", as_decimal),
    "boolean": ("bool", lambda value: value if isinstance(value, bool) else None),
    "json": ("string", lambda value: encodable(json.dumps(value, ensure_ascii=False))),
    "any": ("string", lambda value: encodable(as_text(value))),
}
