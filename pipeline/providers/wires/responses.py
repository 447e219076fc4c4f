"""OpenAI's Responses API, used without any state on the server."""

from collections.abc import Sequence

from pipeline.contract.schema.walk import Json, value_at
from pipeline.extraction.messages import Message, Prompt, Reply, ToolCall, ToolSpec
from pipeline.providers.response import Fault, Remedy, Usage
from pipeline.providers.wires.base import RequestPlan, Wire, filtered, text, tool_call, visible
from pipeline.providers.wires.openai import shared_members, shared_turns, usage_in

_NESTED_PARAMS = {"reasoning_effort": ("reasoning", "effort"), "verbosity": ("text", "verbosity")}
_UNFINISHED = Fault(Remedy.RETRY, "server_error", "The provider did not finish the reply.")


class ResponsesWire(Wire):
    def path(self, base_path: str) -> str:
        return "/responses"

    def params(self) -> dict[str, Json]:
        """Chat Completions' spellings hold here too, since a model may move over in mid-run."""
        params = dict(self.settings.params)
        for name, (holder, member) in _NESTED_PARAMS.items():
            if name in params:
                params[holder] = {member: params.pop(name)} | (params.get(holder) or {})
        return params

    def body(self, prompt: Prompt, plan: RequestPlan, turns: str, cap: str) -> dict[str, Json]:
        shared = shared_turns(self, prompt, plan, "input_text")
        body: dict[str, Json] = {
            **shared_members(self.settings, prompt, plan),
            "input": [*shared, turns],
            "max_output_tokens": cap,
            "store": False,  # By default OpenAI keeps every text for a month.
        }
        tools = [_function(tool, strict=False) for tool in plan.tools]
        if prompt.strategy == "native":
            answer = plan.answers[0]
            schema = {"name": answer.name, "schema": answer.parameters, "strict": plan.strict}
            body["text"] = {"format": {"type": "json_schema", **schema}}
        elif prompt.strategy == "json":
            body["text"] = {"format": {"type": "json_object"}}
        elif prompt.strategy == "tool":
            tools += [_function(answer, plan.strict) for answer in plan.answers]
        if tools:
            body["tools"] = tools
            body["include"] = ["reasoning.encrypted_content"]
        if plan.force:
            name = plan.only_tool
            body["tool_choice"] = {"type": "function", "name": name} if name else "required"
        return body

    def turns(self, messages: Sequence[Message]) -> list[Json]:
        return [item for message in messages for item in self._items(message)]

    def _items(self, message: Message) -> list[Json]:
        if call := message.answers:
            return [{"type": "function_call_output", "call_id": call.id, "output": message.content}]
        if message.role != "assistant":
            return [{"role": "user", "content": message.content}]
        if message.tool_calls and (echo := self._echo_in(message)):
            return list(echo)
        calls = [_call_item(call) for call in message.tool_calls]
        said = {"role": "assistant", "content": visible(message.content)}
        return [said, *calls] if message.content.strip() or not calls else calls

    def result(self, body: Json, has_tools: bool) -> Reply | Fault:
        items, status = body["output"], body.get("status") or "completed"
        reason = value_at(body, ["incomplete_details", "reason"])
        if reason == "content_filter":
            return filtered(reason)
        if status != "completed" and reason != "max_output_tokens":
            return _UNFINISHED
        # Commentary is what the model says on its way to the answer.
        messages = [item for item in items if item["type"] == "message"]
        answers = [item for item in messages if item.get("phase") != "commentary"] or messages
        # A model may break a message off and start again, so only the last with content counts.
        said = [item["content"] for item in answers if _has_content(item)]
        parts = said[-1] if said else []
        if refusal := "".join(text(part.get("refusal")) for part in parts):
            return Reply(refusal, finish="refusal")
        reply = Reply(
            "".join(part["text"] for part in parts if part["type"] == "output_text"),
            tuple(
                tool_call(item["call_id"], item["name"], item.get("arguments"))
                for item in items
                if item["type"] == "function_call"
            ),
            "stop" if status == "completed" else "length",
        )
        # Reasoning must come back with the very items that followed it. Without its encrypted
        # content the server would look it up, and nothing was stored.
        reasoning = [item for item in items if item["type"] == "reasoning"]
        if reply.tool_calls and reasoning and all(r.get("encrypted_content") for r in reasoning):
            reply.echo = self._as_echo([_without_nulls(item) for item in items])
        return reply

    def usage(self, body: Json) -> Usage:
        return usage_in(body, "input_tokens", "output_tokens")

    @property
    def _echo_key(self) -> str:
        return f"{self.settings.provider.removesuffix('-responses')}-responses"


def _function(tool: ToolSpec, strict: bool) -> Json:
    """Describe a tool for the Responses API. Here a tool is strict unless it says otherwise."""
    spec = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", **spec, "strict": strict}


def _has_content(message: Json) -> bool:
    return any(part.get("text") or part.get("refusal") for part in message["content"])


def _call_item(call: ToolCall) -> Json:
    naming = {"call_id": call.id, "name": call.name}
    return {"type": "function_call", **naming, "arguments": call.arguments}


def _without_nulls(item: dict[str, Json]) -> Json:
    return {name: value for name, value in item.items() if value is not None}
