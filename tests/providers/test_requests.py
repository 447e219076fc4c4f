"""What goes out on each wire."""

import inspect
import json
import re
from collections.abc import Iterator
from pathlib import Path

import pytest
from anthropic.types import message_create_params
from anthropic.types import model as claude_model
from google.genai import types as gemini
from google.genai._gaos.types.interactions import model as gemini_model
from openai.types.chat import completion_create_params
from openai.types.responses import response_create_params
from openai.types.shared import chat_model
from pydantic import TypeAdapter

from pipeline.extraction.messages import STRATEGIES, Message, ToolCall, ToolSpec
from pipeline.providers.presets import PRESETS
from tests.contract.dialect_rules import check_anthropic, check_gemini, check_openai
from tests.providers.support import (
    EXAMPLES,
    LOOK_UP,
    MAP_SCHEMA,
    SCHEMA,
    WIRES,
    call,
    completion,
    endpoint_at,
    prompt,
    request,
)
from tests.support.simulator import CallTools, Raw

SDK_TYPES = {
    "openai-responses": TypeAdapter(response_create_params.ResponseCreateParamsNonStreaming),
    "openai": TypeAdapter(completion_create_params.CompletionCreateParamsNonStreaming),
    "anthropic": TypeAdapter(message_create_params.MessageCreateParamsNonStreaming),
}
GEMINI_TYPES = {
    "contents": list[gemini.Content],
    "systemInstruction": gemini.Content,
    "generationConfig": gemini.GenerationConfig,
    "tools": list[gemini.Tool],
    "toolConfig": gemini.ToolConfig,
}
CALLS = (ToolCall("fn.1:a", "look_up", '{"name": "Bob"}'), ToolCall("b", "look_up", "{name"))
CONVERSATION = (
    Message("assistant", "", CALLS),
    Message("tool", "a regular", answers=CALLS[0]),
    Message("tool", "That is not JSON.", answers=CALLS[1], is_error=True),
    Message("user", "Go on."),
    Message("assistant", ""),
    Message("user", "That was empty."),
)


def unfolded(value):
    """Pydantic checks an `Iterable` only as it is read."""
    if isinstance(value, dict):
        return {key: unfolded(child) for key, child in value.items()}
    return [unfolded(child) for child in value] if isinstance(value, list | Iterator) else value


def check_against_sdk(wire, body):
    if wire == "gemini":  # Its types forbid unknown fields.
        for name, value in body.items():
            TypeAdapter(GEMINI_TYPES[name]).validate_json(json.dumps(value))
    else:  # Theirs drop them.
        assert unfolded(SDK_TYPES[wire].validate_python(body)) == body


@pytest.mark.parametrize(
    ("wire", "strategy"),
    [
        (w, s)
        for w in (*WIRES, "openai-responses")
        for s in STRATEGIES
        if (w, s) != ("anthropic", "json")
    ],
)
async def test_bodies_fit_the_vendors_own_types(sim, wire, strategy):
    with_tools = prompt(strategy, examples=EXAMPLES, tools=(LOOK_UP,))
    name = "gpt-6-luna" if wire.startswith("openai") else "sim"  # That one takes a breakpoint.
    async with endpoint_at(sim, wire, name) as endpoint:
        await endpoint.call(request(prompt(strategy)), 10)
        await endpoint.call(request(with_tools, *CONVERSATION), 10)
    plain, long = sim.calls
    check_against_sdk(wire, plain.body)
    check_against_sdk(wire, long.body)
    assert (plain.strategy, plain.max_output_tokens) == (strategy, 100)
    assert plain.system == "Answer in JSON."
    assert plain.tool_forced == long.tool_forced == (strategy == "tool")
    assert "temperature" not in json.dumps(plain.body)
    assert long.turns[0].text == "Ann is 100% here."
    assert len(long.tool_results) == 2


