"""From what a sample took to what the whole input would take."""

from dataclasses import dataclass

from pipeline.extraction.attempts import Attempt
from pipeline.extraction.tokens import estimate_tokens
from pipeline.measure.sampling import Sample
from pipeline.measure.series import Series
from pipeline.measure.trial import PROVIDER_FAULTS, Spend, Trial
from pipeline.providers.response import Limits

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
    """`concurrency`, or one of the quotas."""
    limit: float


def project(series: Series, sample: Sample) -> Projection | None:
    """All of the input is taken as unfinished. Repairs count; retries after faults do not."""
    trials, terms = [trial for trial in series.trials if trial.was_answered], series.terms
    if not trials:
        return None
    attempts = _without_faults(trials)
    spend = Spend.of(attempts)
    tasks = sample.documents if series.job.tools else sample.distinct_texts
    scale = tasks / len(trials)

    # A few long documents can carry much of the cost, and a small sample misses them.
    whole_text = sample.text_tokens * tasks / sample.distinct_texts
    unseen_text = whole_text - scale * sum(estimate_tokens(trial.row.text) for trial in trials)
    input_tokens = max(0, scale * spend.input_tokens + unseen_text)
    output_tokens = scale * spend.output_tokens
    cost = None
    if spend.cost is not None:
        cost = max(0, scale * spend.cost + unseen_text * (terms.input_token_price or 0))

    calls, tokens = scale * spend.calls, input_tokens + output_tokens
    charged_for_caps = sum(max(a.input_tokens or 0, a.max_output_tokens or 0) for a in attempts)
    charged = scale * charged_for_caps if terms.counts_cap else tokens
    needs = Limits(calls, charged, input_tokens, output_tokens)
    in_calls = tasks * _seconds_each(trials) / min(terms.concurrency, tasks)
    slowest = max([(in_calls, "concurrency", terms.concurrency), *_waits(needs, terms.limits)])
    return Projection(sample.documents, round(calls), round(tokens), cost, *slowest)


def _without_faults(trials: list[Trial]) -> list[Attempt]:
    return [a for trial in trials for a in trial.attempts if a.outcome not in PROVIDER_FAULTS]


def _seconds_each(trials: list[Trial]) -> float:
    """The first trial is left out: it may have waited for a model or a schema to load."""
    warm = trials[1:] or trials
    return Spend.of(_without_faults(warm)).seconds / len(warm)


def _waits(needs: Limits, per_minute: Limits) -> list[tuple[float, str, float]]:
    quotas = zip(needs, _QUOTAS, per_minute, strict=True)
    return [(60 * need / limit, name, limit) for need, name, limit in quotas if need and limit]
