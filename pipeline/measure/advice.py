"""What to do about a conformance rate, going by its lower bound."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from pipeline.measure.intervals import Rate, trials_to_reach
from pipeline.measure.trial import Trial

Weakness: TypeAlias = Literal["parsing", "contract", "output_cap", "refusals"]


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


@dataclass(frozen=True)
class Advice:
    verdict: str
    text: str
    trouble: Weakness | None = None
    trials_needed: int | None = None
    """Set when the same rate over this many trials would earn a better verdict."""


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
    if "refused" in outcomes:
        return "refusals"
    if "truncated" in outcomes:
        return "output_cap"
    return "parsing" if "parse_error" in outcomes else "contract"


def _too_few_trials(rate: Rate, bound: float, needed: int) -> str:
    how = "passes in a row" if rate.hits == rate.total else "trials at this rate"
    return (
        f"The number of trials limits this verdict: {rate.hits} of {rate.total} only reach "
        f"{rate.lower:.3f}, and {bound:.2f} takes {needed:,} {how} (--trials {needed})."
    )
