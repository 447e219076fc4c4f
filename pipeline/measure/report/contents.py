"""All that the page shows, read from one snapshot of the database."""

from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest
from typing import NamedTuple

from pipeline.measure.intervals import Rate
from pipeline.measure.report.charts import Chart, charts
from pipeline.measure.report.distributions import Distribution, distributions
from pipeline.measure.report.exhibits import Exhibit
from pipeline.options import ReportOptions
from pipeline.store import jobs
from pipeline.store.engine.dialect import Tx
from pipeline.store.queries import reads, statistics
from pipeline.store.queries.status import Status, status

_RECORDS_COUNTED = 10_000
_MOST_CAUSES = 10


class ModelRates(NamedTuple):
    model: str
    job_version: str
    first_try: Rate
    after_repair: Rate


@dataclass(frozen=True)
class Contents:
    made_at: datetime
    status: Status
    charts: list[Chart]
    timeline: statistics.Timeline
    causes: list[reads.FailureGroup]
    rates: list[ModelRates]
    distributions: list[Distribution]
    records_counted: int
    records: int
    exhibits: list[Exhibit]


def gather(tx: Tx, job: str, options: ReportOptions) -> Contents:
    state, documents = status(tx, job), options.documents
    drawn = charts(tx, job, options)
    causes = reads.failure_groups(tx, job)[:_MOST_CAUSES]
    sample, records = statistics.sample_records(tx, job, _RECORDS_COUNTED)
    # Every group gets its first document before any gets its second.
    of_groups = zip_longest(*(group.document_ids for c in drawn for group in c.top.groups))
    ids = [cause.sample_id for cause in causes] + [id for ids in of_groups for id in ids if id]
    ids += statistics.sample_documents(tx, job, documents)
    shown = sorted(list(dict.fromkeys(ids))[:documents])
    return Contents(
        made_at=tx.now,
        status=state,
        charts=drawn,
        timeline=statistics.timeline(tx, job),
        causes=causes,
        rates=[_rates(tally) for tally in statistics.model_tallies(tx, job)],
        distributions=distributions(sample, jobs.current_schema(tx, job)),
        records_counted=len(sample),
        records=records,
        exhibits=[Exhibit.of(reads.lineage_of(tx, job, id)) for id in shown],
    )


def _rates(tally: statistics.ModelTally) -> ModelRates:
    rounds = tally.first_try + tally.repaired + tally.lost
    return ModelRates(
        tally.model,
        tally.job_version,
        Rate.counted(tally.first_try, rounds),
        Rate.counted(tally.first_try + tally.repaired, rounds),
    )
