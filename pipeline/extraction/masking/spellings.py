"""Finding the value of a masked column in a text: whole, in parts, and spelled in other ways."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from pipeline.extraction.masking.plain import LETTERS, Plain

_MOST_WORDS = 8
"""A longer value is no name or address, and its words tell nothing on their own."""
_FEWEST_DIGITS, _LOCAL_DIGITS = 6, 9
_NO_NAMES = re.compile("mrs?|ms|miss|dr|prof|jr|sr|the|and|of")
_ALSO_WORDS = re.compile("..|will|may|can|you|her|his|not|van|von|der|del")
"""These count as names only with a capital."""
_WITHIN_A_NAME = re.compile("-| ((van|von|de[rl]?|la) )*")
_TWO_LETTERS = re.compile(f"[{LETTERS}]{{2}}")
_TWO_DIGITS = re.compile("[0-9]{2}")
_UNSPACED_NAME = re.compile("[\u3400-\u9fff\uac00-\ud7a3]{2,5}")
_DOUBLE_SURNAME = re.compile("欧阳|司马|司徒|上官|诸葛|夏侯|皇甫|慕容")
_TITLES = "先生|女士|小姐|太太|阿姨|叔叔|大夫|主任|同学|老师|经理|医生|师傅|老板|总|姐|哥|某"
_PIECE = re.compile(rf"[{LETTERS}]+|[0-9]+|[^\s._-]")
_WORD = re.compile(rf"[{LETTERS}]+|[^\s!-@\[-`{{-~·・、。【】「」{LETTERS}]+")
_CODE = re.compile(r"\b(?=\w*[a-z])(?=\w*[0-9])\w{3,}", re.A)
_SITE = re.compile(r"@[\w-]+\.\S+|\w{1,9}://\S+")
_STREET = re.compile(r"(?<=[市区县])[^市区县\s]{4,}$")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe"})


class Spellings:
    """The ways in which a text may give one value away."""

    def __init__(self, value: str) -> None:
        plain = Plain(value).text.lower()
        self._whole = _PIECE.findall(plain)
        digits = "" if re.search(r"[^\d\s()+./-]", plain) else re.sub(r"\D", "", plain)
        self._digits = digits if len(digits) >= _FEWEST_DIGITS else ""
        self._parts: set[str] = set()
        if len(plain.split()) <= _MOST_WORDS:
            parted = re.sub("(?<=[a-z]{3})(?=[A-Z])", " ", Plain(value).text).lower()
            spelled_out = Plain(value.lower().translate(_UMLAUTS)).text
            without_e = re.sub(r"(?<=\w[aou])e(?=\w\w)", "", plain)
            names = {plain, parted, spelled_out, without_e}
            self._parts = {part for name in names for part in _parts(name)}

    def find(self, text: str, masked: Sequence[tuple[int, int]]) -> Iterator[tuple[int, int]]:
        """Find them as whole words in a `Plain` text: `Ann` is not in `Annual`.

        Parts that stand side by side are one place. Those within a `masked` place are left out, or
        a name and the address beside it would become one value.
        """
        inside = {at for place in masked for at in range(*place)}
        places = (place for place in self._places(text) if not inside.issuperset(range(*place)))
        found = sorted(place for place in places if _is_whole(text, *place))
        start, end = found[0] if found else (0, 0)
        for next_start, next_end in found:
            if next_start > end and not _WITHIN_A_NAME.fullmatch(text, end, next_start):
                yield start, end
                start = next_start
            end = max(end, next_end)
        if found:
            yield start, end

    def _places(self, text: str) -> Iterator[tuple[int, int]]:
        lower = text.lower()
        if self._whole and all(word in lower for word in self._whole):
            yield from _spans(r"[\s._-]*".join(map(re.escape, self._whole)), lower)
        if self._digits:  # A phone's number comes with or without its prefixes.
            for digits in {self._digits, *(self._digits[-_LOCAL_DIGITS - n :] for n in range(3))}:
                yield from _spans("0?" + "[ ()./-]{0,2}".join(digits), lower)
        for part in self._parts:
            start = -1
            while (start := lower.find(part, start + 1)) >= 0:
                if not (text[start].islower() and _ALSO_WORDS.fullmatch(part)):
                    yield start, start + len(part)


def _parts(name: str) -> Iterator[str]:
    """The words of a name, and what people make of them for a signature or an account."""
    name = _SITE.sub("", name)
    yield from _CODE.findall(name) + _STREET.findall(name)
    # The few letters of a code, as in AB-12345, tell nothing on their own.
    tokens = [token for token in name.split() if re.search(r"^\D*$|[^\W\d]{4}", token)]
    words = [word for word in _WORD.findall(" ".join(tokens)) if not _NO_NAMES.fullmatch(word)]
    yield from (word for word in words if len(word) > 1)
    yield from (token.strip(",").replace("'", "") for token in tokens if "'" in token[1:-1])
    if len(words) > 1:
        first, last = words[0], words[-1]
        joined = ("".join(words), first + last, last + first, first[0] + last)
        yield from (word for word in (*joined, *map("".join, pairwise(words))) if len(word) > 3)
    untitled = {re.sub(f"(?<=..)({_TITLES})$", "", word) for word in (*words, "".join(words))}
    for whole in filter(_UNSPACED_NAME.fullmatch, untitled):
        cut = 2 if len(whole) > 3 or _DOUBLE_SURNAME.match(whole) else 1
        family, given = whole[:cut], whole[cut:]
        yield from (whole, " ".join(whole), f"小{family}", f"老{family}", f"姓{family}")
        yield from (family + title for title in _TITLES.split("|"))
        yield from (part for part in (family, given) if len(part) > 1)


def _spans(pattern: str, text: str) -> Iterator[tuple[int, int]]:
    return (match.span() for match in re.finditer(pattern, text))


def _is_whole(text: str, start: int, end: int) -> bool:
    """Whether neither edge cuts a word or a number. A capital after a small letter begins one."""
    pairs = (text[edge - 1 : edge + 1] for edge in (start, end) if edge)
    return not any(
        _TWO_DIGITS.match(pair)
        or (_TWO_LETTERS.match(pair) and not (pair[0].islower() and pair[1].isupper()))
        for pair in pairs
    )
