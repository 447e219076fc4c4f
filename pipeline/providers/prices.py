"""What a call costs: by the user's own price, the provider's word, or genai-prices' list."""

import time
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from pipeline.providers.model_settings import ModelSettings
from pipeline.providers.response import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice, PriceContext

_BATCH_SHARE = 0.5
_MILLION = 1_000_000
_BATCH: "PriceContext" = {"processing": "batch"}
_DEARER_TIERS = ("priority", "fast", "ultrafast")


class _Rates(NamedTuple):
    """Dollars for a million of each."""

    input: float
    output: float
    cached: float
    cache_write: float
    hour_cache_write: float
    reasoning: float
    requests: float = 0.0

    def cost(self, usage: Usage) -> float:
        fresh = max(0, usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens)
        reasoning = min(usage.reasoning_tokens, usage.output_tokens)
        return (
            fresh * self.input
            + usage.cached_tokens * self.cached
            + usage.cache_write_tokens * self.cache_write
            + usage.hour_cache_write_tokens * (self.hour_cache_write - self.cache_write)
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

    def __init__(self, settings: ModelSettings) -> None:
        self._price_list = settings.preset.price_list
        self._remote_name = settings.remote_name
        self._has_cheaper_flex = settings.preset.has_cheaper_flex
        self._asked_tier = settings.tier
        self._minute = 0
        self._rates: dict[str | None, list[tuple[int, _Rates]]] = {}

    def cost(self, usage: Usage, batch: bool) -> float | None:
        if usage.stated_cost is not None:
            return usage.stated_cost
        # Some prices change with the date or the time of day.
        if (minute := int(time.time() // 60)) != self._minute:
            self._minute, self._rates = minute, {}
        # A provider may serve a call in another tier than was asked for, and bills that one.
        tier = "batch" if batch else usage.tier or self._asked_tier
        if tier not in self._rates:
            self._rates[tier] = self._look_up(tier)
        for least_input_tokens, rates in self._rates[tier]:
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

    def _look_up(self, tier: str | None) -> list[tuple[int, _Rates]]:
        """The rates from each length of input on, longest first; none if the price is unknown."""
        if self._listing is None:
            return []
        prices_in = partial(self._listing.get_prices, datetime.now(UTC))
        standard, share = prices_in(), 1.0
        prices = prices_in({"service_tier": tier, "speed": tier}) if tier else standard
        if prices == standard and (tier == "batch" or (tier == "flex" and self._has_cheaper_flex)):
            prices = prices_in(_BATCH)
            share = _BATCH_SHARE if prices == standard else 1.0
        is_unlisted = prices == standard and tier in _DEARER_TIERS
        lacks_output = prices.output_mtok is None and "embed" not in self._remote_name
        if is_unlisted or prices.input_mtok is None or lacks_output:
            return []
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
    cache_write = rate("cache_write_mtok", inputs)
    return _Rates(
        inputs,
        outputs,
        cached=rate("cache_read_mtok", inputs),
        cache_write=cache_write,
        hour_cache_write=rate("cache_write_1h_mtok", cache_write),
        reasoning=rate("output_reasoning_mtok", outputs),
        requests=rate("requests_kcount") * 1000,
    )
