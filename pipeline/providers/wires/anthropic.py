"""Anthropic's Messages."""

import re
from collections.abc import Mapping, Sequence

from pipeline.contract.schema.walk import Json, value_at
from pipeline.extraction.messages import Finish, Message, Prompt, Reply, ToolCall, ToolSpec
from pipeline.providers.limits.headers import anthropic_limits
from pipeline.providers.response import Fault, Limits, Usage
from pipeline.providers.wires.base import (
    RequestPlan,
    Wire,
    alternating,
    arguments_object,
    count,
    label,
    text,
    tool_call,
    visible,
)

_VERSION = "2026-10-21"
_VERSION_WITH_SAMPLING = "2023-06-01"  # The current one rejects temperature, top_p and top_k.
_FINISHES: dict[str, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "length",
    "refusal": "refusal",
    "schema_enforcement_failed": "malformed",
}
_THOUGHTS = ("thinking", "redacted_thinking")


class AnthropicWire(Wire):
    has_json_mode = False
    has_lenient_native = False

    def headers(self) -> dict[str, str]:
        settings = self.settings
        samples = settings.temperature is not None or settings.params.keys() & {"top_p", "top_k"}
        return {"anthropic-version": _VERSION_WITH_SAMPLING if samples else _VERSION}

    def path(self, base_path: str) -> str:
        return "/messages" if base_path.endswith("/v1") else "/v1/messages"

    def body(self, prompt: Prompt, plan: RequestPlan, turns: str, cap: str) -> dict[str, Json]:
        system = [_text_block(prompt.system)] if prompt.system else []
        examples = self.turns(prompt.examples)
        # The cache holds everything up to the mark: tools, system prompt, examples.
        if shared := examples[-1]["content"] if examples else system:
            shared[-1]["cache_control"] = {"type": "ephemeral"}
        body: dict[str, Json] = {
            "model": self.settings.remote_name,
            "max_tokens": cap,
            "messages": [*examples, turns],
        }
        if system:
            body["system"] = system
        if self.settings.temperature is not None:
            body["temperature"] = self.settings.temperature
        tools = [_tool(tool, strict=False) for tool in plan.tools]
        if prompt.strategy == "native":
            schema = plan.answers[0].parameters
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        elif prompt.strategy == "tool":
            tools += [_tool(answer, plan.strict) for answer in plan.answers]
        if tools:
            body["tools"] = tools
        if plan.force:
            name = plan.only_tool
            body["tool_choice"] = {"type": "tool", "name": name} if name else {"type": "any"}
        return body

    def turns(self, messages: Sequence[Message]) -> list[Json]:
        return alternating(map(self._turn, messages), "content")

    def _turn(self, message: Message) -> tuple[str, list[Json]]:
        if call := message.answers:
            result = {"content": visible(message.content), "is_error": message.is_error}
            return "user", [{"type": "tool_result", "tool_use_id": _id(call), **result}]
        if message.role != "assistant":
            return "user", [_text_block(message.content)]
        if message.tool_calls and (echo := self._echo_in(message)):
            return "assistant", echo
        calls = [_call_block(call) for call in message.tool_calls]
        has_text = message.content.strip() or not calls
        return "assistant", [_text_block(message.content), *calls] if has_text else calls

    def result(self, body: Json, has_tools: bool) -> Reply | Fault:
        blocks = body["content"]
        if not isinstance(blocks, list):
            raise TypeError("no content blocks")
        reply = Reply(
            "".join(block["text"] for block in blocks if block["type"] == "text"),
            tuple(
                tool_call(block.get("id"), block["name"], block.get("input"))
                for block in blocks
                if block["type"] == "tool_use"
            ),
            _FINISHES.get(body.get("stop_reason"), "stop"),
        )
        if reply.finish == "refusal":
            reply.text = text((body.get("stop_details") or {}).get("explanation")) or reply.text
        if reply.tool_calls and any(block["type"] in _THOUGHTS for block in blocks):
            reply.echo = self._as_echo(blocks)
        return reply

    def limits(self, headers: Mapping[str, str]) -> Limits | None:
        return anthropic_limits(headers)

    def usage(self, body: Json) -> Usage:
        usage = body.get("usage")
        cached = count(usage, "cache_read_input_tokens")
        written = count(usage, "cache_creation_input_tokens")
        inputs = count(usage, "input_tokens") + cached + written
        thinking = count(value_at(usage, ["output_tokens_details"]), "thinking_tokens")
        return Usage(
            inputs,
            count(usage, "output_tokens"),
            cached,
            written,
            thinking,
            count(value_at(usage, ["cache_creation"]), "ephemeral_1h_input_tokens"),
            # Its priority tier is capacity bought ahead, so only the speed changes a call's price.
            tier=label(value_at(usage, ["speed"])),
        )


def _tool(tool: ToolSpec, strict: bool) -> Json:
    spec = {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
    return spec | ({"strict": True} if strict else {})


def _text_block(content: str) -> dict[str, Json]:
    return {"type": "text", "text": visible(content)}


def _call_block(call: ToolCall) -> Json:
    return {"type": "tool_use", "id": _id(call), "name": call.name, "input": arguments_object(call)}


def _id(call: ToolCall) -> str:
    """A conversation that began elsewhere may have ids that this API rejects."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", call.id)
