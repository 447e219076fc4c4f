"""All that the page shows, read from one snapshot of the database."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import zip_longest
from typing import NamedTuple

from pipeline.contract.markers import FieldPath
from pipeline.contract.schema.walk import Json, Schema, branches, items_of, properties_of, types_of
from pipeline.display import clipped
from pipeline.extraction.prompts import compact
from pipeline.groups.field_counts import FieldCounts
from pipeline.groups.top import Top, latest_day, top
from pipeline.intervals import Rate
from pipeline.measure.labels import field_name
from pipeline.measure.report import history
from pipeline.measure.report.exhibits import Exhibit
from pipeline.measure.report.history import ModelTally, Timeline
from pipeline.measure.status import Status, status
from pipeline.options.methods import ReportOptions, TopOptions
from pipeline.options.sections import Period
from pipeline.store import jobs, reads
from pipeline.store.engine.dialect import Tx
from pipeline.store.reads import FailureGroup
from pipeline.store.views import field_paths
from pipeline.store.views.grouped import grouped_fields

_RECORDS_COUNTED = 10_000
_MOST_CAUSES = 10

_GROUPS = 12
_SENTIMENTS = ("negative", "neutral", "positive")
_COLOURS = 5

_MOST_FIELDS = 12
_MOST_VALUES = 8
_LONGEST_VALUE = 80


class ModelRates(NamedTuple):
    model: str
    job_version: str
    first_try: Rate
    after_repair: Rate


class Chart(NamedTuple):
    top: Top
    tones: dict[str, str]
    """The style of each of the commonest parts of the split. The rest share one."""


class Distribution(NamedTuple):
    field: str
    top: list[tuple[str, int]]
    """Values, each with the number of records that have it."""
    distinct: int


@dataclass(frozen=True)
class Contents:
    made_at: datetime
    status: Status
    charts: list[Chart]
    timeline: Timeline
    causes: list[FailureGroup]
    rates: list[ModelRates]
    distributions: list[Distribution]
    records_counted: int
    records: int
    exhibits: list[Exhibit]


def gather(tx: Tx, job: str, options: ReportOptions, now: datetime) -> Contents:
    state, documents = status(tx, job), options.documents
    drawn = charts(tx, job, options, now)
    causes = reads.failure_groups(tx, job)[:_MOST_CAUSES]
    sample, records = history.sample_records(tx, job, _RECORDS_COUNTED)
    # Every group gets its first document before any gets its second.
    of_groups = zip_longest(*(group.document_ids for c in drawn for group in c.top.groups))
    ids = [cause.sample_id for cause in causes] + [id for ids in of_groups for id in ids if id]
    ids += history.sample_documents(tx, job, documents)
    shown = sorted(list(dict.fromkeys(ids))[:documents])
    return Contents(
        made_at=tx.now,
        status=state,
        charts=drawn,
        timeline=history.timeline(tx, job),
        causes=causes,
        rates=[_rates(tally) for tally in history.model_tallies(tx, job)],
        distributions=distributions(sample, jobs.current_schema(tx, job)),
        records_counted=len(sample),
        records=records,
        exhibits=[Exhibit.of(reads.lineage_of(tx, job, id)) for id in shown],
    )


def _rates(tally: ModelTally) -> ModelRates:
    rounds = tally.first_try + tally.repaired + tally.lost
    return ModelRates(
        tally.model,
        tally.job_version,
        Rate.counted(tally.first_try, rounds),
        Rate.counted(tally.first_try + tally.repaired, rounds),
    )


def charts(tx: Tx, job: str, options: ReportOptions, now: datetime) -> list[Chart]:
    """Build a chart for each grouped field.

    Unless told, a chart is split by sentiment, and a long job shows its latest period.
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
        shown = replace(
            top(tx, job, name, asked, now), split_by=options.by or (usual and "sentiment")
        )
        found.append(_chart(shown))
    return found


def _fitting_period(tx: Tx, job: str, field: str, now: datetime) -> Period | None:
    source = FieldCounts(tx, job, field)
    dated = source.documents_by_day() if source.is_dated else {}
    days = [day for day in dated if day and day <= latest_day(now)]
    span = (max(days) - min(days)).days if days else 0
    return "month" if span > 180 else "week" if span > 12 else None


def _chart(top: Top) -> Chart:
    parts = sum((Counter(group.by) for group in top.groups), Counter[str]())
    if parts.keys() <= set(_SENTIMENTS):
        return Chart(top, {part: part for part in _SENTIMENTS if part in parts})
    return Chart(top, {part: f"part{n}" for n, (part, _) in enumerate(parts.most_common(_COLOURS))})


def distributions(records: Sequence[Json], schema: Schema) -> list[Distribution]:
    """Count labels, texts in lists such as entities' names, and other texts that recur."""
    counts: defaultdict[FieldPath, Counter[str]] = defaultdict(Counter)
    for record in records:
        for path, value in dict.fromkeys(_values(record, ())):
            counts[path][value] += 1
    return [
        Distribution(field_name(path), _top(values), len(values))
        for path, values in counts.items()
        if _is_worth_counting(path, values, schema)
    ][:_MOST_FIELDS]


def _top(values: Counter[str]) -> list[tuple[str, int]]:
    return [(clipped(value, _LONGEST_VALUE), n) for value, n in values.most_common(_MOST_VALUES)]


def _values(value: Json, path: FieldPath) -> Iterator[tuple[FieldPath, str]]:
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _values(child, (*path, key))
    elif isinstance(value, list):
        for item in value:
            yield from _values(item, path)
    elif value is not None:
        yield path, value if isinstance(value, str) else compact(value)


def _is_worth_counting(path: FieldPath, values: Counter[str], schema: Schema) -> bool:
    node = items_of(schema, schema) or schema
    is_in_list = node is not schema
    for name in path:
        node = properties_of(node, schema).get(name, {})
        if items := items_of(node, schema):
            node, is_in_list = items, True
    types = types_of(node, schema)
    if "boolean" in types or any({"enum", "const"} & b.keys() for b in branches(node, schema)):
        return True
    recurs = len(values) <= values.total() / 2
    if "string" in types:
        return is_in_list or recurs
    return "integer" in types and recurs and not is_in_list  # Such as a number of stars.
