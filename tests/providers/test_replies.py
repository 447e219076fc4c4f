"""What is made of a reply, its usage and its headers."""

import json

import pytest

from pipeline.extraction.messages import Reply
from pipeline.providers.response import Limits, Remedy, Usage
from tests.providers.support import WIRES, call, completion, endpoint_at, error, prompt, request
from tests.support.simulator import CallTools, Raw, Refusal, Say


@pytest.mark.parametrize("wire", WIRES)
async def test_a_text_reply(sim, wire):
    sim.script(Say('{"name": "物', finish="length", input_tokens=11, output_tokens=5))
    response = await call(sim, wire, prompt("prompt"))
    assert response.result == Reply('{"name": "物', finish="length")
    assert (response.usage[:5], response.served_model, response.status) == (
        (11, 5, 0, 0, 0),
        "sim",
        200,
    )


@pytest.mark.parametrize("wire", WIRES)
async def test_tool_calls(sim, wire):
    sim.script(CallTools(("Person", {"name": "A"}), ("Person", {"name": "B"})))
    first, second = (await call(sim, wire, prompt("tool"))).result.tool_calls
    assert (first.name, json.loads(second.arguments)) == ("Person", {"name": "B"})
    assert first.id != second.id


@pytest.mark.parametrize("wire", ["openai", "anthropic"])
async def test_a_refusal(sim, wire):
    sim.script(Refusal("No."))
    assert (await call(sim, wire, prompt("prompt"))).result == Reply("No.", finish="refusal")


def candidate(reason, *parts):
    return {"candidates": [{"finishReason": reason, "content": {"parts": parts}}]}


def text_block(text):
    return {"type": "text", "text": text}


@pytest.mark.parametrize(
    ("provider", "answer", "reply"),
    [
        ("openai", Raw(200, completion({"content": None}, "length")), Reply(finish="length")),
        ("openai", Raw(200, completion({"content": [text_block("a")] * 2})), Reply("aa")),
        ("openai", Raw(200, completion({"content": "a"}, "eos")), Reply("a")),
        (
            "openai",
            Raw(200, "\n\n" + json.dumps(completion({"content": "\ud83d"}))),
            Reply("\ud83d"),
        ),
        (
            "openai",
            Raw(400, error("Could not finish: max_tokens or model output limit was reached.")),
            Reply(finish="length"),
        ),
        ("deepseek", Raw(200, completion({"content": "a", "reasoning_content": "Hm"})), Reply("a")),
        ("groq", Raw(400, error(code="json_validate_failed", failed_generation="{a")), Reply("{a")),
        ("groq", Raw(400, error(code="tool_use_failed", failed_generation="")), Reply("")),
        (
            "anthropic",
            Raw(200, {"content": [{"type": "thinking", "thinking": "Hm"}, text_block("a")]}),
            Reply("a"),
        ),
        (
            "anthropic",
            Raw(200, {"content": [text_block("a")], "stop_reason": "schema_enforcement_failed"}),
            Reply("a", finish="malformed"),
        ),
        (
            "gemini",
            Raw(200, candidate("STOP", {"text": "Hm", "thought": True}, {"text": "a"})),
            Reply("a"),
        ),
        (
            "gemini",
            Raw(200, {"candidates": [{"finishReason": "MAX_TOKENS"}]}),
            Reply(finish="length"),
        ),
        ("gemini", Raw(200, candidate("MALFORMED_FUNCTION_CALL")), Reply(finish="malformed")),
    ],
)
async def test_unusual_replies(sim, provider, answer, reply):
    sim.script(answer)
    assert (await call(sim, provider, prompt("prompt"))).result == reply


def counted(**usage):
    return completion(usage={"prompt_tokens": 90, "completion_tokens": 10} | usage)


REASONING = {"completion_tokens_details": {"reasoning_tokens": 4}}


