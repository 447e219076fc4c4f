"""A document's date, read as people write it."""

import re
import unicodedata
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
)
_FILLER = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)|\b(of|at|the)\b")
_PARTS = re.compile(r"[0-9]+|[a-z]+")
_SPREADSHEET_EPOCH = date(1899, 12, 30)


class AmbiguousDate(Exception):
    """Both orders of day and month make a date, and not the same one."""


@lru_cache(maxsize=4096)
def read_date(written: str, order: str | None = None) -> date:
    """The day as it is written, whatever time and zone follow. Raises `ValueError` for no date.

    `order`, which is `dmy`, `mdy` or `ymd`, settles dates that are all numbers.
    """
    text = unicodedata.normalize("NFKC", written).strip().lower()
    if number := re.fullmatch(r"([0-9]+)(\.[0-9]+)?", text):
        return _from_number(number[1])
    parts = _PARTS.findall(_FILLER.sub(" ", _TIME.sub(" ", text[:100])))
    if len(parts) != 3:
        raise ValueError(written)
    if names := [part for part in parts if part.isalpha()]:
        first, last = (part for part in parts if part.isdigit())
        day, year = (last, first) if len(first) == 4 else (first, last)
        return _date(year, _month(names[0]), day)
    if len(parts[0]) == 4 or re.search("[年년]", text):
        order = "ymd"
    return _from_parts(parts, order)


def _from_parts(parts: list[str], order: str | None) -> date:
    readings = set()
    for each in [order] if order else ["dmy", "mdy"]:
        try:
            readings.add(_date(*(parts[each.index(unit)] for unit in "ymd")))
        except ValueError:
            continue
    if len(readings) > 1:
        raise AmbiguousDate
    (reading,) = readings
    return reading


def _from_number(digits: str) -> date:
    if len(digits) == 5:  # A spreadsheet's count of days.
        return _SPREADSHEET_EPOCH + timedelta(days=int(digits))
    if len(digits) in (8, 14):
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
