"""OpenAI's Chat Completions, which most other servers also speak."""

from collections.abc import Sequence

from pipeline.contract.schema.walk import Json
from pipeline.extraction.messages import Finish, Message, Prompt, Reply, ToolCall, ToolSpec
from pipeline.providers.response import Fault, Remedy, Usage
from pipeline.providers.wires.base import (
    RequestPlan,
    Wire,
    arguments_object,
    filtered,
    text,
    tool_call,
    visible,
)
from pipeline.providers.wires.json_codec import encode
from pipeline.providers.wires.openai_shared import shared_members, shared_turns, usage_in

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


class OpenAIWire(Wire):
    may_cut_prompts = True

    def path(self, base_path: str) -> str:
        return "/chat/completions"

    def body(self, prompt: Prompt, plan: RequestPlan, turns: str, cap: str) -> dict[str, Json]:
        body: dict[str, Json] = {
            **shared_members(self.settings, prompt, plan),
            "messages": [*shared_turns(prompt, self.turns(prompt.examples), plan, "text"), turns],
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
        return [self._turn(message) for message in messages]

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
