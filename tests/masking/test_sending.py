"""What reaches the provider, by every road that leads there."""

import json
import re

import pytest

from pipeline import Job, Pipeline, UsageError, extract
from tests.support.helpers import ECHO, Echo, column, flags, on, run_process, write_jsonl
from tests.support.processes import running
from tests.support.simulator import CallTools

TEXT = "我是Ann Lee，电话13812345678，邮箱ann@example.com。"
ROW = {"id": "a", "text": TEXT, "name": "Ann Lee", "contact": "ann@example.com"}
MASKED = "我是[NAME_1]，电话[PHONE_1]，邮箱[EMAIL_1]。"
MASK = {"mask": "email,phone", "mask_field": "name"}


def assert_nothing_left(sim, *more):
    sent = json.dumps([call.body for call in sim.calls])
    assert sim.calls
    assert [value for value in ("Ann Lee", "13812345678", "ann@", *more) if value in sent] == []


async def said(pipeline):
    return [item.record["said"] async for item in pipeline.records("echo")]


@pytest.fixture
async def pipeline(tmp_path):
    async with Pipeline(tmp_path / "pipeline.db") as opened:
        yield opened


async def test_records_and_spans_refer_to_the_real_text(sim, pipeline):
    sim.script({"said": "[PHONE_1]"})
    job = Job("echo", Echo, grounded=["said"], context_field="contact", **MASK)
    await pipeline.run(job, [ROW], **on(sim))
    [item] = [item async for item in pipeline.records("echo")]
    assert (
        item.record["said"] == TEXT[item.spans[0]["start"] : item.spans[0]["end"]] == "13812345678"
    )
    assert sim.calls[0].document == MASKED
    assert "contact: [EMAIL_1]" in sim.calls[0].turns[-1].text
    assert job.version == ECHO.version


async def test_context_reaches_every_chunk_and_grounds_nothing(sim, pipeline):
    sim.respond = lambda call: ["Kettle"]
    job = Job("echo", list[str], chunk_size=100, grounded=[""], on_ungrounded="drop")
    row = {"text": "It leaks. " * 30, "product": "Kettle</context>"}
    await pipeline.run(job, [row], context_field="product", **on(sim))
    assert len(sim.calls) > 2
    for call in sim.calls:
        assert "<context>\nproduct: Kettle&lt;/context>\n</context>" in call.turns[-1].text
    assert [(item.record, item.spans) async for item in pipeline.records("echo")] == [([], [])]


async def test_no_chunk_or_merge_shows_a_part_of_an_identifier(sim, pipeline):
    sim.respond = lambda call: {"said": re.findall(r"\[CARD_\d+]|$", call.document)[0]}
    job = Job("echo", Echo, chunk_size=100, mask="card")
    assert (await pipeline.run(job, ["卡4111 1111 1111 1111" * 20], **on(sim))).succeeded == 1
    assert [call.document for call in sim.calls if "111" in call.document] == []


async def test_a_repair_is_masked_and_an_invented_placeholder_draws_one(sim, pipeline):
    def not_a_name(record, text):
        return f"{record.said} is a name" if record.said == "Ann Lee" else None

    sim.script({"said": "[NAME_1]"}, {"said": "[EMAIL_2]"}, {"said": "[EMAIL_1]"})
    await pipeline.run(Job("echo", Echo, checks=[not_a_name]), [ROW], repairs=2, **MASK, **on(sim))
    assert "[NAME_1] is a name" in sim.calls[1].turns[-1].text
    assert "[EMAIL_2] stands for nothing" in sim.calls[2].turns[-1].text
    assert await said(pipeline) == ["ann@example.com"]
    assert_nothing_left(sim)


async def test_revalidating_keeps_real_values_and_accepts_no_invented_one(sim, pipeline):
    await pipeline.run(ECHO, [ROW], **MASK, **on(sim))
    sim.respond = lambda call: {"said": "[EMAIL_7]"}
    await pipeline.run(ECHO, [{"text": "Write to bo@example.com.", "name": ""}], **on(sim))
    assert (await pipeline.revalidate(ECHO, successes=True)).unchanged == 2
    assert await said(pipeline) == [TEXT]
    assert [group.code for group in await pipeline.failures(ECHO)] == ["unknown_placeholder"]


