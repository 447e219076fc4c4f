"""Anthropic Messages."""

import time
from datetime import UTC, datetime

from ..answers import CallTools, Error, Refusal, Say
from ..calls import Call, Turn
from ..ids import new_id

BASE_PATH = ""
BAD_KEY = Error(401, "invalid x-api-key")

_STOP_REASONS = {"stop": "end_turn", "length": "max_tokens"}
_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}


def key_in(headers):
    return headers.get("x-api-key") or headers.get("Authorization", "").removeprefix("Bearer ")


def read(body):
    output_format = body.get("output_config", {}).get("format") or {}
    return Call(
        wire="anthropic",
        body=body,
        model=body["model"],
        system=_text(body.get("system", "")),
        turns=[turn for message in body["messages"] for turn in _turns(message)],
        schema=output_format.get("schema"),
        json_mode=False,
        tool_names=[tool["name"] for tool in body.get("tools", ())],
        tool_forced=body.get("tool_choice", {}).get("type") in ("tool", "any"),
        max_output_tokens=body["max_tokens"],
    )


def pieces(body):
    for content in (body.get("system", ""), *(message["content"] for message in body["messages"])):
        for block in _blocks(content):
            yield block.get("text", ""), "cache_control" in block


def _turns(message):
    for block in _blocks(message["content"]):
        if block["type"] == "tool_result":
            yield Turn("tool", _text(block.get("content", "")))
    if text := _text(message["content"]):
        yield Turn(message["role"], text)


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(content):
    return "\n".join(block["text"] for block in _blocks(content) if block["type"] == "text")


def reply(call, answer):
    return {
        "id": new_id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": call.served_model or call.model,
        "stop_sequence": None,
        "usage": {
            "input_tokens": call.usage.input_tokens - call.cached_tokens - call.written_tokens,
            "cache_read_input_tokens": call.cached_tokens,
            "cache_creation_input_tokens": call.written_tokens,
            "output_tokens": call.usage.output_tokens,
        },
        **_content(answer),
    }


def _content(answer):
    match answer:
        case Say():
            return {"content": _blocks(answer.text), "stop_reason": _STOP_REASONS[answer.finish]}
        case Refusal():
            details = {"type": "refusal", "category": None, "explanation": answer.text}
            return {"content": [], "stop_reason": "refusal", "stop_details": details}
        case CallTools():
            blocks = [
                {"type": "tool_use", "id": new_id("toolu_"), "name": name, "input": arguments}
                for name, arguments in answer.calls
            ]
            return {"content": blocks, "stop_reason": "tool_use"}


def error(answer):
    described = {"type": _ERROR_TYPES.get(answer.status, "api_error"), "message": answer.message}
    if answer.code:
        described["details"] = {"error_code": answer.code}
    return {"type": "error", "error": described, "request_id": new_id("req_")}


def retry_headers(seconds):
    return {"retry-after": f"{round(seconds, 3):g}"}


def limit_headers(name, bucket):
    prefix = f"anthropic-ratelimit-{name}"
    return {
        f"{prefix}-limit": f"{bucket.per_minute:.12g}",
        f"{prefix}-remaining": str(bucket.remaining),
        f"{prefix}-reset": timestamp(time.time() + bucket.seconds_until_full),
    }


def timestamp(epoch_seconds):
    return datetime.fromtimestamp(epoch_seconds, UTC).isoformat().replace("+00:00", "Z")


def retired(model):
    return Error(404, f"model: {model}")
