"""Gemini generateContent. It names the model in the path, and says nothing in headers."""

from ..answers import CallTools, Error, Refusal, Say, as_text
from ..calls import Call, Turn
from ..ids import new_id

BASE_PATH = ""
BAD_KEY = Error(400, "API key not valid. Please pass a valid API key.", code="API_KEY_INVALID")

_FINISH_REASONS = {"stop": "STOP", "length": "MAX_TOKENS"}
_STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}
_DETAIL = "type.googleapis.com/google.rpc."
_THOUGHT_SIGNATURE = "c2ltdWxhdG9y"


def key_in(headers):
    return headers.get("x-goog-api-key") or headers.get("Authorization", "").removeprefix("Bearer ")


def read(body, model):
    config = body.get("generationConfig", {})
    calling = body.get("toolConfig", {}).get("functionCallingConfig", {})
    tools = [each for tool in body.get("tools", ()) for each in tool["functionDeclarations"]]
    return Call(
        wire="gemini",
        body=body,
        model=model,
        system=_text(body.get("systemInstruction", {"parts": []})),
        turns=[turn for content in body["contents"] for turn in _turns(content)],
        schema=config.get("responseJsonSchema", config.get("responseSchema")),
        json_mode=config.get("responseMimeType") == "application/json",
        tool_names=[tool["name"] for tool in tools],
        tool_forced=calling.get("mode") == "ANY",
        max_output_tokens=config.get("maxOutputTokens"),
    )


def pieces(body):
    for content in (body.get("systemInstruction", {"parts": []}), *body["contents"]):
        yield _text(content), False


def _turns(content):
    for part in content["parts"]:
        if "functionResponse" in part:
            yield Turn("tool", _tool_result(part["functionResponse"]["response"]))
    if text := _text(content):
        yield Turn("assistant" if content.get("role") == "model" else "user", text)


def _tool_result(response):
    """Take off the wrapper that only this wire needs, so that tests read the same on all."""
    return as_text(response.get("output", response.get("error", response)))


def _text(content):
    return "\n".join(part["text"] for part in content["parts"] if "text" in part)


def reply(call, answer):
    tier = call.headers.get("X-Vertex-AI-LLM-Shared-Request-Type")
    return {
        "candidates": [{"index": 0, **_candidate(answer)}],
        "modelVersion": call.served_model or call.model,
        "responseId": new_id("response-"),
        "usageMetadata": {
            "promptTokenCount": call.usage.input_tokens,
            "cachedContentTokenCount": call.cached_tokens,
            "candidatesTokenCount": call.usage.output_tokens,
            "totalTokenCount": sum(call.usage),
            **({"trafficType": f"ON_DEMAND_{tier.upper()}"} if tier else {}),
        },
    }


def _candidate(answer):
    match answer:
        case Say():
            return _spoken([{"text": answer.text}], _FINISH_REASONS[answer.finish])
        case Refusal():
            return {"finishReason": "SAFETY", "finishMessage": answer.text}
        case CallTools():
            parts = [{"functionCall": {"name": name, "args": args}} for name, args in answer.calls]
            parts[0]["thoughtSignature"] = _THOUGHT_SIGNATURE
            return _spoken(parts, "STOP")


def _spoken(parts, finish_reason):
    return {"content": {"role": "model", "parts": parts}, "finishReason": finish_reason}


def error(answer):
    details = []
    if answer.code:
        details.append({"@type": _DETAIL + "ErrorInfo", "reason": answer.code})
    if answer.retry_after is not None:
        delay = f"{round(answer.retry_after, 3):g}s"
        details.append({"@type": _DETAIL + "RetryInfo", "retryDelay": delay})
    return {
        "error": {
            "code": answer.status,
            "message": answer.message,
            "status": _STATUSES.get(answer.status, "INTERNAL"),
            "details": details,
        }
    }


def retry_headers(seconds):
    return {}


def limit_headers(name, bucket):
    return {}


def retired(model):
    return Error(404, f"models/{model} is not found for API version v1beta.")
