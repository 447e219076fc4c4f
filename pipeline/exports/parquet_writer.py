"""Writing Parquet."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO

import pyarrow
import pyarrow.parquet

from pipeline.contract.schema.walk import Json
from pipeline.exports.arrow import ArrowColumn, converted, to_array
from pipeline.exports.layout import Column, WriteRow, encodable

_GROUP_ROWS = 20_000
_GROUP_CHARS = 8_000_000


@contextmanager
def parquet_table(stream: IO[bytes], columns: Sequence[Column]) -> Iterator[WriteRow]:
    """Yield a row writer. Rows wait in a file, since only the last settles the columns' types."""
    kinds = [column.type for column in columns]
    typed = list(map(ArrowColumn, kinds))
    rows: list[list[Json]] = []
    chars = groups = 0

    def flush() -> None:
        nonlocal chars, groups
        if group := list(zip(*rows, strict=True)):
            for column, values in zip(typed, group, strict=True):
                column.note(values)
            pickle.dump(group, held)
            groups += 1
        rows.clear()
        chars = 0

    def write(values: Sequence[Json]) -> None:
        nonlocal chars
        rows.append(row := list(map(converted, values, kinds)))
        chars += sum(len(value) for value in row if isinstance(value, str))
        if len(rows) >= _GROUP_ROWS or chars >= _GROUP_CHARS:
            flush()

    with TemporaryFile() as held:
        yield write
        flush()
        held.seek(0)
        names, types = [encodable(c.name) for c in columns], [each.type() for each in typed]
        schema = pyarrow.schema(zip(names, types, strict=True))
        with pyarrow.parquet.ParquetWriter(stream, schema) as writer:
            for _ in range(groups):
                arrays = list(map(to_array, pickle.load(held), types))
                writer.write_table(pyarrow.table(arrays, schema=schema))
