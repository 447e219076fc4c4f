"""Settings, addresses, keys, proxies and what is known without calling."""

import asyncio
import os

import pytest

from pipeline.errors import UsageError
from pipeline.extraction.model import Model
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.factory import open_endpoint
from pipeline.providers.http.auth import find_access
from pipeline.providers.presets import PRESETS
from tests.providers.support import (
    KEY,
    LOOK_UP,
    MAP_SCHEMA,
    WIRES,
    call,
    endpoint_at,
    prompt,
    request,
)

SOMEWHERE = "http://gateway.invalid/v1"


@pytest.fixture(autouse=True)
def bare_environment(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(("AZURE_", "OLLAMA_", "OPENAI_")):
            monkeypatch.delenv(name)


def unopened(name, **settings):
    return Endpoint(Model(name, **settings), api_key=KEY)


@pytest.mark.parametrize(
    ("model", "remedy"),
    [
        (Model("gpt-6"), "PROVIDER:NAME"),
        (Model("opneai:gpt-6"), "anthropic, gemini"),
        (Model("openai:"), "openai:NAME"),
        (Model("openai:x"), "set OPENAI_API_KEY"),
        (Model("anthropic:x", base_url=SOMEWHERE), "set ANTHROPIC_API_KEY"),
        (Model("openai:x", base_url=SOMEWHERE, api_key_env="NO_SUCH_KEY"), "set NO_SUCH_KEY"),
        (Model("openai:x", api_key_env=KEY), "a name, not the key"),
        (Model("azure:x"), "AZURE_OPENAI_ENDPOINT"),
        (Model("vllm:x", base_url="localhost:8000"), "https://HOST/PATH"),
        (Model("vllm:x", base_url="http://a..invalid"), "https://HOST/PATH"),
        (Model("vllm:x", headers={"X-Key": f"{KEY}\nHost: x"}), "on one line"),
        (Model("vllm:x", params={"stream": True}), "remove it"),
        (Model("vllm:x", params={"max_tokens": "many"}), "whole number"),
    ],
)
def test_wrong_settings_name_the_remedy(model, remedy):
    with pytest.raises(UsageError, match=remedy) as raised:
        Endpoint(model)
    assert KEY not in str(raised.value)


@pytest.mark.parametrize("wire", WIRES)
async def test_key_and_address_come_from_the_vendors_usual_variables(sim, monkeypatch, wire):
    sim.api_key = KEY
    monkeypatch.setenv(f"{wire.upper()}_API_KEY", f"{KEY}\n")
    address_variable = "GOOGLE_GEMINI_BASE_URL" if wire == "gemini" else f"{wire.upper()}_BASE_URL"
    monkeypatch.setenv(address_variable, sim.base_url(wire) + "/")
    async with open_endpoint(Model(f"{wire}:sim")) as endpoint:
        assert (await endpoint.call(request(), 10)).status == 200


@pytest.mark.parametrize("provider", ["openai", "ollama", "vllm", "llamacpp"])
async def test_ones_own_server_needs_no_key(sim, provider):
    model = Model(f"{provider}:qwen3:8b", base_url=sim.base_url(), headers={"X-Team": "search"})
    async with Endpoint(model) as endpoint:
        await endpoint.call(request(), 10)
    (seen,) = sim.calls
    assert (seen.model, seen.headers["x-team"]) == ("qwen3:8b", "search")
    assert "Authorization" not in seen.headers


@pytest.mark.parametrize(
    ("provider", "environment", "address"),
    [
        ("groq", {}, "https://api.groq.com/openai/v1/x"),
        ("ollama", {"OLLAMA_HOST": "gpu"}, "http://gpu:11434/v1/x"),
        ("azure", {"AZURE_OPENAI_ENDPOINT": "https://a.invalid/"}, "https://a.invalid/openai/v1/x"),
        (
            "azure",
            {
                "AZURE_OPENAI_ENDPOINT": "https://a.invalid/openai/deployments/d",
                "OPENAI_API_VERSION": "2025-01-01",
            },
            "https://a.invalid/openai/deployments/d/x?api-version=2025-01-01",
        ),
    ],
)
def test_addresses_are_completed(monkeypatch, provider, environment, address):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert str(find_access(Model(f"{provider}:m"), PRESETS[provider], KEY).url("/x")) == address


async def test_azure_takes_a_key_or_a_token(sim):
    await call(sim, "azure")
    model = Model("azure:x", base_url=sim.base_url(), headers={"Authorization": "Bearer entra"})
    async with Endpoint(model) as endpoint:
        await endpoint.call(request(), 10)
    assert sim.calls[0].headers["api-key"] == KEY
    assert sim.calls[1].headers["Authorization"] == "Bearer entra"


@pytest.fixture
async def proxy(monkeypatch):
    """Notes the head of each request and refuses it."""
    heads = []

    async def refuse(reader, writer):
        heads.append((await reader.readuntil(b"\r\n\r\n")).decode())
        writer.write(b"HTTP/1.1 407 No\r\nContent-Length: 14\r\n\r\nproxy-password")
        await reader.read()
        writer.close()

    async with await asyncio.start_server(refuse, "127.0.0.1", 0) as server:
        address = f"http://me:proxy-password@127.0.0.1:{server.sockets[0].getsockname()[1]}"
        monkeypatch.setenv("HTTP_PROXY", address)
        monkeypatch.setenv("HTTPS_PROXY", address)
        yield heads


async def test_the_environments_proxy_is_used(sim, proxy):
    fault = (await call(sim)).result
    assert proxy[0].startswith(f"POST {sim.base_url()}/chat/completions")
    assert "Proxy-Authorization: Basic" in proxy[0]
    assert (fault.code, "proxy-password" in fault.message) == ("proxy_refused", False)


async def test_a_tunnels_proxy_never_sees_the_key(sim, proxy):
    fault = (await call(sim, base_url=sim.base_url().replace("http", "https"))).result
    assert proxy[0].startswith("CONNECT 127.0.0.1")
    assert KEY not in proxy[0]
    assert fault.code == "proxy_refused"


@pytest.mark.parametrize("exempt", ["127.0.0.1", "example.com, ::1/128, 127.0.0.0/8"])
async def test_no_proxy_is_obeyed(sim, proxy, monkeypatch, exempt):
    monkeypatch.setenv("NO_PROXY", exempt)
    assert ((await call(sim)).status, proxy) == (200, [])


async def test_an_address_outside_no_proxys_range_goes_by_the_proxy(sim, proxy, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.1.0/24")
    assert (await call(sim)).result.code == "proxy_refused"


async def test_an_alert_in_a_handshake_is_no_bad_certificate(sim):
    async def alert(reader, writer):
        await reader.read(1000)
        writer.write(b"\x15\x03\x03\x00\x02\x02\x50")  # A fatal internal_error.
        await reader.read()
        writer.close()

    async with await asyncio.start_server(alert, "127.0.0.1", 0) as server:
        address = f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        assert (await call(sim, base_url=address)).result.code == "unreachable"


async def test_a_socks_proxy_is_not_silently_bypassed(sim, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{sim.port}")
    with pytest.raises(UsageError, match="not an HTTP proxy"):
        await call(sim)


async def test_a_subclass_may_start_its_own_server(sim, proxy):
    class Embedded(Endpoint):
        async def __aenter__(self):
            self.use_own_server(sim.url)
            return await super().__aenter__()

    sim.api_key = KEY
    async with Embedded(Model("llamacpp:x"), api_key=KEY) as endpoint:
        assert (await endpoint.call(request(), 10)).status == 200
    assert proxy == []


async def test_connections_are_not_capped(sim):
    sim.hold()
    async with endpoint_at(sim) as endpoint:
        asked = request()
        calls = asyncio.gather(*(endpoint.call(asked, 30) for _ in range(120)))
        await asyncio.to_thread(sim.wait_for_calls, 120)
        sim.release()
        await calls
    assert sim.peak_in_flight == 120


@pytest.mark.parametrize(
    ("name", "settings", "cap"),
    [
        ("openai:x", {}, 4096),
        ("openai:x", {"context_window": 2048}, 512),
        ("openai:x", {"params": {"max_tokens": 77}}, 77),
        ("openai:x", {"params": {"max_tokens": 77}, "max_output_tokens": 9}, 9),
        ("gemini:x", {"params": {"generationConfig": {"maxOutputTokens": 77}}}, 77),
    ],
)
def test_the_output_cap(name, settings, cap):
    assert unopened(name, **settings).max_output_tokens == cap


def test_quotas_are_told_apart_by_address_model_and_key():
    keys = [
        unopened("openai:a").quota_key,
        unopened("openai:b").quota_key,
        unopened("openai:a", base_url=SOMEWHERE).quota_key,
        Endpoint(Model("openai:a"), api_key="another").quota_key,
    ]
    assert len(set(keys)) == 4
    assert unopened("openai:a", temperature=1).quota_key == keys[0]


def test_whose_quota_counts_the_cap():
    assert unopened("openai:x").quota_counts_cap
    assert unopened("azure:x", base_url=SOMEWHERE).quota_counts_cap
    assert not unopened("openai:x", base_url=SOMEWHERE).quota_counts_cap
    assert not unopened("anthropic:x").quota_counts_cap


@pytest.mark.parametrize("provider", PRESETS)
def test_every_provider_can_fall_back_on_the_prompt(provider):
    endpoint = unopened(f"{provider}:x", base_url=SOMEWHERE)
    assert endpoint.strategies[-1] == "prompt"
    assert not any(endpoint.unsupported(prompt(strategy)) for strategy in endpoint.strategies)


@pytest.mark.parametrize(
    ("name", "strict", "asked", "reason"),
    [
        ("anthropic:x", None, prompt("json"), "no JSON mode"),
        ("anthropic:x", None, prompt("native", MAP_SCHEMA), "free keys"),
        ("anthropic:x", False, prompt("native"), "strict is off"),
        ("anthropic:x", None, prompt("tool", MAP_SCHEMA), None),
        ("openai:x", None, prompt("native", MAP_SCHEMA), None),
        ("openai:x", True, prompt("native", MAP_SCHEMA), "free keys"),
        ("openai:x", True, prompt("tool", MAP_SCHEMA), "free keys"),
        ("openai:x", None, prompt("native", tools=(LOOK_UP,)), None),
        ("vllm:x", None, prompt("native", tools=(LOOK_UP,)), "the job's tools"),
        ("groq:x", None, prompt("json", tools=(LOOK_UP,)), "the job's tools"),
        ("gemini:gemini-2.5-flash", None, prompt("native", tools=(LOOK_UP,)), "the job's tools"),
        ("gemini:gemini-3-flash", None, prompt("native", tools=(LOOK_UP,)), None),
    ],
)
def test_what_is_known_not_to_work(name, strict, asked, reason):
    given = unopened(name, strict=strict).unsupported(asked)
    assert reason in given if reason else given is None
