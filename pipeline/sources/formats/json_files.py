"""JSON Lines, a JSON array, and objects printed over several lines."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import IO

from pydantic_core import from_json

from pipeline.contract.schema.walk import Json
from pipeline.errors import UsageError
from pipeline.options import ReadOptions
from pipeline.sources.formats.envelopes import rows_at, rows_path
from pipeline.sources.formats.text import DAMAGE, DAMAGED, numbered_lines
from pipeline.sources.objects import keyed_rows
from pipeline.sources.rows import Origin, Row, Unreadable
from pipeline.sources.values import json_safe

_CHUNK_CHARS = 1 << 16
_TOKEN = re.compile(r'\\.|["\[\]{},]', re.DOTALL)
# An array, or an object whose first line leaves it open and whose second starts no new row.
_SPANS_LINES = re.compile(
    r"(\s*(//|#|```)[^\r\n]*+)*+"  # A comment above it is a bad row of its own.
    r"\s*(\[|\{([^\r\n]*\[)?[ \t]*[\r\n]|\{[^\r\n]*,[ \t]*[\r\n]\s*\")"
)


def read_json(text: IO[str], head: str, name: str, options: ReadOptions) -> Iterator[Row]:
    origin = Origin(name, "line")
    # What wraps the rows is parsed whole, so the limit on one row is not for it.
    whole = options.model_copy(update={"max_document_bytes": 10**12}) if options.rows else options
    if _SPANS_LINES.match(head):
        pieces = _Splitter(origin, whole).pieces(text)
    else:
        pieces = numbered_lines(text, whole)
    values = _parsed(pieces)
    first = list(islice(values, 2))
    path = rows_path([value for _, value in first], name, options)
    if path is None:
        return keyed_rows(chain(first, values), origin, options)
    rows = (row for _, value in chain(first, values) for row in rows_at(value, path))
    return keyed_rows(enumerate(rows, 1), Origin(name, "row"), options)


def _parsed(pieces: Iterator[tuple[int, str | Unreadable]]) -> Iterator[tuple[int, Json]]:
    """A file may hold only strings, but a string among other things is a fragment of a row."""
    only_strings = True
    for number, piece in pieces:
        value = _parse(piece)
        if not isinstance(value, str):
            only_strings = only_strings and number > 1 and isinstance(value, Unreadable)
        elif not only_strings:
            value = None
        yield number, value


def _parse(piece: str | Unreadable) -> Json:
    if isinstance(piece, Unreadable):
        return piece
    with suppress(ValueError, TypeError):
        return from_json(piece, allow_inf_nan=False)
    # Allow what loses nothing: NaN, a raw tab, a comma after the row, a joined file's mark.
    if DAMAGE in piece:
        return DAMAGED
    try:
        return json_safe(json.loads(piece.lstrip("\ufeff").rstrip(", \t"), strict=False))
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
    except (ValueError, RecursionError):
        cause = "a number is too long, or the nesting too deep"
    return Unreadable(f"it is not valid JSON ({cause}); mend or remove it")


class _Splitter:
    """Cuts out the items of one array, or a series of objects, without parsing them.

    A streaming parser would stop at the first broken item, and hold a huge one whole.
    """

    def __init__(self, origin: Origin, options: ReadOptions) -> None:
        self._origin = origin
        self._options = options
        self._depth = 0
        self._quoted = False
        self._in_array = False
        self._line = 1  # Where the text read so far ends.
        self._first_line = 1  # Where the current item starts.
        self._parts: list[str] = []
        self._size = 0

    def pieces(self, text: IO[str]) -> Iterator[tuple[int, str | Unreadable]]:
        while chunk := text.read(_CHUNK_CHARS):
            if (len(chunk) - len(chunk.rstrip("\\"))) % 2:
                chunk += text.read(1)  # Keep an escape in one piece.
            start = 0
            for end, resume in self._cuts(chunk):
                self._keep(chunk[start:end])
                start = resume
                if self._size:
                    yield self._first_line, self._take()
            self._keep(chunk[start:])
        if self._depth or self._size:
            raise self._broken(
                "a bracket or quote from here on is unmatched, or the end is missing"
            )

    def _cuts(self, chunk: str) -> Iterator[tuple[int, int]]:
        """Where an item ends, and where the next may start."""
        for match in _TOKEN.finditer(chunk):
            token = match[0]
            if token == '"':
                self._quoted = not self._quoted
            elif self._quoted:
                continue
            elif token in "[{":
                if self._in_array and not self._depth:
                    raise self._broken("more follows the end of the array")
                self._depth += 1
                if self._depth == 1 and token == "[":
                    self._in_array = True
                    yield match.span()
            elif token in "]}":
                self._depth -= 1
                if not self._depth:
                    yield match.span() if self._in_array else (match.end(), match.end())
            elif token == "," and self._depth == int(self._in_array):
                yield match.span()

    def _keep(self, part: str) -> None:
        self._line += part.count("\n")
        if not self._size and (part := part.lstrip()):
            self._first_line = self._line - part.count("\n")
        self._size += len(part)
        if self._size <= self._options.max_row_chars:
            self._parts.append(part)

    def _take(self) -> str | Unreadable:
        fits = self._size <= self._options.max_row_chars
        piece = "".join(self._parts) if fits else Unreadable(self._options.too_large)
        self._parts, self._size = [], 0
        return piece

    def _broken(self, cause: str) -> UsageError:
        return UsageError(
            f"{self._origin.place(self._first_line)} is not valid JSON ({cause}): "
            "give one array of objects, or one object a line."
        )
