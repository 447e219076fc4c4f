"""The Responses API, and how an `openai:` model comes to use it."""

import json

import pytest

from pipeline import Job, extract, run
from pipeline.extraction.messages import Reply
from tests.providers.support import LOOK_UP, call, endpoint_at, prompt, request
from tests.support.helpers import Echo, column, rows
from tests.support.simulator import CallTools, Error, Raw, Refusal, Say

NO_TOOLS = Error(400, "Function tools with reasoning_effort are not supported for this model.")


def look_up(name: str) -> str:
    """Find a customer."""
    return f"{name} is a regular"


JOB = Job("echo", Echo, tools=[look_up])


def reasoner(refusal=NO_TOOLS):
    def respond(call):
        if call.wire == "openai" and call.tool_names:
            return refusal
        if not call.tool_results:
            return CallTools(("look_up", {"name": call.document}))
        return {"said": call.tool_results[0]}

    return respond


@pytest.mark.parametrize("strategy", ["native", "tool", "json", "prompt"])
async def test_a_tool_loop_sends_the_reasoning_back_and_stores_nothing(sim, strategy):
    sim.respond = reasoner()
    options = {"model": "openai-responses:sim", "base_url": sim.base_url(), "strategy": strategy}
    assert (await extract(JOB, "Bob", **options)).record.said == "Bob is a regular"
    reasoning, asked, answered = sim.calls[1].body["input"][-3:]
    assert reasoning["encrypted_content"].startswith("sealed-")
    assert asked["call_id"] == answered["call_id"]
    assert [each.body["store"] for each in sim.calls] == [False, False]


@pytest.mark.parametrize(
    ("model", "refusal"),
    [
        ("openai:alias", NO_TOOLS),
        ("openai:gpt-6-luna", Error(400, "While it thinks, this model takes no functions.")),
        ("openai:alias", Error(404, "This model is only supported in v1/responses.")),
    ],
)
def test_a_model_that_refuses_tools_moves_over_for_one_call(sim, tmp_path, model, refusal):
    sim.respond = reasoner(refusal)
    options = {"base_url": sim.base_url(), "params": {"reasoning_effort": "low"}, "repairs": 0}
    assert run(JOB, rows(3), db=tmp_path / "p.db", model=model, **options).succeeded == 3
    assert [each.wire for each in sim.calls] == ["openai"] + ["openai-responses"] * 6
    assert sim.calls[-1].body["reasoning"] == {"effort": "low"}
    assert "reasoning_effort" not in sim.calls[-1].body


@pytest.mark.parametrize(
    ("provider", "refusal"),
    [("openai", Error(400, "x does not support tools")), ("vllm", NO_TOOLS)],
)
async def test_a_compatible_server_is_never_sent_there(sim, provider, refusal):
    sim.respond = reasoner(refusal)
    response = await call(sim, provider, prompt("tool"))
    assert response.result.code == "tools_rejected"


async def test_a_gateway_without_it_is_asked_once(sim):
    sim.respond = lambda call: NO_TOOLS if call.wire == "openai" else Raw(404, "No such route")
    async with endpoint_at(sim) as endpoint:
        codes = [(await endpoint.call(request(prompt("tool")), 10)).result.code for _ in range(4)]
    assert codes == ["responses_needed", "responses_missing", "tools_rejected", "tools_rejected"]


async def test_azure_serves_it_from_the_resource(sim):
    sim.script(NO_TOOLS)
    address = f"{sim.url}/openai/deployments/mine?api-version=1"
    async with endpoint_at(sim, "azure", "mine", base_url=address) as endpoint:
        for _ in range(2):
            await endpoint.call(request(prompt(tools=(LOOK_UP,))), 10)
    assert sim.calls[1].path == "/openai/responses?api-version=1"


def test_batches_move_over_although_every_step_is_another_command(sim, tmp_path):
    sim.respond, db = reasoner(), tmp_path / "p.db"
    options = {"model": "openai:sim", "base_url": sim.base_url(), "batch": True, "no_wait": True}
    while run(JOB, rows(2), db=db, **options).stopped == "batches_pending":
        assert len(sim.batches) <= 3
    endpoints = [batch.body["endpoint"] for batch in sim.batches]
    assert endpoints == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]
    assert column(db, "SELECT said FROM extracted_echo ORDER BY said") == [
        "text 0 is a regular",
        "text 1 is a regular",
    ]
    assert "sealed-" in json.dumps(sim.calls[-1].body)


def said(text, **fields):
    return {"type": "message", "content": [{"type": "output_text", "text": text}], **fields}


def response(status, *output, reason=None, error=None):
    details = reason and {"reason": reason}
    body = {"status": status, "output": output, "incomplete_details": details, "error": error}
    return Raw(200, body)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (Say("{", "length"), Reply("{", finish="length")),
        (Refusal("No."), Reply("No.", finish="refusal")),
        (response("completed", said("Hm.", phase="commentary"), said("{}")), Reply("{}")),
        (response("incomplete", reason="max_output_tokens"), Reply(finish="length")),
        (response("incomplete", said("{}"), reason="content_filter"), "content_filtered"),
        (response("incomplete", said("{}"), reason="reasoning_deadline_exceeded"), "server_error"),
        (response("failed", error={"code": "rate_limit_exceeded"}), "rate_limited"),
        (response("queued"), "server_error"),
    ],
)
async def test_how_a_response_ended(sim, answer, expected):
    sim.script(answer)
    result = (await call(sim, "openai-responses", prompt("prompt"))).result
    assert getattr(result, "code", result) == expected


@pytest.mark.parametrize(
    "texts", [['{"said": "a', '{"said": "all"}'], ['{"said": "a"}', '{"said": "all"}', ""]]
)
async def test_of_several_messages_the_last_is_the_answer(sim, texts):
    output = [{"type": "message", "content": [{"type": "output_text", "text": t}]} for t in texts]
    sim.script(Raw(200, {"status": "completed", "output": output}))
    assert (await call(sim, "openai-responses")).result.text == '{"said": "all"}'
