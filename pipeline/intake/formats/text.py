"""A file as text, whole or line by line, in bounded memory."""

import codecs
import io
from collections.abc import Iterator
from functools import partial
from typing import IO

from pipeline.intake.rows import Unreadable
from pipeline.options.sections import ReadOptions

DAMAGE = "\udcff"
"""Stands for bytes that cannot be decoded, so that they spoil one row and not the file."""
DAMAGED = Unreadable("it holds bytes that do not fit the encoding; mend it, or give --encoding")
_MARK_DAMAGE = "pipeline.mark_damage"
codecs.register_error(_MARK_DAMAGE, lambda error: (DAMAGE, error.end))


def open_text(stream: IO[bytes], encoding: str) -> io.TextIOWrapper:
    """The stream from its start, without a byte order mark and with its line ends as they are."""
    stream.seek(0)
    text = io.TextIOWrapper(stream, encoding, _MARK_DAMAGE, newline="")
    if text.read(1) != "\ufeff":
        text.seek(0)
    return text


def whole_text(text: IO[str], most_chars: int, options: ReadOptions) -> str | Unreadable:
    content = text.read(most_chars + 1)
    if len(content) > most_chars:
        return Unreadable(options.too_large)
    return DAMAGED if DAMAGE in content else content


def numbered_lines(text: IO[str], options: ReadOptions) -> Iterator[tuple[int, str | Unreadable]]:
    """Every line that is not blank, without its line end."""
    limit = options.max_row_chars
    for number, line in enumerate(iter(partial(text.readline, limit + 1), ""), 1):
        if len(line) > limit:
            while line and not line.endswith(("\n", "\r")):
                line = text.readline(1 << 20)
            yield number, Unreadable(options.too_large)
        elif not line.isspace():
            yield number, DAMAGED if DAMAGE in line else line.rstrip("\r\n")
