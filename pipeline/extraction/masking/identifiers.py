"""Finding identifiers in a text.

The patterns name their own boundaries, because to `\\b` a Chinese character is part of a word.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from stdnum import iban, luhn
from stdnum.us import ssn

from pipeline.extraction.masking.mask import USUAL_REGIONS, Mask
from pipeline.extraction.masking.phones import Cue, cue_for, fewest_digits, is_phone
from pipeline.extraction.masking.plain import LETTERS


class Identifier(NamedTuple):
    start: int
    end: int
    kind: str


# A bare "at" makes an address only before these, since people also buy things at shop.com.
_MAIL_HOSTS = ("gmail", "hotmail", "outlook", "yahoo", "icloud", "qq", "163", "126")
_MAIL_HOST = rf"(?:{'|'.join(_MAIL_HOSTS)})[.。]|[\w-]{{1,63}} dot "
_AT = rf"(?i: ?(?:@|[\[(]at[\])]) ?|(?: at |#)(?={_MAIL_HOST}))"
_DOT = r"(?i:\.| ?[\[(]dot[\])] ?| dot |。(?=com|cn|net))"
_SIGNS_OF_EMAIL = ("@", "#", "(at)", "[at]", " dot ", *(f" at {host}" for host in _MAIL_HOSTS))
_EMAIL = re.compile(
    rf"(?:(?<![{LETTERS}0-9_.%+'-])[.'-]*+(?=[{LETTERS}0-9_%+])|(?=[\u4e00-\u9fff]{{1,4}}@))"
    rf"((?:[{LETTERS}0-9_.%+'-]++|[\u4e00-\u9fff]++){_AT}"
    rf"(?:[{LETTERS}0-9-]{{1,63}}{_DOT}){{1,8}}[{LETTERS}]{{2,63}})"
)
_IBAN = re.compile(r"(?ai)(?:(?<![a-z])|(?<=iban))(?=([a-z]{2}\d\d(?:[ .-]{0,2}[a-z\d]){11,30}))")
_UK_INSURANCE_NUMBER = re.compile(
    r"(?ai)(?<![a-z\d])[a-ceghj-pr-tw-z][a-ceghj-npr-tw-z](?: ?\d\d){3} ?[a-d](?![a-z\d])"
)
_CHINESE_ID = re.compile(r"[1-8]\d{5}(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])\d{3}[\dX]")
_OLD_CHINESE_ID = re.compile(r"[1-8]\d{7}(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])\d{3}")
_SSN = re.compile(r"\d{3}[ .-]{1,3}\d\d[ .-]{1,3}\d{4}")
_ID_CUE = re.compile(r"(?i)(ssn|ss ?#|social|tax ?(payer )?id|社会安全|社安|身[份分]证)\D*$")
_CARD_CUE = re.compile(r"(?i)(card|visa|amex|卡)(\W|number|no|is|号|码|是|为)*$")
_CARD = re.compile(r"(2[2-7]|[3-6]\d|8[12]|9[57])\d{11,17}")
_CARD_LAYOUT = re.compile(r"\d+|\d{4,8}([\s-]+\d{1,13})+|\d{4}([./]\d{4}){3}")
_CARD_IN_FOURS = re.compile(r"(?<!\d)\d{4}(?:[\s,_+]{1,3}\d{4}){3}(?!\d)")

_WRAPPED_NUMBER = re.compile(r"(?m)^(?=.*[^\W\d])(.*[\d)-] ?)(\r?\n)(?=\d)")
_SPOKEN_DIGITS = re.compile("[〇零幺一二三四五六七八九]{7,}")
_AS_DIGITS = str.maketrans("〇零幺一二三四五六七八九", "001123456789")
_DATE = re.compile(
    r"(?a)(?<![\d.+-])((19|20)\d\d([-./])[01]?\d\3[0-3]?\d|\d\d?([-./])\d\d?\4(19|20)\d\d"
    r"|[01]?\d/(20)?\d\d)(?!\d)"
)
_DIGIT_RUN = re.compile(
    r"(?a)[(+]{0,2}\d++(?:(?:[./]|\)?[ -]{0,3}\(?)\d++)*+(?:[xX](?![a-zA-Z\d]))?"
)
# Digits that no space or slash parts; a hyphen parts two numbers that are long enough alone.
_WORD = re.compile(r"\(?\+?\d{11,}+[xX]?(?![.\d])|[(+\d][^ /]*(?<=[\dxX])")
_ONLY_DIGITS = str.maketrans("x", "X", "()+./ -")
_MOST_DIGITS = 19
_CUE_CHARS = 30
_MOST_WORDS = 7
"""In one identifier."""
_LONG_RUN = re.compile(r"(?:[^ /]++[ /]*+){1,40}")


def find_identifiers(text: str, mask: Mask) -> Iterator[Identifier]:
    """Find the identifiers of the mask's kinds in a text.

    `text` is `Plain`. What is found may overlap.
    """
    # Mail programs wrap prose anywhere, whereas lines of bare numbers are a table's rows.
    text = _WRAPPED_NUMBER.sub(lambda line: line[1] + " " * len(line[2]), text)
    text = _SPOKEN_DIGITS.sub(lambda run: run[0].translate(_AS_DIGITS), text)
    if "email" in mask.kinds and any(map(text.lower().__contains__, _SIGNS_OF_EMAIL)):
        yield from (Identifier(*match.span(1), "email") for match in _EMAIL.finditer(text))
    if "iban" in mask.kinds:
        yield from _ibans(text)
    if "national_id" in mask.kinds:
        yield from (
            Identifier(*m.span(), "national_id") for m in _UK_INSURANCE_NUMBER.finditer(text)
        )
    if "card" in mask.kinds:  # Lines, commas or a form's plus signs may part its groups.
        for match in _CARD_IN_FOURS.finditer(text):
            if _passes_as_card(re.sub(r"\D", "", match[0])):
                yield Identifier(*match.span(), "card")
    if {"phone", "card", "national_id"}.intersection(mask.kinds):
        undated = _DATE.sub(lambda date: "\n" * len(date[0]), text)
        fewest = fewest_digits(mask.regions)
        for run in _DIGIT_RUN.finditer(undated):
            if len(run[0]) < fewest:
                continue
            pieces = [piece.span() for piece in _LONG_RUN.finditer(text, *run.span())]
            if len(pieces) > 1:
                # Some of so many digits pass for identifiers anyway, and to try them all is slow.
                yield from (Identifier(*piece, "number") for piece in pieces)
            else:
                yield from _numbers(text, *run.span(), mask)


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
        for _, last in reversed(words[at : at + _MOST_WORDS]):
            begin = first + (text.count("(", first, last) > text.count(")", first, last))
            kind = _kind_of(text, begin, last, mask) if last > reached else None
            if kind and (kind != "phone" or first >= checked):
                yield Identifier(begin, last, kind)
                reached, checked = last, checked if kind == "phone" else last


def _kind_of(text: str, start: int, end: int, mask: Mask) -> str | None:
    written, before = text[start:end], text[max(0, start - _CUE_CHARS) : start]
    digits = written.translate(_ONLY_DIGITS)
    if not fewest_digits(mask.regions) <= len(digits) <= _MOST_DIGITS:
        return None
    # No word before it clears a card: people call theirs an account number or a reference.
    is_id = "national_id" in mask.kinds and _is_national_id(written, digits, before)
    if is_id or ("card" in mask.kinds and _is_card(written, digits, before)):
        return "national_id" if is_id else "card"
    cue = cue_for(text, start, end)
    if cue is Cue.OTHER_NUMBER and (written.isdigit() or before.endswith("-")):
        return None
    if "phone" in mask.kinds and is_phone(written, cue, mask.regions or USUAL_REGIONS):
        return "phone"
    if "national_id" in mask.kinds and cue is not Cue.OTHER_THING and written.isdigit():
        return "national_id" if ssn.is_valid(digits) or _OLD_CHINESE_ID.fullmatch(digits) else None
    return None


def _is_national_id(written: str, digits: str, before: str) -> bool:
    """Its form or its label is enough, since an id with one wrong digit still tells."""
    is_labelled = len(digits) in (9, 15, 18) and _ID_CUE.search(before)
    return bool(is_labelled or _CHINESE_ID.fullmatch(digits) or _SSN.fullmatch(written))


def _is_card(written: str, digits: str, before: str) -> bool:
    """Its checksum or its label is enough."""
    if not (_CARD.fullmatch(digits) and _CARD_LAYOUT.fullmatch(written)):
        return False
    return luhn.is_valid(digits) or (len(digits) in (15, 16, 19) and bool(_CARD_CUE.search(before)))


def _passes_as_card(digits: str) -> bool:
    return bool(_CARD.fullmatch(digits) and luhn.is_valid(digits))
