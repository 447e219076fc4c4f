"""What a job's history adds up to. However large the job, each query returns few rows."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from math import ceil
from typing import Any, NamedTuple

import sqlalchemy as sa

from pipeline.extraction.attempts import REPAIRABLE, WITHOUT_CALL
from pipeline.intervals import Rate
from pipeline.measure.report.distributions import DatedRecord
from pipeline.store import job_settings
from pipeline.store.engine.dialect import Select, Tx
from pipeline.store.jobs import count_records
from pipeline.store.reads import current_failures
from pipeline.store.tables import IS_WITHDRAWN, attempts, documents, failures, records, results
from pipeline.store.views.row_columns import DATE

_MOST_PERIODS = 60
_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_ROUND_SECONDS = (
    *(1, 2, 5, 10, 30),
    *(_MINUTE * n for n in (1, 2, 5, 10, 30)),
    *(_HOUR * n for n in (1, 2, 6, 12)),
)
_BAD_ANSWERS = sorted({*REPAIRABLE, "refused", "aborted"})
_IS_CALL = attempts.c.tool.is_(None) & attempts.c.reason.not_in(WITHOUT_CALL)
_GOLDEN_STEP, _CIRCLE = 1_327_217_885, 2**31


class PeriodTotals(NamedTuple):
    start: datetime
    succeeded: int
    failed: int
    calls: int
    tokens: int
    cost: float

    @property
    def finished(self) -> int:
        return self.succeeded + self.failed


class Timeline(NamedTuple):
    seconds: int
    """The length of each period."""
    periods: list[PeriodTotals]


class ModelRates(NamedTuple):
    """Valid records among the finished rounds that one model answered under one version."""

    model: str
    job_version: str
    first_try: Rate
    after_repair: Rate


def timeline(tx: Tx, job: str) -> Timeline:
    """Total each period from the job's first call to its last, idle periods included."""
    times = sa.select(attempts.c.created_at).where(attempts.c.job == job).limit(1)
    first = tx.run(times.order_by(attempts.c.id)).scalar()
    if first is None:
        return Timeline(1, [])
    last = tx.run(times.order_by(attempts.c.id.desc())).scalar_one()
    seconds = _period_seconds(abs(last - first))

    def totals(table: sa.Table, condition: Any, *columns: Any) -> dict[int, Sequence[Any]]:
        period = (_epoch_seconds(tx, table.c.created_at) // seconds).label("period")
        query = sa.select(period, *columns).where(table.c.job == job, condition)
        return {row[0]: row[1:] for row in tx.run(query.group_by("period"))}

    count, tokens = sa.func.count(), attempts.c.input_tokens + attempts.c.output_tokens
    succeeded = totals(results, _made_in_a_run(results), count)
    failed = totals(failures, _made_in_a_run(failures), count)
    made = count.filter(sa.func.coalesce(attempts.c.call_id, attempts.c.id) == attempts.c.id)
    spent = totals(attempts, _IS_CALL, made, sa.func.sum(tokens), sa.func.sum(attempts.c.cost))

    periods = []
    numbers = [int(first.timestamp()) // seconds, *succeeded, *failed, *spent]
    for number in range(min(numbers), max(numbers) + 1):
        [good], [bad] = succeeded.get(number, [0]), failed.get(number, [0])
        calls, used, cost = spent.get(number, [0, 0, 0])
        start = datetime.fromtimestamp(number * seconds, UTC)
        periods.append(PeriodTotals(start, good, bad, calls, int(used or 0), cost or 0))
    return Timeline(seconds, periods)


def model_rates(tx: Tx, job: str) -> list[ModelRates]:
    """Rate each model. To spare a large join, only rounds with a bad answer are looked into."""
    maker = (results.c.model, results.c.job_version)
    query = sa.select(*maker, sa.func.count()).where(results.c.job == job, _made_in_a_run(results))
    made = Counter({(model, v): count for model, v, count in tx.run(query.group_by(*maker))})
    repaired, lost = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for model, version, ended_by, count in tx.run(_rounds_with_bad_answers(job)):
        (repaired if ended_by == model else lost)[model, version] += count
    rates = []
    for key, rounds in sorted((made + lost).items()):
        first_try = Rate.counted(made[key] - repaired[key], rounds)
        rates.append(ModelRates(key[0], key[1], first_try, Rate.counted(made[key], rounds)))
    return rates


def sample_records(tx: Tx, job: str, size: int) -> tuple[list[DatedRecord], int]:
    """Read about `size` records from all over the job's history, and count all that there are.

    In a job without dates, a document's day is the one on which it was enqueued.
    """
    total = count_records(tx, job)
    chosen = _scattered(job, size, total).subquery()
    is_dated = DATE in job_settings.load(tx, job, "column_kinds").column_kinds
    when = sa.type_coerce(documents.c.day, sa.Date) if is_dated else documents.c.created_at
    record = sa.select(results.c.record).where(results.c.id == chosen.c.result_id)
    day = sa.select(when).where(documents.c.job == job, documents.c.id == chosen.c.document_id)
    found = tx.run(sa.select(chosen.c.document_id, record.scalar_subquery(), day.scalar_subquery()))
    return [DatedRecord(id, r, day if is_dated else day.date()) for id, r, day in found], total


def sample_documents(tx: Tx, job: str, size: int) -> list[str]:
    """Choose ids to show: some failed, some repaired, and the rest from all over."""
    share = -(-size // 5)
    repairs = sa.select(attempts.c.task_id).filter_by(job=job, reason="repair").limit(share)
    repaired = tx.among(documents.c.task_id, tx.run(repairs).scalars().all())
    queries = [
        current_failures(job, documents.c.id).limit(share),
        sa.select(documents.c.id).where(repaired).limit(share),
    ]
    ids = dict.fromkeys(id for query in queries for id in tx.run(query).scalars())
    if room := max(0, size - len(ids)):
        ids |= dict.fromkeys(tx.run(_scattered(job, room, count_records(tx, job))).scalars())
    others = sa.select(documents.c.id).filter_by(job=job).where(~IS_WITHDRAWN)
    others = others.order_by(documents.c.id).limit(size)
    return list(ids | dict.fromkeys(tx.run(others).scalars()))[:size]


def _rounds_with_bad_answers(job: str) -> Select:
    """Count them for each model, version, and model whose result ended the round."""
    bad = (
        sa.select(attempts.c.task_id, attempts.c.round, attempts.c.model)
        .where(attempts.c.job == job, attempts.c.outcome.in_(_BAD_ANSWERS), ~attempts.c.late)
        .where(_IS_CALL)
        .distinct()
        .subquery()
    )

    def ends_it(table: sa.Table) -> sa.ColumnElement[bool]:
        return (table.c.task_id == bad.c.task_id) & (table.c.round == bad.c.round)

    version = sa.func.coalesce(results.c.job_version, failures.c.job_version)
    groups = (bad.c.model, version, results.c.model)
    return (
        sa.select(*groups, sa.func.count())
        .select_from(bad)
        .outerjoin(results, ends_it(results) & _made_in_a_run(results))
        .outerjoin(failures, ends_it(failures))
        .where(version.is_not(None))
        .group_by(*groups)
    )


def _scattered(job: str, size: int, total: int) -> Select:
    """Select about `size` records. Steps of the golden ratio follow no pattern of the input."""
    query = sa.select(records.c.document_id, records.c.result_id).where(records.c.job == job)
    if total <= size:
        return query
    return query.where(records.c.seq * _GOLDEN_STEP % _CIRCLE < _CIRCLE * size // total)


def _made_in_a_run(endings: sa.Table) -> sa.ColumnElement[bool]:
    """Leave out the endings of `resolve`, `revalidate` and refills, which ask no model."""
    return endings.c.run_id.is_not(None)


def _period_seconds(span: timedelta) -> int:
    needed = span.total_seconds() / _MOST_PERIODS
    return next((n for n in _ROUND_SECONDS if n >= needed), _DAY * ceil(needed / _DAY))


def _epoch_seconds(tx: Tx, moment: sa.ColumnElement[datetime]) -> sa.ColumnElement[int]:
    if tx.is_sqlite:
        # Cut to whole seconds first, since SQLite would round the fraction.
        return sa.cast(sa.func.strftime("%s", sa.func.substr(moment, 1, 19)), sa.BigInteger)
    return sa.cast(sa.func.floor(sa.func.date_part("epoch", moment)), sa.BigInteger)
