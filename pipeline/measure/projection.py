"""From what a sample took to what the whole input would take."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from pipeline.extraction.tokens import estimate_tokens
from pipeline.measure.sampling import Sample
from pipeline.measure.series import Series
from pipeline.measure.trial import PROVIDER_FAULTS, Spend

Limit: TypeAlias = Literal["concurrency", "rpm", "tpm"]


@dataclass(frozen=True)
class Projection:
    documents: int
    calls: int
    tokens: int
    cost: float | None
    seconds: float
    limited_by: Limit
    limit: float


def project(series: Series, sample: Sample) -> Projection | None:
    """As if none of the input were finished yet. Repairs count; retries after faults do not."""
    trials, terms = [trial for trial in series.trials if trial.was_answered], series.terms
    if not trials:
        return None
    spend = Spend.of(a for t in trials for a in t.attempts if a.outcome not in PROVIDER_FAULTS)
    tasks = sample.documents if series.job.tools else sample.distinct_texts
    scale = tasks / len(trials)

    # A few long documents can carry much of the cost, and a small sample misses them.
    sampled_text = scale * sum(estimate_tokens(trial.row.text) for trial in trials)
    unseen_text = sample.text_tokens * tasks / sample.distinct_texts - sampled_text
    unseen_text = max(unseen_text, -scale * spend.input_tokens)
    tokens = scale * (spend.input_tokens + spend.output_tokens) + unseen_text
    cost = None
    if spend.cost is not None:
        cost = max(0, scale * spend.cost + unseen_text * (terms.input_token_price or 0))

    calls = scale * spend.calls
    bounds: list[tuple[float, Limit, float]] = [
        (scale * spend.seconds / min(terms.concurrency, tasks), "concurrency", terms.concurrency)
    ]
    if terms.rpm:
        bounds.append((60 * calls / terms.rpm, "rpm", terms.rpm))
    if terms.tpm:
        bounds.append((60 * tokens / terms.tpm, "tpm", terms.tpm))
    return Projection(sample.documents, round(calls), round(tokens), cost, *max(bounds))
