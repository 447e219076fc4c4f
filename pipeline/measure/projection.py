"""From what a sample took to what the whole input would take."""

from dataclasses import dataclass
from functools import partial

from pipeline.extraction.attempts import Attempt
from pipeline.measure.estimating.bills import Estimate
from pipeline.measure.estimating.estimator import Estimator
from pipeline.measure.estimating.texts import Past, Text
from pipeline.measure.sampling import Sample
from pipeline.measure.series import Series
from pipeline.measure.trial import PROVIDER_FAULTS, Spend, Trial
from pipeline.providers.response import Limits

_BATCH_HOURS = 24
_QUOTAS = ("rpm", "tpm", "input tpm", "output tpm")
"""A name for each field of `Limits`."""


@dataclass(frozen=True)
class Projection:
    documents: int
    calls: int
    tokens: int
    cost: float | None
    seconds: float
    limited_by: str
    """`concurrency`, one of the quotas, or `batch`: the hours that a provider may take."""
    limit: float
    batch_cost: float | None
    """With `--batch`; None if the model has no batch API, or no known price."""
    estimate: Estimate
    """The range around the calls, tokens and cost, and what they assume."""


def project(series: Series, sample: Sample, *, batch: bool = False) -> Projection | None:
    """All of the input is taken as unfinished. Repairs count; retries after faults do not."""
    trials, terms = [trial for trial in series.trials if trial.was_answered], series.terms
    if not trials:
        return None
    tasks = sample.documents if series.job.tools else sample.distinct_texts
    sent = [(Text(trial.row.text, trial.row.context), _billed(trial)) for trial in trials]
    past = Past([(text, calls) for text, calls in sent if calls])
    estimator = Estimator(series.job, terms.endpoint, terms.choice, past, terms.repairs)
    whole = partial(
        estimator.estimate, sample.texts, times=tasks / sample.distinct_texts, pack=series.pack
    )
    batched = whole(batch=True) if terms.endpoint.has_batches else None
    estimate = batched if batch and batched else whole()
    bill = estimate.likely
    tokens = bill.input_tokens + bill.output_tokens

    charged_for_caps = max(bill.input_tokens, bill.calls * terms.choice.max_output_tokens)
    charged = charged_for_caps if terms.counts_cap else tokens
    needs = Limits(bill.calls, charged, bill.input_tokens, bill.output_tokens)
    in_calls = tasks * _seconds_each(trials) / max(1, min(terms.concurrency, tasks, bill.calls))
    slowest = max([(in_calls, "concurrency", terms.concurrency), *_waits(needs, terms.limits)])
    seconds, limited_by, limit = (_BATCH_HOURS * 3600, "batch", _BATCH_HOURS) if batch else slowest
    batch_cost = batched.likely.cost if batched else None
    return Projection(
        sample.documents,
        bill.calls,
        tokens,
        bill.cost,
        seconds,
        limited_by,
        limit,
        batch_cost,
        estimate,
    )


def _billed(trial: Trial) -> list[Attempt]:
    return [attempt for attempt in _without_faults([trial]) if attempt.input_tokens]


def _without_faults(trials: list[Trial]) -> list[Attempt]:
    return [a for trial in trials for a in trial.attempts if a.outcome not in PROVIDER_FAULTS]


def _seconds_each(trials: list[Trial]) -> float:
    """The first trial is left out: it may have waited for a model or a schema to load."""
    warm = trials[1:] or trials
    return Spend.of(_without_faults(warm)).seconds / len(warm)


def _waits(needs: Limits, per_minute: Limits) -> list[tuple[float, str, float]]:
    quotas = zip(needs, _QUOTAS, per_minute, strict=True)
    return [(60 * need / limit, name, limit) for need, name, limit in quotas if need and limit]
