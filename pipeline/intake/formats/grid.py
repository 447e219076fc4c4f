"""Rows of cells under a header, as in a CSV file or a worksheet."""

import logging
from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from statistics import mode
from typing import NamedTuple, TypeAlias

from pipeline.contract.schema.walk import Json
from pipeline.errors import UsageError
from pipeline.intake.columns.decimal_marks import DecimalMarkCheck
from pipeline.intake.columns.detection import NoTextColumn, familiarity, find_columns
from pipeline.intake.columns.first_rows import FirstRows, first_rows, word_count
from pipeline.intake.documents import RowMaker
from pipeline.intake.rows import Origin, Row, Unreadable
from pipeline.options.sections import ReadOptions
from pipeline.store.cells import named, normal_name, unique_names

log = logging.getLogger("pipeline")

Line: TypeAlias = tuple[int, list[Json] | Unreadable]
"""A row's number and its cells. Empty rows are left out."""

SAMPLE_LINES = 30


def table_rows(
    lines: Iterator[Line], origin: Origin, options: ReadOptions, delimiter: str | None = None
) -> Iterator[Row]:
    sample = first_rows(lines)
    if not sample:
        return
    options.warn_if_given(["rows"], "for a file that is not JSON")
    header, body = _split(sample, origin, options)
    given = names_in(header)
    own = [name or f"column_{at}" for at, name in enumerate(given, 1)]
    names, width = unique_names(own), len(own)
    unnamed = [name for name, written in zip(names, given, strict=True) if not written]
    rows = [
        _cells(values, names, unnamed, None)
        for _, values in body
        if isinstance(values, list) and values != header
    ]
    origin = _with_columns(origin, own, rows, options)
    maker, told_of_short_row = RowMaker(origin, options), False
    numbers = DecimalMarkCheck(names, rows, options)
    for number, values in chain(body, lines):
        if isinstance(values, Unreadable):
            yield maker.bad_row(number, values.problem)
        elif len(values) > width and extent(values) > width:
            problem = f"it has {len(values)} cells and the header has {width}"
            yield maker.bad_row(
                number, f"{problem}; put quotes around a cell that holds the delimiter"
            )
        elif values != header or options.header_rows == 0:  # Files that were joined repeat it.
            if len(values) < width - len(unnamed) and not told_of_short_row:
                told_of_short_row = True
                where = origin.place(number)
                log.info("%s has fewer cells than the header; missing cells count as empty.", where)
            cells = _cells(values, names, unnamed, origin.id_column)
            numbers.note(number, cells)
            yield maker.row(number, cells)
    numbers.finish(origin, delimiter)


def _split(
    sample: list[Line], origin: Origin, options: ReadOptions
) -> tuple[list[Json], list[Line]]:
    """The columns' names, and the lines that hold data."""
    if options.header_rows == 0:
        rows = [cells for _, cells in sample if isinstance(cells, list)]
        return [str(at + 1) for at in range(mode(map(len, rows or [[""]])))], sample
    header = find_header(sample[:SAMPLE_LINES], options)
    if header is None:
        number, unreadable = sample[0]
        assert isinstance(unreadable, Unreadable)
        raise UsageError(f"{origin.place(number)} cannot be the header: {unreadable.problem}.")
    if header.number > sample[0][0]:
        log.info("%s is the header; what stands above it is skipped.", origin.place(header.number))
    if header.height > 1 and options.header_rows is None:
        note = "%s has a header of %d rows; if that is wrong, give --header-rows 1."
        log.info(note, origin.name, header.height)
    return header.cells, [line for line in sample if line[0] >= header.number][header.height :]


