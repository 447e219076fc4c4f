"""A filled-in sheet serves `eval` as it is, and its random sample gives the report an accuracy."""

import csv
import re
from dataclasses import replace

import openpyxl
import pytest
from pydantic import BaseModel

from pipeline import Job, Pipeline, UsageError
from tests.support.helpers import on, rows

RECORD = {
    "mood": "glad",
    "code": "007",
    "issues": ["a", "很好"],
    "amount": 2.0,
    "due": "2026-03-01",
    "seen": "2026-03-01T10:00:00Z",
}
EDITS = {
    "d0": {"mood": "Sad"},
    "d1": {"verdict": "right"},
    "d2": {"verdict": "wrong"},
    "d3": {"verdict": "wrong", "issues": "a"},
}


def fill_in(path, edits):
    if path.suffix == ".xlsx":
        book = openpyxl.load_workbook(path)
        header, *lines = book.active.rows
        for line in lines:
            for name, cell in zip(header, line, strict=True):
                cell.value = edits.get(line[0].value, {}).get(name.value, cell.value)
        book.save(path)
        return
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = [line | edits.get(line["id"], {}) for line in csv.DictReader(file)]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, lines[0])
        writer.writeheader()
        writer.writerows(lines)


async def evaluate(desk, path, job=None, *, elsewhere=False):
    if not elsewhere:
        return (await desk.pipe.evaluate(job or desk.job, path, **on(desk.sim))).best
    async with Pipeline(path.with_name("none.db")) as pipe:
        return (await pipe.evaluate(job or desk.job, path, **on(desk.sim))).best


@pytest.mark.parametrize("elsewhere", [False, True])
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
async def test_only_rows_that_were_corrected_or_marked_right_are_scored(
    desk, tmp_path, suffix, elsewhere
):
    desk.sim.respond = lambda call: RECORD
    await desk.run(rows(6))
    await desk.pipe.review("notes", output=(path := tmp_path / f"sheet.{suffix}"))
    saved_by_excel = {"code": "7", "amount": "2", "due": "3/1/2026", "urgent": "FALSCH"}
    fill_in(path, EDITS | ({"d4": saved_by_excel} if suffix == "csv" else {}))
    best = await evaluate(desk, path, elsewhere=elsewhere)
    assert sorted(trial.row.id for trial in best.series.trials) == ["d0", "d1", "d3"]
    assert {miss.id: miss.spurious for miss in best.worst_misses} == {
        "d0": {"mood": ["glad"]},
        "d3": {"issues": ["很好"]},
    }


async def test_a_sheet_still_serves_once_it_is_taken_in(either_desk):
    desk = either_desk
    await desk.run(rows(3))
    sheet = await desk.review()
    sheet["d0"]["mood"], sheet["d1"]["verdict"] = "sad", "right"
    await desk.give_back(sheet)
    accuracy = (await evaluate(desk, desk.path)).fields["mood"].accuracy
    assert (accuracy.hits, accuracy.total) == (1, 2)


class Clashing(BaseModel):
    text: str
    verdict: bool


@pytest.mark.parametrize("elsewhere", [False, True])
async def test_a_row_is_sent_as_its_document_was(desk, elsewhere):
    masked = [] if elsewhere else ["name"]
    job = Job("notes", Clashing, context_field=["stars"], mask_field=masked)
    desk.sim.respond = lambda call: {"text": "A summary of it.", "verdict": True}
    await desk.run([{"id": "a", "text": "- Ann Lee is glad.", "stars": 5, "name": "Ann Lee"}], job)
    await desk.review()
    fill_in(desk.path, {"a": {"verdict_2": "right"}})
    assert (await evaluate(desk, desk.path, job, elsewhere=elsewhere)).score.value == 1
    first, second = (call.body for call in desk.sim.calls)
    assert first == second


@pytest.mark.parametrize("elsewhere", [False, True])
@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        ({}, "fill it in first"),
        ({"mood": "sadd"}, "line 2: mood cannot be 'sadd'"),
        ({"verdict": "maybe"}, "write right or wrong"),
    ],
)
async def test_a_sheet_that_cannot_serve_costs_no_call(desk, edit, complaint, elsewhere):
    await desk.run(rows(1))
    await desk.review()
    fill_in(desk.path, {"d0": edit})
    with pytest.raises(UsageError, match=complaint):
        await evaluate(desk, desk.path, elsewhere=elsewhere)
    assert len(desk.sim.calls) == 1


async def test_a_sheet_of_an_earlier_release_needs_its_database(desk):
    await desk.run(rows(1))
    stamp = (await desk.review())["d0"]["stamp"]
    older = re.sub("(_[0-9a-f]{12})[0-9a-f]+", r"\1", stamp)
    fill_in(desk.path, {"d0": {"mood": "sad", "stamp": older}})
    assert (await evaluate(desk, desk.path)).fields["mood"].accuracy.value == 0
    with pytest.raises(UsageError, match="name it with --db"):
        await evaluate(desk, desk.path, elsewhere=True)


async def test_a_sheets_rows_do_not_pass_for_an_export(desk):
    await desk.run(rows(1))
    with pytest.raises(UsageError, match="name the sheet's file"):
        await evaluate(desk, list((await desk.review()).values()))


async def reported(desk):
    """The words of the report's section on accuracy."""
    done = await desk.pipe.report("notes", output=desk.path.with_suffix(".html"), documents=0)
    section = re.search(
        '<section id="accuracy">(.*?)</section>', done.file.read_text("utf-8"), re.S
    )
    return " ".join(re.sub("<[^>]*>", " ", section[1]).split())


async def test_the_report_has_the_random_samples_accuracy_by_field(either_desk):
    desk = either_desk
    await desk.run(rows(6))
    await desk.review()
    fill_in(desk.path, EDITS | {"d4": {"verdict": "right"}})
    for _ in range(2):
        await desk.pipe.resolve(desk.job, from_=desk.path)
        words = await reported(desk)
        assert "mood 60.0% 23.1% – 88.2% 3 of 5 code 80.0%" in words
        assert "Whole record 40.0%" in words and "verdict: 1 sampled record" in words
        assert "every field: 1 record" in words and "Nobody" not in words
    await desk.pipe.forget("notes", ["d2"])
    await desk.pipe.resolve(desk.job, "d0", undo=True)
    assert "mood 100% 43.9% – 100% 3 of 3" in await reported(desk)
    await desk.pipe.backfill(replace(desk.job, instructions="Edited."))
    assert re.search("Nobody has measured this version.* Version .* 3 of 3", await reported(desk))


async def test_suspects_and_corrections_alone_measure_nothing(desk):
    await desk.run(rows(4))
    sheet = await desk.review()
    sheet["d0"]["mood"] = "sad"
    await desk.give_back(sheet)
    assert "%" not in await reported(desk)
    sheet = await desk.review()
    for row in sheet.values():
        row.update(verdict="right", stamp=row["stamp"].replace("sample", "suspect"))
    assert (await desk.give_back(sheet)).labelled == 3
    assert "%" not in await reported(desk)
