"""What the page shows of each grouped field."""

from collections import Counter
from typing import NamedTuple

from pipeline.groups.top import Top, top
from pipeline.options import Period, ReportOptions, TopOptions
from pipeline.store import jobs
from pipeline.store.engine.dialect import Tx
from pipeline.store.queries.counts import FieldCounts
from pipeline.store.views import paths
from pipeline.store.views.grouped import grouped_fields

_GROUPS = 12
_SENTIMENTS = ("negative", "neutral", "positive")
_COLOURS = 5


class Chart(NamedTuple):
    top: Top
    tones: dict[str, str]
    """The style of each of the commonest parts of the split. The rest share one."""


def charts(tx: Tx, job: str, options: ReportOptions) -> list[Chart]:
    """Unless told, a chart is split by sentiment, and a long job shows its latest period."""
    schema, found = jobs.current_schema(tx, job), []
    for name, field in grouped_fields(tx, job, schema).items():
        sentiment = field.path.sibling(schema, "sentiment") or paths.find_path(schema, "sentiment")
        is_usable = sentiment and sentiment.kind == "text"
        has_days = options.period or options.since or options.until
        asked = TopOptions(
            period=options.period if has_days else _fitting_period(FieldCounts(tx, job, name)),
            since=options.since,
            until=options.until,
            by=options.by or ("sentiment" if is_usable else None),
            limit=_GROUPS,
        )
        found.append(_chart(top(tx, job, name, asked)))
    return found


def _fitting_period(source: FieldCounts) -> Period | None:
    days = [day for day in source.documents_by_day() if day] if source.is_dated else []
    span = (max(days) - min(days)).days if days else 0
    return "month" if span > 180 else "week" if span > 12 else None


def _chart(top: Top) -> Chart:
    parts = sum((Counter(group.by) for group in top.groups), Counter[str]())
    if parts.keys() <= set(_SENTIMENTS):
        return Chart(top, {part: part for part in _SENTIMENTS if part in parts})
    return Chart(top, {part: f"part{n}" for n, (part, _) in enumerate(parts.most_common(_COLOURS))})
