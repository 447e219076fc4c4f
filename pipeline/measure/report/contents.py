"""All that the page shows, read from one snapshot of the database."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from itertools import zip_longest
from typing import NamedTuple

from pipeline.display import clipped
from pipeline.groups.field_counts import Days, FieldCounts
from pipeline.groups.top import Top, latest_day, top
from pipeline.measure.report import history
from pipeline.measure.report.distributions import (
    Distribution,
    Periods,
    ValueCount,
    distributions,
    periods_of,
)
from pipeline.measure.report.history import ModelRates, Timeline
from pipeline.measure.report.shown_documents import ShownDocument
from pipeline.measure.status import Status, status
from pipeline.options.methods import ReportOptions, TopOptions
from pipeline.options.sections import Period
from pipeline.review.accuracy import Accuracy, measured_accuracy
from pipeline.store import job_settings, jobs, reads
from pipeline.store.engine.dialect import Tx
from pipeline.store.masked import MaskedDocuments
from pipeline.store.reads import FailureGroup
from pipeline.store.views import field_paths
from pipeline.store.views.grouped import grouped_fields
from pipeline.store.views.row_columns import DATE

_RECORDS_COUNTED = 10_000
_MOST_CAUSES = 10

_GROUPS = 12
_SENTIMENTS = ("negative", "neutral", "positive")
_COLOURS = 5

_LONGEST_VALUE = 80


class Chart(NamedTuple):
    top: Top
    tones: dict[str, str]
    """The style of each of the commonest parts of the split. The rest share one."""


@dataclass(frozen=True)
class Contents:
    made_at: datetime
    status: Status
    accuracies: list[Accuracy]
    charts: list[Chart]
    timeline: Timeline
    causes: list[FailureGroup]
    rates: list[ModelRates]
    periods: Periods
    is_dated: bool
    distributions: list[Distribution]
    records_counted: int
    records: int
    documents: list[ShownDocument]


def gather(tx: Tx, job: str, options: ReportOptions, now: datetime) -> Contents:
    state, documents = status(tx, job), options.documents
    tops = _tops(tx, job, options, now)
    causes = reads.failure_groups(tx, job)[:_MOST_CAUSES]
    sample, records = history.sample_records(tx, job, _RECORDS_COUNTED)
    # Every group gets its first document before any gets its second.
    of_groups = zip_longest(*(group.document_ids for each in tops for group in each.groups))
    ids = [cause.sample_id for cause in causes] + [id for ids in of_groups for id in ids if id]
    ids += history.sample_documents(tx, job, documents)
    shown = sorted(list(dict.fromkeys(ids))[:documents])
    periods = periods_of(sample, options, latest_day(now))
    counted = distributions(sample, jobs.current_schema(tx, job), periods, with_texts=documents > 0)
    holders = [value.document_id for each in counted for value in each.top]
    masked = MaskedDocuments(tx, job, [*shown, *holders, *(cause.sample_id for cause in causes)])
    # An id may itself be an address or a name.
    labels = {id: _label(masked, id, number) for number, id in enumerate(shown, 1)}
    return Contents(
        made_at=tx.now,
        status=state,
        accuracies=sorted(measured_accuracy(tx, job), key=lambda a: a.job_version != state.version),
        charts=[_chart(each, labels) for each in tops],
        timeline=history.timeline(tx, job),
        causes=[
            replace(c, sample_message=masked.hide(c.sample_id, c.sample_message) if shown else "")
            for c in causes
        ],
        rates=history.model_rates(tx, job),
        periods=periods,
        is_dated=DATE in job_settings.load(tx, job, "column_kinds").column_kinds,
        distributions=[d._replace(top=[_masked(v, masked) for v in d.top]) for d in counted],
        records_counted=len(sample),
        records=records,
        documents=[
            ShownDocument.of(reads.lineage_of(tx, job, id), labels[id], masked) for id in shown
        ],
    )


def _masked(value: ValueCount, masked: MaskedDocuments) -> ValueCount:
    text = masked.of_record(value.document_id, value.text)
    return value._replace(text=clipped(text, _LONGEST_VALUE))


def _label(masked: MaskedDocuments, id: str, number: int) -> str:
    return id if masked.hide(id, id) == id else f"(masked id {number})"


def _tops(tx: Tx, job: str, options: ReportOptions, now: datetime) -> list[Top]:
    """Count the groups of each grouped field.

    Unless told, they are split by sentiment, and a long job shows its latest period.
    """
    schema, found = jobs.current_schema(tx, job), []
    for name, field in grouped_fields(tx, job, schema).items():
        sentiment = field.path.sibling(schema, "sentiment") or field_paths.find_path(
            schema, "sentiment"
        )
        usual = f"record.{sentiment.name}" if sentiment and sentiment.kind == "text" else None
        has_days = options.period or options.since or options.until
        asked = TopOptions(
            period=options.period if has_days else _fitting_period(tx, job, name, now),
            since=options.since,
            until=options.until,
            by=options.by or usual,
            limit=_GROUPS,
        )
        split_by = options.by or (usual and "sentiment")
        found.append(replace(top(tx, job, name, asked, now), split_by=split_by))
    return found


def _fitting_period(tx: Tx, job: str, field: str, now: datetime) -> Period | None:
    source = FieldCounts(tx, job, field)
    tomorrow = latest_day(now) + timedelta(days=1)
    days = source.first_and_last_day(Days(date.min, tomorrow)) if source.is_dated else []
    span = (max(days) - min(days)).days if days else 0
    return "month" if span > 180 else "week" if span > 12 else None


def _chart(top: Top, labels: dict[str, str]) -> Chart:
    """Point the groups at the documents on the page. A page without any has no quotes either."""
    groups = [
        replace(
            group,
            quote=group.quote if labels else "",
            document_ids=[labels[id] for id in group.document_ids if id in labels],
        )
        for group in top.groups
    ]
    top = replace(top, groups=groups)
    parts = sum((Counter(group.by) for group in top.groups), Counter[str]())
    if parts.keys() <= set(_SENTIMENTS):
        return Chart(top, {part: part for part in _SENTIMENTS if part in parts})
    return Chart(top, {part: f"part{n}" for n, (part, _) in enumerate(parts.most_common(_COLOURS))})
