"""Rows of cells under a header, as in a CSV file or a worksheet."""

import logging
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from statistics import mode
from typing import NamedTuple, TypeAlias

from pipeline.contract.nodes import Json
from pipeline.errors import UsageError
from pipeline.sources.columns import announce, familiarity, find_columns, unique_names
from pipeline.sources.documents import RowMaker
from pipeline.sources.rows import Origin, ReadOptions, Row, Unreadable

log = logging.getLogger("pipeline")

Line: TypeAlias = tuple[int, list[Json] | Unreadable]
"""A row's number and its cells. Empty rows are left out."""

SAMPLE_LINES = 30


class Header(NamedTuple):
    """A row that may be the header. Of two, the greater is the likelier."""

    familiarity: int
    has_several_names: bool
    fits_rows_below: bool
    earliness: int

    @property
    def position(self) -> int:
        return -self.earliness


def find_header(sample: Sequence[Line], options: ReadOptions) -> Header | None:
    """The header may stand below a title, a comment or a few rows of metadata."""
    rows = {at: cells for at, (_, cells) in enumerate(sample) if isinstance(cells, list)}
    candidates: list[Header] = []
    for position, cells in rows.items():
        names = [name for name in _names(cells) if name]
        below = [row for at, row in rows.items() if at > position]
        if _is_title(names, below) or (position and _is_data(cells, list(rows.values()))):
            continue
        fits = not below or _extent(cells) >= mode(map(_extent, below))
        score = familiarity(names, options)
        # Further down, one familiar word is more likely part of a text than a column's name.
        if not candidates or score > 1 or fits or len(cells) == 1:
            candidates.append(Header(score, score > 0 and len(names) > 1, fits, -position))
    return max(candidates, default=None)


def table_rows(lines: Iterator[Line], origin: Origin, options: ReadOptions) -> Iterator[Row]:
    sample = list(islice(lines, SAMPLE_LINES))
    if not sample:
        return
    found = find_header(sample, options)
    number, header = sample[found.position if found else 0]
    if isinstance(header, Unreadable):
        raise UsageError(f"{origin.place(number)} cannot be the header: {header.problem}.")
    table = _Table(origin, header, options)
    if found and found.position:
        log.info("%s is the header; what stands above it is skipped.", origin.place(number))
    for number, cells in chain((line for line in sample if line[0] > number), lines):
        if cells != header:  # Files that were joined repeat it.
            yield table.row(number, cells)


class _Table:
    def __init__(self, origin: Origin, header: list[Json], options: ReadOptions) -> None:
        given = _names(header)
        names = [name or f"column_{at}" for at, name in enumerate(given, 1)]
        self._origin = find_columns(origin, names, options)
        announce(self._origin, names)
        self._names = unique_names(names)
        self._unnamed = [name for name, own in zip(self._names, given, strict=True) if not own]
        self._maker = RowMaker(self._origin, options)
        self._told_of_short_row = False

    def row(self, number: int, values: list[Json] | Unreadable) -> Row:
        if isinstance(values, list) and len(values) != len(self._names):
            values = self._fitted(number, values)
        if isinstance(values, Unreadable):
            return self._maker.bad_row(number, values.problem)
        cells = dict(zip(self._names, values))  # noqa: B905  Equal by now, and the check is slow.
        for name in self._unnamed:
            if cells[name] in ("", None):
                del cells[name]
        id_column = self._origin.id_column
        if id_column is not None and type(id := cells.get(id_column)) is str:
            cells[id_column] = id.strip()
        return self._maker.row(number, cells)

    def _fitted(self, number: int, values: list[Json]) -> list[Json] | Unreadable:
        width = len(self._names)
        if _extent(values) > width:
            return Unreadable(
                f"it has {len(values)} cells and the header has {width}; "
                "put quotes around a cell that holds the delimiter"
            )
        if len(values) < width - len(self._unnamed) and not self._told_of_short_row:
            self._told_of_short_row = True
            where = self._origin.place(number)
            log.info("%s has fewer cells than the header; missing cells count as empty.", where)
        return (values + [""] * width)[:width]


def _names(cells: list[Json]) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in cells]


def _extent(cells: list[Json]) -> int:
    """The width of a row without the empty cells at its end."""
    return max((at for at, name in enumerate(_names(cells), 1) if name), default=0)


def _is_title(names: list[str], below: list[list[Json]]) -> bool:
    """A lone cell above a regular table, rather than above prose with a comma in each line."""
    if len(names) > 1 or len(below) < 2 or len({len(row) for row in below}) > 1:
        return False
    return _extent(below[0]) > 1 and not str(below[0][1]).startswith(" ")


def _is_data(cells: list[Json], rows: list[list[Json]]) -> bool:
    """A row that starts with a number, or shares a value with another row, as `comment` may."""
    if re.fullmatch(r"[\d.]+", str(cells[0])):
        return True
    others = [row for row in rows if row != cells and _extent(row) > 1]
    return any(
        cell and sum(row[at : at + 1] == [cell] for row in others) > 1
        for at, cell in enumerate(cells)
    )
