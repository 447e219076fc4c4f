"""Where texts and keys go. No vendor's address is connected to."""

import logging

import pytest

from pipeline import Model, Pipeline, UsageError
from pipeline.options import variables
from pipeline.options.sections import ModelOptions
from pipeline.providers.http.auth import destination_of, find_access
from pipeline.providers.presets import PRESETS
from tests.support.helpers import ECHO, echo, on, rows, run_process, write_jsonl
from tests.support.simulator import Simulator

KEY = "made-up-key"
GATEWAY = "https://gateway.invalid/v1"


@pytest.fixture(autouse=True)
def no_dotenv(monkeypatch):
    monkeypatch.setattr(variables, "_in_dotenv", set())
    monkeypatch.setattr(variables, "_only_in_dotenv", set())


def test_models_of_one_provider_share_its_address_and_key():
    names = ["openai:a", "openai-responses:b", "anthropic:c"]
    models = ModelOptions(model=names, base_url=GATEWAY, api_key_env="MINE").models([])
    assert [(m.base_url, m.api_key_env) for m in models] == [(GATEWAY, "MINE")] * 2 + [(None, None)]


@pytest.mark.parametrize(
    ("settings", "shell", "is_sent"),
    [
        ({}, {}, True),
        ({"base_url": GATEWAY}, {}, True),
        ({"base_url": "http://127.0.0.1:1"}, {}, True),
        ({"base_url": "http://gpu.invalid"}, {}, False),
        ({"base_url": "http://gpu.invalid", "api_key_env": "OPENAI_API_KEY"}, {}, True),
        ({}, {"OPENAI_BASE_URL": GATEWAY}, True),
        ({}, {"PIPELINE_BASE_URL": GATEWAY}, False),
        ({}, {"PIPELINE_BASE_URL": GATEWAY, "PIPELINE_MODEL": "openai:b"}, True),
    ],
)
def test_a_vendors_key_goes_only_where_it_was_sent(monkeypatch, settings, shell, is_sent):
    for name, value in {"OPENAI_API_KEY": KEY, **shell}.items():
        monkeypatch.setenv(name, value)
    access = find_access(Model("openai:a", **settings), PRESETS["openai"], None)
    assert (KEY in str(access.headers)) == is_sent


def test_the_address_of_one_model_is_not_another_providers(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("PIPELINE_BASE_URL", GATEWAY)
    with pytest.raises(UsageError, match="ANTHROPIC_API_KEY is not sent to gateway"):
        find_access(Model("anthropic:a"), PRESETS["anthropic"], None)
    monkeypatch.setenv("PIPELINE_MODEL", "vllm:a")
    assert destination_of(Model("anthropic:a")).url.host == "api.anthropic.com"
    assert destination_of(Model("vllm:b")).url.host == "gateway.invalid"


def test_another_programs_dotenv_does_not_get_the_shells_key(sim, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    sim.respond = echo
    (tmp_path / "echo.toml").write_text('[[fields]]\nname = "said"')
    for number, line in enumerate([f"OPENAI_BASE_URL={sim.base_url('openai')}"] * 2):
        (tmp_path / ".env").write_text(line + f"\nOPENAI_API_KEY={KEY}" * number)
        given = write_jsonl(tmp_path / "rows.jsonl", rows(1, number))
        run_process("run", "echo.toml", given, "--model", "openai:a", cwd=tmp_path)
    assert [call.headers.get("Authorization") for call in sim.calls] == [None, f"Bearer {KEY}"]


async def test_a_job_keeps_its_address_until_another_is_given(sim, db_url, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("MINE", "my-own-key")
    sim.respond = echo
    with Simulator(respond=echo) as stray:
        monkeypatch.setenv("OPENAI_BASE_URL", stray.base_url("openai"))
        async with Pipeline(db_url) as pipeline:
            await pipeline.run(ECHO, rows(1), api_key_env="MINE", **on(sim))
            await pipeline.run(ECHO, rows(2), model="openai:other")
            await pipeline.probe(ECHO, rows(1), trials=1, model="openai:sim")
            assert (len(sim.calls), stray.calls) == (3, [])
            await pipeline.run(ECHO, rows(3), **on(stray))
            assert len(stray.calls) == 1
    assert {call.headers["Authorization"] for call in sim.calls} == {"Bearer my-own-key"}
    assert f"Texts go to openai:other at {sim.base_url('openai').split('/')[2]}." in caplog.text
