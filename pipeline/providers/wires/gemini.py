"""Gemini's generateContent."""

from collections.abc import Sequence
from urllib.parse import quote

from pipeline.contract.schema.walk import Json, value_at
from pipeline.extraction.messages import Finish, Message, Prompt, Reply, ToolCall
from pipeline.providers.model_settings import TIER_PARAMS
from pipeline.providers.response import Fault, Remedy, Usage
from pipeline.providers.wires.base import (
    MADE_UP_ID,
    RequestPlan,
    Wire,
    alternating,
    arguments_object,
    count,
    filtered,
    label,
    text,
    tool_call,
    visible,
)

_FINISHES: dict[str, Finish] = {
    "MAX_TOKENS": "length",
    "CONTINUATION": "length",
    "MALFORMED_FUNCTION_CALL": "malformed",
    "MALFORMED_RESPONSE": "malformed",
    "UNEXPECTED_TOOL_CALL": "malformed",
    "TOO_MANY_TOOL_CALLS": "malformed",
    "MISSING_THOUGHT_SIGNATURE": "malformed",
}
_FILTERS = (
    "SAFETY",
    "RECITATION",
    "LANGUAGE",
    "BLOCKLIST",
    "PROHIBITED_CONTENT",
    "SPII",
    "ESCALATION",
    "MODEL_ARMOR",
)
_FAULTS = {reason: filtered(reason) for reason in _FILTERS} | {
    "OTHER": Fault(Remedy.RETRY, "server_error", "The provider broke off and gave no reason."),
    "PUP_LIMITED_DISABLED": Fault(
        Remedy.STOP, "forbidden", "The account is limited under Google's use policy."
    ),
}
_UNSIGNED = "skip_thought_signature_validator"  # Google's stand-in for a call that it did not sign


class GeminiWire(Wire):
    model_field = "modelVersion"

    def headers(self) -> dict[str, str]:
        header, tier = self.settings.preset.tier_header, self.settings.tier
        return {header: tier} if header and tier else {}

    def params(self) -> dict[str, Json]:
        in_headers = TIER_PARAMS if self.settings.preset.tier_header else ()
        return {name: value for name, value in super().params().items() if name not in in_headers}

    def path(self, base_path: str) -> str:
        name = self.settings.remote_name
        resource = name if name.startswith(("models/", "tunedModels/")) else f"models/{name}"
        return f"{self.version(base_path)}/{quote(resource)}:generateContent"

    @staticmethod
    def version(base_path: str) -> str:
        has_one = base_path.endswith(("/v1", "/v1beta", "/v1alpha", "/publishers/google"))
        return "" if has_one else "/v1beta"

    def body(self, prompt: Prompt, plan: RequestPlan, turns: str, cap: str) -> dict[str, Json]:
        config: dict[str, Json] = {plan.cap_name: cap}
        body = {"contents": [*self.turns(prompt.examples), turns], "generationConfig": config}
        if prompt.system:
            body["systemInstruction"] = {"parts": [{"text": prompt.system}]}
        if self.settings.temperature is not None:
            config["temperature"] = self.settings.temperature
        if prompt.strategy in ("native", "json"):
            config["responseMimeType"] = "application/json"
        if prompt.strategy == "native":
            config["responseJsonSchema"] = plan.answers[0].parameters
        if tools := plan.tools + (plan.answers if prompt.strategy == "tool" else []):
            declarations = [
                {"name": t.name, "description": t.description, "parametersJsonSchema": t.parameters}
                for t in tools
            ]
            body["tools"] = [{"functionDeclarations": declarations}]
        if plan.force:
            names = {"allowedFunctionNames": [plan.only_tool]} if plan.only_tool else {}
            body["toolConfig"] = {"functionCallingConfig": {"mode": "ANY", **names}}
        return body

    def turns(self, messages: Sequence[Message]) -> list[Json]:
        return alternating(map(self._turn, messages), "parts")

    def _turn(self, message: Message) -> tuple[str, list[Json]]:
        if call := message.answers:
            response = {"error" if message.is_error else "output": message.content}
            return "user", [{"functionResponse": _naming(call) | {"response": response}}]
        if message.role != "assistant":
            return "user", [{"text": visible(message.content)}]
        if message.tool_calls and (echo := self._echo_in(message)):
            return "model", echo
        calls: list[Json] = [
            {"functionCall": _naming(call) | {"args": arguments_object(call)}}
            for call in message.tool_calls
        ]
        if calls:
            calls[0]["thoughtSignature"] = _UNSIGNED
        has_text = message.content.strip() or not calls
        return "model", [{"text": visible(message.content)}, *calls] if has_text else calls

    def result(self, body: Json, has_tools: bool) -> Reply | Fault:
        if blocked := (body.get("promptFeedback") or {}).get("blockReason"):
            return filtered(text(blocked))
        candidate = body["candidates"][0]
        reason = candidate.get("finishReason")
        if reason in _FAULTS:
            return _FAULTS[reason]
        parts = (candidate.get("content") or {}).get("parts") or []
        calls = [part["functionCall"] for part in parts if part.get("functionCall")]
        reply = Reply(
            "".join(text(part.get("text")) for part in parts if not part.get("thought")),
            tuple(tool_call(call.get("id"), call["name"], call.get("args")) for call in calls),
            _FINISHES.get(reason, "stop"),
        )
        if calls and any(part.get("thoughtSignature") for part in parts):
            reply.echo = self._as_echo(parts)
        return reply

    def usage(self, body: Json) -> Usage:
        usage = body.get("usageMetadata")
        thoughts = count(usage, "thoughtsTokenCount")
        tier = label(value_at(usage, ["serviceTier"]) or value_at(usage, ["trafficType"]))
        return Usage(
            count(usage, "promptTokenCount") + count(usage, "toolUsePromptTokenCount"),
            count(usage, "candidatesTokenCount") + thoughts,
            cached_tokens=count(usage, "cachedContentTokenCount"),
            reasoning_tokens=thoughts,
            tier=tier and tier.lower().removeprefix("on_demand_"),
        )


def _naming(call: ToolCall) -> dict[str, Json]:
    return {"name": call.name} | ({} if call.id.startswith(MADE_UP_ID) else {"id": call.id})
