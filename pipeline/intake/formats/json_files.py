"""JSON Lines, a JSON array, and objects printed over several lines."""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import IO

from pydantic_core import from_json

from pipeline.contract.schema.walk import Json
from pipeline.errors import UsageError
from pipeline.intake.columns.detection import flags_for, text_names
from pipeline.intake.columns.dotted_paths import leaves, values_at
from pipeline.intake.columns.first_rows import SAMPLE_ROWS, FirstRows, word_count
from pipeline.intake.formats.text import DAMAGE, DAMAGED, numbered_lines
from pipeline.intake.objects import keyed_rows
from pipeline.intake.rows import Origin, Row, Unreadable, json_safe
from pipeline.options.sections import ReadOptions
from pipeline.store.cells import listed, named, quoted

log = logging.getLogger("pipeline")

_CHUNK_CHARS = 1 << 16
_TOKEN = re.compile(r'\\.|["\[\]{},]', re.DOTALL)
# An array, or an object whose first line leaves it open and whose second starts no new row.
_SPANS_LINES = re.compile(
    r"(\s*(//|#|```)[^\r\n]*+)*+"  # A comment above it is a bad row of its own.
    r"\s*(\[|\{([^\r\n]*\[)?[ \t]*[\r\n]|\{[^\r\n]*,[ \t]*[\r\n]\s*\")"
)

_WORDS_IN_STATUS = 2


def read_json(text: IO[str], head: str, origin: Origin, options: ReadOptions) -> Iterator[Row]:
    # What wraps the rows is parsed whole, so the limit on one row is not for it.
    whole = options.model_copy(update={"max_document_bytes": 10**12}) if options.rows else options
    if _SPANS_LINES.match(head):
        pieces = _Splitter(origin, whole).pieces(text)
    else:
        pieces = numbered_lines(text, whole)
    values = _parsed(pieces)
    first = list(islice(values, 2))
    path = rows_path([value for _, value in first], origin.name, options)
    if path is None:
        return keyed_rows(chain(first, values), origin, options)
    rows = (row for _, value in chain(first, values) for row in rows_at(value, path))
    return keyed_rows(enumerate(rows, 1), origin._replace(unit="row"), options)


def _parsed(pieces: Iterator[tuple[int, str | Unreadable]]) -> Iterator[tuple[int, Json]]:
    """Parse each piece of a file as a row.

    A file may hold only strings, but a string among other things is a fragment of a row.
    """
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


def rows_path(first: list[Json], name: str, options: ReadOptions) -> str | None:
    """Find where the rows are, going by a file's first two values.

    None if those are rows themselves.
    """
    if not first or not isinstance(value := first[0], dict):
        return options.rows
    lists = {
        path: [row for row in rows[:SAMPLE_ROWS] if isinstance(row, dict) and row]
        for path, rows in leaves(value)
        if isinstance(rows, list) and rows and isinstance(rows[0], dict) and rows[0]
    }
    if options.rows:
        if any(isinstance(found, list | dict) for found in values_at(first, options.rows)):
            return options.rows
        raise _refusal(f"{name} has no rows at {quoted(options.rows)}", lists, options)
    if not options.text_field and not first[1:] and _is_keyed(value):
        raise UsageError(
            f"{name} keeps its rows under keys: save them as an array, which in pandas is "
            'to_json(orient="records").'
        )
    texts = options.text_field or ["text"]
    if not lists or any([*values_at(value, text)] for text in texts):
        return None
    has_id = named(options.id_field or "id", value)
    if len(first) == 1 and not has_id and len(keys := [key for key in lists if key in value]) == 1:
        log.info("%s: the rows are those under %s.", name, quoted(keys[0]))
        return keys[0]
    if _are_rows(first, lists, bool(has_id)):
        return None
    raise _refusal(f"{name} keeps its rows inside an object", lists, options)


def _is_keyed(value: dict[str, Json]) -> bool:
    """Objects of one shape, such as rows under their ids or columns of numbered cells."""
    shapes = {tuple(each) if isinstance(each, dict) else () for each in value.values()}
    if len(shapes) != 1 or len(value) < 2 or not (keys := shapes.pop()):
        return False
    return all(map(str.isdecimal, keys)) or (bool(text_names(keys)) and not text_names(value))


def _are_rows(first: list[Json], lists: dict[str, list[Json]], has_id: bool) -> bool:
    """Whether these objects are the rows themselves, and no wrapper.

    A wrapper may have a text's name too, for a status such as `ok` or a feed's description.
    """
    own = text_names(key for key, value in first[0].items() if not isinstance(value, dict | list))
    if not own:
        return len(first) > 1
    samples = map(FirstRows, lists.values())
    if not any(sample.is_prose(name) for sample in samples for name in sample.filled):
        return True
    said = first[0][own[0]]
    is_status = word_count(said) <= _WORDS_IN_STATUS
    if first[1:]:
        is_repeated = isinstance(first[1], dict) and first[1].get(own[0]) == said
        return has_id or not (is_status and is_repeated)
    return not is_status and (has_id or own != ["description"])


def rows_at(value: Json, path: str) -> Iterator[Json]:
    """Return the rows at a path. A feed with one entry may give it without the list around it."""
    for found in [value] if isinstance(value, Unreadable) else values_at(value, path):
        if found is not None:
            yield from found if isinstance(found, list) else [found]


def _refusal(cause: str, lists: dict[str, list[Json]], options: ReadOptions) -> UsageError:
    if not lists:
        return UsageError(f"{cause}: remove --rows.")
    path = max(lists, key=lambda path: FirstRows(lists[path]).word_count)
    others = f" It has lists at {listed(list(lists))}." if len(lists) > 1 else ""
    flags = f"--rows {quoted(path)} {flags_for(lists[path], options)}"
    return UsageError(f"{cause}: give {flags}.{others}")
