"""Any input that the API takes, read without holding up the event loop."""

import gc
import re
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice, takewhile
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol, TypeAlias

import anyio

from pipeline.concurrency import in_daemon_thread
from pipeline.errors import UsageError
from pipeline.intake.inputs import files_read_in, read_inputs
from pipeline.intake.objects import read_objects
from pipeline.intake.rows import ColumnTypes, Row
from pipeline.intake.sql.bookmark import Bookmark
from pipeline.intake.sql.query import SqlReader, SqlSource
from pipeline.options.sections import ReadOptions
from pipeline.paths import user_path
from pipeline.store.job_settings import FrameLayout


class _ArrowTable(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Rows: TypeAlias = Iterable[Any] | _ArrowTable | str | Path | SqlSource
"""Texts, `(id, text)` pairs or dicts; a data frame; one path or a list of `Path`s; or a query."""

_FRAME_LIBRARIES = ("pandas", "polars", "pyarrow", "narwhals")
_FILE_OPTIONS = ("encoding", "delimiter", "sheet", "header_rows", "rows", "input_format")


def files_of(rows: Rows) -> list[Path]:
    if isinstance(rows, str | Path):
        return [Path(rows)]
    is_list = isinstance(rows, list | tuple)
    return list(rows) if is_list and all(isinstance(row, Path) for row in rows) else []  # type: ignore


def locations_of(rows: Rows, output: Path | None, options: ReadOptions) -> list[str | Path]:
    """What an output must not replace. Only a folder that holds the output is looked into."""
    if isinstance(rows, SqlSource):
        return [rows.url]
    paths = list(map(user_path, files_of(rows)))
    holders = output.resolve().parents if output and output.exists() else ()
    folders = [path for path in paths if path.resolve() in holders]
    return [*paths, *(file for folder in folders for file in files_read_in(folder, options))]


async def read_into(
    consume: Callable[[Iterable[Row]], None],
    rows: Rows,
    options: ReadOptions,
    bookmark: Bookmark | None = None,
) -> FrameLayout | None:
    """Give every row to `consume`. A data frame returns its layout.

    With a `bookmark`, a query gives only the rows that have changed.
    """
    if not (files := files_of(rows)):
        options.warn_if_given(_FILE_OPTIONS, "for rows that are not in a file")
    if isinstance(rows, SqlSource):
        async for page in SqlReader(rows, options, bookmark).pages():
            consume(page)
        return None
    layout, is_over = None, threading.Event()
    types: ColumnTypes = ()
    if any(each.__module__.partition(".")[0] in _FRAME_LIBRARIES for each in type(rows).__mro__):
        rows, layout, types = await in_daemon_thread(partial(_frame, rows, options))
    objects = None if files else _objects(rows)

    def read() -> None:
        found = (
            read_inputs(files, options)
            if objects is None
            else read_objects(objects, options, types)
        )
        consume(takewhile(lambda _: not is_over.is_set(), found))

    try:
        await in_daemon_thread(read)  # Standard input may never end.
    finally:
        is_over.set()
    return layout


def _frame(rows: Any, options: ReadOptions) -> tuple[Any, FrameLayout | None, ColumnTypes]:
    from pipeline.intake.data_frames import as_frame, layout_of, rows_of

    if (frame := as_frame(rows)) is None:
        return rows, None, ()
    types = tuple((str(name), str(type)) for name, type in frame.schema.items())
    return rows_of(frame), layout_of(frame, options), types


def _objects(rows: Any) -> Iterable[Any]:
    if not isinstance(rows, Iterable):
        raise UsageError(f"The rows cannot be a {type(rows).__name__}: give a list or an iterator.")
    if not isinstance(rows, list | tuple):
        return _by_way_of_this_thread(iter(rows)) if _draws_on_sqlite(rows) else rows
    first = rows[0] if rows else None
    looks_like_a_file = isinstance(first, str) and re.fullmatch(r"[ -~]{1,200}\.\w{2,7}", first)
    if looks_like_a_file and Path(str(first)).is_file():
        raise UsageError(f"{first!r} would be extracted as a text: to read the file, give a Path.")
    return rows


def _draws_on_sqlite(rows: object) -> bool:
    """Whether an iterator reads from a SQLite connection.

    Python's sqlite3 serves only the thread that connected, so its cursors cannot move.
    """
    near = [rows]
    for _ in range(5):
        if any(type(each) in (sqlite3.Connection, sqlite3.Cursor) for each in near):
            return True
        holders = (each for each in near if not issubclass(type(each), ModuleType | type))
        near = gc.get_referents(*islice(holders, 5000))
    return False


def _by_way_of_this_thread(rows: Iterator[Any]) -> Iterator[Any]:
    loop = anyio.lowlevel.current_token()

    def next_page() -> list[Any]:
        return anyio.from_thread.run_sync(list, islice(rows, 500), token=loop)

    return chain.from_iterable(iter(next_page, []))
