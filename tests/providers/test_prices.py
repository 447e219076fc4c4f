import subprocess
import sys

import genai_prices
import pytest

from pipeline.extraction.model import Model
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.response import Usage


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
