"""Reading a quoted string whose writer may have escaped neither quotes nor backslashes."""

import re
from typing import NamedTuple

from pipeline.contract.parsing.syntax import INVISIBLE, JsonSyntaxError

OPENING_QUOTES = "\"'“‘"

_MAX_INNER_QUOTES = 64
_GAP = rf"[\s{INVISIBLE}]*+"
_NEXT_MEMBER = (
    r"""["'“‘{}\[\]()｛｝［］#/…]|\.\.\.|\Z|```"""
    rf"|(?:-?[0-9][0-9.eE+-]*+|true|false|null|True|False|None){_GAP}(?:[,，\]］)#/]|\Z)"
    rf"|[\w$-]++{_GAP}(?:[:：]|\Z)"
)
# A quote ends its string only where JSON can go on. `"see "#general" now"` holds no comment.
_AFTER_STRING = re.compile(
    rf"{_GAP}(?:\Z|[}}\]｝］]|\){_GAP}[,}}\]]|[,，]{_GAP}(?:{_NEXT_MEMBER})|/\*[^\"]*?\*/)"
    r'|\s*+(?://|#)[^"\n]*+(?:\n|\Z)'
    r'|\s++(?://|#)(?:[^"\n]*+"[^"\n]*+"){1,4}[^"\n]*+\n'
    r'|\s++(?:"|/\*|```)'
)
_UP_TO_QUOTE = {
    opening: re.compile(rf"(?:[^\\{marks}]++|\\.)*+[{marks}]", re.DOTALL)
    for opening, marks in {'"': '"', "'": "'", "“": "“”", "‘": "’"}.items()
}

# The inner quotes that cannot be the remains of a lost delimiter.
_QUOTATION = r"""["“](?![\s,;:、，；：)\]}|+])[^"“”]++(?<!\s)["”]"""
_INCH_MARK = r'(?<=[0-9])"(?!\s*[,:，：、;])'
_APOSTROPHE = r"(?<=\w)['’](?=\w)"
_SINGLE_QUOTATION = r"(?<!\w)['‘](?=\w)[^'‘’]++(?<!\s)['’]"
_HARMLESS_DOUBLE = re.compile(f"{_QUOTATION}|{_INCH_MARK}")
_HARMLESS_SINGLE = re.compile(f"{_APOSTROPHE}|{_SINGLE_QUOTATION}")

_ESCAPE = re.compile(
    r"\\(?:u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
    r"|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|U000[0-9a-fA-F]{5}|.)",
    re.DOTALL,
)
_SHORT_ESCAPES = dict(zip("\"'\\/bfnrt", "\"'\\/\b\f\n\r\t", strict=True))
# It ends at a file's extension, and spans a space only as in `Program Files`.
_WINDOWS_PATH = (
    r"(?:(?<![A-Za-z])[A-Za-z]:|%\w++%|(?<![\w\\])\\\\[\w.$-]++|(?<![\w.])\.\.?)"
    r"(?:\\(?!u[0-9a-fA-F]{4})\.?(?:[\w$~()-]| (?=[A-Z(]))++)++"
)
_PATH_OR_ESCAPE = re.compile(f"(?P<path>{_WINDOWS_PATH})|{_ESCAPE.pattern}", re.DOTALL)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f]")


class Quoted(NamedTuple):
    value: str
    end: int
    mends: list[str]


def read_quoted(text: str, start: int, *, is_key: bool = False) -> Quoted:
    """Read the string that opens at `start`. It must have exactly one reading."""
    opening = text[start]
    end, has_inner_quotes = _find_end(text, start, is_key)
    body = text[start + 1 : end - 1]
    mends = [] if opening == '"' else ["single_quotes" if opening == "'" else "curly_quotes"]
    if has_inner_quotes or opening == "“":
        if not _inner_quotes_are_harmless(body, opening):
            raise _stray_quote(text, start)
        if has_inner_quotes:
            mends.append("inner_quotes")
    if _CONTROL_CHARACTER.search(body):
        mends.append("control_characters")
    if "\\" in body:
        body = _unescape(body, start, mends)
    return Quoted(body, end, mends)


def _find_end(text: str, start: int, is_key: bool) -> tuple[int, bool]:
    """The offset after the closing quote, and whether others of its kind came before it."""
    up_to_quote = _UP_TO_QUOTE[text[start]]
    position, nested, inner = start + 1, 0, 0
    while inner <= _MAX_INNER_QUOTES and (match := up_to_quote.match(text, position)):
        position = match.end()
        if text[position - 1] == "“":
            nested += 1
        elif nested:
            nested -= 1
        elif is_key or text[start] == "“" or _AFTER_STRING.match(text, position):
            return position, inner > 0
        else:
            inner += 1
    if inner:
        raise _stray_quote(text, start)
    raise JsonSyntaxError("a string is never closed", len(text), "cut_off")


def _stray_quote(text: str, start: int) -> JsonSyntaxError:
    first_quote = _UP_TO_QUOTE[text[start]].match(text, start + 1)
    return JsonSyntaxError(
        "a quote inside a string needs a backslash, and one that ends it needs a comma and "
        "the next item, or a closing bracket, after it",
        first_quote.end() - 1 if first_quote else start,
    )


def _inner_quotes_are_harmless(body: str, opening: str) -> bool:
    bare = _ESCAPE.sub("_", body)
    if opening in '"“':
        return '"' not in _HARMLESS_DOUBLE.sub("", bare)
    return ("'" if opening == "'" else "’") not in _HARMLESS_SINGLE.sub("", bare)


def _unescape(body: str, start: int, mends: list[str]) -> str:
    is_python = "single_quotes" in mends
    escapes = set(_ESCAPE.findall(body))
    if any(_meaning(escape, is_python) is None for escape in escapes):
        mends.append("literal_backslashes")
        return _PATH_OR_ESCAPE.sub(lambda match: _among_literal_backslashes(match, start), body)
    if "\\'" in escapes and not is_python:
        mends.append("escaped_apostrophe")
    return _ESCAPE.sub(lambda match: _meaning(match[0], is_python) or "", body)


def _meaning(escape: str, is_python: bool = False) -> str | None:
    if len(escape) == 2:
        return _SHORT_ESCAPES.get(escape[1])
    if escape[1] == "u":
        return bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be", "surrogatepass")
    return chr(int(escape[2:], 16)) if is_python else None


def _among_literal_backslashes(match: re.Match[str], start: int) -> str:
    r"""Whether an escape is meant literally, going by the rest of its string.

    In a string with `\d` or `\W`, `\n` is surely literal only as part of a path.
    """
    written = match[0]
    if match["path"]:
        return written
    if written[1] in "\"'u":
        return _meaning(written) or written
    if written[1] in "nrt/\\" or len(written) > 2:
        raise JsonSyntaxError(
            f"this string has unescaped backslashes, so {written} in it has two readings; "
            "write each literal backslash twice",
            start,
        )
    return written
