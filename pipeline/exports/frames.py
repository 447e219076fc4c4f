"""A job's records as a data frame with typed columns."""

import json
import logging
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import cache
from importlib.util import find_spec
from typing import Any

import narwhals
import pyarrow

from pipeline.contract.schema.walk import Json, Schema, branches, items_of, properties_of
from pipeline.display import as_text
from pipeline.exports.cells import encodable
from pipeline.sources.columns.names import unique_names
from pipeline.sources.documents import id_text
from pipeline.sources.frames import Layout
from pipeline.store.queries.reads import Item
from pipeline.store.views.fields import Field, fields_of
from pipeline.store.views.row_columns import Kinds

log = logging.getLogger("pipeline")

_BACKENDS = ("pandas", "polars", "pyarrow")
_PROVENANCE = {"model": "text", "job_version": "text", "seq": "integer"}
# Each kind's type, and how to get a value of it. None leaves the precision or the zone to Arrow.
_TYPES: dict[str, tuple[Any, Callable[[Json], Any]]] = {
    "text": (pyarrow.string(), lambda value: encodable(as_text(value))),
    "integer": (pyarrow.int64(), lambda value: int(str(value).removesuffix(".0"))),
    "number": (pyarrow.float64(), float),
    "decimal": (None, lambda value: Decimal(str(value))),
    "boolean": (pyarrow.bool_(), lambda value: {"true": True, "false": False}[str(value).lower()]),
    "date": (pyarrow.date32(), date.fromisoformat),
    "timestamp": (None, lambda value: _in_utc(datetime.fromisoformat(value))),
    "json": (None, lambda value: value),
}
_FORMATS: dict[str, Callable[[Json], Any]] = {
    "decimal": _TYPES["decimal"][1],
    "date": date.fromisoformat,
    "date-time": _TYPES["timestamp"][1],
    "time": time.fromisoformat,
}
_WHEN_EMPTY = {"decimal": pyarrow.decimal128(38, 9), "timestamp": pyarrow.timestamp("us", "UTC")}
_MISFITS = (ArithmeticError, KeyError, TypeError, ValueError, pyarrow.ArrowException)


def records_frame(
    items: Sequence[Item],
    schema: Schema,
    own: Sequence[dict[str, str | None]],
    kinds: Kinds,
    layout: Layout | None,
    backend: str | None,
) -> Any:
    """`own` holds each item's context, columns and date, which are of these `kinds`."""
    ids = _ids([item.id for item in items], layout)
    id_names = dict.fromkeys(["id", layout.id_column if layout else "id"])
    columns = [
        *((name, ids) for name in id_names),
        *((f.name, _field_array(f, items, schema)) for f in fields_of(schema, schema)),
        *(
            (name, _array([values.get(name) for values in own], kind or "text"))
            for name, kind in kinds.items()
            if name not in id_names
        ),
        *(
            (name, _array([getattr(item, name) for item in items], kind))
            for name, kind in _PROVENANCE.items()
        ),
        ("extracted_at", _array([item.extracted_at.isoformat() for item in items], "timestamp")),
        ("text", _array([item.text for item in items], "text")),
    ]
    names = unique_names(name for name, _ in columns)
    table = pyarrow.table([array for _, array in columns], names=names)
    remembered = [layout.backend] if layout and layout.backend in _BACKENDS else []
    match backend or next(filter(find_spec, [*remembered, *_BACKENDS])):
        case "pandas":
            return _to_pandas(table, id_names)
        case "polars":
            return narwhals.from_native(table).to_polars()
    return table


def _ids(ids: list[str], layout: Layout | None) -> Any:
    """Of the input frame's type or, after any other input, of the type that a CSV reader gives."""
    texts, wanted = pyarrow.array(ids, pyarrow.string()), layout.id_type if layout else "Int64"
    if wanted == "Categorical":
        return texts.dictionary_encode()
    if wanted.startswith(("Int", "UInt", "Float")) and (ids or layout):
        with suppress(*_MISFITS):
            numbers = texts.cast(wanted.lower())
            if list(map(id_text, numbers.to_pylist())) == ids:
                return numbers
        if layout:
            log.warning("Some ids are not of the input's type, %s, so all stay text.", wanted)
    return texts


def _field_array(field: Field, items: Sequence[Item], schema: Schema) -> Any:
    values = [field.value_in(item.record) for item in items]
    node = schema if field.key is None else properties_of(schema, schema)[field.key]
    if field.kind in ("json", "text") and any(values):
        with suppress(*_MISFITS):
            typed = list(map(_converter(node, schema), values))
            if typed != values and _holds(array := pyarrow.array(typed), typed):
                return array
    return _array(values, field.kind)


def _converter(node: Schema, root: Schema) -> Callable[[Json], Any]:
    """Gives the decimals, dates and times in a value their types, however deep they are."""
    fields, items = properties_of(node, root), items_of(node, root)
    formats = {each.get("format") for each in branches(node, root) if each.get("type") != "null"}
    own = _FORMATS.get(str(formats.pop())) if len(formats) == 1 else None

    @cache  # A schema may hold itself, so each part is looked at when a value needs it.
    def part(key: str | None) -> Callable[[Json], Any]:
        return _converter((items if key is None else fields.get(key)) or {}, root)

    def convert(value: Json) -> Any:
        if isinstance(value, dict):
            return {key: part(key)(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(part(None), value))
        return own(value) if own and value is not None else value

    return convert


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment


def _holds(array: Any, values: list[Any]) -> bool:
    """Arrow gives all objects the same keys and all times one zone. Polars takes 38 digits."""
    return "decimal256" not in str(array.type) and bool(array.to_pylist() == values)


def _array(values: list[Json], kind: str) -> Any:
    """No value is dropped: a column widens, to decimals and then to text, until all of them fit."""
    type, convert = _TYPES[kind]
    if all(value is None for value in values):
        return pyarrow.nulls(len(values), type or _WHEN_EMPTY.get(kind))
    with suppress(*_MISFITS):
        wanted = [None if value is None else convert(value) for value in values]
        array = pyarrow.array(wanted, type)
        if type or _holds(array, wanted):
            return array
    if kind == "json":
        values = [None if v is None else json.dumps(v, ensure_ascii=False) for v in values]
    return _array(values, "decimal" if kind == "integer" else "text")


def _to_pandas(table: Any, id_names: Collection[str]) -> Any:
    import pandas

    # NumPy's own integers and booleans cannot be missing, and would become floats and objects.
    nullable = {pyarrow.int64(): pandas.Int64Dtype(), pyarrow.bool_(): pandas.BooleanDtype()}
    frame = table.to_pandas(types_mapper=nullable.get, date_as_object=False)
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name in id_names:
            frame[name] = column.to_pandas()
        elif pyarrow.types.is_nested(column.type):
            frame[name] = pandas.Series(column.to_pylist(), dtype=object)
    return frame