async def test_reasoning_items_go_back_in_the_sdks_form(sim):
    sim.script(CallTools(("look_up", {})))
    asked = prompt("tool", tools=(LOOK_UP,))
    async with endpoint_at(sim, "openai-responses") as endpoint:
        reply = (await endpoint.call(request(asked), 10)).result
        said = Message("assistant", "", reply.tool_calls, reply.echo)
        await endpoint.call(
            request(asked, said, Message("tool", "", answers=said.tool_calls[0])), 10
        )
    assert sim.calls[1].body["input"][2]["type"] == "reasoning"
    check_against_sdk("openai-responses", sim.calls[1].body)


def test_the_docs_name_only_models_that_the_sdks_list():
    root = Path(__file__).parents[2]
    pages = [root / "README.md", *root.glob("docs/*.md"), *root.glob("pipeline/cli/**/*.py")]
    text = " ".join(page.read_text(encoding="utf-8") for page in pages)
    named = set(re.findall(r"\b(?:gpt|claude|gemini)-[a-z0-9.-]*[a-z0-9]", text))
    current, _, retiring = inspect.getsource(chat_model).partition("Deprecated values")
    listed = current + inspect.getsource(claude_model) + inspect.getsource(gemini_model)
    assert named
    assert [name for name in named if f'"{name}"' not in listed or f'"{name}"' in retiring] == []


@pytest.mark.parametrize(
    ("wire", "check"),
    [("openai", check_openai), ("anthropic", check_anthropic), ("gemini", check_gemini)],
)
async def test_the_schema_goes_in_the_providers_dialect(sim, wire, check):
    response = await call(sim, wire)
    check(sim.calls[0].schema)
    assert response.result.null_means_absent == (wire == "openai")


@pytest.mark.parametrize(("schema", "strict"), [(MAP_SCHEMA, None), (SCHEMA, False)])
async def test_a_schema_that_is_not_strict_goes_unchanged(sim, schema, strict):
    response = await call(sim, "openai", prompt(schema=schema), strict=strict)
    sent = sim.calls[0].body["response_format"]["json_schema"]
    assert sent == {"name": "Person", "schema": schema, "strict": False}
    assert not response.result.null_means_absent


async def test_only_answers_are_strict_tools(sim):
    await call(sim, "openai", prompt("tool", tools=(LOOK_UP,)))
    functions = [tool["function"] for tool in sim.calls[0].body["tools"]]
    assert [(f["name"], f.get("strict")) for f in functions] == [
        ("look_up", None),
        ("Person", True),
    ]


TWO_ANSWERS = (ToolSpec("Cat", "", SCHEMA), ToolSpec("Dog", "", SCHEMA))


@pytest.mark.parametrize(
    ("provider", "name", "parts", "choice"),
    [
        ("openai", "sim", {}, {"type": "function", "function": {"name": "Person"}}),
        ("openai", "sim", {"answers": TWO_ANSWERS}, "required"),
        ("openai", "sim", {"tools": (LOOK_UP,)}, "required"),
        ("llamacpp", "sim", {}, "required"),
        ("anthropic", "sim", {}, {"type": "tool", "name": "Person"}),
        ("anthropic", "sim", {"tools": (LOOK_UP,)}, {"type": "any"}),
        ("anthropic", "claude-opus-5-5", {}, None),
    ],
)
async def test_forcing(sim, provider, name, parts, choice):
    await call(sim, provider, prompt("tool", **parts), name=name)
    assert sim.calls[0].body.get("tool_choice") == choice


@pytest.mark.parametrize("provider", [name for name in PRESETS if PRESETS[name].wire == "openai"])
async def test_the_cap_goes_under_the_name_that_the_server_obeys(sim, provider):
    await call(sim, provider, prompt("prompt"))
    expected = "max_completion_tokens" if provider in ("openai", "azure", "groq") else "max_tokens"
    assert {k: v for k, v in sim.calls[0].body.items() if k.startswith("max_")} == {expected: 100}


