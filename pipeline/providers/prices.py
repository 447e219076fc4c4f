"""What tokens cost: by the user's own price, or else by the list that genai-prices carries."""

import time
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from pipeline.providers.response import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

_BATCH_SHARE = 0.5
_MILLION = 1_000_000


class _Rates(NamedTuple):
    """Dollars for a million of each."""

    input: float
    output: float
    cached: float
    cache_write: float
    reasoning: float
    requests: float = 0.0

    def cost(self, usage: Usage) -> float:
        fresh = max(0, usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens)
        reasoning = min(usage.reasoning_tokens, usage.output_tokens)
        return (
            fresh * self.input
            + usage.cached_tokens * self.cached
            + usage.cache_write_tokens * self.cache_write
            + (usage.output_tokens - reasoning) * self.output
            + reasoning * self.reasoning
            + self.requests
        ) / _MILLION


class OwnPrice:
    def __init__(self, input_dollars: float, output_dollars: float) -> None:
        self._input, self._output = input_dollars, output_dollars

    def cost(self, usage: Usage, batch: bool) -> float | None:
        dollars = (usage.input_tokens * self._input + usage.output_tokens * self._output) / _MILLION
        return dollars * _BATCH_SHARE if batch else dollars


class ListPrice:
    """Keeps the rates as floats, since genai-prices' own arithmetic costs as much as a call."""

    def __init__(self, price_list: str | None, remote_name: str) -> None:
        self._price_list = price_list
        self._remote_name = remote_name
        self._minute = 0
        self._tiers: dict[bool, list[tuple[int, _Rates]]] = {}

    def cost(self, usage: Usage, batch: bool) -> float | None:
        # Some prices change with the date or the time of day.
        if (minute := int(time.time() // 60)) != self._minute:
            self._minute, self._tiers = minute, {}
        if batch not in self._tiers:
            self._tiers[batch] = self._look_up(batch)
        for least_input_tokens, rates in self._tiers[batch]:
            if usage.input_tokens >= least_input_tokens:
                return rates.cost(usage)
        return None

    @cached_property
    def _listing(self) -> "ModelInfo | None":
        if self._price_list is None:
            return None
        import genai_prices  # Takes almost half a second.

        try:
            name = self._remote_name.removeprefix("models/")
            return genai_prices.calc_price(
                genai_prices.Usage(), name, provider_id=self._price_list
            ).model
        except LookupError:
            return None

    def _look_up(self, batch: bool) -> list[tuple[int, _Rates]]:
        """Each tier's least input and its rates, highest first; none if the price is unknown."""
        if self._listing is None:
            return []
        now = datetime.now(UTC)
        standard = self._listing.get_prices(now)
        prices = self._listing.get_prices(now, {"processing": "batch"}) if batch else standard
        if prices.input_mtok is None or prices.output_mtok is None:
            return []
        share = _BATCH_SHARE if batch and prices == standard else 1.0
        steps = [step for price in vars(prices).values() for step in getattr(price, "tiers", ())]
        starts = sorted({0, *(step.start + 1 for step in steps)}, reverse=True)
        return [(start, _rates_at(prices, start, share)) for start in starts]


def _rates_at(prices: "ModelPrice", input_tokens: int, share: float) -> _Rates:
    def rate(name: str, otherwise: float = 0.0) -> float:
        price = getattr(prices, name)
        if price is None:
            return otherwise
        passed = [step.price for step in getattr(price, "tiers", ()) if input_tokens > step.start]
        return share * float(passed[-1] if passed else getattr(price, "base", price))

    inputs, outputs = rate("input_mtok"), rate("output_mtok")
    return _Rates(
        inputs,
        outputs,
        cached=rate("cache_read_mtok", inputs),
        cache_write=rate("cache_write_mtok", inputs),
        reasoning=rate("output_reasoning_mtok", outputs),
        requests=rate("requests_kcount") * 1000,
    )
