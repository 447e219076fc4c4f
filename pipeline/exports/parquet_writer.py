"""Writing Parquet."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timezone
from functools import cached_property
from tempfile import TemporaryFile
from typing import IO, Any

import pyarrow
import pyarrow.parquet

from pipeline.contract.schema.walk import Json, value_at
from pipeline.exports.arrow import Scalars, converted
from pipeline.exports.layout import Column, NestedKind, WriteRow, encodable

_GROUP_ROWS = 20_000
_GROUP_CHARS = 8_000_000


@contextmanager
def parquet_table(stream: IO[bytes], columns: Sequence[Column]) -> Iterator[WriteRow]:
    """Yield a row writer. Rows wait in a file, since only the last settles the columns' types."""
    typers = [_Untyped(c.shape) if c.type == "any" else _typer(c.shape or c.type) for c in columns]
    rows: list[Sequence[Json]] = []
    chars = groups = 0

    def flush() -> None:
        nonlocal chars, groups
        if rows:
            pickle.dump(list(zip(*rows, strict=True)), held)
            groups += 1
        rows.clear()
        chars = 0

    def write(values: Sequence[Json]) -> None:
        nonlocal chars
        for typer, value in zip(typers, values, strict=True):
            typer.note(value)
        rows.append(values)
        chars += sum(len(value) for value in values if isinstance(value, str))
        if len(rows) >= _GROUP_ROWS or chars >= _GROUP_CHARS:
            flush()

    with TemporaryFile() as held:
        yield write
        flush()
        held.seek(0)
        names = [encodable(column.name) for column in columns]
        schema = pyarrow.schema(zip(names, [typer.type for typer in typers], strict=True))
        with pyarrow.parquet.ParquetWriter(stream, schema) as writer:
            for _ in range(groups):
                arrays = [
                    pyarrow.array(list(map(typer.convert, values)), typer.type)
                    for typer, values in zip(typers, pickle.load(held), strict=True)
                ]
                writer.write_table(pyarrow.table(arrays, schema=schema))


class _Untyped:
    """A column of an input, which is text unless one kind keeps all of its values."""

    def __init__(self, kind: Any) -> None:
        self._candidates = list(map(Scalars, [kind] if kind else ["boolean", "integer", "number"]))
        self._is_known = bool(kind)

    def note(self, value: Json) -> None:
        if value is not None:
            self._is_known = True
            self._candidates = [each for each in self._candidates if _keeps(each.kind, value)]
            for each in self._candidates:
                each.note(value)

    @property
    def type(self) -> Any:
        return self._chosen.type

    def convert(self, value: Json) -> Any:
        return self._chosen.convert(value)

    @cached_property
    def _chosen(self) -> Scalars:
        # A time in another zone could read back as another day, so a column keeps its one zone.
        fitting = [each for each in self._candidates if self._is_known and len(each.offsets) < 2]
        chosen = fitting[0] if fitting else Scalars("any")
        if offset := next(iter(chosen.offsets), None):
            chosen.zone = timezone(offset)
        return chosen


def _keeps(kind: str, value: Json) -> bool:
    typed = converted(value, kind)
    return typed is not None and (kind != "number" or typed == value)


class _Lists:
    def __init__(self, shape: NestedKind) -> None:
        self._items = _typer(shape)

    def note(self, value: Json) -> None:
        for item in value if isinstance(value, list) else ():
            self._items.note(item)

    @property
    def type(self) -> Any:
        return pyarrow.list_(self._items.type)

    def convert(self, value: Json) -> Any:
        return list(map(self._items.convert, value)) if isinstance(value, list) else None


class _Structs:
    def __init__(self, shapes: dict[str, NestedKind]) -> None:
        self._members = {key: _typer(shape) for key, shape in shapes.items()}

    def note(self, value: Json) -> None:
        for key, member in self._members.items():
            member.note(value_at(value, [key]))

    @property
    def type(self) -> Any:
        return pyarrow.struct([(key, member.type) for key, member in self._members.items()])

    def convert(self, value: Json) -> Any:
        if not isinstance(value, dict):
            return None
        return {key: member.convert(value.get(key)) for key, member in self._members.items()}


def _typer(shape: NestedKind) -> Scalars | _Lists | _Structs:
    if isinstance(shape, list):
        return _Lists(shape[0])
    return _Structs(shape) if isinstance(shape, dict) else Scalars(shape)
