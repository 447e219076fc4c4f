"""Finding a table's header, which may stand below a title, a comment or some metadata."""

from collections.abc import Sequence
from statistics import mode
from typing import NamedTuple, TypeAlias

from pipeline.contract.schema.walk import Json
from pipeline.options import ReadOptions
from pipeline.sources.columns.detection import familiarity
from pipeline.sources.columns.names import named, normal_name
from pipeline.sources.rows import Unreadable

Line: TypeAlias = tuple[int, list[Json] | Unreadable]
"""A row's number and its cells. Empty rows are left out."""

SAMPLE_LINES = 30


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
    """A header is neither a title nor a row of data that holds a word such as `comment`."""
    if sum(map(bool, names_in(cells))) == 1:
        return not _is_preamble(cells, below)
    if str(cells[0]).isdigit():
        return False
    others = [row for row in rows if row != cells and extent(row) > 1]
    return not any(
        cell and row[at : at + 1] == [cell] for at, cell in enumerate(cells) for row in others
    )
