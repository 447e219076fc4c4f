"""From records to a sheet, and back."""

from dataclasses import replace
from decimal import Decimal

import pytest
from pydantic import BaseModel

from pipeline import Job, Model, UsageError, load_job
from tests.support.helpers import assert_consistent, column, on, rows, run_process
from tests.support.simulator import FEEDBACK


async def test_each_row_of_a_sheet_has_its_own_outcome(either_desk, db_url):
    desk = either_desk
    await desk.run(rows(9))
    sheet = dict(sorted((await desk.review(sample=9)).items()))
    sheet["d0"] |= {"mood": " Sad", "issues": "late; cold", "urgent": "yes"}
    sheet["d1"]["verdict"] = sheet["d2"]["verdict"] = "Right"
    sheet["d3"]["verdict"] = "wrong"
    sheet["d4"]["mood"] = "angry"
    sheet["d5"]["mood"] = sheet["d6"]["mood"] = sheet["d7"]["mood"] = "sad"
    await desk.run([("d5", "Another text.")])
    await desk.pipe.resolve(desk.job, "d6", {"mood": "glad", "code": "mine"})
    await desk.pipe.forget("notes", "d7")

    done = await desk.give_back(sheet)
    assert (done.resolved, done.labelled, done.marked_wrong, done.unchanged) == (1, 2, 1, 1)
    rejected = [(6, "d4", "invalid"), (7, "d5", "stale"), (8, "d6", "stale"), (9, "d7", "unknown")]
    assert [(row.line, row.id, row.code) for row in done.rejected] == rejected
    assert (done.accuracy.hits, done.accuracy.total, done.without_verdict) == (2, 4, 5)
    assert done.accuracy.lower == pytest.approx(0.15, abs=0.001)
    records = await desk.records()
    assert [id for id, record in records.items() if record["mood"] == "sad"] == ["d0"]
    assert (records["d0"]["issues"], records["d0"]["urgent"]) == (["late", "cold"], True)

    sheet["d4"]["mood"] = "sad"
    again = await desk.give_back(sheet)
    assert (again.resolved, again.accuracy.total, len(again.rejected)) == (1, 5, 3)
    desk.path.unlink()  # Its rejected rows keep it from being overwritten.
    assert (await desk.review(sample=9)).keys() == {"d3", "d5", "d8"}
    await desk.pipe.forget("notes", "d1")
    assert column(db_url, "SELECT document_id FROM pipeline_labels") == ["d2"]
    assert_consistent(db_url)


async def test_suspects_are_ranked_with_their_reasons(either_desk):
    desk = either_desk
    seen = set()

    def respond(call):
        is_first = call.document not in seen
        seen.add(call.document)
        if "fails" in call.document or ("repair" in call.document and is_first):
            return {"mood": "no"}
        is_new = "Edited." in str(call.body)
        return {"mood": "sad" if is_new and "changes" in call.document else "glad"}

    def doubt(record, text):
        return "Looks odd." if "warn" in text else None

    desk.sim.respond = respond
    job = replace(desk.job, warnings=[doubt])
    await desk.run([("same", "plain"), ("changed", "changes")], job)
    texts = {"same": "plain", "changed": "changes", "both": "repair, warn", "failed": "fails"}
    await desk.run(list(texts.items()), replace(job, instructions="Edited."))
    sheet = await desk.review(suspect=10)
    assert list(sheet) == ["failed", "both", "changed"]
    assert sheet["failed"]["reason"].startswith("failed: schema_violation")
    assert sheet["both"]["reason"].startswith("repaired after schema_violation")
    assert sheet["both"]["reason"].endswith("; warned: Looks odd.")
    assert sheet["changed"]["reason"] == 'changed between versions: mood was "glad"'
    assert list(await desk.review(suspect=1)) == ["failed"]

    sheet["failed"]["mood"], sheet["both"]["verdict"] = "sad", "right"
    done = await desk.give_back(sheet, replace(job, instructions="Edited."))
    assert (done.resolved, done.labelled, done.accuracy) == (1, 1, None)
    assert list(await desk.review(suspect=10)) == ["changed"]


async def test_a_fallbacks_record_is_suspect(desk):
    desk.sim.respond = lambda call: {"mood": "glad" if call.body["model"] == "spare" else "no"}
    spare = Model("openai:spare", base_url=desk.sim.base_url("openai"))
    await desk.run(rows(1), model=["openai:sim", spare], repairs=0)
    assert (await desk.review(suspect=5))["d0"]["reason"] == "fell back to openai:spare"


async def test_a_sample_goes_by_its_seed(desk):
    await desk.run(rows(40))
    first = list(await desk.review(sample=5))
    assert list(await desk.review(sample=8))[:5] == first != [f"d{n}" for n in range(5)]
    assert list(await desk.review(sample=5, seed=1)) != first


