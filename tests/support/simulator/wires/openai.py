"""OpenAI Chat Completions."""

import time
from math import ceil

from ..answers import CallTools, Error, Refusal, Say, as_text
from ..calls import Call, Turn
from ..ids import new_id

BASE_PATH = "/v1"
BAD_KEY = Error(401, "Incorrect API key provided.")
SYSTEM_ROLES = ("system", "developer")

_CODES = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}


def key_in(headers):
    return headers.get("api-key") or headers.get("Authorization", "").removeprefix("Bearer ")


def read(body):
    turns = [Turn(message["role"], text_of(message.get("content"))) for message in body["messages"]]
    response_format = body.get("response_format") or {}
    return Call(
        wire="openai",
        body=body,
        model=body["model"],
        system="\n".join(turn.text for turn in turns if turn.role in SYSTEM_ROLES),
        turns=[turn for turn in turns if turn.role not in SYSTEM_ROLES],
        schema=response_format.get("json_schema", {}).get("schema"),
        json_mode=response_format.get("type") == "json_object",
        tool_names=[tool["function"]["name"] for tool in body.get("tools") or ()],
        tool_forced=body.get("tool_choice") not in (None, "auto", "none"),
        max_output_tokens=body.get("max_completion_tokens", body.get("max_tokens")),
    )


def pieces(body):
    return pieces_of(body["messages"])


def pieces_of(messages):
    for message in messages:
        content = message.get("content")
        for part in content if isinstance(content, list) else [{"text": content or ""}]:
            is_marked = "prompt_cache_breakpoint" in part and message["role"] != "assistant"
            yield part.get("text", ""), is_marked or "cache_control" in part


def cache_details(call):
    return {"cached_tokens": call.cached_tokens, "cache_write_tokens": call.written_tokens}


def text_of(content):
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content)
    return content or ""


def reply(call, answer):
    fields, finish_reason = _message(answer)
    message = {"role": "assistant", "content": None, "refusal": None, **fields}
    return {
        "id": new_id("chatcmpl-"),
        "object": "chat.completion",
        "created": int(time.time()),
        "model": call.served_model or call.model,
        "system_fingerprint": "fp_simulator",
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "service_tier": call.body.get("service_tier", "default"),
        "usage": {
            "prompt_tokens_details": cache_details(call),
            "prompt_tokens": call.usage.input_tokens,
            "completion_tokens": call.usage.output_tokens,
            "total_tokens": sum(call.usage),
        },
    }


def _message(answer):
    match answer:
        case Say():
            return {"content": answer.text}, answer.finish
        case Refusal():
            return {"refusal": answer.text}, "stop"
        case CallTools():
            return {"tool_calls": [_tool_call(*each) for each in answer.calls]}, "tool_calls"


def _tool_call(name, arguments):
    function = {"name": name, "arguments": as_text(arguments)}
    return {"id": new_id("call_"), "type": "function", "function": function}


def error(answer):
    code = answer.code or _CODES.get(answer.status)
    kind = "server_error" if answer.status >= 500 else "invalid_request_error"
    if answer.status == 429:
        kind = code
    return {"error": {"message": answer.message, "type": kind, "param": None, "code": code}}


def retry_headers(seconds):
    return {"retry-after": str(ceil(seconds)), "retry-after-ms": str(ceil(seconds * 1000))}


def limit_headers(name, bucket):
    return {
        f"x-ratelimit-limit-{name}": f"{bucket.per_minute:.12g}",
        f"x-ratelimit-remaining-{name}": str(bucket.remaining),
        f"x-ratelimit-reset-{name}": _duration(bucket.seconds_until_full),
    }


def _duration(seconds):
    if seconds < 1:
        return f"{int(seconds * 1000)}ms"
    minutes, seconds = divmod(round(seconds, 3), 60)
    return f"{minutes:g}m{seconds:g}s" if minutes else f"{seconds:g}s"


def retired(model):
    said = f"The model `{model}` has been deprecated, learn more here: https://example.com"
    return Error(404, said, "model_not_found")
