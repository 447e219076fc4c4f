"""Rows of cells under a header, as in a CSV file or a worksheet."""

import logging
from collections.abc import Iterator
from itertools import chain, islice, repeat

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
    given = names_in(header)
    names = [name or f"column_{at}" for at, name in enumerate(given, 1)]
    origin = find_columns(origin, names, options)
    announce(origin, names)
    names, width = unique_names(names), len(names)
    unnamed = [name for name, own in zip(names, given, strict=True) if not own]
    maker, told_of_short_row = RowMaker(origin, options), False
    if start > sample[0][0]:
        log.info("%s is the header; what stands above it is skipped.", origin.place(start))
    for number, values in chain((line for line in sample if line[0] > start), lines):
        if isinstance(values, Unreadable):
            yield maker.bad_row(number, values.problem)
        elif len(values) > width and extent(values) > width:
            problem = f"it has {len(values)} cells and the header has {width}"
            yield maker.bad_row(
                number, f"{problem}; put quotes around a cell that holds the delimiter"
            )
        elif values != header:  # Files that were joined repeat it.
            if len(values) < width - len(unnamed) and not told_of_short_row:
                told_of_short_row = True
                where = origin.place(number)
                log.info("%s has fewer cells than the header; missing cells count as empty.", where)
            yield maker.row(number, _cells(values, names, unnamed, origin.id_column))


def _cells(
    values: list[Json], names: list[str], unnamed: list[str], id_column: str | None
) -> dict[str, Json]:
    cells = dict(zip(names, chain(values, repeat(""))))  # noqa: B905  The keyword is slow.
    for name in unnamed:
        if cells[name] in ("", None):
            del cells[name]
    if id_column is not None and type(id := cells.get(id_column)) is str:
        cells[id_column] = id.strip()
    return cells
