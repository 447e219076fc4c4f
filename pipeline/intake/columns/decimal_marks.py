"""Numbers in a table's text, where `1.200` and `1,200` each have two readings."""

import re

from pipeline.contract.schema.walk import Json
from pipeline.errors import UsageError
from pipeline.intake.rows import Origin
from pipeline.options.sections import ReadOptions
from pipeline.store.cells import named, quoted


def _number(decimal: str, thousands: str) -> re.Pattern[str]:
    # A plain space groups digits only before a fraction: `555 123 456` may be a phone number.
    gap = rf"[{thousands}'’\u00a0\u202f]|[ ](?=[\d ]+[{decimal}])"
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{gap})\d{{2,3}})*(?:{gap})\d{{3}}"
    is_no_address = r"(?!(?:\d+\.){3}\d+$)"
    return re.compile(rf"{is_no_address}(-?(?:{grouped}|\d+))(?:[{decimal}](\d+))?", re.A)


_NUMBERS = {"point": _number(".", ","), "comma": _number(",", ".")}
_LONGEST_NUMBER = 40


def plain_number(written: str, mark: str) -> str | None:
    """Rewrite `1.200,5` as `1200.5`. None if it is no number with this decimal mark."""
    if len(written) > _LONGEST_NUMBER or not (number := _NUMBERS[mark].fullmatch(written)):
        return None
    whole = re.sub(r"[^\d-]", "", number[1])
    return f"{whole}.{number[2]}" if number[2] else whole


def _marks(value: Json) -> set[str]:
    """The decimal marks with which a cell is a number. A blank or a typed number fits both."""
    written = value.strip() if isinstance(value, str) else ""
    if not written or written.isdecimal():
        return set(_NUMBERS)
    return {mark for mark in _NUMBERS if plain_number(written, mark)}


class DecimalMarkCheck:
    """Stops at a column of numbers that would be misread without `--decimal-mark`."""

    def __init__(
        self, names: list[str], sample: list[dict[str, Json]], options: ReadOptions
    ) -> None:
        wanted = () if options.decimal_mark else (*options.context_field, *options.column)
        # For each column that holds only numbers so far, the marks that all of them fit.
        self._fitting = {name: set(_NUMBERS) for each in wanted for name in named(each, names)}
        self._examples: dict[str, tuple[int, str]] = {}
        cells = [cell for row in sample for cell in row.values() if wanted]
        self._seen = {min(marks) for marks in map(_marks, cells) if len(marks) == 1}

    def note(self, number: int, cells: dict[str, Json]) -> None:
        for name in list(self._fitting):
            if isinstance(value := cells.get(name), str) and value.isdecimal():
                continue
            if not (marks := _marks(value)):
                del self._fitting[name]
                continue
            self._fitting[name] &= marks
            if isinstance(value, str) and ("," in value or "." in value):
                _, example = self._examples.get(name, (0, ""))
                if not example or ("," in value and "," not in example):
                    self._examples[name] = number, value

    def finish(self, origin: Origin, delimiter: str | None) -> None:
        """Where commas part the cells, or other columns have points, `1.200` is 1.2."""
        is_point_usual = "comma" not in self._seen and ("point" in self._seen or delimiter == ",")
        for name, (number, example) in self._examples.items():
            if (marks := self._fitting.get(name)) is None:
                continue
            if "," in example or marks == {"comma"} or ("comma" in marks and not is_point_usual):
                raise UsageError(
                    f"{origin.place(number)} has {example!r} in {quoted(name)}, and the decimal "
                    "mark is not guessed: add --decimal-mark comma if numbers are written as "
                    "1.234,5, or --decimal-mark point for 1,234.5."
                )
