"""What Chat Completions and Responses have in common: the cache breakpoint, and usage."""

import math

from pipeline.contract.schema.walk import Json, value_at
from pipeline.extraction.hashing import value_hash
from pipeline.extraction.messages import Prompt
from pipeline.providers.model_settings import ModelSettings
from pipeline.providers.response import Usage
from pipeline.providers.wires.base import RequestPlan, count, label

_EXPLICIT = {"mode": "explicit"}
_AFTER_EXAMPLES = "That was the last example."
_TICKS_IN_A_DOLLAR = 1e10


def shared_turns(
    prompt: Prompt, examples: list[Json], plan: RequestPlan, part_type: str
) -> list[Json]:
    """The turns before the document, with a cache breakpoint at their end if the plan has one."""
    turns = [{"role": "system", "content": prompt.system}, *examples] if prompt.system else examples
    if not (plan.breakpoint and turns):
        return turns
    if examples:  # They end in an assistant's turn, which cannot carry a breakpoint.
        turns = [*turns, {"role": "system", "content": _AFTER_EXAMPLES}]
    *earlier, last = turns
    part = {"type": part_type, "text": last["content"], "prompt_cache_breakpoint": _EXPLICIT}
    return [*earlier, last | {"content": [part]}]


def shared_members(settings: ModelSettings, prompt: Prompt, plan: RequestPlan) -> dict[str, Json]:
    members = {"model": settings.remote_name, **_cache_members(prompt, plan)}
    if settings.temperature is not None:
        members["temperature"] = settings.temperature
    return members


def _cache_members(prompt: Prompt, plan: RequestPlan) -> dict[str, Json]:
    """The automatic breakpoint is turned off, since it pays to cache each document, unread."""
    if not plan.breakpoint:
        return {}
    key = value_hash([prompt.system, *(turn.content for turn in prompt.examples)])
    return {"prompt_cache_options": _EXPLICIT, "prompt_cache_key": key[:32]}


def usage_in(body: Json, input_name: str, output_name: str) -> Usage:
    usage = body.get("usage")
    if not isinstance(usage, dict):
        return Usage(0, 0)
    inputs, outputs = count(usage, input_name), count(usage, output_name)
    details = usage.get(f"{input_name}_details")
    reasoning = count(usage.get(f"{output_name}_details"), "reasoning_tokens")
    if reasoning and count(usage, "total_tokens") == inputs + outputs + reasoning:
        outputs += reasoning  # xAI counts it apart.
    cached = (
        count(details, "cached_tokens")
        or count(usage, "prompt_cache_hit_tokens")  # DeepSeek
        or count(usage, "num_cached_tokens")  # Mistral
        or count(usage, "cached_tokens")  # Kimi
    )
    return Usage(
        inputs,
        outputs,
        min(cached, inputs),
        count(details, "cache_write_tokens"),
        reasoning,
        tier=label(body.get("service_tier")),
        stated_cost=_stated_cost(usage),
    )


def _stated_cost(usage: dict[str, Json]) -> float | None:
    if (cost := usage.get("cost")) is None:
        ticks = _amount(usage.get("cost_in_usd_ticks"))  # xAI
        return ticks and ticks / _TICKS_IN_A_DOLLAR
    if isinstance(cost, dict):  # Perplexity
        return _amount(cost.get("total_cost"))
    dollars = _amount(cost)  # OpenRouter
    if dollars is not None and usage.get("is_byok"):  # Then the cost is only OpenRouter's fee.
        upstream = _amount(value_at(usage, ["cost_details", "upstream_inference_cost"]))
        return None if upstream is None else dollars + upstream
    return dollars


def _amount(value: Json) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value < math.inf else None
