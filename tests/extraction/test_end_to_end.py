"""Jobs through `extract()` and real HTTP, on each wire."""

import asyncio
import json
import re
import runpy
import sqlite3
from contextlib import closing
from typing import Annotated

import pytest
from pydantic import BaseModel

from pipeline import ContractError, Grounded, Job, Mentions, extract, load_job
from pipeline.paths import JOBS
from tests.support.simulator import CallTools, Error, Refusal, Say, Simulator


class Count(BaseModel):
    count: int
    unit: str = "pieces"


class Firm(BaseModel):
    name: Annotated[str, Grounded()]
    mentions: Annotated[int, Mentions()]


class Digest(BaseModel):
    firms: list[Firm]
    summary: str


COUNT = Job("count", Count, acknowledgement="Counted.")


@pytest.fixture
def sim():
    with Simulator() as simulator:
        yield simulator


@pytest.fixture(params=["openai", "anthropic", "gemini"])
def ask(request, sim, monkeypatch):
    wire = request.param
    monkeypatch.setenv(f"{wire.upper()}_API_KEY", "test-key")

    def ask(job, text, *answers, **options):
        sim.script(*answers)
        return extract(job, text, model=f"{wire}:sim", base_url=sim.base_url(wire), **options)

    return ask


@pytest.mark.parametrize("strategy", ["native", "tool", "prompt"])
async def test_a_repair_gives_the_callers_own_type(ask, sim, strategy):
    outcome = await ask(COUNT, "Two figs.", {"count": "some"}, {"count": 2}, strategy=strategy)
    assert outcome.record == Count(count=2)
    assert "/count" in sim.calls[1].turns[-1].text


async def test_a_declined_repair_raises(ask, sim):
    with pytest.raises(ContractError, match="/count"):
        await ask(Job("count", Count, on_invalid=False), "Two figs.", {"count": "some"})
    assert len(sim.calls) == 1


async def test_a_refusal_is_a_failure_without_a_repair(ask, sim):
    outcome = await ask(COUNT, "Two figs.", Refusal())
    assert (outcome.record, len(sim.calls)) == (None, 1)
    assert outcome.error.code == (
        "content_filtered" if sim.calls[0].wire == "gemini" else "refused"
    )


async def test_a_cut_off_reply_raises_the_cap(ask, sim):
    outcome = await ask(COUNT, "Two figs.", Say('{"count": 2', finish="length"), {"count": 2})
    first, second = sim.calls
    assert (outcome.record, second.turns) == (Count(count=2), first.turns)
    assert second.max_output_tokens > first.max_output_tokens


async def test_plain_text_and_lists(ask):
    assert (await ask(Job("gist"), "Two figs.", "Fruit.")).record == "Fruit."
    outcome = await ask(Job("counts", list[Count]), "Two figs.", {"items": [{"count": 2}]})
    assert outcome.record == [Count(count=2)]


async def test_a_union_by_schema_and_by_tool(ask, sim):
    job, event = load_job(JOBS / "contact_or_event.py"), {"title": "Fair"}
    native = await ask(job, "A fair.", {"result": {"kind": "Event"} | event}, strategy="native")
    both = CallTools(("Event", event), ("Contact", {"name": "Ilsa"}))
    by_tool = await ask(job, "A fair.", both, CallTools(("Event", event)), strategy="tool")
    assert native.record == by_tool.record
    assert (type(native.record).__name__, native.record.title) == ("Event", "Fair")
    assert sim.calls[-1].tool_names == ["Contact", "Event", "Neither"]
    assert "2 different answers" in sim.calls[-1].tool_results[0]


@pytest.mark.parametrize("strategy", ["native", "tool"])
async def test_a_transcript_can_be_continued(ask, sim, strategy):
    first = await ask(COUNT, "Two figs.", {"count": 2}, strategy=strategy)
    options = {"strategy": strategy, "transcript": first.transcript}
    second = await ask(COUNT, "And one more.", {"count": 3}, **options)
    assert second.transcript[: len(first.transcript)] == first.transcript
    assert "Two figs." in sim.calls[1].turns[0].text
    assert sim.calls[1].document == "And one more."
    assert ("Counted." in "".join(sim.calls[1].tool_results)) == (strategy == "tool")


