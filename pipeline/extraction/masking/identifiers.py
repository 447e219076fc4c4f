"""Finding identifiers in a text.

The patterns name their own boundaries, because to `\\b` a Chinese character is part of a word.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from stdnum import iban, luhn
from stdnum.iso7064 import mod_11_2
from stdnum.us import ssn

from pipeline.extraction.masking.mask import USUAL_REGIONS, Mask
from pipeline.extraction.masking.phones import Cue, cue_for, is_phone


class Identifier(NamedTuple):
    start: int
    end: int
    kind: str


LETTERS = "a-zA-Z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u0370-\u052f"
"""Of the scripts that put spaces between words."""

_PLAIN = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},
    **dict.fromkeys(map(ord, "\u00a0\u2007\u2009\u202f\u3000"), ord(" ")),
    **dict.fromkeys(map(ord, "\u2010\u2011\u2012\u2013\u2014\u2212"), ord("-")),
}
_JSON_ESCAPE = re.compile(r"\\(?:[nrt]|u[0-9a-fA-F]{4})")

_EMAIL = re.compile(
    rf"(?<![{LETTERS}0-9_.%+'-])[.'-]*+([{LETTERS}0-9_.%+'-]++"
    rf"@(?:[{LETTERS}0-9-]{{1,63}}\.){{1,8}}[{LETTERS}]{{2,63}})"
)
_IBAN = re.compile(r"(?ai)(?<![a-z])(?=([a-z]{2}\d\d(?:[ -]?[a-z\d]){11,30}))")
_UK_INSURANCE_NUMBER = re.compile(
    r"(?ai)(?<![a-z\d])[a-ceghj-pr-tw-z][a-ceghj-npr-tw-z](?: ?\d\d){3} ?[a-d](?![a-z\d])"
)
_CHINESE_ID = re.compile(r"[1-8]\d{5}(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])\d{3}[\dX]")
_SSN = re.compile(r"\d{3}([ -])\d\d\1\d{4}")
_SSN_CUE = re.compile(r"(?i)(ssn|social security|社会安全|社安)\D*$")
_CARD = re.compile(
    r"4(\d{12}|\d{15}|\d{18})|(5[0-8]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}|(6\d|35|95)\d{14,17}"
)
_CARD_LAYOUT = re.compile(r"\d+|\d{4,8}([ -]+\d{3,13})+|\d{4}(\.\d{4}){3}")

_DATE = re.compile(
    r"(?a)(?<![\d.+-])((19|20)\d\d([-./])[01]?\d\3[0-3]?\d|\d\d?([-./])\d\d?\4(19|20)\d\d"
    r"|[01]?\d/(20)?\d\d)(?!\d)"
)
_DIGIT_RUN = re.compile(
    r"(?a)[(+]{0,2}\d++(?:(?:[./]|\)?[ -]{0,3}\(?)\d++)*+(?:[xX](?![a-zA-Z\d]))?"
)
# Digits that no space or slash parts; a hyphen parts two numbers that are long enough alone.
_WORD = re.compile(r"\(?\+?\d{11,}+[xX]?(?![.\d])|[(+\d][^ /]*(?<=[\dxX])")
_FEWEST_DIGITS, _MOST_DIGITS = 7, 19
_CUE_CHARS = 30


def plain(text: str) -> str:
    """The same length, with ASCII for full-width forms, and blanks for JSON's escapes."""
    text = text if text.isascii() else text.translate(_PLAIN)
    return _JSON_ESCAPE.sub(lambda escape: "\n" * len(escape[0]), text)


def find_identifiers(text: str, mask: Mask) -> Iterator[Identifier]:
    """Find the identifiers of the mask's kinds in a text.

    `text` is `plain`. What is found may overlap.
    """
    if "email" in mask.kinds and "@" in text:
        yield from (Identifier(*match.span(1), "email") for match in _EMAIL.finditer(text))
    if "iban" in mask.kinds:
        yield from _ibans(text)
    if "national_id" in mask.kinds:
        yield from (
            Identifier(*m.span(), "national_id") for m in _UK_INSURANCE_NUMBER.finditer(text)
        )
    if {"phone", "card", "national_id"}.intersection(mask.kinds):
        undated = _DATE.sub(lambda date: "\n" * len(date[0]), text)
        for run in _DIGIT_RUN.finditer(undated):
            if len(run[0]) >= _FEWEST_DIGITS:
                yield from _numbers(text, run.start(), run.end(), mask)


def _ibans(text: str) -> Iterator[Identifier]:
    for match in _IBAN.finditer(text):
        # The pattern runs on into the words that follow, so each of their ends is tried.
        for word in reversed(list(re.finditer(r"\w+", match[1]))):
            if word.end() >= 15 and iban.is_valid(match[1][: word.end()], check_country=False):
                yield Identifier(match.start(), match.start() + word.end(), "iban")
                break


def _numbers(text: str, start: int, end: int, mask: Mask) -> Iterator[Identifier]:
    """Find the identifiers in a run of digits.

    A run may hold several numbers, so from each word on the longest identifier is taken. That goes
    for the words within one too, since it may be a chance match that cuts a real one. But a phone
    number, which has no checksum, does not begin within a number that passed one.
    """
    words = [word.span() for word in _WORD.finditer(text, start, end)]
    reached = checked = start
    for at, (first, _) in enumerate(words):
        for _, last in reversed(words[at : at + 7]):
            begin = first + (text.count("(", first, last) > text.count(")", first, last))
            kind = _kind_of(text, begin, last, mask) if last > reached else None
            if kind and (kind != "phone" or first >= checked):
                yield Identifier(begin, last, kind)
                reached, checked = last, checked if kind == "phone" else last


def _kind_of(text: str, start: int, end: int, mask: Mask) -> str | None:
    written, before = text[start:end], text[max(0, start - _CUE_CHARS) : start]
    digits = re.sub(r"[^\dX]", "", written.upper())
    if not _FEWEST_DIGITS <= len(digits) <= _MOST_DIGITS:
        return None
    if "national_id" in mask.kinds and _is_national_id(written, digits, before):
        return "national_id"
    # One order number in ten passes a card's checksum, and a phone number has none.
    cue = cue_for(text, start, end)
    if cue is Cue.OTHER_NUMBER and (written.isdigit() or before.endswith("-")):
        return None
    if "card" in mask.kinds and _is_card(written, digits):
        return "card"
    if "phone" in mask.kinds and is_phone(written, cue, mask.regions or USUAL_REGIONS):
        return "phone"
    return None


def _is_national_id(written: str, digits: str, before: str) -> bool:
    if _CHINESE_ID.fullmatch(digits):
        return bool(mod_11_2.is_valid(digits))
    return bool((_SSN.fullmatch(written) or _SSN_CUE.search(before)) and ssn.is_valid(digits))


def _is_card(written: str, digits: str) -> bool:
    return bool(
        _CARD.fullmatch(digits) and _CARD_LAYOUT.fullmatch(written) and luhn.is_valid(digits)
    )
