"""A reader for JSON with the slips that have one reading. It never completes or skips a value."""

import json
import re
from typing import NamedTuple

from pipeline.contract.parsing.strings import OPENING_QUOTES, read_quoted
from pipeline.contract.parsing.syntax import (
    INVISIBLE,
    MAX_DEPTH,
    NUMBER,
    JsonSyntaxError,
    fingerprint,
    to_number,
)
from pipeline.contract.schema.walk import Json

_FULL_WIDTH = dict(zip("｛｝［］：，", "{}[]:,", strict=True))
_JSON_WORDS = {"true": True, "false": False, "null": None}
_PYTHON_WORDS = {"True": True, "False": False, "None": None}

_SPACE = re.compile(r"[ \t\r\n]+")
_ODD_SPACE = re.compile(rf"[\s{INVISIBLE}]+")
_COMMENT = re.compile(r"(?://|#)[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_OMISSION = re.compile(r"[/*#\s]*+(?:\.\.\.|…)")
_NUMBER = re.compile(rf"{NUMBER}(?![\w.])")
_WORD = re.compile(r"[\w$][\w$-]*")
_LAST_TOKEN = re.compile(r"[\w.+/\\-]*+\s*+(?:\Z|```)")
_LOST_PATH = re.compile(r"(?<![A-Za-z])[A-Za-z]:[\b\f\n\r\t]")

_ESCAPED_OPENING = re.compile(r'(?:[{\[\s]|\\++[nrt]){1,200}+(\\++)"')
_BRACKET_OR_QUOTE = re.compile(r'\\++"?|["{}\[\]｛｝［］]')
_MAX_ESCAPING_BACKSLASHES = 15


class Parsed(NamedTuple):
    value: Json
    end: int
    mends: dict[str, int]
    """Each mend, with the offset at which it was first needed. Empty for well-formed JSON."""


def read_value(text: str, start: int = 0) -> Parsed:
    """Read the one value that begins at `start`. Raises JsonSyntaxError."""
    if escaped := _ESCAPED_OPENING.match(text, start):
        return _read_over_escaped(text, start, len(escaped[1]))
    return _Reader(text, start).read()


def read_whole(text: str) -> Parsed | None:
    """The value, if the text is one value and nothing else but a fence."""
    text = text.strip()
    if text.startswith("```") and text.endswith("```"):
        text = text[3:-3].removeprefix("json").strip()
    try:
        parsed = read_value(text)
    except JsonSyntaxError:
        return None
    return parsed if parsed.end == len(text) else None


def closing_offset(text: str, start: int, stop: int, backslashes: int = 0) -> int | None:
    """Where the bracket at `start` is closed, by counting. `backslashes` precede each quote."""
    depth, in_string = 0, False
    for match in _BRACKET_OR_QUOTE.finditer(text, start, stop):
        token = match[0]
        if token[-1] == '"':
            in_string ^= (len(token) - 1) % (2 * backslashes + 2) == backslashes
        elif not in_string and token[0] != "\\":
            depth += 1 if token in "{[｛［" else -1
            if depth == 0:
                return match.end()
    return None


def _read_over_escaped(text: str, start: int, backslashes: int) -> Parsed:
    """Read `{\\"a\\": 1}`: the inside of a JSON string, with or without the quotes around it."""
    surplus = JsonSyntaxError("the quotes around keys and strings must not be escaped", start)
    if backslashes > _MAX_ESCAPING_BACKSLASHES:
        raise surplus
    end = closing_offset(text, start, len(text), backslashes)
    if end is None:
        raise JsonSyntaxError("a bracket is never closed", len(text), "cut_off")
    try:
        inside = json.loads(f'"{text[start:end]}"', strict=False)
    except ValueError:
        raise surplus from None
    if (parsed := read_whole(inside)) is None:
        raise surplus
    return Parsed(parsed.value, end, dict.fromkeys(["over_escaped", *parsed.mends], start))


class _Reader:
    def __init__(self, text: str, start: int) -> None:
        self._text = text
        self._position = start
        self._mends: dict[str, int] = {}
        self._has_lost_path = False

    def read(self) -> Parsed:
        value = self._value(depth=0)
        # Beside `C:\Work`, the well-formed `D:\new` hardly holds a line break.
        if "literal_backslashes" in self._mends and self._has_lost_path:
            raise JsonSyntaxError("write each literal backslash twice", self._position)
        return Parsed(value, self._position, self._mends)

    def _value(self, depth: int) -> Json:
        mark = self._peek()
        if mark in ("{", "[", "(") and depth >= MAX_DEPTH:
            raise JsonSyntaxError(f"values are nested more than {MAX_DEPTH} deep", len(self._text))
        if self._take("{"):
            return self._object(depth + 1)
        if self._take("["):
            return self._items("]", depth + 1)
        if self._take("("):
            return self._tuple(depth + 1)
        if mark and mark in OPENING_QUOTES:
            return self._string()
        return self._literal()

    def _object(self, depth: int) -> dict[str, Json]:
        members: dict[str, Json] = {}
        closed = self._take("}")
        while not closed:
            key_position, key = self._position, self._key()
            if not self._take(":"):
                raise self._expected("a colon")
            value = self._value(depth)
            if key in members and fingerprint(members[key]) != fingerprint(value):
                problem = f"the key {key!r} is given twice, with different values"
                raise JsonSyntaxError(problem, key_position, "duplicate_key")
            members[key] = value
            closed = self._close_or_continue("}")
        return members

    def _items(self, closer: str, depth: int) -> list[Json]:
        items = []
        closed = self._take(closer)
        while not closed:
            items.append(self._value(depth))
            closed = self._close_or_continue(closer)
        return items

    def _tuple(self, depth: int) -> list[Json]:
        self._note("python_literals")
        start = self._position
        items = self._items(")", depth)
        # `(5)` is no tuple: it may be 5, or an accountant's -5.
        if len(items) == 1 and not self._text[start : self._position - 1].rstrip().endswith(","):
            raise JsonSyntaxError("JSON has no parentheses", start - 1)
        return items

    def _close_or_continue(self, closer: str) -> bool:
        if self._take(closer):
            return True
        comma_position = self._position
        if not self._take(","):
            raise self._expected(f"a comma or {closer}")
        if closed := self._take(closer):
            self._mends.setdefault("trailing_comma", comma_position)
        return closed

    def _key(self) -> str:
        if (mark := self._peek()) and mark in OPENING_QUOTES:
            return self._string(is_key=True)
        if not (word := _WORD.match(self._text, self._position)):
            raise self._expected("a key in double quotes")
        self._note("unquoted_keys")
        self._position = word.end()
        return word[0]

    def _string(self, *, is_key: bool = False) -> str:
        value, end, mends = read_quoted(self._text, self._position, is_key=is_key)
        for mend in mends:
            self._note(mend)
        self._has_lost_path |= bool(_LOST_PATH.search(value))
        self._position = end
        return value

    def _literal(self) -> Json:
        if number := _NUMBER.match(self._text, self._position):
            try:
                value = to_number(number[0])
            except ValueError:
                raise JsonSyntaxError("this number is too large", self._position) from None
            self._position = number.end()
            return value
        word = _WORD.match(self._text, self._position)
        if not word or not (word[0] in _JSON_WORDS or word[0] in _PYTHON_WORDS):
            raise self._expected("a string, number, object, list, true, false or null")
        if word[0] in _PYTHON_WORDS:
            self._note("python_literals")
        self._position = word.end()
        return _JSON_WORDS.get(word[0], _PYTHON_WORDS.get(word[0]))

    def _take(self, mark: str) -> bool:
        if self._peek() != mark:
            return False
        if self._text[self._position] != mark:
            self._note("full_width_punctuation")
        self._position += 1
        return True

    def _peek(self) -> str:
        """Skip space and comments, and give the next character in its ASCII form."""
        while True:
            mark = self._text[self._position : self._position + 1]
            if not mark or not (mark.isspace() or mark in "/#" or mark in INVISIBLE):
                return _FULL_WIDTH.get(mark, mark)
            if not (gap := self._gap()):
                return mark
            self._position = gap.end()

    def _gap(self) -> re.Match[str] | None:
        if space := _SPACE.match(self._text, self._position):
            return space
        if space := _ODD_SPACE.match(self._text, self._position):
            self._note("invisible_characters")
            return space
        if comment := _COMMENT.match(self._text, self._position):
            if _OMISSION.match(comment[0]):
                raise JsonSyntaxError(
                    "a comment stands for items that were left out", self._position
                )
            self._note("comments")
        return comment

    def _note(self, mend: str) -> None:
        self._mends.setdefault(mend, self._position)

    def _expected(self, what: str) -> JsonSyntaxError:
        if last := _LAST_TOKEN.match(self._text, self._position):
            end = last.end() - 3 if last[0].endswith("```") else last.end()
            return JsonSyntaxError("the JSON value is not finished", end, "cut_off")
        return JsonSyntaxError(f"expected {what}", self._position)
