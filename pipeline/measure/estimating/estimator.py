"""From the planned calls to a bill: the likely one, and the lowest and highest to expect."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from pipeline.extraction.attempts import Attempt
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.messages import Prompt
from pipeline.extraction.prompts import prompt_tokens
from pipeline.extraction.steps import Choice
from pipeline.measure.estimating.assumptions import assumptions
from pipeline.measure.estimating.bills import Bill, Estimate
from pipeline.measure.estimating.calls import Planner, Work
from pipeline.measure.estimating.replies import TERSE, USUAL, WORDY, Style
from pipeline.measure.estimating.texts import Past, Texts
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.prices import OwnPrice
from pipeline.providers.response import Usage

_FEWER_TOKENS, _MORE_TOKENS = 0.7, 1.5
"""How far tokenizers stray from `estimate_tokens`."""
_MEASURED_MARGIN = 1.1
_MOST_REPAIRED = 0.1
_ALIKE_LENGTHS = 3
_TOKENS = ("input_tokens", "output_tokens", "cached_tokens")
_USUAL_PRICE_RATIO = OwnPrice(1, 4)


class _Outlook(NamedTuple):
    """One way that things may go. The numbers multiply what was planned."""

    style: Style = USUAL
    calls: float = 1
    input: float = 1
    output: float = 1
    merges: float = 1
    cache_hits: float = 0
    """The share of a prefix's later calls that find it in the cache."""
    min_cached_tokens: float = 0
    is_warm: bool = False
    """An earlier run has left the prefix in the cache."""


