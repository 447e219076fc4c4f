"""OpenAI Responses. Its errors, keys and headers are those of Chat Completions."""

import time

from ..answers import CallTools, Refusal, Say, as_text
from ..calls import Call, Turn
from ..ids import new_id
from . import openai
from .openai import BAD_KEY, BASE_PATH, error, key_in, limit_headers, retired, retry_headers  # noqa: F401


def read(body):
    items = body["input"]
    _check_pairs(items)
    turns = [turn for item in items if (turn := _turn(item))]
    text_format = body.get("text", {}).get("format", {})
    return Call(
        wire="openai-responses",
        body=body,
        model=body["model"],
        system="\n".join(turn.text for turn in turns if turn.role in openai.SYSTEM_ROLES),
        turns=[turn for turn in turns if turn.role not in openai.SYSTEM_ROLES],
        schema=text_format.get("schema"),
        json_mode=text_format.get("type") == "json_object",
        tool_names=[tool["name"] for tool in body.get("tools") or ()],
        tool_forced=body.get("tool_choice") not in (None, "auto", "none"),
        max_output_tokens=body.get("max_output_tokens"),
    )


def pieces(body):
    return openai.pieces_of(body["input"])


def _turn(item):
    if item.get("type") == "function_call_output":
        return Turn("tool", item["output"])
    return Turn(item["role"], openai.text_of(item["content"])) if "role" in item else None


def _check_pairs(items):
    """Nothing is stored here, so an item must bring along whatever it depends on."""
    for before, item, after in zip([{}, *items], items, [*items[1:], {}], strict=False):
        if item.get("type") == "reasoning" and not ("encrypted_content" in item and "id" in after):
            raise ValueError("A reasoning item needs its content and its following item.")
        if item.get("type") == "function_call" and "id" in item and "id" not in before:
            raise ValueError("A function call was provided without its reasoning item.")
    calls, outputs = (
        {item["call_id"] for item in items if item.get("type") == kind}
        for kind in ("function_call", "function_call_output")
    )
    if calls != outputs:
        raise ValueError("Every function call needs an output, and every output a call.")


def reply(call, answer):
    is_cut = isinstance(answer, Say) and answer.finish == "length"
    reasoning = {"type": "reasoning", "id": new_id("rs_"), "summary": []}
    if "reasoning.encrypted_content" in call.body.get("include", ()):
        reasoning["encrypted_content"] = new_id("sealed-")
    return {
        "id": new_id("resp_"),
        "object": "response",
        "created_at": int(time.time()),
        "model": call.served_model or call.model,
        "status": "incomplete" if is_cut else "completed",
        "error": None,
        "incomplete_details": {"reason": "max_output_tokens"} if is_cut else None,
        "output": [reasoning, *_output(answer)],
        "parallel_tool_calls": True,
        "tool_choice": call.body.get("tool_choice", "auto"),
        "tools": call.body.get("tools", []),
        "service_tier": call.body.get("service_tier", "default"),
        "usage": {
            **call.usage._asdict(),
            "input_tokens_details": openai.cache_details(call),
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": sum(call.usage),
        },
    }


def _output(answer):
    match answer:
        case Say():
            return [_message({"type": "output_text", "text": answer.text, "annotations": []})]
        case Refusal():
            return [_message({"type": "refusal", "refusal": answer.text})]
        case CallTools():
            return [_function_call(*each) for each in answer.calls]


def _message(part):
    head = {"type": "message", "id": new_id("msg_"), "role": "assistant", "status": "completed"}
    return head | {"content": [part]}


def _function_call(name, arguments):
    head = {"type": "function_call", "id": new_id("fc_"), "call_id": new_id("call_")}
    return head | {"name": name, "arguments": as_text(arguments), "status": "completed"}
