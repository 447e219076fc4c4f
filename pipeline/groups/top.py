"""A field's largest groups: how many documents each has, how that has changed, and a quote."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import chain, pairwise

from pipeline.groups.field_counts import Days, Example, FieldCounts, Key
from pipeline.groups.quotes import masked_splits, names_and_quotes
from pipeline.groups.trends import rising
from pipeline.options.methods import TopOptions
from pipeline.options.sections import PeriodOptions
from pipeline.store.engine.dialect import Tx

_EXAMPLES = 5

_PAST_PERIODS, _FEWEST_PAST_PERIODS = 28, 7
_MOST_PAST_RECORDS = 70_000
"""Reading more would take seconds, and a longer past finds few further rises."""
_DAY = timedelta(days=1)
_EARLIEST_ZONE = timedelta(hours=14)


@dataclass(frozen=True)
class TopGroup:
    group_id: int | None
    """None in a field that is not grouped, where each value stands for itself."""
    name: str
    documents: int
    share: float
    """Of the period's documents that have a record."""
    previous: int | None
    """The documents on like days of the period before; None if those had no records at all."""
    previous_share: float | None
    change: int | None
    rising: bool
    history: list[int]
    """The documents in each period, ending with this one."""
    by: dict[str, int]
    quote: str
    document_ids: list[str]
    """A few of its latest documents. The quote is from the first."""


@dataclass(frozen=True)
class Top:
    job: str
    field: str
    is_grouped: bool
    since: date | None
    until: date | None
    """The day after the period's last."""
    dated_by: str
    """`document_date`, or `enqueued` in a job with no date field."""
    documents: int
    failed: int
    """Documents of the period that have no record, since their extraction failed."""
    waiting: int
    """Documents of the period that have no record yet."""
    history: list[int]
    compared_days: int | None
    """In an unfinished period, how many days it has so far. So many of the one before count."""
    future: int
    """Documents that are left out, since their day has not come."""
    undated: int
    """Documents that are left out for want of a date."""
    dated_by_enqueueing: int
    """Documents of the period that have no date of their own, among others that do."""
    ungrouped: int
    """Documents with a value that has no group yet."""
    all_groups: int
    split_by: str | None
    groups: list[TopGroup]


def top(tx: Tx, job: str, field: str, options: TopOptions, now: datetime) -> Top:
    source, tomorrow = FieldCounts(tx, job, field, options.where), latest_day(now) + _DAY
    days = _outer_days(source, options, tomorrow)
    periods = [Days(start, end) for end, start in pairwise(edges_of(days, options))]
    asked, past = periods[0] if periods else None, periods[1:]
    # The days of the period that have not come are left out, unless they are all of it.
    shown = asked
    if asked and asked.start < tomorrow < asked.end:
        shown = Days(asked.start, tomorrow)

    if len(past) > _FEWEST_PAST_PERIODS:
        affordable = _MOST_PAST_RECORDS // max(1, source.count_recorded(past[0]))
        past = past[: max(_FEWEST_PAST_PERIODS, affordable)]

    total, latest = source.count_recorded(shown), source.by_group(shown)
    ungrouped, _ = latest.pop(None, (0, ""))
    past_totals, past_counts = source.past_counts(past)
    totals = [total, *past_totals]
    counts = {
        key: [latest[key][0] if key in latest else 0, *past_counts.get(key, [0] * len(past))]
        for key in chain(latest, past_counts)
        if key is not None
    }
    # An unfinished period is compared with as many days of the one before.
    like_days = _like_days(asked, past[0], max(days), options) if asked and past else None
    like_totals, like_counts = past_totals, past_counts
    if like_days:
        like_totals, like_counts = source.past_counts([like_days])
    like_total = like_totals[0] if past else 0

    risen = rising(counts, totals)
    ranked = sorted(counts.keys() & latest, key=lambda key: (-counts[key][0], key))
    keys = [key for rank, key in enumerate(ranked) if rank < options.limit or key in risen]
    splits = masked_splits(tx, job, source.split(keys, options.by, shown)) if options.by else {}
    examples: defaultdict[Key, list[Example]] = defaultdict(list)
    for example in source.examples(keys, [latest[key][1] for key in keys], shown):
        examples[example.key].append(example)
    words = names_and_quotes(tx, job, source.grouped, {key: examples[key][0] for key in keys})

    def group(key: Key) -> TopGroup:
        own, (name, quote) = counts[key], words[key]
        previous = like_counts.get(key, [0])[0] if like_total else None
        return TopGroup(
            group_id=key if isinstance(key, int) else None,
            name=name,
            documents=own[0],
            share=own[0] / totals[0],
            previous=previous,
            previous_share=None if previous is None else previous / like_total,
            change=None if previous is None else own[0] - previous,
            rising=key in risen,
            history=own[::-1],
            by=splits.get(key, {}),
            quote=quote,
            document_ids=list(dict.fromkeys(e.document_id for e in examples[key]))[:_EXAMPLES],
        )

    failed, waiting = source.count_unrecorded(shown)
    return Top(
        job=job,
        field=field,
        is_grouped=source.grouped is not None,
        since=asked.start if asked and asked.start > date.min else None,
        until=asked.end if asked and asked.end < date.max else None,
        dated_by="document_date" if source.is_dated else "enqueued",
        documents=totals[0],
        failed=failed,
        waiting=waiting,
        history=totals[::-1],
        compared_days=(like_days.end - like_days.start).days if like_days else None,
        future=source.count_recorded(Days(max(shown.end, tomorrow), date.max)) if shown else 0,
        undated=source.count_undated() if shown else 0,
        dated_by_enqueueing=source.count_dateless(shown) if shown else 0,
        ungrouped=ungrouped,
        all_groups=len(ranked),
        split_by=options.by,
        groups=[group(key) for key in keys],
    )


def latest_day(now: datetime) -> date:
    """Return the latest day that has begun anywhere, since a document's day has no time zone."""
    return (now.astimezone(UTC) + _EARLIEST_ZONE).date()


def _outer_days(source: FieldCounts, options: PeriodOptions, tomorrow: date) -> list[date]:
    """Find the first and the last day with documents: of all so far, and of those asked for."""
    since, until = options.day("since"), options.day("until")
    if not (options.period or since or until):
        return []
    spans = {Days(date.min, tomorrow), Days(since or date.min, min(until or tomorrow, tomorrow))}
    return [day for span in spans for day in source.first_and_last_day(span)]


def _like_days(period: Days, before: Days, last: date, options: PeriodOptions) -> Days | None:
    """If the documents end within the period, take as many days of the one before."""
    reached = min(period.end, last + _DAY)
    if reached == (_after(period.start, options.period) if options.period else period.end):
        return None
    end = before.start + (reached - period.start)
    return Days(before.start, end) if end < before.end else None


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
