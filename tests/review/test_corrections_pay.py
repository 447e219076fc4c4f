"""What people have said about records serves as a test set, and outlives a change of schema."""

from dataclasses import replace
from typing import Literal

import pytest
from pydantic import BaseModel

from pipeline import Job, UsageError
from tests.support.helpers import column, on, rows


class Graded(BaseModel):
    mood: Literal["glad", "cross"]


async def reviewed(desk):
    await desk.run(rows(5))
    sheet = await desk.review()
    sheet["d0"]["mood"] = "sad"
    sheet["d1"]["verdict"] = sheet["d2"]["verdict"] = sheet["d3"]["verdict"] = "right"
    await desk.give_back(sheet)


async def test_eval_scores_against_corrections_and_labels_of_todays_texts(either_desk):
    desk = either_desk
    await reviewed(desk)
    await desk.run([("d3", "Another text.")])
    await desk.pipe.resolve(desk.job, "d2", undo=True)
    await desk.run(rows(2), redo=True)
    scored = (await desk.pipe.evaluate(desk.job, resolved=True, **on(desk.sim))).as_json()
    assert (scored["documents"], scored["fields"]["mood"]["accuracy"]["hits"]) == (2, 1)
    assert [miss["id"] for miss in scored["worst_misses"]] == ["d0"]


async def test_eval_leaves_out_what_a_new_schema_has_given_up(desk):
    await reviewed(desk)
    done = await desk.pipe.evaluate(Job("notes", Graded), resolved=True, **on(desk.sim))
    assert {name: score.accuracy.total for name, score in done.best.fields.items()} == {"mood": 3}


async def test_eval_with_nothing_resolved_says_so(desk):
    await desk.run(rows(1))
    with pytest.raises(UsageError, match="start with `pipeline review`"):
        await desk.pipe.evaluate(desk.job, resolved=True, **on(desk.sim))


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "xlsx", "parquet"])
async def test_eval_reads_an_export(desk, tmp_path, suffix):
    record = {"mood": "glad", "code": "-007", "issues": ["a"], "amount": 2.5, "due": "2026-03-01"}
    desk.sim.respond = lambda call: record
    texts = ["- late", "fine"]
    await desk.run(list(enumerate(texts)))
    await desk.pipe.resolve(desk.job, "1", record | {"urgent": True})
    await desk.pipe.export("notes", output=(path := tmp_path / f"out.{suffix}"))
    best = (await desk.pipe.evaluate(desk.job, path, **on(desk.sim))).best
    scores = {name: score.headline.value for name, score in best.fields.items()}
    assert scores == dict.fromkeys(record, 1) | {"seen": 1, "urgent": 0.5}
    assert sorted(call.document for call in desk.sim.calls[2:]) == texts


async def test_eval_leaves_out_the_examples_of_every_variant(desk):
    job = replace(desk.job, examples=[("All  good.", {"mood": "glad"})])
    other = replace(desk.job, examples=[("Write to [EMAIL_1].", {"mood": "glad"})])
    texts = ("all good.", "Write to ann@example.com.", "Other.", "Another.")
    given = [{"text": text, "expected": {"mood": "glad"}} for text in texts]
    done = await desk.pipe.evaluate(job, given, versus=other, limit=2, **on(desk.sim))
    assert done.best.also_examples == 2
    assert sorted(call.document for call in desk.sim.calls) == sorted(texts[2:] * 2)
    with pytest.raises(UsageError, match="Every labelled row is one of the job's examples"):
        await desk.pipe.evaluate(job, given[:1], **on(desk.sim))


async def test_resolved_records_that_no_longer_fit_are_counted_and_offered(either_desk):
    desk, edited = either_desk, Job("notes", Graded)
    await desk.run(rows(3))
    await desk.pipe.resolve(desk.job, "d0", {"mood": "sad"})
    await desk.pipe.resolve(desk.job, "d1", {"mood": "glad"})
    assert (await desk.pipe.backfill(edited, dry_run=True)).resolved_unfit == 1
    assert (await desk.pipe.status("notes")).resolved_unfit == 0
    assert (await desk.pipe.backfill(edited)).resolved_unfit == 1
    assert (await desk.pipe.status("notes")).resolved_unfit == 1
    sheet = await desk.review(suspect=5)
    assert list(sheet) == ["d0"] and "no longer fits" in sheet["d0"]["reason"]
    sheet["d0"]["mood"] = "cross"
    assert (await desk.give_back(sheet, edited)).resolved == 1
    assert (await desk.pipe.status("notes")).resolved_unfit == 0


async def test_a_canary_is_random_and_goes_by_its_seed(either_desk, db_url):
    desk, edited = either_desk, replace(either_desk.job, instructions="Edited.")
    await desk.run(rows(30))
    queued = "SELECT document_id FROM pipeline_document_states WHERE state = 'queued'"

    async def canary(**options):
        assert (await desk.pipe.backfill(edited, sample=5, **options)).enqueued == 5
        ids = sorted(column(db_url, queued))
        assert (await desk.pipe.backfill(desk.job)).enqueued == 0  # Rolling back is free.
        return ids

    first = await canary()
    assert await canary() == first != sorted(row["id"] for row in rows(30))[:5]
    assert await canary(seed=1) != first


async def test_sheets_and_evaluations_have_a_documents_context_and_mask(desk, tmp_path):
    job = replace(desk.job, context_field=["stars"], mask_field=["name"])
    await desk.run([{"id": "a", "text": "Ann Lee is glad.", "stars": 5, "name": "Ann Lee"}], job)
    sheet = await desk.review()
    assert sheet["a"]["context"] == "stars: 5"
    sheet["a"]["verdict"] = "right"
    await desk.give_back(sheet, job)
    await desk.pipe.export(job, output=tmp_path / "out.jsonl")
    await desk.pipe.evaluate(job, resolved=True, **on(desk.sim))
    await desk.pipe.evaluate(job, tmp_path / "out.jsonl", **on(desk.sim))
    first, *others = (call.body for call in desk.sim.calls)
    assert others == [first, first] and "Ann Lee" not in str(first)