@pytest.mark.parametrize(
    ("provider", "body", "usage"),
    [
        (
            "openai",
            counted(
                prompt_tokens_details={"cached_tokens": 50, "cache_write_tokens": 9}, **REASONING
            ),
            Usage(90, 10, 50, 9, 4),
        ),
        ("xai", counted(total_tokens=104, **REASONING), Usage(90, 14, 0, 0, 4)),
        ("deepseek", counted(prompt_cache_hit_tokens=64), Usage(90, 10, 64)),
        ("openai", counted(prompt_tokens_details=None, completion_tokens="many"), Usage(90, 0)),
        ("openai", counted(prompt_tokens=0, completion_tokens=0), None),
        ("openai", completion(), None),
        (
            "anthropic",
            {
                "content": [],
                "usage": {
                    "input_tokens": 5,
                    "cache_read_input_tokens": 70,
                    "cache_creation_input_tokens": 15,
                    "output_tokens": 10,
                    "output_tokens_details": {"thinking_tokens": 4},
                },
            },
            Usage(90, 10, 70, 15, 4),
        ),
        (
            "gemini",
            {
                "promptFeedback": {"blockReason": "SAFETY"},
                "usageMetadata": {
                    "promptTokenCount": 90,
                    "cachedContentTokenCount": 70,
                    "candidatesTokenCount": 6,
                    "thoughtsTokenCount": 4,
                },
            },
            Usage(90, 10, 70, 0, 4),
        ),
    ],
)
async def test_usage_means_the_same_everywhere(sim, provider, body, usage):
    sim.script(Raw(200, body))
    assert (await call(sim, provider)).usage == usage


async def test_the_served_model_and_fingerprint_are_kept(sim):
    sim.script(Raw(200, completion(model="sim-2026", system_fingerprint="fp_1")))
    response = await call(sim)
    assert (response.served_model, response.fingerprint) == ("sim-2026", "fp_1")


OPENAI_LIMITS = {"x-ratelimit-limit-requests": "500", "x-ratelimit-limit-tokens": "30000"}
ANTHROPIC_LIMITS = {
    f"anthropic-ratelimit-{quota}-limit": limit
    for quota, limit in {
        "requests": "50",
        "tokens": "8",
        "input-tokens": "9",
        "output-tokens": "8",
    }.items()
}


@pytest.mark.parametrize(
    ("provider", "headers", "limits"),
    [
        ("openai", OPENAI_LIMITS, Limits(500, 30_000)),
        ("groq", OPENAI_LIMITS, Limits(tokens=30_000)),
        ("anthropic", ANTHROPIC_LIMITS, Limits(50, None, 9, 8)),
        ("anthropic", {"anthropic-ratelimit-tokens-limit": "70"}, Limits(tokens=70)),
        ("openai", {"x-ratelimit-limit-requests": "-1", "x-ratelimit-limit-tokens": "nan"}, None),
    ],
)
async def test_limits_come_from_headers(sim, provider, headers, limits):
    sim.script(Raw(429, "", headers))
    assert (await call(sim, provider)).limits == limits


PROSE = "The parcel came late again. " * 1500


@pytest.mark.parametrize(
    ("text", "counted_tokens", "cut"),
    [
        (PROSE, 2048, True),
        (PROSE, 512, True),
        ("物流太慢了。" * 4000, 2048, True),
        (PROSE, 9000, False),
        (PROSE, 100, False),
        ("物流太慢了。" * 4000, 6000, False),
        ("Total" + " " * 40_000 + "-" * 40_000, 900, False),
    ],
    ids=lambda value: str(value)[:5],
)
async def test_a_silently_cut_prompt(sim, text, counted_tokens, cut):
    sim.script(Say("{}", input_tokens=counted_tokens))
    async with endpoint_at(sim, "ollama") as endpoint:
        response = await endpoint.call(request(text=text), 10)
    assert response.usage.input_tokens == counted_tokens
    if cut:
        assert (response.result.remedy, response.result.code) == (
            Remedy.SHORTEN,
            "prompt_truncated",
        )
    else:
        assert response.result.text == "{}"
