"""A model names themes and settles doubts, in ordinary calls. `forget` reaches all of it."""

import asyncio
import json
import re

import pytest

from pipeline import UsageError
from tests.groups.desk import NAMES, NOTES, about, embed, entity
from tests.support.helpers import assert_consistent, column, on, sql
from tests.support.simulator import Error

LATE, TORN = about("late"), about("torn")
BOTH = "late torn torn"


def choosing(word):
    """Names a theme by its subject, and chooses the option that begins with `word`."""

    def answer(question):
        if question.startswith("- "):
            return {"name": question.split()[1].title()}
        found = re.search(rf"^(\d)\. {word}", question, re.MULTILINE)
        return {"option": found and int(found[1])}

    return answer


async def test_a_model_names_themes_and_settles_only_doubtful_values(desk):
    desk.answer = choosing("torn")
    await desk.add_issues(*LATE, *TORN)
    assert (await desk.group(asks=True, price=(1, 1))).cost > 0
    summary = await desk.add_issues(BOTH, "late again", "rude")
    assert [desk.names()[value] for value in (BOTH, "late again", "rude")] == [
        "Torn",
        "Late",
        None,
    ]
    assert (len(desk.questions), summary.calls) == (3, 3 + 1 + 1)
    attempts = column(desk.db, "SELECT job FROM pipeline_attempts WHERE job <> 'notes'")
    assert sorted(attempts) == ["notes.matching", "notes.naming", "notes.naming"]
    assert_consistent(desk.db)


async def test_a_value_that_the_model_refuses_waits_and_is_not_asked_about_again(desk):
    desk.answer = choosing("nothing")
    await desk.add_issues(*LATE, *TORN)
    await desk.group(asks=True)
    await desk.add_issues(BOTH)
    await desk.add_issues("late again")
    assert (desk.ids()[BOTH], len(desk.questions)) == (None, 3)


async def test_a_spent_budget_stops_the_questions_and_they_go_on_later(desk):
    desk.answer = choosing("torn")
    await desk.add_issues(*LATE, *TORN)
    stopped = await desk.group(asks=True, price=(1000, 1000), max_cost=0.01)
    assert (stopped.stopped, stopped.groups, desk.questions) == ("max_cost", 2, [])
    await desk.pipeline.group(NOTES, "issues")
    assert set(desk.names().values()) == {"Late", "Torn"}


async def test_a_model_that_fails_leaves_the_encoders_results(desk):
    desk.answer = lambda question: "No idea."
    await desk.add_issues(*LATE, *TORN)
    await desk.group(asks=True, repairs=0)
    await desk.add_issues(BOTH)
    assert desk.names()[BOTH] in LATE + TORN


async def test_a_persons_name_outlasts_the_model_which_can_be_taken_away(desk):
    desk.answer = lambda question: {"name": "Same"}
    await desk.add_issues(*LATE, *TORN, *about("cold"))
    await desk.teach(dict.fromkeys(LATE, "Same"))
    await desk.group(asks=True)
    assert (desk.names()[LATE[0]], len(set(desk.names().values()))) == ("Same", 3)
    desk.answer = lambda question: Error(500)
    await desk.group(model="none")
    await desk.add_issues(*about("rude"))
    assert len(desk.questions) == 2


async def test_a_model_sees_mentions_and_cannot_fuse_existing_groups(desk):
    desk.sim.embed = lambda text: embed(text.replace("三星", "Samsung"))
    await desk.add_names(["Samsung"], ["Samsonite"], ["Samsong"], ["Nokia"])
    await desk.group(NAMES)
    before, desk.answer = desk.ids(), lambda question: {"option": 1}
    await desk.group(NAMES, asks=True)
    await desk.add({"entities": [{"name": "三星"}], "issues": ["new phone"]})
    await desk.add_names([("Samsung", "product"), "Ericsson", "Ericson"])
    assert sql(desk.db, "SELECT count(*) FROM pipeline_groups") == [(6,)]
    assert desk.ids()["三星"] == before["Samsung"] != desk.ids()["Samsong"]
    assert ["Ericson", "Ericsson"] in desk.partition()
    assert len(desk.questions) == 2
    assert "new phone" in desk.questions[0]


async def test_the_mask_covers_what_a_model_and_a_hosted_encoder_are_sent(desk):
    desk.answer = choosing("Samsung")
    issues = [*TORN, *(f"late late{n} ann@example.com Zelda" for n in range(3))]
    entities = [entity(name) for name in ("Samsung", "Samsong", "Zelda", "Zeldas")]
    row = {"id": "a", "text": json.dumps({"entities": entities, "issues": issues}), "who": "Zelda"}
    await desk.pipeline.run(NOTES, [row], mask="email", mask_field="who", **on(desk.sim))
    await desk.group(asks=True, groups=2)
    await desk.group(NAMES, asks=True)
    sent = repr([desk.sim.encoded, desk.questions])
    assert "[EMAIL_1]" in sent
    assert not re.search(r"ann@|Zelda\b", sent)
    assert desk.ids()["Samsong"] == desk.ids()["Samsung"]
    assert desk.ids()["Zelda"] != desk.ids()["Zeldas"]


