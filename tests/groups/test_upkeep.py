"""Groups stay current beside the other commands."""

import json
import logging
import random
from collections import Counter

import anyio
import pytest

from tests.groups.desk import NOTES, about, embed
from tests.support.helpers import column, on, run_process, sql
from tests.support.simulator import Error

LATE, TORN = about("late"), about("torn")


def row(id, *issues):
    return id, json.dumps({"issues": issues})


async def until(is_so):
    with anyio.fail_after(60):
        while not is_so():
            await anyio.sleep(0.02)


@pytest.fixture
def eager(monkeypatch):
    for name in ("_LEAST_REST_SECONDS", "_REST_AFTER_TROUBLE_SECONDS"):
        monkeypatch.setattr(f"pipeline.worker.work.{name}", 0.02)
    monkeypatch.setattr("pipeline.worker.work._RESTS_FOR_ONE_RUN", 0)


async def test_a_worker_that_follows_places_values_and_outlives_the_encoders_trouble(
    desks, eager, monkeypatch
):
    monkeypatch.setattr("pipeline.worker.work._IDLE_REST_SECONDS", 0.5)
    await desks.add_issues(*LATE, *TORN)
    await desks.group()
    faults = [Error(401, "Incorrect API key provided.")]
    desks.sim.embed = lambda text: faults.pop() if faults else embed(text)
    async with anyio.create_task_group() as worker:
        worker.start_soon(lambda: desks.pipeline.work(NOTES, follow=True, **on(desks.sim)))
        for value, kin in (("late again", LATE), ("torn again", TORN)):
            await desks.pipeline.enqueue(NOTES, [row(value, value)])
            await until(lambda value=value: desks.ids().get(value))
            assert desks.ids()[value] == desks.ids()[kin[0]]
        worker.cancel_scope.cancel()
    assert not faults


async def test_a_worker_that_follows_has_one_budget_for_documents_and_groups(desk, eager):
    await desk.add_issues(*LATE, *TORN)
    await desk.group()
    await desk.pipeline.group(NOTES, "issues", price=(1000, 0))
    options = {"follow": True, "max_cost": 0.04, "price": (1, 0), **on(desk.sim)}

    def has_stopped():
        return column(desk.db, "SELECT id FROM pipeline_runs WHERE stopped = 'max_cost'")

    async with anyio.create_task_group() as worker:
        worker.start_soon(lambda: desk.pipeline.work(NOTES, **options))
        for number in range(8):
            value = f"late {number} " + "x" * 40
            await desk.pipeline.enqueue(NOTES, [row(value, value)])
            await until(lambda value=value: desk.ids().get(value) or has_stopped())
            if has_stopped():
                break
        worker.cancel_scope.cancel()
    assert has_stopped()
    assert 0.01 < (await desk.pipeline.status(NOTES)).grouping_cost <= 0.04


async def test_values_are_placed_after_a_limit_and_after_a_replay(desk):
    await desk.add_issues(*LATE, *TORN)
    await desk.group()
    answer, desk.sim.respond = desk.sim.respond, lambda call: "No."
    await desk.pipeline.run(NOTES, [row("a", "late again")], repairs=0, **on(desk.sim))
    desk.sim.respond = answer
    await desk.pipeline.replay(NOTES, **on(desk.sim))
    assert desk.ids()["late again"] == desk.ids()[LATE[0]]

    await desk.pipeline.enqueue(NOTES, [row("b", "torn again"), row("c", "torn too")])
    model = ["--model", "openai:m", "--base-url", desk.sim.base_url("openai")]
    job = desk.sheet.with_name("job.py")
    job.write_text("from tests.groups.desk import NOTES as job")
    run_process("work", job, "--limit", "1", "--db", desk.db, *model)
    assert desk.ids()["torn again"] == desk.ids()[TORN[0]]


async def test_the_counts_follow_new_edited_and_forgotten_documents(desks):
    chance, now = random.Random(0), {}
    await desks.add({})
    await desks.group(as_="names")
    for step in range(12):
        if step % 3 == 2:
            gone = chance.sample(sorted(now), 2)
            await desks.pipeline.forget(NOTES, gone)
            lost = {value for id in gone for value in now.pop(id)}
            kept = {value for values in now.values() for value in values}
            stored = column(desks.db, "SELECT value FROM pipeline_group_values")
            assert lost.intersection(stored) == lost & kept
        else:
            new = {f"r{chance.randrange(25)}": chance.choices("abcdefghijkl", k=2) for _ in "123"}
            now |= new
            rows = [row(id, *new[id]) for id in new]
            await desks.pipeline.run(NOTES, rows, allow_forgotten=True, **on(desks.sim))
        await desks.group(output=desks.sheet)
        counts = Counter({each["value"]: int(each["documents"]) for each in desks.read_sheet()})
        assert +counts == Counter(value for each in now.values() for value in set(each))


async def test_status_has_the_cost_of_groups_and_the_last_run_that_extracted(desk):
    desk.answer = lambda question: {"name": "Late"}
    await desk.add_issues(*LATE, *TORN)
    done = await desk.group(asks=True, price=(1, 1))
    status = await desk.pipeline.status(NOTES)
    assert status.grouping_cost == pytest.approx(done.cost)
    assert status.grouping_cost > (await desk.pipeline.status("notes.naming")).cost
    assert (status.last_run.command, status.last_run.succeeded) == ("run", 8)


@pytest.mark.parametrize("how", ["drop", "forget"])
async def test_dropping_the_job_or_forgetting_in_all_jobs_leaves_no_value(desks, how):
    desks.answer = lambda question: {"name": "Late"} if question[0] == "-" else {"option": 1}
    await desks.add({"issues": LATE + TORN})
    await desks.group(asks=True)
    await desks.add_issues("late torn torn")
    assert len(await desks.pipeline.status()) == 3
    if how == "drop":
        await desks.pipeline.drop(NOTES, yes=True)
        assert await desks.pipeline.status() == []
    else:
        await desks.pipeline.forget(None, ["d0", "d1"], all_jobs=True)
    for table in ("groups", "group_values", "vectors", "documents", "results", "attempts"):
        assert sql(desks.db, f"SELECT * FROM pipeline_{table}") == []
    await desks.add_issues(*LATE, *TORN)
    await desks.group()
    assert desks.partition() == [LATE, TORN]


async def test_commands_that_overlap_take_turns_and_pay_once(desks, caplog):
    caplog.set_level(logging.INFO)
    await desks.add_issues(*LATE, *TORN)
    encoded = []
    desks.sim.embed = lambda text: encoded.append(text) or embed(text)
    lease = "SELECT run_id FROM pipeline_groupings WHERE run_id IS NOT NULL"
    async with anyio.create_task_group() as both:
        desks.sim.hold()
        both.start_soon(desks.group)
        await until(lambda: column(desks.db, lease))
        both.start_soon(desks.group)
        await until(lambda: "Waiting for another command" in caplog.text)
        desks.sim.release()
    assert sorted(encoded) == sorted(LATE + TORN)
    assert desks.partition() == [LATE, TORN]
    assert column(desks.db, "SELECT id FROM pipeline_runs WHERE command = 'group'") == []
