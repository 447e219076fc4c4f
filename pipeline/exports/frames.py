"""A job's records as a data frame with typed columns."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from datetime import time
from functools import cache
from importlib.util import find_spec
from typing import Any

import narwhals
import pyarrow

from pipeline.contract.schema.walk import Json, Schema, branches, items_of, properties_of
from pipeline.exports.arrow import MISFITS, Scalars, converted
from pipeline.exports.frame_ids import pandas_ids, typed_ids
from pipeline.extraction.masking.columns import CARRIER, carrier_for
from pipeline.store.cells import unique_names
from pipeline.store.job_settings import FrameLayout, JobSettings
from pipeline.store.reads import Item
from pipeline.store.views.fields import Field, fields_of

_BACKENDS = ("pandas", "polars", "pyarrow")
_PROVENANCE = {"model": "text", "job_version": "text", "seq": "integer"}
_KIND_OF_FORMAT = {"decimal": "decimal", "date": "date", "date-time": "timestamp"}
_MOST_DIGITS = 38
"""Polars has no wider decimal."""


def records_frame(
    items: Sequence[Item], schema: Schema, settings: JobSettings, backend: str | None
) -> Any:
    kinds, layout = settings.column_kinds, settings.frame
    ids = typed_ids([item.id for item in items], layout)
    id_names = dict.fromkeys(["id", layout.id_column if layout else "id"])
    columns = [
        *((name, ids) for name in id_names),
        *((f.name, _field_array(f, items, schema)) for f in fields_of(schema, schema)),
        *(
            (name, _array([item.columns.get(name) for item in items], kind or "text"))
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
    if settings.mask:
        cells = [carrier_for(item.columns | item.fields, settings.mask) for item in items]
        columns.append((CARRIER, _array(cells, "text")))
    names = unique_names(name for name, _ in columns)
    table = pyarrow.table([array for _, array in columns], names=names)
    remembered = [layout.backend] if layout and layout.backend in _BACKENDS else []
    match backend or next(filter(find_spec, [*remembered, *_BACKENDS])):
        case "pandas":
            return _to_pandas(table, id_names, layout)
        case "polars":
            return narwhals.from_native(table).to_polars()
    return table


def _field_array(field: Field, items: Sequence[Item], schema: Schema) -> Any:
    values = [field.value_in(item.record) for item in items]
    node = schema if field.key is None else properties_of(schema, schema)[field.key]
    if field.kind in ("json", "text") and any(value is not None for value in values):
        with suppress(*MISFITS):
            typed = list(map(_converter(node, schema), values))
            array = pyarrow.array(typed)
            # Arrow gives all objects the same keys and all times one zone, which may change them.
            is_exact = "decimal256" not in str(array.type) and array.to_pylist() == typed
            if is_exact and (typed != values or field.kind == "json"):
                return array
    return _array(values, field.kind)


def _converter(node: Schema, root: Schema) -> Callable[[Json], Any]:
    """Gives the decimals, dates and times in a value their types, however deep they are."""
    fields, items = properties_of(node, root), items_of(node, root)
    formats = {each.get("format") for each in branches(node, root) if each.get("type") != "null"}
    format = str(formats.pop()) if len(formats) == 1 else ""

    @cache  # A schema may hold itself, so each part is looked at when a value needs it.
    def part(key: str | None) -> Callable[[Json], Any]:
        return _converter((items if key is None else fields.get(key)) or {}, root)

    def convert(value: Json) -> Any:
        if isinstance(value, dict):
            return {key: part(key)(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(part(None), value))
        if format == "time" and value is not None:
            return time.fromisoformat(value)
        typed = converted(value, _KIND_OF_FORMAT[format]) if format in _KIND_OF_FORMAT else None
        return value if typed is None else typed

    return convert


def _array(values: list[Json], kind: str) -> Any:
    """Convert a column. No value is dropped: if one does not fit its kind, all become text."""
    column = Scalars(kind, least_scale=0, most_digits=_MOST_DIGITS)
    for value in values:
        column.note(value)
    array = pyarrow.array(list(map(column.convert, values)), column.type)
    return array if array.null_count == values.count(None) else _array(values, "any")


def _to_pandas(table: Any, id_names: Collection[str], layout: FrameLayout | None) -> Any:
    import pandas

    # NumPy's own integers and booleans cannot be missing, and would become floats and objects.
    nullable = {pyarrow.int64(): pandas.Int64Dtype(), pyarrow.bool_(): pandas.BooleanDtype()}
    frame = table.to_pandas(types_mapper=nullable.get, date_as_object=False)
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name in id_names:
            frame[name] = pandas_ids(column, layout)
        elif pyarrow.types.is_nested(column.type):
            frame[name] = pandas.Series(column.to_pylist(), dtype=object)
    return frame
