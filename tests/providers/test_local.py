"""The embedded model, on the real llama.cpp server with the smallest SmolLM2."""

import asyncio
import json
import logging
import re
import subprocess
import sys
from pathlib import Path

import aiohttp
import pytest

from pipeline.errors import UsageError
from pipeline.extraction.messages import STRATEGIES, Reply
from pipeline.extraction.model import Model
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.factory import open_endpoint
from pipeline.providers.local import server, weights
from pipeline.providers.local.embedded import LocalEndpoint
from pipeline.providers.local.grammar import bounded
from pipeline.providers.response import Remedy
from tests.conftest import unavailable
from tests.providers.support import prompt, request

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMALLEST = f"local:{REPOSITORY}"
TIMEOUT_SECONDS = 300


@pytest.fixture(autouse=True)
def runtime(no_outside_settings, monkeypatch):
    try:
        server.require_runtime()
    except UsageError as error:
        unavailable(str(error))
    monkeypatch.setenv("PIPELINE_LOCAL_THREADS", "1")  # Other tests may be using the cores.


@pytest.fixture
def model_file():
    return weights.Checkpoint(REPOSITORY).fetch()


@pytest.fixture
async def address():
    return await server.serve(LocalEndpoint(Model(SMALLEST))._launch)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(server, "_addresses", {})
    return weights.cache_directory()


