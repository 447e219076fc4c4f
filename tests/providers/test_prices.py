import subprocess
import sys

import genai_prices
import pytest

from pipeline import Pipeline, extract
from pipeline.extraction.model import Model
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.response import Usage
from tests.providers.support import call, completion
from tests.support.helpers import ECHO, echo
from tests.support.simulator import Error, Raw

UPSTREAM = "upstream_inference_cost"


def cost(name, usage, batch=False, **settings):
    return Endpoint(Model(name, **settings), api_key="key").cost(usage, batch=batch)


@pytest.mark.parametrize(
    ("name", "price_list", "batch"),
    [
        ("openai:gpt-6-luna", "openai", False),
        ("openai:gpt-6-luna", "openai", True),
        ("anthropic:claude-sonnet-4-5", "anthropic", False),
        ("anthropic:claude-sonnet-4-5", "anthropic", True),
        ("gemini:gemini-2.5-flash", "google", False),
        ("xai:grok-4", "x-ai", False),
        ("openrouter:openai/gpt-4o-mini", "openrouter", False),
    ],
)
def test_list_prices_agree_with_genai_prices_in_every_tier(name, price_list, batch):
    endpoint = Endpoint(Model(name), api_key="key")
    for inputs in (1000, 200_000, 200_001, 272_000, 272_001, 900_000, 1000):
        theirs = genai_prices.calc_price(
            genai_prices.Usage(
                input_tokens=inputs, output_tokens=70, cache_read_tokens=300, cache_write_tokens=200
            ),
            name.partition(":")[2],
            provider_id=price_list,
            price_context={"processing": "batch"} if batch else None,
        )
        ours = endpoint.cost(Usage(inputs, 70, 300, 200, 20), batch=batch)
        assert ours == pytest.approx(float(theirs.total_price))


def test_a_batch_is_half_price_where_the_list_does_not_say():
    name, usage = "anthropic:claude-3-haiku", Usage(1000, 100)
    assert cost(name, usage, batch=True) == pytest.approx(cost(name, usage) / 2)


@pytest.mark.parametrize("name", ["openai:no-such-model", "qwen:qwen-plus", "vllm:gpt-4o"])
def test_an_unknown_price_is_none(name):
    assert cost(name, Usage(1000, 100)) is None


def test_the_users_price_wins():
    usage = Usage(1_000_000, 500_000, cached_tokens=400_000)
    assert cost("openai:gpt-6-luna", usage, price=(2, 8)) == 6
    assert cost("openai:gpt-6-luna", usage, batch=True, price=(2, 8)) == 3
    assert cost("vllm:x", usage, price=(0, 0)) == 0


def test_the_price_list_is_not_loaded_for_a_users_price():
    script = """
import sys
from pipeline.extraction.model import Model
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.response import Usage
Endpoint(Model("openai:x", price=(1, 2)), api_key="key").cost(Usage(1, 1))
print(sorted({"genai_prices", "openai", "anthropic"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("name", "asked", "served", "factor"),
    [
        ("openai:gpt-6-luna", "flex", "flex", 0.5),
        ("openai:gpt-6-luna", "flex", None, 0.5),
        ("openai:gpt-6-luna", None, "priority", 2),
        ("openai:gpt-6-luna", "priority", "default", 1),
        ("azure:gpt-6-luna", "flex", "flex", 0.5),
        ("gemini:gemini-3.5-flash", "flex", "flex", 0.5),
        ("groq:openai/gpt-oss-20b", "flex", "flex", 1),
        ("anthropic:claude-sonnet-5", "auto", None, 1),
    ],
)
def test_a_call_costs_what_the_tier_that_served_it_does(name, asked, served, factor):
    usage, params = Usage(1000, 100, 300, 200), {"service_tier": asked} if asked else {}
    tiered = cost(name, usage._replace(tier=served), params=params, base_url="http://127.0.0.1")
    assert tiered == pytest.approx(factor * cost(name, usage, base_url="http://127.0.0.1"))


def test_a_dearer_tier_that_the_list_lacks_has_no_price():
    assert cost("gemini:gemini-3.5-flash", Usage(1000, 100, tier="priority")) is None


def test_an_hours_cache_write_costs_twice_the_input():
    usage = Usage(1_000_000, 0, cache_write_tokens=1_000_000, hour_cache_write_tokens=1_000_000)
    assert cost("anthropic:claude-sonnet-5", usage) == pytest.approx(4)


@pytest.mark.parametrize(
    ("provider", "stated", "dollars"),
    [
        ("openrouter", {"cost": 0.25}, 0.25),
        ("openrouter", {"cost": 0}, 0),
        ("openrouter", {"cost": 1, "is_byok": True, "cost_details": {UPSTREAM: 20}}, 21),
        ("openrouter", {"cost": -1}, None),
        ("openrouter", {"cost": "much"}, None),
        ("xai", {"cost_in_usd_ticks": 2_500_000}, 0.00025),
        ("openai", {"cost": {"total_cost": 0.005}}, 0.005),
    ],
)
async def test_the_cost_that_a_provider_states_is_used(sim, provider, stated, dollars):
    sim.script(Raw(200, completion(usage={"prompt_tokens": 9, "completion_tokens": 9} | stated)))
    usage = (await call(sim, provider)).usage
    assert cost(f"{provider}:unlisted", usage) == dollars


@pytest.mark.parametrize(("given", "waited"), [({}, 900), ({"timeout": 120}, 120)])
async def test_flex_is_waited_for_and_its_lack_of_capacity_fails_nothing(
    sim, monkeypatch, tmp_path, given, waited
):
    timeouts, send = set(), Endpoint.call

    async def noting(endpoint, request, timeout_seconds):
        timeouts.add(timeout_seconds)
        return await send(endpoint, request, timeout_seconds)

    monkeypatch.setattr(Endpoint, "call", noting)
    sim.script(*[Error(status, "Resource unavailable", retry_after=0.01) for status in (429, 498)])
    sim.respond = echo
    options = {"base_url": sim.base_url(), "params": {"service_tier": "flex"}, **given}
    outcome = await extract(ECHO, "Bob", model="openai:gpt-6-luna", **options)
    inputs, outputs = sim.calls[-1].usage
    async with Pipeline(tmp_path / "p.db") as pipeline:
        await pipeline.probe(ECHO, ["Bob"], trials=1, model="openai:gpt-6-luna", **options)
    assert (outcome.record.said, timeouts) == ("Bob", {waited})
    assert outcome.attempts[-1].cost == pytest.approx((inputs * 0.05 + outputs * 0.25) / 1e6)


async def test_a_long_document_is_not_cut_for_want_of_capacity(sim):
    def respond(call):
        is_refused = call.document != "Hello." and len(sim.calls) < 7
        return Error(429, "Resource unavailable", retry_after=0.001) if is_refused else echo(call)

    sim.respond, text = respond, "A long story. " * 300 + "The end."
    outcome = await extract(ECHO, text, model="openai:sim", base_url=sim.base_url())
    assert {call.document for call in sim.calls} == {text}
    assert outcome.record.said == text
