"""The rows of a data frame: pandas', polars' or Arrow's."""

from typing import Any, NamedTuple

import narwhals

from pipeline.options import ReadOptions
from pipeline.sources.columns.names import named


class Layout(NamedTuple):
    """What a frame of records must share with the input, to be joined to it."""

    backend: str
    id_column: str
    id_type: str
    """The name of a type of narwhals."""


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


def layout_of(frame: "narwhals.DataFrame[Any]", options: ReadOptions) -> Layout:
    backend = frame.implementation.value
    types = {str(name): type for name, type in frame.schema.items()}
    ids = [] if options.id_prefix else named(options.id_field or "id", types)
    if not ids:
        return Layout(backend, "id", "String")
    return Layout(backend, ids[0], types[ids[0]].base_type().__name__)