def closed(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


async def ask(asked, name=SMALLEST, **settings):
    async with open_endpoint(Model(name, **settings)) as endpoint:
        return await endpoint.call(asked, TIMEOUT_SECONDS)


async def record_of(schema, text):
    response = await ask(request(prompt("native", schema), text=text, cap=200))
    return json.loads(response.result.text)


async def test_the_converted_model_still_knows_things():
    schema = closed(capital={"enum": ["Cairo", "Lima", "Paris", "Tokyo"]})
    for country, capital in [("France", "Paris"), ("Japan", "Tokyo")]:
        assert await record_of(schema, f"What is the capital of {country}?") == {"capital": capital}


async def test_patterns_and_the_bounds_of_numbers_are_enforced_quietly(capfd):
    schema = closed(
        code={"type": "string", "pattern": r"^Q-\d{2}$"},
        share={"type": "number", "minimum": 0, "maximum": 1},
    )
    record = await record_of(schema, "The code is ZEBRA and the share is 75.")
    assert re.fullmatch(r"Q-[0-9]{2}", record["code"])
    assert 0 <= record["share"] <= 1
    assert capfd.readouterr() == ("", "")


async def test_what_the_grammar_cannot_express_does_not_switch_it_off():
    schema = closed(
        word={"type": "string", "pattern": r"^(?=B)\w+\b", "maxLength": 5},
        tags={"type": "array", "items": {"enum": ["a", "b"]}, "uniqueItems": True},
    )
    assert list(await record_of(schema, "Tell me a story.")) == ["word", "tags"]


async def test_a_list_that_would_run_on_is_closed():
    schema = closed(numbers={"type": "array", "items": {"type": "integer", "maximum": 999}})
    record = await record_of(schema, "Count from 1 to 500.")
    assert len(record["numbers"]) < 10


def test_bounds_grow_with_the_document_and_yield_to_the_schemas_own():
    schema = closed(
        open={"type": ["array", "null"], "items": {"type": "string"}},
        own={"type": "array", "maxItems": 900, "items": {"type": "string", "maxLength": 3}},
        many={"type": "array", "minItems": 50},
    )
    original = json.dumps(schema)
    short, long = (bounded(schema, text)["properties"] for text in ("Hi.", "word " * 500))
    assert short["open"]["maxItems"] < long["open"]["maxItems"]
    assert short["open"]["items"]["maxLength"] < long["open"]["items"]["maxLength"]
    assert short["own"] == schema["properties"]["own"]
    assert short["many"]["maxItems"] == 50
    assert json.dumps(schema) == original


async def test_a_reply_is_free_unless_priced_and_names_no_path():
    response = await ask(request(cap=4))
    assert (response.result.finish, response.usage.output_tokens) == ("length", 4)
    assert response.served_model == "HuggingFaceTB--SmolLM2-135M-Instruct-Q8_0"
    assert LocalEndpoint(Model(SMALLEST)).cost(response.usage) == 0.0
    assert LocalEndpoint(Model(SMALLEST, price=(1, 2))).cost(response.usage) > 0


async def test_a_prompt_beyond_the_window_asks_for_a_shorter_one():
    response = await ask(request(text="word " * 9000))
    assert response.result.remedy is Remedy.SHORTEN


def test_the_model_loads_once_for_all_event_loops(model_file, monkeypatch, caplog):
    monkeypatch.setattr(server, "_addresses", {})
    caplog.set_level(logging.INFO, "pipeline")
    for _ in range(2):
        response = asyncio.run(ask(request(cap=1), f"local:{model_file}"))
        assert isinstance(response.result, Reply)
    assert caplog.messages == [f"Loading {model_file.name}."]


async def test_nothing_is_fetched_before_the_first_call(empty_cache):
    async with open_endpoint(Model("local")) as endpoint:
        assert endpoint.name == "local"
    assert not empty_cache.exists()


async def test_the_server_is_on_loopback_and_wants_the_key(address):
    assert address.startswith("http://127.0.0.1:")
    async with aiohttp.ClientSession() as session:
        response = await session.post(f"{address}/v1/chat/completions", json={})
    assert response.status == 401


@pytest.mark.parametrize("strategy", STRATEGIES)
async def test_a_plain_llamacpp_endpoint_is_understood(address, strategy):
    model = Model("llamacpp:smol", base_url=address, temperature=0)
    schema = closed(age={"type": "integer", "minimum": 0, "maximum": 99})
    async with Endpoint(model, api_key=server.API_KEY) as endpoint:
        response = await endpoint.call(request(prompt(strategy, schema), cap=30), TIMEOUT_SECONDS)
    assert isinstance(response.result, Reply)
    assert response.usage.output_tokens > 0
    if strategy == "native":
        assert re.search(r'"age":\s*\d', response.result.text)


async def test_a_plain_llamacpp_endpoint_stops_on_a_wrong_key(address):
    async with Endpoint(Model("llamacpp:smol", base_url=address), api_key="wrong") as endpoint:
        response = await endpoint.call(request(), TIMEOUT_SECONDS)
    assert response.result.remedy is Remedy.STOP


LEAVES_DURING_A_CALL = """
import asyncio, os, signal
from tests.providers.test_local import ask, request

async def main():
    signalled = asyncio.Queue()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, signalled.put_nowait, number)
    await ask(request(cap=1))
    call = asyncio.create_task(ask(request(text="word " * 4000)))
    for number in (signal.SIGINT, signal.SIGTERM):
        await asyncio.sleep(0.1)
        os.kill(os.getpid(), number)
        print((await signalled.get()).name)

asyncio.run(main())
"""


@pytest.mark.usefixtures("model_file")
def test_signals_stay_with_the_process_and_it_exits_cleanly():
    done = subprocess.run(
        [sys.executable, "-c", LEAVES_DURING_A_CALL],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert (done.returncode, done.stdout.split(), done.stderr) == (0, ["SIGINT", "SIGTERM"], "")


async def test_a_file_on_the_hub_is_asked_for_by_repository_and_path(model_file, monkeypatch):
    on_hub = {("org/repo", "q8/model.gguf"): str(model_file)}
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *name: on_hub[name])
    response = await ask(request(cap=1), "local:org/repo/q8/model.gguf")
    assert isinstance(response.result, Reply)


@pytest.mark.parametrize(
    ("model", "complaint"),
    [
        (Model("local:absent.gguf"), "no model file 'absent.gguf'"),
        (Model("local:/org/repo/absent.gguf"), "no model file"),
        (Model("local:org/repo"), "local:ORG/REPO/FILE.gguf"),
        (Model(f"local:{__file__}"), "not a GGUF file"),
        (Model("local", base_url="http://127.0.0.1"), "leave out --base-url"),
    ],
)
def test_a_wrong_model_is_refused_before_any_call(model, complaint):
    with pytest.raises(UsageError, match=complaint):
        LocalEndpoint(model)


@pytest.mark.parametrize(
    ("name", "stand_in", "complaint"),
    [("find_spec", lambda _: None, "'local' extra"), ("_lacks_avx2", lambda: True, "AVX2")],
)
def test_an_unfit_machine_is_refused_before_any_call(monkeypatch, name, stand_in, complaint):
    monkeypatch.setattr(server, name, stand_in)
    with pytest.raises(UsageError, match=complaint):
        LocalEndpoint(Model("local"))


@pytest.mark.usefixtures("empty_cache")
async def test_a_missing_openmp_library_is_named(tmp_path, monkeypatch):
    (tmp_path / "xllamacpp.py").write_text("raise ImportError('libgomp.so.1: no such file')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "xllamacpp", raising=False)
    fault = (await ask(request())).result
    assert fault.remedy is Remedy.STOP
    assert "apt install libgomp1" in fault.message


async def test_a_damaged_file_stops_the_run_and_can_be_replaced(model_file, tmp_path):
    copy = tmp_path / "copy.gguf"
    with model_file.open("rb") as whole:
        copy.write_bytes(whole.read(5_000_000))
    fault = (await ask(request(), f"local:{copy}")).result
    assert fault.remedy is Remedy.STOP
    assert str(copy) in fault.message

    copy.unlink()
    copy.write_bytes(model_file.read_bytes())
    assert isinstance((await ask(request(cap=1), f"local:{copy}")).result, Reply)


@pytest.mark.usefixtures("empty_cache")
@pytest.mark.parametrize("name", ["local", "local:org/repo/model.gguf"])
async def test_without_a_network_the_run_stops_with_a_way_out(monkeypatch, name):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    fault = (await ask(request(), name)).result
    assert (fault.remedy, fault.code) == (Remedy.STOP, "model_unavailable")
    assert "local:PATH.gguf" in fault.message


async def test_a_failed_conversion_leaves_no_file(empty_cache, monkeypatch):
    def fill_the_disk(files, target):
        target.write_bytes(b"GGUF")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(weights, "_download", lambda repository, name: Path(name))
    monkeypatch.setattr("pipeline.providers.local.convert.convert", fill_the_disk)
    assert "No space left" in (await ask(request())).result.message
    assert list(empty_cache.iterdir()) == []
