"""OpenAI's Chat Completions, which most other servers also speak."""

import math
from collections.abc import Sequence

from pipeline.contract.schema.walk import Json, value_at
from pipeline.extraction.hashing import value_hash
from pipeline.extraction.messages import Finish, Message, Prompt, Reply, ToolCall, ToolSpec
from pipeline.providers.model_settings import ModelSettings
from pipeline.providers.response import Fault, Remedy, Usage
from pipeline.providers.wires.base import (
    RequestPlan,
    Wire,
    arguments_object,
    count,
    encode,
    filtered,
    label,
    text,
    tool_call,
    visible,
)

_FINISHES: dict[str, Finish] = {
    "length": "length",
    "model_length": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
}
_FAULTS = {
    "content_filter": filtered("content_filter"),
    "sensitive": filtered("sensitive"),
    "network_error": Fault(Remedy.RETRY, "server_error", "The provider broke off the reply."),
    "error": Fault(Remedy.RETRY, "server_error", "The provider failed while writing the reply."),
    "abort": Fault(Remedy.RETRY, "server_error", "The server abandoned the reply."),
    "insufficient_system_resource": Fault(
        Remedy.WAIT, "overloaded", "The provider broke off for lack of resources."
    ),
}
_REASONING_FIELDS = ("reasoning_content", "reasoning_details")  # DeepSeek's and OpenRouter's

_EXPLICIT = {"mode": "explicit"}
_AFTER_EXAMPLES = "That was the last example."
_TICKS_IN_A_DOLLAR = 1e10


class OpenAIWire(Wire):
    may_cut_prompts = True

    def path(self, base_path: str) -> str:
        return "/chat/completions"

    def body(self, prompt: Prompt, plan: RequestPlan, turns: str, cap: str) -> dict[str, Json]:
        body: dict[str, Json] = {
            **shared_members(self.settings, prompt, plan),
            "messages": [*shared_turns(self, prompt, plan, "text"), turns],
            plan.cap_name: cap,
        }
        tools = [_function(tool, strict=False) for tool in plan.tools]
        if prompt.strategy == "native":
            answer = plan.answers[0]
            schema = {"name": answer.name, "schema": answer.parameters, "strict": plan.strict}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif prompt.strategy == "json":
            body["response_format"] = {"type": "json_object"}
        elif prompt.strategy == "tool":
            tools += [_function(answer, plan.strict) for answer in plan.answers]
        if tools:
            body["tools"] = tools
        if plan.force and plan.only_tool and self.settings.preset.forces_by_name:
            body["tool_choice"] = {"type": "function", "function": {"name": plan.only_tool}}
        elif plan.force:
            body["tool_choice"] = "required"
        return body

    def turns(self, messages: Sequence[Message]) -> list[Json]:
        return list(map(self._turn, messages))

    def _turn(self, message: Message) -> Json:
        if message.answers:
            return {"role": "tool", "tool_call_id": message.answers.id, "content": message.content}
        if message.role != "assistant":
            return {"role": "user", "content": message.content}
        echo = self._echo_in(message) or {}
        turn = {"role": "assistant", "content": visible(message.content)} | echo.get("message", {})
        if message.tool_calls:
            extras = echo.get("calls", {})
            turn["content"] = message.content or None
            turn["tool_calls"] = [self._call(c) | extras.get(c.id, {}) for c in message.tool_calls]
        return turn

    def _call(self, call: ToolCall) -> dict[str, Json]:
        arguments = call.arguments
        if self.settings.preset.parses_arguments:
            arguments = encode(arguments_object(call)).decode()
        function = {"name": call.name, "arguments": arguments}
        return {"id": call.id, "type": "function", "function": function}

    def error(self, body: Json) -> Json:
        if not (choices := body.get("choices")) or body.get("error"):
            return super().error(body)
        return choices[0] if choices[0].get("error") else None

    def result(self, body: Json, has_tools: bool) -> Reply | Fault:
        choice = body["choices"][0]
        reason = choice.get("finish_reason")
        if reason in _FAULTS:
            return _FAULTS[reason]
        message = choice["message"]
        if refusal := message.get("refusal"):
            return Reply(text(refusal), finish="refusal")
        reply = Reply(_content(message.get("content")), finish=_FINISHES.get(reason, "stop"))
        if calls := message.get("tool_calls"):
            reply.tool_calls = tuple(
                tool_call(c.get("id"), c["function"]["name"], c["function"].get("arguments"))
                for c in calls
            )
        if has_tools:
            reply.echo = self._as_echo(_to_echo(message, reply.tool_calls))
        return reply

    def usage(self, body: Json) -> Usage:
        return usage_in(body, "prompt_tokens", "completion_tokens")


