"""CSV and its relatives."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import IO

from pipeline.errors import UsageError
from pipeline.intake.formats.formula_guard import unguarded_if_ours
from pipeline.intake.formats.grid import SAMPLE_LINES, Header, Line, find_header, table_rows
from pipeline.intake.formats.text import DAMAGE, DAMAGED
from pipeline.intake.rows import Origin, Row, Unreadable
from pipeline.options.sections import ReadOptions

_DELIMITERS = ",\t;|"
# A table of one column gets this delimiter, since its commas are part of the text.
_NO_DELIMITER = "\x1f"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*[\r\n]', re.IGNORECASE)
_LINE_ENDS = ("\n", "\r")
_BROKEN_QUOTES = Unreadable(
    "a quote in it is not closed properly; put the cell in quotes and double each inner one, "
    "or give --quoting none"
)


class _TooLarge(Exception):
    pass


def read_delimited(text: IO[str], head: str, origin: Origin, options: ReadOptions) -> Iterator[Row]:
    # The limit is the whole process's, so it is only ever raised; `_Splitter` keeps our own.
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    header, delimiter, padded = sniff(head, options)
    lines = _Splitter(text, delimiter, padded, options).lines(origin)
    if _EXCEL_HINT.match(head):
        lines = (line for line in lines if line[0] > 1)
    return table_rows(unguarded_if_ours(lines, header), origin, options, delimiter)


def sniff(head: str, options: ReadOptions) -> tuple[Header | None, str, bool]:
    """The likeliest header, the delimiter that gives it, and whether spaces follow that."""
    hint = _EXCEL_HINT.match(head)
    delimiters = options.separator or (hint[1] if hint else _DELIMITERS)
    headers = {}
    for delimiter in delimiters:
        splitter = _Splitter(io.StringIO(head, newline=""), delimiter, False, options)
        if header := find_header(list(islice(splitter.lines(), SAMPLE_LINES)), options):
            headers[delimiter] = header
    if not headers:
        return None, delimiters[0], False
    delimiter, header = max(headers.items(), key=lambda trial: _likelihood(trial[1]))
    if len(header.cells) == 1:
        return header, options.separator or _NO_DELIMITER, False
    return header, delimiter, all(name.startswith(" ") for name in header.cells[1:])


def _likelihood(header: Header) -> tuple[float, ...]:
    """Rank a guess at the delimiter.

    Under a wrong delimiter a table falls into one column, or into rows of unequal width.
    """
    split = len(header.cells) > 1
    regular = split and header.agreement > 0.5
    return regular, header.familiarity, split, header.agreement, len(header.cells)


class _Splitter:
    """Feeds `csv.reader` line by line, so that a huge or broken row costs only that row."""

    def __init__(self, text: IO[str], delimiter: str, padded: bool, options: ReadOptions) -> None:
        self._text = text
        self._delimiter = delimiter
        self._padded = padded
        self._options = options
        self._taken: list[str] = []  # The lines of the row being read.
        self._again: deque[str] = deque()  # Lines that an unclosed quote had swallowed.

    def lines(self, origin: Origin | None = None) -> Iterator[Line]:
        """With an `origin`, this is no trial of a delimiter, and doubtful quotes are refused."""
        number, taken = 1, self._taken
        while True:
            try:
                for cells in self._reader(self._feed()):
                    if len(taken) > 1 and origin and self._has_swallowed_rows(len(cells)):
                        raise UsageError(
                            f"{origin.place(number)} opens a quote that takes in the rows up to "
                            f"line {number + len(taken) - 1}: add --quoting none if quotes are "
                            "part of the text, or --quoting csv if that is one cell."
                        )
                    joined = "".join(cells)
                    is_blank, is_damaged = not joined or joined.isspace(), DAMAGE in joined
                    first, number = number, number + len(taken)
                    # These copies of what may be a very long row are let go before it is used.
                    del joined, taken[:]
                    if not is_blank:
                        yield first, DAMAGED if is_damaged else cells
                return
            except csv.Error:
                yield number, self._loose_cells(taken[0])
                self._again.extendleft(reversed(taken[1:]))
                number += 1
            except _TooLarge:
                last = number + self._skip_row() - 1
                # An unclosed quote looks the same, and takes other rows with it.
                span = (
                    f"it runs to line {last} (is a quote unclosed?) and " if last > number else ""
                )
                yield number, Unreadable(span + self._options.too_large)
                number = last + 1
            taken.clear()

    def _has_swallowed_rows(self, width: int) -> bool:
        """Whether each line of the row just read would be a whole row, if quotes were text."""
        rows = [line.split(self._delimiter) for line in self._taken if line.strip()]
        if self._options.quoting or width < 2 or any(len(row) < width for row in rows):
            return False
        # Prose has commas on any line. So the lines must also start alike, as ids do, or else be
        # several with no space after those commas, which is no guide in Chinese.
        starts = {re.sub(r"\d+", "0", row[0]) for row in rows}
        is_tight = len(rows) > 2 and all(
            len(row) == width and all(re.match("[!-~]", cell) for cell in row[1:]) for row in rows
        )
        return self._delimiter in "\t|" or is_tight or (len(starts) == 1 and "0" in starts.pop())

    def _reader(self, lines: Iterator[str]) -> Iterator[list[str]]:
        return csv.reader(
            lines,
            delimiter=self._delimiter,
            skipinitialspace=self._padded,
            quoting=csv.QUOTE_NONE if self._options.quoting == "none" else csv.QUOTE_MINIMAL,
            strict=True,
        )

    def _feed(self) -> Iterator[str]:
        limit, readline = self._options.max_row_chars, self._text.readline
        taken, again = self._taken, self._again
        size = 0
        while line := again.popleft() if again else readline(limit + 1):
            size = size + len(line) if taken else len(line)
            taken.append(line)
            if size > limit:
                raise _TooLarge
            yield line

    def _loose_cells(self, line: str) -> list[str] | Unreadable:
        """A line that breaks the quoting rules, if it has only one sensible reading."""
        if DAMAGE in line:
            return DAMAGED
        unpadded = re.sub(rf'" +(?={re.escape(self._delimiter)}|[\r\n]*$)', '"', line)
        try:
            return next(self._reader(iter([unpadded])))
        except csv.Error:
            # Written with no quoting at all, as in: 7,"Great" is too strong a word
            cells = line.rstrip("\r\n").split(self._delimiter)
            return _BROKEN_QUOTES if any(cell.count('"') % 2 for cell in cells) else cells

    def _skip_row(self) -> int:
        """Read on to a line end outside quotes, and return how many lines the row had."""
        piece = self._taken[-1]
        quotes = sum(line.count('"') for line in self._taken)
        lines = len(self._taken)
        while piece and (
            (quotes % 2 and self._options.quoting != "none") or not piece.endswith(_LINE_ENDS)
        ):
            lines += piece.endswith(_LINE_ENDS)
            piece = self._text.readline(1 << 20)
            quotes += piece.count('"')
        return lines
