"""A model's settings, checked and joined with its provider's preset."""

import re
from dataclasses import dataclass
from typing import Self

from pipeline.contract.dialects import subsets
from pipeline.contract.dialects.subsets import Dialect
from pipeline.contract.schema.walk import Json
from pipeline.errors import UsageError
from pipeline.extraction.model import Model
from pipeline.providers.presets import Preset, preset_for, split_name

TIER_PARAMS = ("service_tier", "serviceTier")
_DEFAULT_OUTPUT_TOKENS = 4096
_CAP_NAMES = ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens")
_RESERVED_PARAMS = ("messages", "contents", "input", "stream")


@dataclass(frozen=True)
class ModelSettings:
    provider: str
    remote_name: str
    preset: Preset
    strict: bool | None
    temperature: float | None
    context_window: int | None
    max_output_tokens: int
    is_cap_given: bool
    cap_name: str
    params: dict[str, Json]
    """The user's, without the temperature and the output cap, which each wire places itself."""

    @classmethod
    def of(cls, model: Model) -> Self:
        provider, remote_name = split_name(model.name)
        preset = preset_for(provider, remote_name)
        params = dict(model.params)
        for name in _RESERVED_PARAMS:
            if params.pop(name, None):
                raise UsageError(f"The parameter '{name}' cannot be set: remove it.")
        cap_name, cap = _take_cap(params)
        temperature = params.pop("temperature", None)
        window = model.context_window or preset.context_window
        return cls(
            provider=provider,
            remote_name=remote_name,
            preset=preset,
            strict=model.strict,
            temperature=temperature if model.temperature is None else model.temperature,
            context_window=window,
            max_output_tokens=model.max_output_tokens or cap or _default_cap(window),
            is_cap_given=bool(model.max_output_tokens or cap),
            cap_name=cap_name
            if preset.wire == "openai" and cap_name in _CAP_NAMES[:2]
            else preset.cap_name,
            params=params,
        )

    @property
    def dialect(self) -> Dialect:
        is_fine_tuned = self.preset.price_list == "openai" and self.remote_name.startswith("ft:")
        return subsets.OPENAI_BASIC if is_fine_tuned else self.preset.dialect

    @property
    def tier(self) -> str | None:
        """The service tier that the user's parameters ask for."""
        names = ("speed",) if self.preset.wire == "anthropic" else TIER_PARAMS
        given = (str(self.params[name]).lower() for name in names if name in self.params)
        return next((tier.removeprefix("service_tier_") for tier in given), None)

    @property
    def min_cached_tokens(self) -> int | None:
        """The shortest prefix that the provider caches, where that is known."""
        minimums = self.preset.min_cached_tokens.items()
        return next((tokens for models, tokens in minimums if self.is_among(models)), None)

    def is_among(self, models: str | None) -> bool:
        return models is not None and re.match(models, self.remote_name) is not None


def _take_cap(params: dict[str, Json]) -> tuple[str, int | None]:
    holders = [params]
    if isinstance(params.get("generationConfig"), dict):
        params["generationConfig"] = dict(params["generationConfig"])
        holders.append(params["generationConfig"])
    caps = [(name, holder.pop(name)) for holder in holders for name in _CAP_NAMES if name in holder]
    for name, cap in caps:
        if type(cap) is not int or cap < 1:
            raise UsageError(f"{name} must be a whole number of at least 1, not {cap!r}.")
    return caps[0] if caps else ("", None)


def _default_cap(context_window: int | None) -> int:
    if context_window is None:
        return _DEFAULT_OUTPUT_TOKENS
    return max(1, min(_DEFAULT_OUTPUT_TOKENS, context_window // 4))
