"""Tables written row by row, in each export format."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import IO

from pipeline.contract.schema.walk import Json
from pipeline.display import as_cell, printable
from pipeline.errors import UsageError, missing_extra
from pipeline.exports.layout import Column, WriteRow, encodable
from pipeline.intake.formats.formula_guard import guarded
from pipeline.paths import open_destination

FORMATS = ("jsonl", "csv", "xlsx", "parquet")

_NEGATIVE_NUMBER = re.compile(r"-[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?")


def format_of(path: Path | None, named: str | None) -> str:
    """The format that was named, or else the one that the file's suffix implies."""
    suffix = path.suffix.lower().removeprefix(".").replace("ndjson", "jsonl") if path else "jsonl"
    format = (named or suffix).lower()
    if format not in (*FORMATS, "table"):
        cause = f"{named} is not a format" if named else f"The name {path} implies no format"
        raise UsageError(f"{cause}: give --format, or a suffix, from {', '.join(FORMATS)}.")
    if format == "parquet" and not find_spec("pyarrow"):
        raise missing_extra("Writing Parquet", "parquet")
    return format


@contextmanager
def open_table(path: Path | None, format: str, columns: Sequence[Column]) -> Iterator[WriteRow]:
    """Yields a function that writes one row. The file appears only if the block ends well."""
    if format == "xlsx":
        from pipeline.exports.xlsx_writer import xlsx_table as table
    elif format == "parquet":
        from pipeline.exports.parquet_writer import parquet_table as table
    elif format == "table":
        from pipeline.exports.terminal_table import terminal_table as table
    else:
        table = {"jsonl": _jsonl_table, "csv": _csv_table}[format]
    with open_destination(path) as stream:
        if stream.isatty() and format in ("xlsx", "parquet"):
            raise UsageError(f"A terminal cannot show {format}: give -o FILE.")
        with table(stream, columns) as write:
            yield write


def write_table(
    path: Path | None, format: str, columns: Sequence[Column], rows: Iterable[Sequence[Json]]
) -> None:
    with open_table(path, format, columns) as write:
        for row in rows:
            write(row)


def _text_writer(stream: IO[bytes]) -> Callable[[str], object]:
    """Return a function that writes text to the stream.

    A file gets the text exactly. A terminal gets nothing that could steer it.
    """
    if stream.isatty():
        return lambda text: stream.write(printable(text).encode())
    return lambda text: stream.write(encodable(text).encode())


@contextmanager
def _jsonl_table(stream: IO[bytes], columns: Sequence[Column]) -> Iterator[WriteRow]:
    names = [column.name for column in columns]
    encode, write_text = json.JSONEncoder(ensure_ascii=False).encode, _text_writer(stream)

    def write(values: Sequence[Json]) -> None:
        line = encode(dict(zip(names, values, strict=True)))
        for separator in "\x85\u2028\u2029":  # Some readers end a line at these.
            if separator in line:
                line = line.replace(separator, f"\\u{ord(separator):04x}")
        write_text(line + "\n")

    yield write


@contextmanager
def _csv_table(stream: IO[bytes], columns: Sequence[Column]) -> Iterator[WriteRow]:
    stream.write("\ufeff".encode())  # Without it Excel assumes the system's legacy encoding.
    writer = csv.writer(SimpleNamespace(write=_text_writer(stream)))
    writer.writerow([_csv_cell(column.name, "text") for column in columns])
    types = [column.type for column in columns]
    yield lambda values: writer.writerow(map(_csv_cell, values, types))


def _csv_cell(value: Json, column_type: str) -> str:
    """Format a value for a CSV file.

    An apostrophe keeps a spreadsheet from running a text as a formula.
    """
    if not isinstance(value, str):
        return as_cell(value)
    # The numbers of a CSV input are strings here.
    return value if column_type != "text" and _NEGATIVE_NUMBER.fullmatch(value) else guarded(value)