async def test_undo_restores_a_record_a_failure_and_a_wait(either_desk, db_url):
    desk, pipe = either_desk, either_desk.pipe
    desk.sim.respond = lambda call: {"mood": "no" if call.document == "text 1" else "glad"}
    await desk.run(rows(2))
    await pipe.enqueue(desk.job, rows(1, start=2))
    before, calls = await desk.records(), len(desk.sim.calls)
    for id in ("d0", "d1", "d2"):
        await pipe.resolve(desk.job, id, {"mood": "sad"})
        assert (await pipe.resolve(desk.job, id, undo=True)).undone == id
    assert await desk.records() == before
    states = [(await pipe.show("notes", id)).state for id in ("d0", "d1", "d2")]
    assert states == ["succeeded", "failed", "queued"]
    assert_consistent(db_url)
    await pipe.work(desk.job, **on(desk.sim))
    assert len(desk.sim.calls) == calls + 1
    with pytest.raises(UsageError, match="nothing to undo"):
        await pipe.resolve(desk.job, "d0", undo=True)
    await pipe.resolve(desk.job, "d0", {"mood": "sad"})
    assert (await desk.records())["d0"]["mood"] == "sad"
    assert_consistent(db_url)


async def test_undo_queues_a_document_whose_task_was_dropped(desk):
    await desk.pipe.enqueue(desk.job, [("a", "same"), ("b", "same")])
    await desk.pipe.resolve(desk.job, "a", {"mood": "sad"})
    await desk.pipe.drop(desk.job, queued=True, yes=True)
    await desk.pipe.resolve(desk.job, "a", undo=True)
    assert (await desk.pipe.work(desk.job, **on(desk.sim))).succeeded == 1


async def test_rows_that_disagree_or_were_sorted_apart_are_rejected(desk):
    await desk.run(rows(3))
    sheet = dict(sorted((await desk.review()).items()))
    sheet["copy"] = sheet["d0"] | {"code": "b"}
    sheet["d0"]["code"] = "a"
    sheet["d1"] |= {"id": "d2", "mood": "sad"}
    sheet["d2"]["verdict"] = "perhaps"
    done = await desk.give_back(sheet)
    assert [row.message[:20] for row in done.rejected] == [
        "lines 2 and 5 disagr",
        "its stamp is not tha",
        "verdict: write right",
        "lines 2 and 5 disagr",
    ]
    assert done.resolved == 0


async def test_a_sheet_written_by_hand_needs_only_ids_and_the_changed_fields(desk):
    await desk.run(rows(1))
    assert (await desk.give_back({"d0": {"ID": "d0", "Code": "007"}})).resolved == 1
    assert (await desk.records())["d0"]["code"] == "007"
    with pytest.raises(UsageError, match="none of the columns of notes"):
        await desk.give_back({"d0": {"id": "d0", "colour": "red"}})
    with pytest.raises(UsageError, match="needs one column named 'id'"):
        await desk.give_back({"d0": {"key": "d0", "code": "red"}})


@pytest.mark.parametrize(
    ("schema", "reply", "edit", "record"),
    [
        (None, "A summary.", {"value": "Better."}, "Better."),
        (list[int], {"items": [1]}, {"items": "2\n3"}, [2, 3]),
        (
            {"properties": {"id": {"type": "integer"}, "text": {"type": "string"}}},
            {"id": 1, "text": "a"},
            {"id_2": "1,200", "text": ""},
            {"id": 1200},
        ),
        (
            [
                {"title": "A", "properties": {"a": {"type": "string"}}, "required": ["a"]},
                {"title": "B", "properties": {"b": {"type": "number"}}, "required": ["b"]},
            ],
            {"kind": "A", "a": "x"},
            {"kind": "B", "a": "", "b": "2,5"},
            {"kind": "B", "b": 2.5},
        ),
    ],
    ids=["text", "list", "clashing names", "union"],
)
async def test_every_kind_of_job_can_be_corrected(desk, schema, reply, edit, record):
    job, desk.sim.respond = Job("notes", schema), lambda call: reply
    await desk.run(rows(1), job, strategy="prompt")
    sheet = await desk.review()
    assert (await desk.give_back(sheet, job)).unchanged == 1
    sheet["d0"] |= edit
    assert (await desk.give_back(sheet, job)).rejected == []
    assert await desk.records() == {"d0": record}


class Priced(BaseModel, extra="forbid"):
    price: Decimal
    count: int


async def test_decimals_keep_their_digits(desk):
    job, desk.sim.respond = Job("notes", Priced), lambda call: {"price": "1.250", "count": 2}
    await desk.run(rows(2), job)
    sheet = await desk.review()
    sheet["d0"]["count"], sheet["d1"]["price"] = "3", "19,90"
    assert (await desk.give_back(sheet, job)).rejected == []
    records = await desk.records()
    assert (records["d0"]["price"], records["d1"]["price"]) == ("1.250", "19.90")


async def test_the_command_line_names_each_rejected_line_and_exits_with_4(desk, tmp_path):
    await desk.pipe.enqueue(load_job("feedback"), rows(2))
    desk.sim.respond = lambda call: FEEDBACK
    await desk.pipe.work(load_job("feedback"), **on(desk.sim))
    (tmp_path / "in.csv").write_text("id,sentiment\nd0,neutral\nd1,cross\n")
    done = run_process("resolve", "feedback", "--from", "in.csv", "--db", "p.db", cwd=tmp_path)
    assert (done.returncode, done.stdout[:10]) == (4, "1 resolved")
    assert "in.csv line 3, id d1 is invalid: /sentiment" in done.stderr