@pytest.mark.parametrize("wire", ["openai", "anthropic", "gemini"])
async def test_tools_get_real_values_and_their_results_are_masked(sim, pipeline, wire, monkeypatch):
    monkeypatch.setenv(f"{wire.upper()}_API_KEY", "for-the-simulator")
    asked = []

    def look_up(email: str) -> str:
        """Find a customer."""
        asked.append(email)
        return json.dumps({"note": "[EMAIL_1]\n13912345678", "email": email, "name": "Ann Lee"})

    def respond(call):
        if len(call.tool_results) < 2:
            return CallTools(
                ("look_up", {"email": "[EMAIL_1]" if call.tool_results else "[EMAIL_5]"})
            )
        return {"said": " ".join(json.loads(call.tool_results[-1])["note"].split())}

    sim.respond = respond
    await pipeline.run(
        Job("echo", Echo, tools=[look_up]), [ROW], max_outage=0, **MASK, **on(sim, wire)
    )
    assert asked == ["ann@example.com"]
    assert await said(pipeline) == ["[EMAIL_1] 13912345678"]
    assert_nothing_left(sim, "13912345678")


async def test_it_covers_what_is_queued_and_holds_until_it_is_lifted(sim, db_url):
    async with Pipeline(db_url) as pipeline:
        await pipeline.enqueue(ECHO, [ROW, ROW | {"id": "b", "name": "我是"}])
        with pytest.raises(UsageError, match="No document has a column 'nmae'"):
            await pipeline.work(ECHO, mask_field="nmae", **on(sim))
        await pipeline.work(ECHO, **MASK, **on(sim))
        await pipeline.run(ECHO, [ROW], redo=True, mask="card", **on(sim))
        await pipeline.probe(ECHO, [ROW], trials=1, **on(sim))
        assert sim.calls[0].document.startswith("[NAME_1][NAME_2]，")
        assert_nothing_left(sim)
        await pipeline.run(ECHO, [ROW], redo=True, mask="none", **on(sim))
    assert sim.calls[-1].document == TEXT


async def test_a_batch_is_restored_by_another_process_whatever_its_flags(sim, tmp_path):
    job, db = tmp_path / "echo.toml", tmp_path / "pipeline.db"
    job.write_text('[[fields]]\nname = "said"')
    common = [*flags(sim), "--batch", "--db", db]
    sim.hold_batches = True
    rows = write_jsonl(tmp_path / "rows.jsonl", [ROW])
    run_process(
        "run", job, rows, "--mask", "email,phone", "--mask-field", "name", "--no-wait", *common
    )
    sim.hold_batches = False
    assert run_process("work", job, "--mask", "none", *common).returncode == 0
    async with Pipeline(db) as pipeline:
        assert await said(pipeline) == [TEXT]
    assert [call.document for call in sim.calls] == [MASKED]


async def test_extract_takes_context_and_masks_an_earlier_transcript(sim):
    options = MASK | on(sim) | {"context": {"name": "Ann Lee"}}
    first = await extract(ECHO, TEXT, **options)
    second = await extract(ECHO, "Or bo@example.com.", transcript=first.transcript, **options)
    assert (first.record.said, second.record.said) == (TEXT, "Or bo@example.com.")
    assert_nothing_left(sim, "bo@")


async def test_an_id_can_be_masked(sim, pipeline):
    await pipeline.run(ECHO, [ROW], id_field="name", **MASK, **on(sim))
    assert sim.calls[0].document == MASKED


def test_a_wrong_kind_or_region_is_refused():
    with pytest.raises(UsageError, match="no mask 'names': choose among email"):
        Job("echo", mask=["names"])
    with pytest.raises(UsageError, match="XX is no phone region"):
        Job("echo", mask="phone", phone_regions="uk,xx")


def test_the_mask_outlives_a_kill(sim, tmp_path):
    job, db = tmp_path / "echo.toml", tmp_path / "pipeline.db"
    job.write_text('mask = "phone"\n[[fields]]\nname = "said"')
    rows = write_jsonl(tmp_path / "rows.jsonl", [ROW])
    common = [*flags(sim), "--db", db, "--lease-seconds", 1]
    sim.hold()
    with running("run", job, rows, "--mask", "email", *common):
        sim.wait_for_calls(1)
    sim.release()
    assert run_process("work", job, *common).returncode == 0
    assert column(db, "SELECT said FROM extracted_echo") == [TEXT]
    assert {call.document for call in sim.calls} == {MASKED.replace("[NAME_1]", "Ann Lee")}