async def test_params_are_merged_into_the_body(sim):
    thinking = {"thinkingConfig": {"thinkingBudget": 0}}
    await call(
        sim, "gemini", prompt("prompt"), params={"generationConfig": thinking}, temperature=0
    )
    await call(
        sim, "openrouter", params={"provider": {"sort": "price"}, "max_completion_tokens": 7}
    )
    await call(sim, "openrouter", params={"provider": None, "temperature": 0.5})
    first, second, third = (each.body for each in sim.calls)
    assert first["generationConfig"] == {"maxOutputTokens": 100, "temperature": 0, **thinking}
    assert second["provider"] == {"require_parameters": True, "sort": "price"}
    assert (second["max_completion_tokens"], "max_tokens" in second) == (100, False)
    assert ("provider" in third, third["temperature"]) == (False, 0.5)


async def test_anthropic_is_asked_for_a_version_that_takes_sampling(sim):
    await call(sim, "anthropic")
    await call(sim, "anthropic", temperature=0)
    assert [c.headers["anthropic-version"] for c in sim.calls] == ["2026-10-21", "2023-06-01"]


async def test_anthropic_caches_up_to_the_end_of_the_shared_prefix(sim):
    await call(sim, "anthropic")
    await call(sim, "anthropic", prompt(examples=EXAMPLES))
    bare, with_examples = (each.body for each in sim.calls)
    assert bare["system"][-1]["cache_control"] == {"type": "ephemeral"}
    assert with_examples["messages"][1]["content"][-1]["cache_control"] == {"type": "ephemeral"}
    assert json.dumps(with_examples).count("cache_control") == 1


async def test_anthropic_gets_all_tool_results_first_in_one_turn(sim):
    async with endpoint_at(sim, "anthropic") as endpoint:
        await endpoint.call(request(prompt("tool"), *CONVERSATION), 10)
    _, calls, results, empty, _ = (turn["content"] for turn in sim.calls[0].body["messages"])
    assert [block["type"] for block in results] == ["tool_result", "tool_result", "text"]
    assert calls[0]["id"] == results[0]["tool_use_id"] == "fn_1_a"
    assert (calls[1]["input"], results[1]["is_error"]) == ({"invalid_json": "{name"}, True)
    assert empty[0]["text"].strip()


@pytest.mark.parametrize("wire", WIRES)
async def test_awkward_text_arrives(sim, wire):
    async with endpoint_at(sim, wire) as endpoint:
        await endpoint.call(request(text='%(cap)d "物流" \x00 😀 \ud83d'), 10)
    assert sim.calls[0].last_user_text == '%(cap)d "物流" \x00 😀 \ufffd'


FUNCTION = {"name": "look_up", "arguments": "{}"}
SIGNED_REPLIES = {
    "deepseek": completion(
        {"reasoning_content": "SIGNED", "tool_calls": [{"id": "1", "function": FUNCTION}]}
    ),
    "openai": completion(
        {"tool_calls": [{"function": FUNCTION, "extra_content": {"a": "SIGNED"}}]}
    ),
    "anthropic": {
        "content": [
            {"type": "thinking", "thinking": "Hm.", "signature": "SIGNED"},
            {"type": "tool_use", "id": "1", "name": "look_up", "input": {}},
        ]
    },
    "gemini": {
        "candidates": [
            {
                "content": {
                    "parts": [{"functionCall": {"name": "look_up"}, "thoughtSignature": "SIGNED"}]
                }
            }
        ]
    },
}


@pytest.mark.parametrize("origin", SIGNED_REPLIES)
async def test_thoughts_go_back_only_to_the_provider_that_had_them(sim, origin):
    asked = prompt("tool", tools=(LOOK_UP,))
    sim.script(Raw(200, SIGNED_REPLIES[origin]))
    reply = (await call(sim, origin, asked)).result
    turns = (
        Message("assistant", reply.text, reply.tool_calls, json.loads(json.dumps(reply.echo))),
        Message("tool", "found", answers=reply.tool_calls[0]),
    )
    for provider in SIGNED_REPLIES:
        async with endpoint_at(sim, provider) as endpoint:
            await endpoint.call(request(asked, *turns), 10)
        assert ("SIGNED" in json.dumps(sim.calls[-1].body)) == (provider == origin)
