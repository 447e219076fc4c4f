"""What a spreadsheet makes of a cell that nobody touched.

Saving turns `007` into `7`, `true` into `WAHR` and `2026-03-01` into `3/1/26`. None of that may
pass for a person's correction.
"""

import calendar
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Literal, TypeAlias, get_args

from pipeline.contract.schema.walk import Json
from pipeline.display import as_cell
from pipeline.exports.layout import CUT_MARK, encodable
from pipeline.intake.columns.dates import read_date
from pipeline.intake.formats.formula_guard import FORMULA_STARTS, unguarded

DateOrder: TypeAlias = Literal["dmy", "mdy"]

SAVED_TRUTH = {
    **dict.fromkeys(("true", "wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar"), True),
    **dict.fromkeys(("false", "falsch", "faux", "falso", "onwaar"), False),
}
_UNSEEN = re.compile(r"_x00[01][0-9A-Fa-f]_|[\x00-\x08\x0e-\x1f\ufeff]")
_NUMBER = re.compile(r"([-+(]?) ?[$€£¥]? ?([\d.,' ]*\d)\.?([eE][-+]?\d{1,3})? ?([%$€£¥]?)\)?")
_TIME_OR_PART_OF_A_DATE = (
    r"\d+:[\d:]+( [AP]M)?|\d+[-.] ?[A-Z][a-z]{2}|[A-Z][a-z]{2}[- ]\d+|\d+月\d+日"
)
_MONTHS = {
    name.lower(): number
    for names in (calendar.month_name, calendar.month_abbr)
    for number, name in enumerate(names)
}
_DIGITS_IN_A_SAVED_NUMBER = 9
_CHARACTERS_NEVER_CUT = 16_000


def text_of(cell: Json) -> str:
    return unguarded(as_cell(cell)).replace("\r\n", "\n").strip()


def is_same_text(written: str, cell: Json) -> bool:
    """Whether a cell holds this text, whatever its spacing and any `?` for a lost character."""
    ours, theirs = plain(encodable(written)), plain(text_of(cell))
    if theirs.endswith(CUT_MARK):
        return ours.startswith(theirs.removesuffix(CUT_MARK).rstrip())
    if ours == theirs or ours == plain(as_cell(cell)):
        return True
    lost = {ord(character): "?" for character in set(ours) - set(theirs) if not character.isascii()}
    return bool(lost) and re.sub(r"\?+", "?", ours.translate(lost)) == re.sub(r"\?+", "?", theirs)


def is_respelled(written: str, cell: Json) -> bool:
    """Whether a spreadsheet that took this text for a number, date or formula could give `cell`."""
    text = text_of(cell)
    if text.lower() in SAVED_TRUTH:
        return SAVED_TRUTH[text.lower()] is SAVED_TRUTH.get(written.lower())
    if written.startswith(FORMULA_STARTS) and re.fullmatch(r"#[A-Z/0]+[?!]|Err:\d+", text):
        return True
    if (ours := numbers_in(written)) and (theirs := numbers_in(text)):
        # No spreadsheet writes a number so, and none drops its unit or its spaces.
        is_typed = re.match(r"\+|0\d", text) or set(written) & set("%$€£¥ ") - set(text)
        is_same = any(is_rounded(a, b, text) for a in ours for b in theirs)
        return is_same and not (is_typed and isinstance(cell, str))
    if not (dates_in(text) or re.fullmatch(_TIME_OR_PART_OF_A_DATE, text)):
        return False
    if re.fullmatch(r"\d{5}", text):  # A count of days.
        return dates_in(text) == dates_in(written)
    # A person who corrects a date keeps its pattern, which a spreadsheet replaces by its own.
    before, after = _parts_of_a_date(written), _parts_of_a_date(text)
    is_other_pattern = re.sub(r"\d+", "0", written) != re.sub(r"\d+", "0", text)
    return is_other_pattern and len(before) > 1 and set(before) <= set(after)


def readings_of(cell: Json) -> list[str]:
    """List what a cell may mean, the likeliest first, in forms that saving it does not change."""
    text = plain(encodable(text_of(cell)[:_CHARACTERS_NEVER_CUT]))
    if text.lower() in SAVED_TRUTH:
        return [str(SAVED_TRUTH[text.lower()])]
    numbers = [f"{float(number):.8e}" for number in numbers_in(text)]
    return [*numbers, *map(str, dates_in(text).values()), text]


