"""A file's lines, in bounded memory."""

from collections.abc import Iterator
from typing import IO

from pipeline.options import ReadOptions
from pipeline.sources.formats.encoding import DAMAGE, DAMAGED
from pipeline.sources.rows import Unreadable


def numbered_lines(text: IO[str], options: ReadOptions) -> Iterator[tuple[int, str | Unreadable]]:
    """Every line that is not blank, without its line end."""
    limit = options.max_row_chars
    for number, line in enumerate(iter(lambda: text.readline(limit + 1), ""), 1):
        if len(line) > limit:
            while line and not line.endswith(("\n", "\r")):
                line = text.readline(1 << 20)
            yield number, Unreadable(options.too_large)
        elif not line.isspace():
            yield number, DAMAGED if DAMAGE in line else line.rstrip("\r\n")
