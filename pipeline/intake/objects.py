"""Rows that carry their own keys: Python's and JSON's."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, lru_cache
from itertools import chain
from typing import Any, TypeAlias

from pipeline.contract.schema.walk import Json
from pipeline.errors import UsageError
from pipeline.intake.columns.detection import find_columns
from pipeline.intake.columns.dotted_paths import with_paths
from pipeline.intake.columns.first_rows import first_rows
from pipeline.intake.documents import RowMaker
from pipeline.intake.rows import ColumnTypes, Origin, Row, Unreadable, json_safe
from pipeline.options.sections import ReadOptions
from pipeline.store.cells import named, normal_name

InputRow: TypeAlias = str | tuple[Any, str] | Mapping[str, Any]
Numbered: TypeAlias = tuple[int, Json]


def read_objects(
    rows: Iterable[InputRow], options: ReadOptions, types: ColumnTypes = ()
) -> Iterator[Row]:
    """Read rows that Python code gives. Each row is a text, a pair of id and text, or a mapping."""
    # These can be iterated too, but would yield characters or column names as documents.
    if isinstance(rows, str | bytes | Mapping) or hasattr(rows, "columns"):
        raise UsageError(
            f"The rows cannot be a {type(rows).__name__}: give a list of texts, of (id, text) "
            "pairs or of dicts, or a data frame of pandas, polars or Arrow."
        )
    return keyed_rows(enumerate(map(_plain, rows), 1), Origin("input", "row", types=types), options)


def keyed_rows(values: Iterator[Numbered], origin: Origin, options: ReadOptions) -> Iterator[Row]:
    if names := {name for _, name in options.named_columns}:
        values = ((n, _unnested(row, names)) for n, row in values)
    if paths := options.dotted_paths:
        values = ((n, with_paths(row, paths) if type(row) is dict else row) for n, row in values)
    sample = first_rows(values)
    maker_for = _makers(origin, [row for _, row in sample if type(row) is dict], options)
    texts = RowMaker(origin._replace(text_columns=("text",)), options)
    pairs = RowMaker(origin._replace(id_column="id", text_columns=("text",)), options)
    for number, value in chain(sample, values):
        if type(value) is dict and value:
            yield maker_for(tuple(value)).row(number, value)
        elif isinstance(value, str):
            yield texts.row(number, {"text": value})
        elif isinstance(value, Unreadable):
            yield texts.bad_row(number, value.problem)
        elif isinstance(value, tuple):
            yield pairs.row(number, {"id": value[0], "text": value[1]})
        else:
            yield texts.bad_row(number, 'it holds no text; write it as {"id": …, "text": …}')


def _unnested(row: Json, names: set[str]) -> Json:
    """Lift the row's own values out of a line of our export.

    A line of our own export has its document's context and columns under `fields`.
    """
    if type(row) is dict and "extracted_at" in row and type(fields := row.get("fields")) is dict:
        return {key: fields[key] for name in names for key in named(name, fields)} | row
    return row


def _plain(row: object) -> Json:
    if hasattr(row, "_asdict"):
        cells = row._asdict()
        return json_safe(cells)
    if isinstance(row, tuple | list) and len(row) == 2:
        return json_safe(row[0]), json_safe(row[1])
    if hasattr(row, "keys"):  # A mapping, or a database driver's row.
        return json_safe(dict(row))  # type: ignore[call-overload]
    return json_safe(row) if isinstance(row, str | bytes) or hasattr(row, "model_dump") else None


def _keys(rows: list[dict[str, Json]]) -> list[str]:
    """Collect the rows' keys. A later row's other spelling of a key is not another column."""
    keys: list[str] = []
    for row in rows:
        known = set(map(normal_name, keys))
        keys += [key for key in row if normal_name(key) not in known]
    return keys


def _makers(
    origin: Origin, sample: list[dict[str, Json]], options: ReadOptions
) -> Callable[[tuple[str, ...]], RowMaker]:
    """Return the row maker for each set of keys.

    Columns are chosen once for the input, then looked up in each new set of keys.
    """
    chosen: Origin | None = None
    maker = cache(lambda columns: RowMaker(columns, options))

    @lru_cache(maxsize=256)
    def maker_for(keys: tuple[str, ...]) -> RowMaker:
        nonlocal chosen
        if chosen is None:
            chosen = find_columns(origin, _keys(sample) or keys, sample, options)
        ids = named(chosen.id_column or options.id_field or "id", keys)
        texts = tuple((named(name, keys) or [name])[0] for name in chosen.text_columns)
        return maker(
            chosen._replace(id_column=ids[0] if ids else chosen.id_column, text_columns=texts)
        )

    return maker_for