def numbers_in(text: str) -> list[Decimal]:
    """List each way to read a number, that with a decimal point first: `1,234` has two."""
    if not (match := _NUMBER.fullmatch(unicodedata.normalize("NFKC", text).replace("−", "-"))):
        return []
    sign, digits, exponent, unit = match.groups("")
    readings = []
    for point, group in (".,", ",."):
        if re.fullmatch(rf"(\d*|[1-9]\d{{0,2}}([{group}' ]\d{{3}})+)(\{point}\d+)?", digits):
            number = Decimal(re.sub(f"[{group}' ]", "", digits).replace(point, ".") + exponent)
            number = number.scaleb(-2) if unit == "%" else number
            readings.append(number.copy_negate() if sign in ("-", "(") else number)
    return list(dict.fromkeys(readings))


def is_rounded(exact: Decimal, saved: Decimal, text: str) -> bool:
    """Whether a saved number is the exact one, rounded.

    A spreadsheet keeps 15 digits, and saves as CSV only those that it shows.
    """
    if exact == saved or f"{exact:.14e}" == f"{saved:.14e}":
        return True
    _, digits, exponent = saved.as_tuple()
    is_cut = "e" in text.lower() or (int(exponent) < 0 and len(digits) >= _DIGITS_IN_A_SAVED_NUMBER)
    if len(digits) > 15 and not any(digits[15:]):
        return abs(exact - saved) < Decimal(10) ** (saved.adjusted() - 14)
    return is_cut and abs(exact - saved) * 2 <= Decimal(10) ** int(exponent)


def dates_in(text: str) -> dict[DateOrder, date]:
    """What a date is if the day comes first, and if the month does."""
    readings = {}
    for order in get_args(DateOrder):
        with suppress(ValueError):
            readings[order] = read_date(text, order)
    return readings


def time_in(text: str) -> time:
    """The time of day that follows a date, or that is the fraction of a count of days."""
    if match := re.search(r"(\d{1,2}):(\d\d)(?::(\d\d))? ?([ap]m)?", text.lower()):
        hour = int(match[1]) % 12 + 12 * (match[4] == "pm") if match[4] else int(match[1])
        return time(hour, int(match[2]), int(match[3] or 0))
    days = float(text) % 1 if re.fullmatch(r"\d{5}\.\d+", text) else 0
    return (datetime.min + timedelta(seconds=round(days * 86_400))).time()


def is_same_moment(written: str, saved: str) -> bool:
    """Whether two times are the same.

    Both are in ISO form. A spreadsheet may drop the zone, the seconds or their fraction.
    """
    try:
        ours, theirs = datetime.fromisoformat(written), datetime.fromisoformat(saved)
    except ValueError:
        return False
    shown = ours.replace(microsecond=0, tzinfo=None)
    return theirs in (ours, shown, shown.replace(second=0))


def date_order(cells: Iterable[tuple[Json, Json]]) -> DateOrder | None:
    """The order in which a sheet was saved, from pairs of a date as written and its cell now."""
    lead = 0
    for written, cell in cells:
        readings = dates_in(text_of(cell))
        fitting = [order for order, day in readings.items() if str(day) == str(written)[:10]]
        if len(fitting := fitting or list(readings)) == 1:
            lead += 1 if fitting == ["dmy"] else -1
    return None if not lead else "dmy" if lead > 0 else "mdy"


def plain(text: str) -> str:
    """Normalise what an editor may change unasked: spaces, unseen characters and accents."""
    return " ".join(unicodedata.normalize("NFC", _UNSEEN.sub("", text)).split())


def _parts_of_a_date(text: str) -> list[int]:
    """The numbers of a date or a time, with two digits of its year. Nothing for another text."""
    if text.replace(" ", "").isdecimal():
        return []
    words = re.findall(r"\d+|[^\W\d]+", text.lower())
    words = [word for word in words if word not in ("t", "am", "pm", "年", "月", "日")]
    if len(words) > 7 or not all(w in _MONTHS or (w.isdecimal() and len(w) <= 4) for w in words):
        return []
    return [_MONTHS.get(word) or int(word) % 100 for word in words]
