"""A field's largest groups: how many documents each has, how that has changed, and a quote."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise

from pipeline.groups.field_counts import Example, FieldCounts, Key
from pipeline.groups.quotes import names_and_quotes
from pipeline.groups.trends import rising
from pipeline.options.methods import TopOptions
from pipeline.options.sections import PeriodOptions
from pipeline.store.engine.dialect import Tx

_EXAMPLES = 5

_PAST_PERIODS = 28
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
    source = FieldCounts(tx, job, field, options.where)
    today = latest_day(now)
    days = _outer_days(source, options, today + _DAY)
    edges = edges_of(days, options)
    like_end = _end_of_like_days(edges, max(days, default=today), options)
    until = edges[0] if edges and edges[0] < date.max else None
    if edges and edges[1] <= today:
        edges[0] = min(edges[0], today + _DAY)
    by_day = source.documents_by_day(edges[0], edges[-1]) if edges else {}
    future = source.documents_by_day(date.max, max(edges[0], today + _DAY)) if edges else {}
    totals = [_total(by_day, *period) for period in pairwise(edges)] or [source.count_all()]
    like_total = _total(by_day, like_end, edges[2]) if like_end else sum(totals[1:2])

    # The period before is counted in two parts: its like days, and the rest.
    source.edges = [*edges[:2], like_end, *edges[2:]] if like_end else edges
    failed, waiting = source.without_record()
    counts: defaultdict[Key, list[int]] = defaultdict(lambda: [0] * len(totals))
    like_counts: dict[Key, int] = {}
    one_of: dict[Key, str] = {}
    ungrouped = 0
    for key, part, count, id in source.by_period():
        if key is None:
            ungrouped += count if part == 0 else 0
            continue
        counts[key][part - 1 if like_end and part > 1 else part] += count
        if part == 0:
            one_of[key] = id
        elif part == (2 if like_end else 1):
            like_counts[key] = count

    risen = rising(counts, totals)
    ranked = sorted(one_of, key=lambda key: (-counts[key][0], key))
    shown = [key for rank, key in enumerate(ranked) if rank < options.limit or key in risen]
    names, splits = source.names(shown), _splits(source, shown, options.by)
    examples: defaultdict[Key, dict[str, Example]] = defaultdict(dict)
    for example in source.examples(shown, [one_of[key] for key in shown]):
        examples[example.key].setdefault(example.document_id, example)
    firsts = {key: next(iter(examples[key].values())) for key in shown}
    words = names_and_quotes(tx, job, field, names, firsts)

    def group(key: Key) -> TopGroup:
        own, (name, quote) = counts[key], words[key]
        previous = like_counts.get(key, 0) if like_total else None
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
            by=splits[key],
            quote=quote,
            document_ids=list(examples[key])[:_EXAMPLES],
        )

    return Top(
        job=job,
        field=field,
        is_grouped=source.is_grouped,
        since=edges[1] if edges and edges[1] > date.min else None,
        until=until,
        dated_by="document_date" if source.is_dated else "enqueued",
        documents=totals[0],
        failed=failed,
        waiting=waiting,
        history=totals[::-1],
        compared_days=(like_end - edges[2]).days if like_end else None,
        future=sum(future.values()),
        undated=source.count_undated() if edges else 0,
        dated_by_enqueueing=source.count_dateless(),
        ungrouped=ungrouped,
        all_groups=len(ranked),
        split_by=options.by,
        groups=[group(key) for key in shown],
    )


def latest_day(now: datetime) -> date:
    """Return the latest day that has begun anywhere, since a document's day has no time zone."""
    return (now.astimezone(UTC) + _EARLIEST_ZONE).date()


def _outer_days(source: FieldCounts, options: PeriodOptions, tomorrow: date) -> list[date]:
    """Find the first and the last day with documents: of all so far, and of those asked for."""
    since, until = options.day("since"), options.day("until")
    if not (options.period or since or until):
        return []
    spans = {(tomorrow, date.min), (min(until or tomorrow, tomorrow), since or date.min)}
    return [day for span in spans for day in source.first_and_last_day(*span)]


def _total(by_day: Mapping[date, int], end: date, start: date) -> int:
    return sum(count for day, count in by_day.items() if start <= day < end)


def _end_of_like_days(edges: list[date], last: date, options: PeriodOptions) -> date | None:
    """If the documents end within the period shown, find where the one before has as many days."""
    if len(edges) < 3:
        return None
    reached = min(edges[0], last + _DAY)
    if reached == (_after(edges[1], options.period) if options.period else edges[0]):
        return None
    end = edges[2] + (reached - edges[1])
    return end if end < edges[1] else None


def _splits(source: FieldCounts, keys: list[Key], by: str | None) -> dict[Key, dict[str, int]]:
    splits: dict[Key, dict[str, int]] = {key: {} for key in keys}
    found = source.split(keys, by) if by else []
    for key, part, count in sorted(found, key=lambda row: (-row[2], str(row[1]))):
        splits[key]["" if part is None else str(part)] = count
    return splits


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
