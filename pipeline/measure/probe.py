"""What a series of trials says about a job: how often replies conform, and why not."""

from dataclasses import asdict, dataclass
from typing import Self

from pipeline.contract.schema.walk import Json
from pipeline.extraction.hashing import value_hash
from pipeline.measure import reasons
from pipeline.measure.advice import Advice, advise, main_trouble
from pipeline.measure.intervals import Interval, Rate
from pipeline.measure.projection import Projection, project
from pipeline.measure.sampling import Sample
from pipeline.measure.series import Series
from pipeline.measure.trial import Spend, Trial


@dataclass(frozen=True)
class Repeatability:
    """The share of documents for which every sending agreed."""

    sendings: int
    same_bytes: Rate
    same_record: Rate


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
        trials = [trial for trial in series.trials if trial.was_answered]
        conformance = Rate.of(trial.conformed for trial in trials)
        return cls(
            series=series,
            distinct_documents=len({trial.row.text_hash for trial in trials}),
            unanswered=len(series.trials) - len(trials),
            parse=Rate.of(trial.parsed for trial in trials),
            conformance=conformance,
            mended=sum(trial.conformed and trial.was_mended for trial in trials),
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
    def repaired(self) -> int:
        return self.after_repair.hits - self.conformance.hits

    @property
    def cached_share(self) -> float:
        """Of the input tokens, those that were read from the provider's cache."""
        spent = self.series.spent
        return spent.cached_tokens and spent.cached_tokens / spent.input_tokens

    @property
    def cache_advice(self) -> str | None:
        return None if self.cached_share else self.series.terms.cache_advice

    def as_json(self) -> dict[str, Json]:
        return self.series.identity() | {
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
            "repair": {"repaired": self.repaired} | asdict(self.repair_spend),
            "repeatability": self.repeatability and asdict(self.repeatability),
            "projection": self.projection and asdict(self.projection),
            "spent": asdict(self.series.spent),
            "cached_share": self.cached_share,
            "cache_advice": self.cache_advice,
            "verdict": self.advice.verdict,
            "trouble": self.advice.trouble,
            "trials_needed": self.advice.trials_needed,
            "advice": self.advice.text,
        }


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
    """The ids of tool calls are left out, since the provider makes them up afresh."""
    return frozenset(
        (first.extent, first.reply.text, *(call[1:] for call in first.reply.tool_calls))
        for first in trial.first_replies
        if first.reply
    )


def _have_one_record(trials: list[Trial]) -> bool:
    records = {value_hash(trial.record) for trial in trials}
    return len(records) == 1 and all(trial.succeeded for trial in trials)
