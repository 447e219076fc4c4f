"""What a series of trials says about a job: how often replies conform, and why not."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Literal, NamedTuple, Self, TypeAlias

from pipeline.contract.schema.walk import Json
from pipeline.extraction.attempts import Spend
from pipeline.extraction.hashing import value_hash
from pipeline.intervals import Interval, Rate, trials_to_reach
from pipeline.measure import reasons
from pipeline.measure.estimates import Estimator
from pipeline.measure.paired import TextScores, by_text
from pipeline.measure.planning import Past, Text
from pipeline.measure.sampling import Sample
from pipeline.measure.trials import PROVIDER_FAULTS, Series, Trial
from pipeline.worker.route import cache_advice
from pipeline.worker.summary import Estimate

Weakness: TypeAlias = Literal["parsing", "contract", "output_cap", "refusals"]
_REMEDIES: dict[Weakness, str] = {
    "parsing": (
        "The trouble is parsing: replies are not well-formed JSON. "
        "A strategy that the provider enforces (native or tool) helps most."
    ),
    "contract": (
        "The trouble is the contract: replies parse, but break the job's rules. "
        "Describe or loosen the fields that fail, or add an example."
    ),
    "output_cap": "The trouble is parsing: replies are cut off. Raise --max-output-tokens.",
    "refusals": "The trouble is neither parsing nor the contract: the model refuses.",
}

_WEAKNESS_OF: dict[str, Weakness] = {
    "refused": "refusals",
    "truncated": "output_cap",
    "parse_error": "parsing",
}
"""The outcomes of a reply that did not parse, the gravest first."""

_BATCH_HOURS = 24
_QUOTAS = ("rpm", "tpm", "input tpm", "output tpm")
"""A name for each field of `Limits`."""


@dataclass(frozen=True)
class Repeatability:
    """The share of documents for which every sending agreed."""

    sendings: int
    same_bytes: Rate
    same_record: Rate


@dataclass(frozen=True)
class Advice:
    verdict: str
    text: str
    trouble: Weakness | None = None
    trials_needed: int | None = None
    """Set when the same rate over this many trials would earn a better verdict."""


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


@dataclass(frozen=True)
class Probe:
    series: Series
    distinct_documents: int
    unanswered: int
    """Trials lost to the provider, which are left out of every rate."""
    parse: Rate
    conformance: Rate
    mended: int
    after_repair: Rate
    repair_spend: Spend
    failures: dict[str, int]
    habits: dict[str, int]
    transport_faults: dict[str, int]
    repeatability: Repeatability | None
    projection: Projection | None
    advice: Advice

    @classmethod
    def of(cls, series: Series, sample: Sample, *, batch: bool = False) -> Self:
        trials = series.answered
        conformance = Rate.of(trial.conformed for trial in trials)
        return cls(
            series=series,
            distinct_documents=len({trial.row.text_hash for trial in trials}),
            unanswered=len(series.trials) - len(trials),
            parse=Rate.of(map(_has_parsed, trials)),
            conformance=conformance,
            mended=sum(
                t.conformed and any(r.verdict.mends for r in t.first_replies) for t in trials
            ),
            after_repair=Rate.of(trial.succeeded for trial in trials),
            repair_spend=Spend.of(a for trial in trials for a in trial.repair_attempts),
            failures=reasons.failures(trials),
            habits=reasons.habits(series.job, trials),
            transport_faults=reasons.provider_faults(series.attempts),
            repeatability=_repeatability(series.sendings),
            projection=project(series, sample, batch=batch),
            advice=advise(conformance, main_trouble(trials)),
        )

    @property
    def label(self) -> str:
        return self.series.label

    @property
    def score(self) -> Interval:
        return self.conformance

    @property
    def text_scores(self) -> dict[str, TextScores]:
        return {
            "conformance": by_text((t.row.text_hash, t.conformed) for t in self.series.answered)
        }

    @property
    def repaired(self) -> int:
        return self.after_repair.hits - self.conformance.hits

    @property
    def cached_share(self) -> float:
        """The share of input tokens that were read from the provider's cache."""
        spent = self.series.spent
        return spent.cached_tokens and spent.cached_tokens / spent.input_tokens

    @property
    def cache_advice(self) -> str | None:
        return None if self.cached_share else cache_advice(self.series.route, self.series.job)

    def as_json(self) -> dict[str, Json]:
        return self.series.as_json() | {
            "trials": self.conformance.total,
            "distinct_documents": self.distinct_documents,
            "unanswered": self.unanswered,
            "parse_rate": self.parse.value,
            "conformance_rate": self.conformance.value,
            "lower_95": self.conformance.lower,
            "upper_95": self.conformance.upper,
            "mended": self.mended,
            "failures": self.failures,
            "habits": self.habits,
            "transport_faults": self.transport_faults,
            "after_repair": asdict(self.after_repair),
            "repair": {"repaired": self.repaired} | self.repair_spend.as_json(),
            "repeatability": self.repeatability and asdict(self.repeatability),
            "projection": self.projection and asdict(self.projection),
            "cached_share": self.cached_share,
            "cache_advice": self.cache_advice,
            "verdict": self.advice.verdict,
            "trouble": self.advice.trouble,
            "trials_needed": self.advice.trials_needed,
            "advice": self.advice.text,
        }


