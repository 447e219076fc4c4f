"""A text without the accents, escapes and look-alike forms that would hide an identifier."""

import html
import re
import unicodedata
from bisect import bisect_right
from functools import cache
from urllib.parse import unquote

from opencc import OpenCC

LETTERS = "a-zA-Z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u0370-\u052f"
"""Of the scripts that put spaces between words."""

_ALIKE = dict(zip("øØłŁđĐðÐı’‘ʼ‐‑‒–—−", "oOlLdDdDi'''------", strict=True))
_LIGATURES = {"ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "þ": "th", "Þ": "TH"}
_UNEVEN = re.compile(
    r"\\(?:[nrt]|u[0-9a-fA-F]{4})|&(?:#[0-9]{2,5}|#x[0-9a-fA-F]{2,4}|[a-zA-Z]{2,8});"
    r"|%(?ai:(?:25)?(?:2[0-9a-f]|3[a-f]|40|5[b-f]|0[ad])|[cd][0-9a-f]%[0-9a-f]{2}"
    r"|e[0-9a-f](?:%[0-9a-f]{2}){2})"
    rf"|[\u0300-\u036f\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff]+|[{''.join(_LIGATURES)}]"
)
"""What stands for more or fewer characters than it has."""


class _Simpler(dict[int, str]):
    """A table for `str.translate` that gives one character for one, and fills as it is asked."""

    def __missing__(self, code: int) -> str:
        written = chr(code)
        base, *marks = list(unicodedata.normalize("NFKD", written))
        if written.isdecimal():
            base = str(int(written))
        elif "\u3400" <= base <= "\u9fff" and not marks:
            base = to_simplified().convert(base)[0]
        elif not all("\u0300" <= mark <= "\u036f" for mark in marks):
            base = written
        return self.setdefault(code, _ALIKE.get(base, base))


_SIMPLER = _Simpler()


class Plain:
    """The plain form of a text, and the way back to the places of the original."""

    def __init__(self, original: str) -> None:
        self._places, self._shifts = [0], [0]
        text = _UNEVEN.sub(self._evened, original)
        self.text = text if text.isascii() else text.translate(_SIMPLER)

    def original(self, place: int) -> int:
        return place + self._shifts[bisect_right(self._places, place) - 1]

    def _evened(self, match: re.Match[str]) -> str:
        read = _read(match[0])
        self._places.append(match.start() - self._shifts[-1] + len(read))
        self._shifts.append(match.end() - self._places[-1])
        return read


@cache
def to_simplified() -> OpenCC:
    return OpenCC("t2s")


def _read(written: str) -> str:
    match written[0]:
        case "\\":
            return chr(int(written[2:], 16)) if written[1] == "u" else "\n"
        case "&":
            return html.unescape(written)
        case "%":
            return unquote(unquote(written))
    return _LIGATURES.get(written, "")