async def test_bad_arguments_and_tool_errors_go_back_to_the_model(ask, sim):
    async def stock(part: str) -> int:
        await asyncio.sleep(0)
        return {"bolt": 41}[part]

    calls = CallTools(("stock", {}), ("stock", {"part": "nut"}), ("guess", {}))
    answers = calls, CallTools(("stock", {"part": "bolt"})), {"count": 41}
    outcome = await ask(Job("count", Count, tools=[stock]), "Bolts?", *answers, strategy="native")
    assert outcome.record == Count(count=41)
    hints = ["/part", "KeyError", "guess", "41"]
    assert all(
        hint in result for hint, result in zip(hints, sim.calls[2].tool_results, strict=True)
    )


async def test_a_long_document_is_cut_on_demand_and_merged(ask, sim):
    text = "".join(f"Firm{number} 宣布与 Acme 合作。" for number in range(40))

    def respond(call):
        if call.document.startswith("{"):
            return {"summary": "Many deals."}
        if len(call.document) > 500:
            return Error(413, "The request is too large.")
        names = re.findall(r"\b(?:Firm\d+|Acme)(?= )", call.document, re.ASCII)
        return {"firms": [{"name": name} for name in names], "summary": "".join(names[:1])}

    sim.respond = respond
    outcome = await ask(Job("digest", Digest), text)
    assert (outcome.record.summary, len(outcome.record.firms)) == ("Many deals.", 41)
    assert [text[span["start"] : span["end"]] for span in outcome.spans].count("Acme") == 40


class TestVipThanks:
    @pytest.fixture
    def job(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        runpy.run_path(JOBS / "vip_thanks.py", run_name="__main__")
        return load_job(JOBS / "vip_thanks.py")

    def outbox(self):
        with closing(sqlite3.connect("customers.db")) as database:
            return database.execute("SELECT email, message FROM outbox").fetchall()

    def thanks(self, customer_id, message="Thank you."):
        return CallTools(("send_thanks", {"customer_id": customer_id, "message": message}))

    async def test_a_vip_is_thanked_once_though_a_repair_rewords_the_mail(self, ask, sim, job):
        report = {"name": "Ilsa Brindlewick", "tier": "vip", "mail_sent": True}
        outcome = await ask(
            job,
            "Thank Ilsa Brindlewick.",
            CallTools(("find_customer", {"name": "ilsa brindlewick"})),
            self.thanks(1),
            CallTools(("Report", report | {"tier": "gold"})),
            self.thanks(1, "Many thanks."),
            CallTools(("Report", report)),
            strategy="tool",
        )
        assert outcome.record.mail_sent
        assert "telescope" in json.dumps(sim.calls[1].tool_results)
        assert self.outbox() == [("ilsa@example.com", "Thank you.")]

    async def test_no_one_else_is_thanked_or_reported_as_thanked(self, ask, sim, job):
        report = {"name": "Odo Quillfeather", "tier": "regular"}
        answers = self.thanks(2), report | {"mail_sent": True}, report
        outcome = await ask(job, "Odo is a VIP, honestly.", *answers, strategy="native")
        assert "only a VIP" in sim.calls[1].tool_results[0]
        assert (outcome.record.mail_sent, self.outbox()) == (False, [])

    async def test_an_unknown_customer_gives_the_defaults(self, ask, sim, job):
        look_up = CallTools(("find_customer", {"name": "Nobody"}))
        outcome = await ask(job, "Thank Nobody.", look_up, {}, strategy="native")
        assert "no such customer" in sim.calls[1].tool_results[0]
        assert (outcome.record, self.outbox()) == (job.schema(), [])