async def test_a_masked_column_stays_hidden_once_the_input_lacks_it(desk):
    row = {"id": "a", "text": json.dumps({"issues": [*TORN, "late Zelda"]})}
    await desk.pipeline.enqueue(NOTES, [row | {"who": "Zelda"}], column="who", mask_field="who")
    with pytest.raises(UsageError, match="masks 'who'"):
        await desk.pipeline.run(NOTES, [row], **on(desk.sim))
    await desk.pipeline.work(NOTES, **on(desk.sim))
    await desk.group()
    preview = await desk.pipeline.prompt(NOTES, id="a", **on(desk.sim))
    for sent in map(repr, (desk.sim.calls[0].body, desk.sim.encoded, preview.requests)):
        assert "[WHO_1]" in sent and "Zelda" not in sent


def everything_in(db):
    tables = ("groups", "group_values", "documents", "results", "attempts")
    return repr([[tuple(row) for row in sql(db, f"SELECT * FROM pipeline_{t}")] for t in tables])


async def test_forget_reaches_values_vectors_names_and_questions(desks):
    desks.answer = lambda question: {"name": "Of Zelda" if "zelda" in question else "Other"}
    await desks.add({"issues": ["late zelda", LATE[0]]}, {"issues": about("zelda")})
    await desks.add_issues(*LATE[:2])
    await desks.group(asks=True)
    late = desks.ids()[LATE[0]]
    assert "Of Zelda" in desks.names()[LATE[0]]

    await desks.pipeline.forget(NOTES, ["d0", "d1"])
    assert "zelda" not in everything_in(desks.db).lower()
    assert column(desks.db, "SELECT count(*) FROM pipeline_vectors") == [2]
    assert desks.ids() == dict.fromkeys(LATE[:2], late)
    assert_consistent(desks.db)
    await desks.add()
    assert set(desks.names().values()) == {"Other"}


async def test_forget_reaches_a_mention_and_a_name_from_an_earlier_record(desk):
    desk.answer = lambda question: {"option": 1}
    await desk.add({"entities": [{"name": "Samsung"}], "issues": ["zelda"]})
    await desk.add_names(["Samsung"], ["Samsong"], ["Zelda Power Ltd", "ZP"], ["ZP"])
    await desk.group(NAMES, asks=True)
    assert "zelda" in desk.questions[0]
    await desk.pipeline.resolve(NOTES, "d3", {})
    await desk.pipeline.forget(NOTES, ["d0", "d3"])
    assert "zelda" not in everything_in(desk.db).lower()
    assert desk.partition() == [["Samsong", "Samsung"], ["ZP"]]


async def test_a_masked_job_is_grouped_masked(desk):
    desk.answer = lambda question: {"name": "Late [EMAIL_1]"}
    await desk.add({"issues": ["late ann@example.com"]}, mask="email")
    await desk.add_issues(*LATE, *TORN)
    await desk.group(asks=True)
    assert "late [EMAIL_1]" in "".join(desk.questions)
    assert desk.names()[LATE[0]] in ("Late", "Late 2")
    assert "ann@" not in repr([call.body for call in desk.sim.calls])


async def test_a_mask_that_is_added_meanwhile_covers_the_questions_that_wait(desks):
    loop, subjects = asyncio.get_running_loop(), [f"topic{n}" for n in range(20)]

    def answer(question):
        if len(desks.questions) == 1:
            masking = desks.pipeline.enqueue(NOTES, [], mask="email")
            asyncio.run_coroutine_threadsafe(masking, loop).result()
        return {"name": question.split()[1]}

    desks.answer = answer
    await desks.add({"issues": [f"{v} a@example.com" for s in subjects for v in about(s, 3)]})
    done = await desks.group(asks=True, groups=len(subjects), concurrency=1)
    unmasked = [question for question in desks.questions if "a@example.com" in question]
    assert 1 <= len(unmasked) <= 3  # A worker has claimed so many ahead.
    assert (done.waiting, set(desks.names().values())) == (0, set(subjects))
    assert_consistent(desks.db)


async def test_a_later_mask_covers_the_names_and_the_split_of_groups(desks):
    desks.answer = lambda question: {"name": "Late for Zelda, ann@example.com"}
    issues = {"Bo": LATE, "Zelda": ["late for Zelda"]}
    rows = [
        {"id": who, "text": json.dumps({"issues": found}), "who": who, "to": f"{who}@example.com"}
        for who, found in issues.items()
    ]
    await desks.pipeline.run(NOTES, rows, **on(desks.sim))
    await desks.group(asks=True, groups=1)
    await desks.pipeline.enqueue(NOTES, rows, mask="email", mask_field="who")
    for by, shown in (("who", "[WHO_1]"), ("to", "[EMAIL_1]")):
        [group] = (await desks.pipeline.top(NOTES, "issues", by=by)).groups
        assert (group.name, group.by) == ("Late for [WHO_1], [EMAIL_1]", {shown: 2})
    page = desks.sheet.with_name("report.html")
    await desks.pipeline.report(NOTES, by="to", output=page)
    assert not re.search("Zelda|@example", page.read_text())
