"""The rows of a data frame: pandas', polars' or Arrow's."""

from typing import Any

import narwhals

from pipeline.options.sections import ReadOptions
from pipeline.store.cells import named
from pipeline.store.job_settings import FrameLayout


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


def layout_of(frame: "narwhals.DataFrame[Any]", options: ReadOptions) -> FrameLayout:
    backend = frame.implementation.value
    types = {str(name): type for name, type in frame.schema.items()}
    ids = [] if options.id_prefix else named(options.id_field or "id", types)
    if not ids:
        return FrameLayout(backend, "id", "String")
    return FrameLayout(backend, ids[0], types[ids[0]].base_type().__name__)