class Estimator:
    """The plan gives calls and tokens, and the job's past corrects them."""

    def __init__(
        self, job: CompiledJob, endpoint: Endpoint, choice: Choice, past: Past, repairs: int = 1
    ) -> None:
        self._job = job
        self._endpoint = endpoint
        self._planner = Planner(job, choice)
        self._past = past
        self._repairs = repairs
        self._shortest_cached = (endpoint.min_cached_tokens or 0) / _MORE_TOKENS
        self._answered = [call for _, calls in past.documents for call in calls]
        self._past_work = [
            (call, 1.0)
            for text, calls in past.documents
            for call in self._planner.calls(text, calls[0].pack_size or 1)
        ]
        self._past_price = self._price_by_the_past()

    def estimate(
        self, texts: Texts, *, times: float = 1, batch: bool = False, pack: int = 1
    ) -> Estimate:
        work = self._planner.work(texts, times, pack)
        outlooks = self._outlooks(work, batch)
        low, likely, high = (self._bill(work, outlook, batch) for outlook in outlooks)
        by_the_past = self._past_price is not None
        notes = assumptions(work, likely, self._endpoint.model, self._past, batch, by_the_past)
        return Estimate(_extreme(min, low, likely), likely, _extreme(max, high, likely), notes)

    def _outlooks(self, work: Work, batch: bool) -> tuple[_Outlook, _Outlook, _Outlook]:
        """The lowest, the likely and the highest. Only a like past brings them close."""
        minimum, tools = self._endpoint.min_cached_tokens, self._job.tools
        likely = _Outlook(
            calls=2 if tools else 1, cache_hits=1, min_cached_tokens=minimum or math.inf
        )
        low = _Outlook(
            TERSE,
            input=_FEWER_TOKENS,
            merges=0,
            cache_hits=1,
            min_cached_tokens=self._shortest_cached,
            is_warm=True,
        )
        rounds = self._job.definition.max_tool_steps + 1 if tools else 1
        most_calls = rounds * (1 + _MOST_REPAIRED * bool(self._repairs))
        high = _Outlook(
            WORDY,
            calls=most_calls,
            input=_MORE_TOKENS,
            cache_hits=0 if batch else 0.5,
            min_cached_tokens=likely.min_cached_tokens / _FEWER_TOKENS,
        )
        if not self._answered:
            return low, likely, high
        likely = self._corrected(likely)
        if not (self._past.is_same_request and _are_alike(work, self._past_work)):
            # A model that has written much for its texts may go beyond what the schema suggests.
            if 2 * likely.output > self._written(work, WORDY) / self._written(work, USUAL):
                high = high._replace(style=USUAL, output=2 * likely.output)
            return low, likely, high._replace(calls=max(high.calls, likely.calls))
        doubt = 1 / math.sqrt(len(self._past.documents))
        margin, spread = _MEASURED_MARGIN, _MEASURED_MARGIN + doubt
        low = likely._replace(
            calls=min(1, likely.calls) if not tools else likely.calls / spread,
            input=likely.input / margin,
            output=likely.output / spread,
            merges=0,
            is_warm=True,
        )
        high = likely._replace(
            calls=likely.calls * (spread if tools else 1 + doubt / 2 * bool(self._repairs)),
            input=likely.input * margin,
            output=likely.output * spread,
            merges=1,
            cache_hits=likely.cache_hits * (0 if batch else 0.8),
        )
        return low, likely, high

    def _corrected(self, outlook: _Outlook) -> _Outlook:
        """By what the past texts took, against what would have been planned for them."""
        answered, work = self._answered, self._past_work
        made = sum(1 / (call.pack_size or 1) for call in answered)
        merges = sum(call.calls for call, _ in work if call.kind == "merge")
        merged = sum(call.reason == "merge" for call in answered)
        plain = _Outlook(merges=min(1, merged / merges) if merges else 1)
        planned = self._totals(work, plain)
        calls = made / sum(each["calls"] for each in planned.values())
        output = sum(call.output_tokens or 0 for call in answered)
        output_factor = output / calls / sum(each["output"] for each in planned.values())
        outlook = outlook._replace(calls=calls, output=output_factor, merges=plain.merges)
        if not self._past.is_same_request:
            return outlook._replace(calls=calls if self._job.tools else max(1, calls))
        prefixes = sum(each["calls"] * prompt_tokens(prompt) for prompt, each in planned.items())
        own = sum(each["own"] for each in planned.values())
        input_factor = sum(call.input_tokens or 0 for call in answered) / calls / (prefixes + own)
        outlook = outlook._replace(input=input_factor)
        # The first call with each prefix cannot have found it in the cache.
        repeats = {p: calls * each["calls"] - 1 for p, each in planned.items()}
        repeats = {p: n for p, n in repeats.items() if prompt_tokens(p) >= self._shortest_cached}
        if sum(repeats.values()) < 1:
            return outlook
        cacheable = input_factor * sum(max(0, n) * prompt_tokens(p) for p, n in repeats.items())
        hits = sum(call.cached_tokens or 0 for call in answered) / cacheable
        # A prefix that is never read from the cache is not charged for being written either.
        shortest = self._shortest_cached if hits else math.inf
        return outlook._replace(cache_hits=min(1, hits), min_cached_tokens=shortest)

    def _written(self, work: Work, style: Style) -> float:
        return sum(each["output"] for each in self._totals(work, _Outlook(style)).values()) or 1

    def _totals(self, work: Work, outlook: _Outlook) -> dict[Prompt, defaultdict[str, float]]:
        totals: dict[Prompt, defaultdict[str, float]] = {}
        for call, weight in work:
            if weight := weight * outlook.calls * (outlook.merges if call.kind == "merge" else 1):
                total = totals.setdefault(call.prompt, defaultdict(float))
                total["calls"] += weight * call.calls
                total["own"] += weight * call.own_tokens
                if call.text_tokens:
                    total["output"] += weight * self._planner.reply_tokens(call, outlook.style)
        return totals

    def _bill(self, work: Work, outlook: _Outlook, batch: bool) -> Bill:
        sums = defaultdict[str, float](float)
        is_priced = True
        for prompt, total in self._totals(work, outlook).items():
            calls, prefix = total["calls"], round(prompt_tokens(prompt) * outlook.input)
            mean = Usage(
                round(prefix + total["own"] * outlook.input / calls),
                round(total["output"] * outlook.output / calls),
            )
            usages = [(mean, calls)]
            if prompt_tokens(prompt) >= outlook.min_cached_tokens:
                hits = (calls if outlook.is_warm else max(0, calls - 1)) * outlook.cache_hits
                usages = [
                    (mean._replace(cached_tokens=prefix), hits),
                    (mean._replace(cache_write_tokens=prefix), calls - hits),
                ]
            sums["calls"] += calls
            for usage, count in usages:
                cost = self._cost(usage, batch)
                is_priced &= cost is not None
                sums["cost"] += count * (cost or 0)
                for name in _TOKENS:
                    sums[name] += count * getattr(usage, name)
        calls, inputs, outputs, cached = (round(sums[name]) for name in ("calls", *_TOKENS))
        return Bill(calls, inputs, outputs, cached, sums["cost"] if is_priced else None)

    def _cost(self, usage: Usage, batch: bool) -> float | None:
        if self._past_price is None:
            return self._endpoint.cost(usage, batch=batch)
        return self._past_price * self._shape_of_cost(usage, batch)

    def _shape_of_cost(self, usage: Usage, batch: bool) -> float:
        listed = self._endpoint.cost(usage, batch=batch)
        return listed or _USUAL_PRICE_RATIO.cost(usage, batch) or 0

    def _price_by_the_past(self) -> float | None:
        """What past calls cost, as a multiple of the list price or of a stand-in for one."""
        is_unlisted = self._endpoint.cost(Usage(1, 1)) is None and self._past.is_same_request
        priced = [call for call in self._answered if call.cost is not None]
        if not (priced and (self._past.sets_price or is_unlisted)):
            return None
        listed = sum(self._shape_of_cost(_usage_of(call), bool(call.batch_id)) for call in priced)
        return sum(call.cost or 0 for call in priced) / listed if listed else None


def _usage_of(call: Attempt) -> Usage:
    return Usage(call.input_tokens or 0, call.output_tokens or 0, call.cached_tokens or 0)


def _are_alike(*works: Work) -> bool:
    """Whether what was measured on the texts of one holds for those of the other."""
    lengths = [
        sum(call.text_tokens * weight for call, weight in work)
        / (sum(weight for _, weight in work) or 1)
        for work in works
    ]
    return max(lengths) <= _ALIKE_LENGTHS * min(lengths)


def _extreme(pick: Callable[[Any, Any], Any], bill: Bill, likely: Bill) -> Bill:
    """No figure of a bound may lie on the wrong side of the likely one."""
    figures = {name: value for name, value in vars(bill).items() if value is not None}
    del figures["cached_tokens"]
    return replace(bill, **{n: pick(value, getattr(likely, n)) for n, value in figures.items()})
