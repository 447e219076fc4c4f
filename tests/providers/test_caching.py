"""The shared prefix is read from each vendor's cache, and billed as that vendor bills it."""

import json
import re

import pytest

from pipeline import Job, Pipeline, run
from tests.providers.support import completion, endpoint_at, request
from tests.support.helpers import Echo, echo, rows, run_process, write_jsonl
from tests.support.simulator import Error, Raw, Say


def job_of(tokens, examples=()):
    return Job("echo", Echo, instructions="word" * tokens, examples=examples)


@pytest.mark.parametrize("examples", [(), [("Ann", {"said": "Ann"})]])
@pytest.mark.parametrize(
    ("model", "input_price"),
    [
        ("openai:gpt-6-luna", 0.1),
        ("openai-responses:gpt-6-luna", 0.1),
        ("azure:gpt-6-luna", 0.1),
        ("openai:gpt-5.4", 2.5),
        ("anthropic:claude-sonnet-5", 2),
        ("gemini:gemini-3.5-flash", 1.5),
    ],
)
def test_all_but_the_document_is_read(sim, tmp_path, monkeypatch, model, input_price, examples):
    monkeypatch.setenv("KEY", "k")
    sim.respond = lambda call: Say(json.dumps(echo(call)), output_tokens=0)
    address = sim.base_url(model.partition(":")[0].replace("azure", "openai"))
    options = {"model": model, "base_url": address, "api_key_env": "KEY"}
    summary = run(job_of(5000, examples), rows(4), db=tmp_path / "p.db", **options)
    assert all(call.input_tokens - call.cached_tokens < 10 for call in sim.calls[1:])
    assert summary.cached_tokens == sum(call.cached_tokens for call in sim.calls)
    assert (summary.cached_share, summary.cache_advice) == (pytest.approx(0.75, abs=0.01), None)
    billed = sum(call.billed_input_tokens for call in sim.calls)
    assert summary.cost == pytest.approx(billed * input_price / 1e6)


@pytest.mark.parametrize("strategy", ["native", "tool"])
@pytest.mark.parametrize(
    "model",
    [
        "bedrock:openai.gpt-5.6-sol",
        "openrouter:openai/gpt-6-luna",
        "openrouter:anthropic/claude-sonnet-4.6",
    ],
)
def test_other_hosts_of_these_models_get_the_mark(sim, tmp_path, monkeypatch, model, strategy):
    monkeypatch.setenv("KEY", "k")
    sim.respond, job = echo, job_of(5000, [("Ann", {"said": "Ann"})])
    options = {"model": model, "base_url": sim.base_url(), "api_key_env": "KEY"}
    run(job, rows(3), db=tmp_path / "p.db", strategy=strategy, **options)
    assert [call.input_tokens - call.cached_tokens < 10 for call in sim.calls[1:]] == [True] * 2
    assert ("prompt_cache" in json.dumps(sim.calls[0].body)) == ("gpt" in model)


async def marks(sim, calls, provider="openai", name="gpt-6-luna"):
    """Whether each of so many calls carried the breakpoint."""
    async with endpoint_at(sim, provider, name) as endpoint:
        for _ in range(calls):
            await endpoint.call(request(), 10)
    return ["prompt_cache" in json.dumps(call.body) for call in sim.calls]


@pytest.mark.parametrize(
    ("provider", "name"),
    [("openai", "gpt-5.5"), ("azure", "gpt-35-turbo"), ("openai", "gpt-oss"), ("vllm", "gpt-6")],
)
async def test_other_models_get_no_breakpoint(sim, provider, name):
    assert await marks(sim, 2, provider, name) == [False, False]


async def test_a_deployment_gets_it_once_a_reply_names_its_model(sim):
    sim.script(Raw(200, completion(model="gpt-6-luna-2026-09-01")))
    assert await marks(sim, 2, "azure", "prod") == [False, True]


@pytest.mark.parametrize(
    "said", ["Unknown parameter: 'prompt_cache_options'.", "content must be a string"]
)
def test_a_refused_breakpoint_is_dropped_for_one_call(sim, tmp_path, said):
    sim.respond = lambda call: Error(400, said) if "prompt_cache_key" in call.body else echo(call)
    options = {"model": "openai:gpt-6-luna", "base_url": sim.base_url(), "repairs": 0}
    summary = run(job_of(10), rows(3), db=tmp_path / "p.db", **options)
    assert (summary.succeeded, summary.calls) == (3, 4)


async def test_a_refused_document_does_not_cost_the_others_the_cache(sim):
    sim.script(Error(400, "No."), Error(400, "No."), "{}", "{}", Error(400, "No."))
    assert await marks(sim, 6) == [True, False, False, True, True, True]


def test_a_refusal_of_every_call_is_not_blamed_on_the_breakpoint_for_ever(sim, tmp_path):
    sim.respond = lambda call: Error(400, "No.")
    options = {"model": "openai:gpt-6-luna", "base_url": sim.base_url(), "deadline": 20}
    summary = run(job_of(10), rows(3), db=tmp_path / "p.db", **options)
    assert (summary.stopped, summary.failed, summary.calls) == ("request_rejected", 0, 3)


def test_the_summary_says_the_share(sim, tmp_path):
    documents = write_jsonl(tmp_path / "rows.jsonl", rows(4))
    model = ("--model", "openai:gpt-6-luna", "--base-url", sim.base_url())
    job = tmp_path / "long.json"
    fields = {"properties": {"said": {"type": "string"}}}
    job.write_text(json.dumps({"type": "object", "description": "word" * 3000} | fields))
    sim.respond = echo
    result = run_process("run", job, documents, *model, cwd=tmp_path)
    assert re.search(r"7\d\.\d% of the input was read from the cache", result.stdout)


@pytest.mark.parametrize(("tokens", "is_near"), [(100, False), (800, True), (2000, False)])
async def test_a_prefix_just_under_the_minimum_is_pointed_out(sim, tmp_path, tokens, is_near):
    sim.respond, job = echo, job_of(tokens)
    options = {"model": "openai:gpt-6-luna", "base_url": sim.base_url()}
    async with Pipeline(tmp_path / "p.db") as pipeline:
        summary = await pipeline.run(job, rows(2), **options)
        probe = (await pipeline.probe(job, rows(2), trials=2, **options)).best.as_json()
    assert (probe["cached_share"] > 0.9) == (tokens == 2000)
    for advice in (summary.cache_advice, probe["cache_advice"]):
        assert ("just under the minimum of 1,024" in (advice or "")) == is_near
