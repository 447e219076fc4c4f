"""Columns' names: comparing them, and showing them so that they can be pasted."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

_MAX_LISTED = 20
_MAX_LISTED_CHARS = 500


@lru_cache(maxsize=1024)
def normal_name(name: str) -> str:
    """`ReviewText`, ` review_text` and `REVIEW TEXT` are one name."""
    name = unicodedata.normalize("NFKC", name).replace("\ufeff", "").strip()
    return re.sub(r"[\s_-]+|(?<=[a-z])(?=[A-Z])", " ", name).casefold()


def named(wanted: str, names: Iterable[str]) -> list[str]:
    """The names spelled as `wanted` or, if there is none, those that differ only in style."""
    similar = [name for name in names if normal_name(name) == normal_name(wanted)]
    return [name for name in similar if name == wanted] or similar


def unique_names(names: Iterable[str]) -> list[str]:
    """Numbers the later of equal names, so that no column hides another."""
    given = list(names)
    unique: dict[str, None] = {}
    for name in given:
        candidate, count = name, 1
        while candidate in unique or (count > 1 and candidate in given):
            count += 1
            candidate = f"{name}_{count}"
        unique[candidate] = None
    return list(unique)


def quoted(name: str) -> str:
    """As a shell takes it. In a column's name, any run of white space is as good as another."""
    return "'{}'".format(re.sub(r"[^\S ]+", " ", name).replace("'", r"'\''"))


def listed(names: Sequence[str]) -> str:
    """Names are left out rather than cut, since a cut one would be refused."""
    shown = [quoted(name) for name in names if len(name) <= _MAX_LISTED_CHARS][:_MAX_LISTED]
    return ", ".join(shown + ["…"] * (len(shown) < len(names))) or "none"
