"""The stretch of days that `top` shows, and the equal ones before it."""

from collections.abc import Collection
from datetime import date, timedelta

from pipeline.options import PeriodOptions

_PAST_PERIODS = 28
_DAY = timedelta(days=1)


def edges_of(days: Collection[date], options: PeriodOptions) -> list[date]:
    """The day after the period shown, its first day, and the first day of each earlier period."""
    since, until = options.day("since"), options.day("until")
    if not (options.period or since or until):
        return []
    inside = [day for day in days if (since or date.min) <= day < (until or date.max)]
    if not inside:
        return [until or date.max, since or date.min]
    if options.period:
        start = _start_of(max(inside), options.period)
        edges = [min(until or date.max, _after(start, options.period)), start]
    else:
        edges = [until or max(inside) + _DAY, since or min(inside)]
    while len(edges) < _PAST_PERIODS + 2 and edges[-1] > min(days):
        if options.period:
            edges.append(_start_of(edges[-1] - _DAY, options.period))
        else:
            edges.append(edges[-1] - min(edges[0] - edges[1], edges[-1] - date.min))
    return edges


def _start_of(day: date, period: str) -> date:
    """A week starts on Monday."""
    return day - _DAY * {"day": 0, "week": day.weekday(), "month": day.day - 1}[period]


def _after(start: date, period: str) -> date:
    longest = _DAY * {"day": 1, "week": 7, "month": 31}[period]
    return _start_of(start + longest, period) if longest <= date.max - start else date.max
