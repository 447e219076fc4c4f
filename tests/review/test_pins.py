"""What a person changed or marked right holds, field by field, while the model fills the rest."""

from typing import Literal

import pytest
from pydantic import BaseModel, create_model

from pipeline import Job
from tests.support.helpers import assert_consistent, on


class Remark(BaseModel, extra="forbid"):
    mood: Literal["glad", "sad"]
    code: str


def edited(instructions="", checks=(), **fields):
    schema = create_model("Remark", __base__=Remark, **fields)
    return Job("notes", schema, instructions=instructions, checks=checks)


FIRST, URGENT = edited(), edited(urgent=(bool, ...))
GIVEN = [("fixed", "A b."), ("right", "C d."), ("twin", "C d.")]
LATER = {"mood": "glad", "code": "new", "urgent": True}


@pytest.fixture
async def reviewed(either_desk, db_url):
    desk = either_desk
    desk.job, desk.sim.respond = FIRST, lambda call: {"mood": "glad", "code": "old"}
    await desk.run(GIVEN)
    sheet = await desk.review()
    sheet["fixed"]["mood"], sheet["right"]["verdict"] = "sad", "right"
    await desk.give_back(sheet)
    desk.sim.respond = lambda call: {k: v for k, v in LATER.items() if f'"{k}":' in call.system}
    yield desk
    assert_consistent(db_url)


async def values(desk):
    return {id: tuple(record.values()) for id, record in (await desk.records()).items()}


async def test_the_model_fills_what_people_never_saw(reviewed):
    await reviewed.run(GIVEN, URGENT)
    seen = {"fixed": ("sad", "old", True), "right": ("glad", "old", True)}
    assert await values(reviewed) == seen | {"twin": ("glad", "old", True)}
    await reviewed.pipe.backfill(job := edited("Anew.", urgent=(bool, ...)))
    await reviewed.pipe.work(job, **on(reviewed.sim))
    assert await values(reviewed) == seen | {
        "fixed": ("sad", "new", True),
        "twin": ("glad", "new", True),
    }


async def test_they_hold_through_a_redo_also_of_a_twin(reviewed):
    assert (await reviewed.run(GIVEN[2:], redo=True)).calls == 1
    assert (await values(reviewed))["right"] == ("glad", "old")
    assert (await reviewed.run(GIVEN[:2], redo=True)).calls == 1
    after = {"fixed": ("sad", "new"), "right": ("glad", "old"), "twin": ("glad", "new")}
    assert await values(reviewed) == after


async def test_a_label_on_an_earlier_versions_record_holds_through_a_twins_redo(reviewed):
    await reviewed.run([("other", "E f."), ("its twin", "E f.")])
    await reviewed.run([("new", "G h.")], job := edited("Anew."))
    await reviewed.give_back({"other": {"id": "other", "verdict": "right"}}, job)
    reviewed.sim.respond = lambda call: {"mood": "sad", "code": "redone"}
    await reviewed.run([("its twin", "E f.")], redo=True)
    found = await values(reviewed)
    assert (found["other"], found["its twin"]) == (("glad", "new"), ("sad", "redone"))


async def test_a_later_correction_holds_through_a_free_rollback(reviewed):
    await reviewed.run(GIVEN, URGENT)
    await reviewed.pipe.resolve(URGENT, "fixed", {"mood": "sad", "code": "mine", "urgent": True})
    for job, more in ((FIRST, ()), (URGENT, (True,))):
        assert (await reviewed.run(GIVEN, job)).calls == 0
        assert (await values(reviewed))["fixed"] == ("sad", "mine", *more)


async def test_they_survive_white_space_and_return_with_their_text(reviewed):
    await reviewed.run(GIVEN, URGENT)
    assert (await reviewed.run([("fixed", "A \r\n  b. ")], URGENT)).calls == 0
    assert (await values(reviewed))["fixed"] == ("sad", "old", True)
    await reviewed.run([("fixed", "Other.")], URGENT)
    assert (await values(reviewed))["fixed"] == ("glad", "new", True)
    assert (await reviewed.run(GIVEN, URGENT)).calls == 0
    assert (await values(reviewed))["fixed"] == ("sad", "old", True)
    assert (await reviewed.pipe.show("notes", "fixed")).resolved


async def test_a_word_given_while_the_document_waits_holds(reviewed):
    await reviewed.pipe.backfill(job := edited("Anew."))
    sheet = await reviewed.review()
    sheet["twin"]["verdict"] = "right"
    await reviewed.give_back(sheet, job)
    await reviewed.pipe.resolve(job, "fixed", {"mood": "sad", "code": "mine"})
    assert (await reviewed.pipe.work(job, **on(reviewed.sim))).calls == 0
    after = {"fixed": ("sad", "mine"), "right": ("glad", "old"), "twin": ("glad", "old")}
    assert await values(reviewed) == after


async def test_a_sheet_outlasts_a_field_that_is_added_meanwhile(desk):
    desk.job, desk.sim.respond = FIRST, lambda call: {"mood": "glad", "code": "old"}
    await desk.run(GIVEN)
    sheet = await desk.review()
    desk.sim.respond = lambda call: LATER
    await desk.run(GIVEN, URGENT)
    sheet["fixed"]["mood"] = "sad"
    sheet["fixed"]["verdict"] = sheet["right"]["verdict"] = "right"
    for resolved in (1, 0):
        done = await desk.give_back(sheet, URGENT)
        assert (done.resolved, done.labelled, done.rejected) == (resolved, 1, [])
    desk.sim.respond = lambda call: LATER | {"urgent": False}
    await desk.run(GIVEN[:2], URGENT, redo=True)
    after = await values(desk)
    assert (after["fixed"], after["right"]) == (("sad", "old", False), ("glad", "old", False))


async def test_a_value_that_the_schema_forbids_is_listed(reviewed):
    job = edited(mood=(Literal["glad", "angry"], ...))
    await reviewed.run(GIVEN, job)
    assert (await values(reviewed))["fixed"] == ("sad", "old")
    assert (await reviewed.pipe.backfill(job)).resolved_unfit == 1
    assert "no longer fits: mood" in (await reviewed.review(suspect=5))["fixed"]["reason"]
    await reviewed.pipe.resolve(job, "fixed", undo=True)
    await reviewed.run(GIVEN, job)
    assert (await values(reviewed))["fixed"] == ("glad", "old")


async def test_a_value_that_a_check_rejects_stays_and_is_listed(reviewed):
    job = edited(checks=[lambda record, text: record.mood == "glad"], urgent=(bool, ...))
    assert (await reviewed.run(GIVEN, job)).failed == 1
    assert (await values(reviewed))["fixed"] == ("sad", "old")
    assert "a person's values" in (await reviewed.review(suspect=5))["fixed"]["reason"]


async def test_answers_with_a_newer_choice_are_counted_apart(reviewed):
    moods = {"A b.": "angry", "C d.": "glad"}
    reviewed.sim.respond = lambda call: {"mood": moods[call.document], "code": "old"}
    job = edited(mood=(Literal["glad", "sad", "angry"], ...))
    scored = await reviewed.pipe.evaluate(job, resolved=True, **on(reviewed.sim))
    [result] = scored.variants
    assert result.new_choices == {"mood": 1}
    assert (result.fields["mood"].accuracy.hits, result.fields["mood"].accuracy.total) == (1, 1)
