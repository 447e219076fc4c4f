"""Writing Parquet."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta, timezone
from itertools import accumulate
from tempfile import TemporaryFile
from typing import IO, Any

import pyarrow
import pyarrow.parquet

from pipeline.contract.schema.walk import Json
from pipeline.exports.arrow import ArrowColumn, converted
from pipeline.exports.layout import Column, WriteRow, encodable
from pipeline.exports.nesting import NestedKind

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
        if group := list(zip(*rows, strict=True)):
            for typer, values in zip(typers, group, strict=True):
                typer.note(values)
            pickle.dump(group, held)
            groups += 1
        rows.clear()
        chars = 0

    def write(values: Sequence[Json]) -> None:
        nonlocal chars
        rows.append(values)
        chars += sum(len(value) for value in values if isinstance(value, str))
        if len(rows) >= _GROUP_ROWS or chars >= _GROUP_CHARS:
            flush()

    with TemporaryFile() as held:
        yield write
        flush()
        held.seek(0)
        names = [encodable(column.name) for column in columns]
        schema = pyarrow.schema(zip(names, [typer.type() for typer in typers], strict=True))
        with pyarrow.parquet.ParquetWriter(stream, schema) as writer:
            for _ in range(groups):
                arrays = [t.array(part) for t, part in zip(typers, pickle.load(held), strict=True)]
                writer.write_table(pyarrow.table(arrays, schema=schema))


class _Scalars:
    """Types a column: `note` all its values first, and then ask for their `array`."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.offsets: set[timedelta | None] = set()
        self._column = ArrowColumn(kind)

    def note(self, values: Sequence[Json]) -> None:
        typed = [converted(value, self.kind) for value in values]
        self._column.note(typed)
        if self.kind == "timestamp":
            times = (value for value, time in zip(values, typed, strict=True) if time)
            self.offsets.update(datetime.fromisoformat(time).utcoffset() for time in times)

    def type(self, zone: timezone = UTC) -> Any:
        if self.kind != "timestamp":
            return self._column.type()
        if None not in self.offsets:
            return pyarrow.timestamp("us", zone)
        # Times with a zone and times without one have no type in common.
        return pyarrow.timestamp("us") if len(self.offsets) == 1 else pyarrow.string()

    def array(self, values: Sequence[Json]) -> Any:
        type = self.type()
        kind = (
            "any" if type == pyarrow.string() and self.kind not in ("text", "json") else self.kind
        )
        return pyarrow.array([converted(value, kind) for value in values], type)


class _Untyped:
    """A column of an input, which is text unless one kind keeps all of its values."""

    def __init__(self, kind: Any) -> None:
        self._is_declared = bool(kind)
        kinds = [kind] if kind else ["boolean", "integer", "number"]
        self._candidates = list(map(_Scalars, kinds))
        self._is_empty = True

    def note(self, values: Sequence[Json]) -> None:
        values = [value for value in values if value is not None]
        self._is_empty &= not values
        self._candidates = [
            each for each in self._candidates if all(_keeps(each.kind, value) for value in values)
        ]
        for each in self._candidates:
            each.note(values)

    def type(self) -> Any:
        chosen = self._chosen()
        offset = next(iter(chosen.offsets), None)
        return chosen.type(timezone(offset) if offset else UTC)

    def array(self, values: Sequence[Json]) -> Any:
        return self._chosen().array(values).cast(self.type())

    def _chosen(self) -> _Scalars:
        # A time in another zone could read back as another day.
        fitting = [each for each in self._candidates if len(each.offsets) < 2]
        return fitting[0] if fitting and (self._is_declared or not self._is_empty) else _TEXT


def _keeps(kind: str, value: Json) -> bool:
    typed = converted(value, kind)
    return typed is not None and (kind != "number" or typed == value)


class _Lists:
    def __init__(self, shape: NestedKind) -> None:
        self._items = _typer(shape)

    def note(self, values: Sequence[Json]) -> None:
        self._items.note(_items_in(values))

    def type(self) -> Any:
        return pyarrow.list_(self._items.type())

    def array(self, values: Sequence[Json]) -> Any:
        ends = [0, *accumulate(len(each) if isinstance(each, list) else 0 for each in values)]
        offsets, items = pyarrow.array(ends, pyarrow.int32()), self._items.array(_items_in(values))
        return pyarrow.ListArray.from_arrays(offsets, items, mask=_other_than(list, values))


def _items_in(values: Sequence[Json]) -> list[Json]:
    return [item for each in values if isinstance(each, list) for item in each]


class _Structs:
    def __init__(self, shapes: dict[str, NestedKind]) -> None:
        self._members = {key: _typer(shape) for key, shape in shapes.items()}

    def note(self, values: Sequence[Json]) -> None:
        for key, member in self._members.items():
            member.note(_members_in(values, key))

    def type(self) -> Any:
        return pyarrow.struct([(key, member.type()) for key, member in self._members.items()])

    def array(self, values: Sequence[Json]) -> Any:
        arrays = [member.array(_members_in(values, key)) for key, member in self._members.items()]
        return pyarrow.StructArray.from_arrays(
            arrays, list(self._members), mask=_other_than(dict, values)
        )


def _members_in(values: Sequence[Json], key: str) -> list[Json]:
    return [each.get(key) if isinstance(each, dict) else None for each in values]


def _other_than(type: type, values: Sequence[Json]) -> Any:
    return pyarrow.array([not isinstance(each, type) for each in values], pyarrow.bool_())


def _typer(shape: NestedKind) -> _Scalars | _Lists | _Structs:
    if isinstance(shape, list):
        return _Lists(shape[0])
    return _Structs(shape) if isinstance(shape, dict) else _Scalars(shape)


_TEXT = _Scalars("any")
