"""A table for people to read in a terminal."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pipeline.contract.schema.walk import Json
from pipeline.display import as_cell, clipped, printable
from pipeline.exports.layout import Column, WriteRow

_PAGE_ROWS = 200
_LONGEST_CELL = 300
_WIDTH_IN_A_FILE = 140


@contextmanager
def terminal_table(stream: IO[bytes], columns: Sequence[Column]) -> Iterator[WriteRow]:
    console = Console(color_system=None, width=None if stream.isatty() else _WIDTH_IN_A_FILE)
    rows: list[Sequence[Json]] = []

    def flush() -> None:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, leading=1)
        for column in columns:
            table.add_column(_cell(column.name), overflow="fold")
        for row in rows:
            table.add_row(*map(_cell, row))
        with console.capture() as printed:
            console.print(table)
        stream.write(printed.get().encode())
        rows.clear()

    def write(values: Sequence[Json]) -> None:
        if len(rows) == _PAGE_ROWS:
            flush()
        rows.append(values)

    yield write
    flush()


def _cell(value: Json) -> Text:
    """Format a value for the terminal. A list takes a line for each item."""
    lines = map(_words, value if isinstance(value, list) else [value])
    return Text(printable(clipped("\n".join(lines), _LONGEST_CELL)))


def _words(value: Json) -> str:
    if isinstance(value, dict):
        return " · ".join(filter(None, map(_words, value.values())))
    if isinstance(value, list):
        return ", ".join(map(_words, value))
    return as_cell(value)
