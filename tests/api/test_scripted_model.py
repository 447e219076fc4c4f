import re
import runpy
import socket
from dataclasses import dataclass
from pathlib import Path

import anyio
import pytest
from pydantic import BaseModel, Field

from pipeline import Job, Pipeline, ScriptedModel, UsageError, extract, run
from tests.support.helpers import ECHO, Echo, rows


def echoing():
    return ScriptedModel(lambda text: {"said": text})


async def said(pipe, job=ECHO):
    return {item.id: item.record.said async for item in pipe.records(job)}


@pytest.fixture
async def lite(tmp_path):
    async with Pipeline(tmp_path / "p.db") as opened:
        yield opened


class Cat(BaseModel):
    name: str


class Dog(BaseModel):
    name: str


class Renamed(BaseModel):
    name: str = Field(serialization_alias="title")
    hidden: int = Field(exclude=True)


@dataclass
class Point:
    x: int


@pytest.mark.parametrize(
    ("schema", "reply", "record"),
    [
        (Echo, '```json\n{"said": "a",}\n```', Echo(said="a")),
        (Echo, {"said": "好"}, Echo(said="好")),
        (Echo, Echo(said="a"), Echo(said="a")),
        (Point, Point(1), Point(1)),
        (Cat | Dog, Dog(name="a"), Dog(name="a")),
        (list[Cat], [Cat(name="a")], [Cat(name="a")]),
        (list[Cat], {"items": []}, []),
        (Renamed, Renamed(name="a", hidden=1), Renamed(name="a", hidden=1)),
        (None, "A summary.", "A summary."),
    ],
)
async def test_a_reply_is_a_text_or_a_record_of_any_form(schema, reply, record):
    outcome = await extract(Job("j", schema), "text", model=ScriptedModel([reply]))
    assert outcome.record == record


async def test_an_invalid_reply_is_repaired_and_then_left_to_the_fallback():
    first, second = ScriptedModel(["No.", {"said": 1}]), ScriptedModel([{"said": "b"}], name="big")
    outcome = await extract(ECHO, "a", model=[first, second])
    assert [(each.model, each.reason) for each in outcome.attempts] == [
        ("scripted", "first"),
        ("scripted", "repair"),
        ("scripted:big", "fallback"),
    ]
    assert first.calls == ["a", "a"]
    failed = await extract(ECHO, "a", model=ScriptedModel(["No."]), repairs=0)
    assert failed.error.code == "no_json"


async def test_a_list_answers_the_rows_in_order_each_with_its_repairs(pipe):
    replies = [reply for n in range(12) for reply in ["No."] * (n % 3 == 0) + [{"said": str(n)}]]
    summary = await pipe.run(ECHO, rows(12), model=ScriptedModel(replies), pack=4, concurrency=8)
    assert await said(pipe) == {f"d{n}": str(n) for n in range(12)}
    assert (summary.calls, summary.cost) == (16, 0)


async def test_a_list_goes_on_from_one_command_to_the_next():
    model = ScriptedModel([{"said": "1"}, {"said": "2"}])
    first = await extract(ECHO, "a", model=model)
    second = await extract(ECHO, "b", model=model, transcript=first.transcript, temperature=0)
    assert (second.record.said, model.calls) == ("2", ["a", "b"])


async def test_equal_scripts_at_once_do_not_share_their_replies():
    models = [ScriptedModel([{"said": "1"}]) for _ in range(2)]
    async with anyio.create_task_group() as group:
        for model in models:
            group.start_soon(lambda model=model: extract(ECHO, "a", model=model))
    assert [model.calls for model in models] == [["a"], ["a"]]


async def test_an_async_function_answers_several_texts_at_once(lite):
    both = anyio.Event()

    async def reply(text):
        if len(model.calls) == 3:
            both.set()
        if len(model.calls) > 1:
            await both.wait()
        return Echo(said=text)

    await lite.run(ECHO, rows(3), model=(model := ScriptedModel(reply)))
    assert await said(lite) == {f"d{n}": f"text {n}" for n in range(3)}


def test_it_needs_no_network_and_may_stand_in_the_job(tmp_path, monkeypatch):
    monkeypatch.delattr(socket, "getaddrinfo")
    monkeypatch.setattr(socket.socket, "connect", None)
    job = Job("echo", Echo, models=[echoing()])
    assert run(job, ["a", "b"], db=tmp_path / "p.db", max_cost=1).succeeded == 2


async def test_the_function_sees_what_a_provider_would():
    outcome = await extract(ECHO, "Ask ann@example.com", model=(model := echoing()), mask="email")
    assert "ann@" not in model.calls[0]
    assert outcome.record.said == "Ask ann@example.com"


async def test_a_field_that_is_asked_alone_is_taken_from_a_whole_record(lite):
    class Wider(Echo):
        length: int

    await lite.run(ECHO, [("1", "abc")], model=echoing())
    job, model = Job("echo", Wider), ScriptedModel([Wider(said="other", length=3)])
    assert (await lite.backfill(job, dry_run=True)).cost == 0
    assert (await lite.run(job, [("1", "abc")], model=model)).asked_fields == {"length": 1}
    assert (await lite.show(job, "1")).record == {"said": "abc", "length": 3}


async def test_a_long_document_is_answered_chunk_by_chunk():
    job = Job("words", list[str], chunk_size=100)
    model = ScriptedModel(lambda text: [word for word in text.split() if word.isupper()])
    outcome = await extract(job, "ONE " + "and so on. " * 30 + "TWO", model=model)
    assert outcome.record == ["ONE", "TWO"] and len(model.calls) > 2


@pytest.mark.parametrize(
    ("replies", "error", "message"),
    [
        (["No."], UsageError, "no reply left for call 2, about 'text 0'"),
        ([object()], UsageError, "cannot reply with <object"),
        ([TimeoutError("mine")], TimeoutError, "mine"),
        (lambda text: {}[text], KeyError, "text 0"),
    ],
)
async def test_a_fault_of_the_script_reaches_the_test(lite, replies, error, message):
    with pytest.raises(error, match=message):
        await extract(ECHO, "text 0", model=ScriptedModel(replies))
    with pytest.raises(error, match=message):
        await lite.run(ECHO, rows(2), model=ScriptedModel(replies))
    assert (await lite.run(ECHO, rows(2), model=echoing())).succeeded == 2


async def test_wrong_uses_are_refused(lite):
    for replies in ('{"said": "a"}', {"said": "a"}, None):
        with pytest.raises(UsageError, match=r"write ScriptedModel\(\[reply\]\)"):
            ScriptedModel(replies)
    with pytest.raises(UsageError, match="pass a ScriptedModel"):
        await extract(ECHO, "a", model="scripted")
    with pytest.raises(UsageError, match="leave out --batch"):
        await lite.run(ECHO, ["a"], model=echoing(), batch=True)


async def test_it_serves_a_probe_and_an_evaluation(lite):
    labelled = [{"text": text, "expected": {"said": "a"}} for text in "ab"]
    await lite.probe(ECHO, labelled, model=(probed := echoing()))
    await lite.evaluate(ECHO, labelled, model=(scored := echoing()))
    assert set(probed.calls) == set(scored.calls) == {"a", "b"}


def test_the_manuals_tests_pass(tmp_path):
    page = (Path(__file__).parents[2] / "docs/testing.md").read_text()
    (path := tmp_path / "example.py").write_text(re.search(r"```python\n(.*?)```", page, re.S)[1])
    example = runpy.run_path(str(path))
    example["test_an_invalid_reply_is_repaired"]()
    example["test_a_whole_run"](tmp_path)