def _function(tool: ToolSpec, strict: bool) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": function | ({"strict": True} if strict else {})}


def _content(content: Json) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return encode(content).decode() if isinstance(content, dict) else text(content)


def _to_echo(message: Json, calls: Sequence[ToolCall]) -> Json:
    reasoning = {name: message[name] for name in _REASONING_FIELDS if message.get(name) is not None}
    signatures = {  # from Gemini's compatible endpoint
        call.id: {"extra_content": raw["extra_content"]}
        for call, raw in zip(calls, message.get("tool_calls") or (), strict=True)
        if raw.get("extra_content")
    }
    return {"message": reasoning, "calls": signatures} if reasoning or signatures else None


def shared_turns(wire: Wire, prompt: Prompt, plan: RequestPlan, part_type: str) -> list[Json]:
    """The turns before the document, with a cache breakpoint at their end if the plan has one."""
    examples = wire.turns(prompt.examples)
    turns = [{"role": "system", "content": prompt.system}, *examples] if prompt.system else examples
    if not (plan.breakpoint and turns):
        return turns
    mark = {"prompt_cache_breakpoint": _EXPLICIT}
    if wire.settings.preset.has_claudes_cache:
        mark = {"cache_control": {"type": "ephemeral"}}
    elif examples:  # They end in an assistant's turn, which cannot carry OpenAI's breakpoint.
        turns = [*turns, {"role": "system", "content": _AFTER_EXAMPLES}]
    *earlier, last = turns
    part = {"type": part_type, "text": last["content"], **mark}
    return [*earlier, last | {"content": [part]}]


def shared_members(settings: ModelSettings, prompt: Prompt, plan: RequestPlan) -> dict[str, Json]:
    members: dict[str, Json] = {"model": settings.remote_name}
    if plan.breakpoint and not settings.preset.has_claudes_cache:
        members |= _cache_members(prompt)
    if settings.temperature is not None:
        members["temperature"] = settings.temperature
    return members


def _cache_members(prompt: Prompt) -> dict[str, Json]:
    """Return the request's members that steer the prompt cache.

    The automatic breakpoint is turned off, since it pays to cache each document, unread.
    """
    key = value_hash([prompt.system, *(turn.content for turn in prompt.examples)])
    return {"prompt_cache_options": _EXPLICIT, "prompt_cache_key": key[:32]}


_CACHED_TOKENS = {"prompt_cache_hit_tokens", "num_cached_tokens", "cached_tokens"}
"""Where DeepSeek, Mistral and Kimi count them."""


def usage_in(body: Json, input_name: str, output_name: str) -> Usage:
    usage = body.get("usage")
    if not isinstance(usage, dict):
        return Usage(0, 0)
    inputs, outputs = count(usage, input_name), count(usage, output_name)
    details = usage.get(f"{input_name}_details")
    reasoning = count(usage.get(f"{output_name}_details"), "reasoning_tokens")
    if reasoning and count(usage, "total_tokens") == inputs + outputs + reasoning:
        outputs += reasoning  # xAI counts it apart.
    cached = count(details, "cached_tokens")
    for name in () if cached else usage.keys() & _CACHED_TOKENS:
        cached = cached or count(usage, name)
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