def _with_columns(
    origin: Origin, names: list[str], rows: list[dict[str, Json]], options: ReadOptions
) -> Origin:
    """Find the columns, and refuse a first row that seems to be no header."""
    if options.header_rows is not None:
        return find_columns(origin, names, rows, options)
    sample, unique = FirstRows(rows), unique_names(names)
    text = unique.index(sample.wordiest(unique) or unique[0])
    headless = f"--header-rows 0 --text-field {text + 1}"
    if len(names) == 1 and origin.unit == "line":
        headless = "--input-format lines"
    # Above a column of numbers or dates, a header has a word and data has one more of them.
    above = [names[unique.index(key)] for key in sample.filled if not sample.wordiest([key])]
    is_data = above and not any(map(word_count, above)) and word_count(names[text]) > 1
    is_asked = any(named(name, names) for name in options.text_field if not name.isdecimal())
    if is_data and not is_asked and not familiarity(names, ReadOptions(), strict=True):
        raise UsageError(
            f"{origin.name} seems to have no header, as its first row is like the others: "
            f"give {headless}."
        )
    try:
        return find_columns(origin, names, rows, options)
    except NoTextColumn as error:
        if any(map(word_count, above)):
            raise
        raise UsageError(f"{error} If the first row is no header, give {headless}.") from None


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


class Header(NamedTuple):
    number: int
    cells: list[Json]
    familiarity: int
    agreement: float
    """The share of the rows below that have as many cells."""
    height: int
    """How many rows it takes."""


def find_header(sample: Sequence[Line], options: ReadOptions) -> Header | None:
    """The first row that spans the table, unless a later one plainly has better names."""
    numbers = [number for number, cells in sample if isinstance(cells, list)]
    rows = [cells for _, cells in sample if isinstance(cells, list)]
    if not rows:
        return None
    spanning = (at for at, cells in enumerate(rows) if not _is_preamble(cells, rows[at + 1 :]))
    first = next(spanning)
    scores = {
        at: familiarity(names_in(cells), options, strict=True)
        for at, cells in enumerate(rows)
        if at == first or _may_be_header(cells, rows[at + 1 :], rows)
    }
    height = (
        options.header_rows if options.header_rows is not None else _survey_height(rows[first:])
    )
    best = first if height is not None else max(scores, key=scores.__getitem__)
    cells, below = rows[best], rows[best + 1 :]
    agreement = sum(len(row) == len(cells) for row in below) / len(below) if below else 1
    known = familiarity(names_in(cells), options)
    return Header(numbers[best], cells, known, agreement, 1 if height is None else height)


def names_in(cells: list[Json]) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in cells]


def extent(cells: list[Json]) -> int:
    """The width of a row without the empty cells at its end."""
    return max((at for at, name in enumerate(names_in(cells), 1) if name), default=0)


def _survey_height(rows: list[list[Json]]) -> int | None:
    """Qualtrics and SurveyMonkey put each question's wording, or its kind, under the names."""
    names, second, third = (names_in(cells) for cells in [*rows, [], []][:3])
    for height, cells in ((3, third), (2, second)):
        if any(cell.startswith('{"ImportId"') for cell in cells):
            return height
    restyled = [a for a, b in zip(names, second, strict=False) if a != b and named(a, [b])]
    is_survey = "Open-Ended Response" in second or {"ResponseId", "StartDate"} & set(restyled)
    return 2 if is_survey else None


def _is_preamble(cells: list[Json], below: list[list[Json]]) -> bool:
    """Narrower than the rows below. A comma with a space after it is prose, and adds no width."""
    if len(below) < 2 or "text" in map(normal_name, names_in(cells)):
        return False
    widths = [sum(not str(cell).startswith(" ") for cell in row[: extent(row)]) for row in below]
    return extent(cells) < mode(reversed(widths))


def _may_be_header(cells: list[Json], below: list[list[Json]], rows: list[list[Json]]) -> bool:
    """Whether a row may be the header.

    A header is neither a title nor a row of data that holds a word such as `comment`.
    """
    if sum(map(bool, names_in(cells))) == 1:
        return not _is_preamble(cells, below)
    if str(cells[0]).isdigit():
        return False
    others = [row for row in rows if row != cells and extent(row) > 1]
    return not any(
        cell and row[at : at + 1] == [cell] for at, cell in enumerate(cells) for row in others
    )
