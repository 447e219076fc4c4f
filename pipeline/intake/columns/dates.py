"""A document's date, read as people write it."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_TIME = re.compile(
    r"(?:(?<=\d)t|\b|(?<=[^\x00-\x7f]))\d{1,2}([:时時点點]| ?[ap]m\b).*?(?= \d{4}$|$)"
    r"|(?<=\d{4}) \d\d?(\.\d\d){1,2}$|(?<=\d)z$"
)
_LEADING_TIME = re.compile(r"^\d{1,2}(:\d\d){1,2}( ?[ap]m\b)?")
_COMPACT = re.compile(r"([0-9]+)(\.[0-9]+|t[0-9]{4,6}(z|[+-][0-9:]+)?)?")
_CHINESE_WEEKDAY = re.compile("(星期|周|週|礼拜|禮拜).")
_CHINESE_DIGITS = str.maketrans("〇零一二三四五六七八九", "00123456789")
_FILLER = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)|\b(of|at|the)\b")
_PARTS = re.compile(r"[0-9]+|[a-z]+")
_MONTH = rf"\b(?:{'|'.join(month[:3] for month in _MONTHS)})[a-z]*\.?"
_DAY = r"\b\d\d?(?:st|nd|rd|th)?"
_IN_SENTENCE = re.compile(
    rf"(?:{_MONTH} {_DAY}|{_DAY} (?:of )?{_MONTH}),? \d{{4}}\b"
    r"|\b\d{4}[-/.]\d\d?[-/.]\d\d?(?!\d)|\b\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?\b"
)
_SPREADSHEET_EPOCH = date(1899, 12, 30)


class AmbiguousDate(Exception):
    """Several orders of day, month and year make a date, and not the same one."""

    def __init__(self, orders: list[str]) -> None:
        self.orders = orders


@lru_cache(maxsize=4096)
def read_date(written: str, order: str | None = None) -> date:
    """The day as it is written, whatever time and zone follow. Raises `ValueError` for no date.

    `order`, which is `dmy`, `mdy` or `ymd`, settles dates that are all numbers. A sentence may
    stand around the date, if it holds no other.
    """
    text = unicodedata.normalize("NFKC", written).strip().lower()
    if number := _COMPACT.fullmatch(text):
        return _from_number(number[1])
    text = _LEADING_TIME.sub("", _in_digits(_CHINESE_WEEKDAY.sub(" ", text)))
    parts = _PARTS.findall(_FILLER.sub(" ", _TIME.sub(" ", text[:100])))
    if len(parts) > 3 and len(dates := _IN_SENTENCE.findall(text)) == 1 and dates[0] != text:
        return read_date(dates[0], order)
    if len(parts) != 3:
        raise ValueError(written)
    if names := [part for part in parts if part.isalpha()]:
        first, last = (part for part in parts if part.isdigit())
        day, year = (last, first) if len(first) == 4 else (first, last)
        if order == "ymd" and len(last) == 2 and names[0] == parts[1]:
            day, year = last, first
        return _date(year, _month(names[0]), day)
    if len(parts[0]) == 4 or re.search("[年년]", text):
        order = "ymd"
    return _from_parts(parts, order)


def _in_digits(text: str) -> str:
    """Write Chinese numerals as digits: `十四` is 14, and `二十` is 20."""
    text = text.translate(_CHINESE_DIGITS)
    return re.sub(r"(\d?)十(\d?)", lambda ten: (ten[1] or "1") + (ten[2] or "0"), text)


def _from_parts(parts: list[str], order: str | None) -> date:
    readings = {}
    for each in [order] if order else ["dmy", "mdy", "ymd"]:
        with suppress(ValueError):
            readings[each] = _date(*(parts[each.index(unit)] for unit in "ymd"))
    if len(days := set(readings.values())) > 1:
        raise AmbiguousDate(list(readings))
    (day,) = days
    return day


def _from_number(digits: str) -> date:
    if len(digits) == 5:  # A spreadsheet's count of days.
        return _SPREADSHEET_EPOCH + timedelta(days=int(digits))
    if len(digits) in (8, 12, 14):
        return _date(digits[:4], digits[4:6], digits[6:8])
    if len(digits) in (10, 13):  # Seconds or milliseconds since 1970.
        return datetime.fromtimestamp(int(digits[:10]), UTC).date()
    raise ValueError(digits)


def _month(name: str) -> str:
    (number,) = (n for n, month in enumerate(_MONTHS, 1) if month.startswith(name) and name[2:])
    return str(number)


def _date(year: str, month: str, day: str) -> date:
    pattern = "%y %m %d" if len(year) == 2 else "%Y %m %d"
    return datetime.strptime(f"{year} {month} {day}", pattern).date()
