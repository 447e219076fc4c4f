"""The keyword options of release 0.1.0 are really passed, since no signature lists them."""

from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from pipeline import Model, Pipeline, extract, load_job, run
from tests.release.saved import QUEUE_KEYWORDS
from tests.release.scenario import User

READING = {
    "id_field": "key",
    "text_field": "words",
    "id_prefix": "p-",
    "encoding": "utf-8",
    "sheet": None,
    "delimiter": ";",
    "input_format": "csv",
    "max_document_bytes": 1000,
}
ACTIONS = {"redo": True, "yes": True, "dry_run": False}
MODEL = {
    "model": "openai:sim",
    "api_key_env": "SIMULATOR_KEY",
    "headers": {"X-Team": "a"},
    "params": {"seed": 7},
    "temperature": 0.5,
    "strict": True,
    "max_output_tokens": 500,
    "context_window": 100_000,
    "price": (1, 2.5),
}
LIVE = {
    "strategy": "json",
    "repairs": 2,
    "concurrency": 4,
    "rpm": 60_000,
    "tpm": 1e8,
    "timeout": 30,
    "lease_seconds": 10.5,
    "max_outage": 5,
    "max_cost": 10,
    "budget": "team",
    "deadline": 60,
    "limit": 100,
    "keep_going": True,
    "follow": False,
    "batch": False,
    "no_wait": False,
    "cancel": False,
    "adopt": None,
    "batch_size": 10,
    "batch_tokens": 100_000,
}


@pytest.fixture
def job(sim):
    User("pipeline.db", sim)
    Path("rows.data").write_text("key;words\n1;Hello.\n")
    return load_job("notes.py")


@pytest.fixture
def model(sim, monkeypatch):
    monkeypatch.setenv("SIMULATOR_KEY", "for-the-simulator")
    return MODEL | {"base_url": sim.base_url("openai")}


@pytest.fixture
async def opened(in_a_new_folder):
    async with Pipeline(db=Path("pipeline.db")) as pipeline:
        yield pipeline


def assert_obeyed(call):
    assert (call.headers["X-Team"], call.body["seed"], call.body["temperature"]) == ("a", 7, 0.5)
    assert (call.strategy, call.max_output_tokens) == ("json", 500)


def test_the_blocking_run(job, model, sim):
    summary = run(job, "rows.data", db="other.db", **READING, **ACTIONS, **model, **LIVE)
    assert summary.succeeded == 1
    assert_obeyed(sim.calls[0])


async def test_run(opened, job, model, sim):
    assert (await opened.run(job, "rows.data", **READING, **ACTIONS, **model, **LIVE)).succeeded
    assert [item.id async for item in opened.records("notes")] == ["p-1"]
    assert_obeyed(sim.calls[0])


async def test_enqueue_and_work(opened, job, model, sim):
    reading = READING | {"text_field": ["words"], "sheet": "Sheet1"}
    assert (await opened.enqueue(job, [Path("rows.data")], **reading, **ACTIONS)).enqueued == 1
    assert (await opened.work([job], **model, **LIVE)).succeeded == 1
    assert_obeyed(sim.calls[0])


async def test_a_dry_run_takes_the_options_of_a_model(opened, job, model, sim):
    options = ACTIONS | model | LIVE | {"dry_run": True}
    assert (await opened.run(job, "rows.data", **READING, **options)).cost > 0
    options = {name: value for name, value in options.items() if name not in LIVE}
    assert (await opened.enqueue(job, "rows.data", **READING, **options)).cost > 0
    await opened.enqueue(job, ["Hello."])
    assert (await opened.backfill(job, **options)).dry_run
    assert sim.calls == []


async def test_backfill(opened, job, model):
    await opened.run(job, ["Hello."], **model)
    for since in ("2020-01-01", date(2020, 1, 1), datetime(2020, 1, 1, tzinfo=UTC)):
        selection = {"since": since, "until": "2999-01-01", "made_by": "openai:sim", "limit": 5}
        assert (await opened.backfill(job, **selection, **ACTIONS)).enqueued == 1
        await opened.work(job, **model)


async def test_replay(opened, job, model, sim):
    sim.script({"said": 1})
    await opened.run(job, ["Hello."], repairs=0, **model)
    (group,) = await opened.failures("notes")
    summary = await opened.replay(job, code=group.code, field=group.field, **model, **LIVE)
    assert summary.succeeded == 1
    assert_obeyed(sim.calls[-1])


async def test_extract(job, model, sim):
    of_a_call = {name: LIVE[name] for name in LIVE if name not in QUEUE_KEYWORDS}
    first = await extract(job, "Hello.", **model, **of_a_call)
    assert_obeyed(sim.calls[0])
    models = [Model("openai:sim", base_url=model["base_url"])]
    second = await extract(job, "Again.", model=models, transcript=first.transcript)
    assert (first.record.said, second.record.said) == ("Hello.", "Again.")


async def test_none_stands_for_the_default(opened, job, model):
    unset = dict.fromkeys(MODEL | LIVE) | {"model": "openai:sim", "base_url": model["base_url"]}
    assert (await opened.run(job, ["Hello."], text_field=None, **unset)).succeeded == 1


async def test_the_options_for_batches_and_following(opened, job, model, sim):
    sim.hold_batches = True
    summary = await opened.run(job, ["Hello."], batch=True, no_wait=True, **model)
    assert summary.stopped == "batches_pending"
    await opened.work(job, adopt="none", no_wait=True, **model)
    await opened.work(job, cancel=True, **model)
    assert (await opened.work(job, follow=True, limit=1, deadline=5, **model)).succeeded == 1