def _has_parsed(trial: Trial) -> bool:
    outcomes = {reply.outcome for reply in trial.first_replies}
    return bool(outcomes) and outcomes.isdisjoint(_WEAKNESS_OF)


def _repeatability(sendings: list[list[Trial]]) -> Repeatability | None:
    answered = ([trial for trial in trials if trial.was_answered] for trials in sendings)
    groups = [trials for trials in answered if len(trials) > 1]
    if not groups:
        return None
    return Repeatability(
        sendings=max(map(len, groups)),
        same_bytes=Rate.of(len(set(map(_first_bytes, trials))) == 1 for trials in groups),
        same_record=Rate.of(map(_have_one_record, groups)),
    )


def _first_bytes(trial: Trial) -> frozenset[object]:
    """Return what a trial's first replies said.

    The ids of tool calls are left out, since the provider makes them up afresh.
    """
    return frozenset(
        (first.extent, first.reply.text, *(call[1:] for call in first.reply.tool_calls))
        for first in trial.first_replies
        if first.reply
    )


def _have_one_record(trials: list[Trial]) -> bool:
    records = {value_hash(trial.record) for trial in trials}
    return len(records) == 1 and all(trial.succeeded for trial in trials)


class _Tier(NamedTuple):
    lower_bound: float
    verdict: str
    advice: str


_TIERS = (
    _Tier(0.95, "ship", "Ship it with no repair (--repairs 0)."),
    _Tier(0.80, "repair", "Allow one repair, and watch the failures."),
    _Tier(0.60, "simplify", "Simplify the schema."),
    _Tier(0.00, "change_model", "Change the model."),
)


def advise(conformance: Rate, trouble: Weakness | None) -> Advice:
    if conformance.value is None:
        return Advice("unmeasured", "No document got a reply, so nothing was measured.")
    tier = next(tier for tier in _TIERS if conformance.lower >= tier.lower_bound)
    text = f"{tier.advice} {_REMEDIES[trouble]}" if trouble else tier.advice
    for better in _TIERS[: _TIERS.index(tier)]:
        if needed := trials_to_reach(better.lower_bound, conformance.value):
            caveat = _too_few_trials(conformance, better.lower_bound, needed)
            return Advice(tier.verdict, f"{caveat} On this evidence: {text}", trouble, needed)
    return Advice(tier.verdict, text, trouble)


def main_trouble(trials: Sequence[Trial]) -> Weakness | None:
    troubles = Counter(_trouble(trial) for trial in trials if not trial.conformed)
    return troubles.most_common(1)[0][0] if troubles else None


def _trouble(trial: Trial) -> Weakness:
    outcomes = {reply.outcome for reply in trial.first_replies}
    return next(
        (weakness for each, weakness in _WEAKNESS_OF.items() if each in outcomes), "contract"
    )


def _too_few_trials(rate: Rate, bound: float, needed: int) -> str:
    how = "passes in a row" if rate.hits == rate.total else "trials at this rate"
    return (
        f"The number of trials limits this verdict: {rate.hits} of {rate.total} only reach "
        f"{rate.lower:.3f}, and {bound:.2f} takes {needed:,} {how} (--trials {needed})."
    )


def project(series: Series, sample: Sample, *, batch: bool = False) -> Projection | None:
    """Project the whole input's cost and time from a sample, as if none of it were finished."""
    job, route, trials = series.job, series.route, series.answered
    if not trials:
        return None
    # Retries after faults say nothing about the rest of the input.
    answers = [[a for a in t.attempts if a.outcome not in PROVIDER_FAULTS] for t in trials]
    past = [
        (Text(trial.row.text, trial.row.context), billed)
        for trial, calls in zip(trials, answers, strict=True)
        if (billed := [call for call in calls if call.input_tokens])
    ]
    tasks = sample.documents if job.tools else len(sample.texts)
    estimator, times = Estimator(job, route, Past(past)), tasks / len(sample.texts)
    whole = partial(estimator.estimate, sample.texts, times=times, pack=series.settings.pack)
    batched = whole(batch=True) if route.endpoint.has_batches else None
    estimate = batched if batch and batched else whole()
    bill = estimate.likely
    tokens = bill.input_tokens + bill.output_tokens

    # The first trial may have waited for a model or a schema to load.
    warm = answers[1:] or answers
    seconds = sum((a.latency_ms or 0) / (a.pack_size or 1) for calls in warm for a in calls) / 1000
    in_calls = tasks * seconds / len(warm) / max(1, min(route.concurrency, tasks, bill.calls))
    paces: list[tuple[float, str, float]] = [(in_calls, "concurrency", route.concurrency)]
    caps = max(bill.input_tokens, bill.calls * route.choice(job).max_output_tokens)
    charged = caps if route.endpoint.quota_counts_cap else tokens
    needs = (bill.calls, charged, bill.input_tokens, bill.output_tokens)
    for need, name, limit in zip(needs, _QUOTAS, route.limiter.limits, strict=True):
        if need and limit:
            paces.append((60 * need / limit, name, limit))
    pace = max([(_BATCH_HOURS * 3600, "batch", _BATCH_HOURS)] if batch else paces)
    batch_cost = batched.likely.cost if batched else None
    return Projection(sample.documents, bill.calls, tokens, bill.cost, *pace, batch_cost, estimate)
