"""Rows of cells under a header, as in a CSV file or a worksheet."""

import logging
from collections.abc import Iterator
from itertools import chain, islice

from pipeline.contract.schema.walk import Json
from pipeline.errors import UsageError
from pipeline.options import ReadOptions
from pipeline.sources.columns import announce, find_columns, unique_names
from pipeline.sources.documents import RowMaker
from pipeline.sources.formats.header_row import SAMPLE_LINES, Line, extent, find_header, names_in
from pipeline.sources.rows import Origin, Row, Unreadable

log = logging.getLogger("pipeline")


def table_rows(lines: Iterator[Line], origin: Origin, options: ReadOptions) -> Iterator[Row]:
    sample = list(islice(lines, SAMPLE_LINES))
    if not sample:
        return
    found = find_header(sample, options)
    start, header = (found.number, found.cells) if found else sample[0]
    if isinstance(header, Unreadable):
        raise UsageError(f"{origin.place(start)} cannot be the header: {header.problem}.")
    table = _Table(origin, header, options)
    if start > sample[0][0]:
        log.info("%s is the header; what stands above it is skipped.", origin.place(start))
    for number, cells in chain((line for line in sample if line[0] > start), lines):
        if cells != header:  # Files that were joined repeat it.
            yield table.row(number, cells)


class _Table:
    def __init__(self, origin: Origin, header: list[Json], options: ReadOptions) -> None:
        given = names_in(header)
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
        if extent(values) > width:
            return Unreadable(
                f"it has {len(values)} cells and the header has {width}; "
                "put quotes around a cell that holds the delimiter"
            )
        if len(values) < width - len(self._unnamed) and not self._told_of_short_row:
            self._told_of_short_row = True
            where = self._origin.place(number)
            log.info("%s has fewer cells than the header; missing cells count as empty.", where)
        return (values + [""] * width)[:width]
