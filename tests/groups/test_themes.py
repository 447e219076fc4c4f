"""Themes: stable, incremental, and safe beside other processes."""

import json
import threading

import anyio
import pytest

from pipeline import Model, Pipeline, UsageError
from tests.groups.desk import NOTES, about, direction, embed
from tests.support.helpers import column, run_process, sql
from tests.support.processes import running
from tests.support.simulator import Error, Raw

LATE, TORN = about("late"), about("torn")


async def test_values_keep_their_groups_as_more_arrive(desks):
    await desks.add_issues(*LATE, *TORN, "rude rude0")
    first = await desks.group()
    before = desks.ids()
    assert (first.values, first.new, first.groups, first.waiting) == (9, 9, 2, 1)
    assert desks.partition() == [LATE, TORN]
    assert desks.names()[LATE[0]] in LATE

    desks.sim.encoded.clear()
    await desks.add_issues(LATE[0], "late again", "rude rude1")
    assert sorted(desks.sim.encoded) == ["late again", "rude rude1"]
    assert desks.ids() == before | {"late again": before[LATE[0]], "rude rude1": None}

    await desks.add_issues("rude rude2")
    assert about("rude", 3) in desks.partition()
    assert all(desks.ids()[value] == before[value] for value in LATE + TORN)
    again = await desks.pipeline.group(NOTES, "issues")
    assert (again.new, again.calls, again.groups) == (0, 0, 3)


async def test_one_value_of_several_documents_is_a_theme_and_names_its_kin(desk):
    await desk.add_issues(*["cold soup"] * 3, *["late bus"] * 5, *about("late", 2))
    await desk.group()
    assert desk.names() == {"cold soup": "cold soup"} | dict.fromkeys(
        ["late bus", *about("late", 2)], "late bus"
    )


async def test_a_theme_is_named_in_the_script_of_most_of_its_documents(desk):
    desk.sim.embed = lambda text: embed(text.replace("太慢", "late"))
    await desk.add_issues(*LATE, "太慢", *TORN)
    await desk.group()
    assert desk.names()["太慢"] in LATE


@pytest.mark.parametrize("count", [1, 3, 50])
async def test_a_count_gives_that_many_and_leaves_none_waiting(desk, count):
    await desk.add_issues(*LATE, *TORN, "rude")
    done = await desk.group(groups=count)
    assert (done.groups, done.waiting) == (min(count, 9), 0)
    if count == 3:
        assert desk.partition() == [LATE, ["rude"], TORN]


async def test_more_values_than_one_clustering_takes_end_in_the_same_themes(desk, monkeypatch):
    monkeypatch.setattr("pipeline.groups.themes._CLUSTERED_AT_ONCE", 10)
    themes = [sorted(about(subject, 12)) for subject in ("cold", "late", "torn")]
    await desk.add({"issues": [value for theme in themes for value in theme]})
    for options in ({}, {"groups": 3, "reset": True}):
        await desk.group(**options)
        assert desk.partition() == themes


async def test_an_encoder_that_finds_everything_alike_still_tells_themes_apart(desk):
    common = direction("anything")
    desk.sim.embed = lambda text: [a + 4 * b for a, b in zip(embed(text), common, strict=True)]
    await desk.add_issues(*LATE, *TORN, "rude")
    await desk.group()
    assert desk.partition() == [LATE, TORN]


async def test_another_encoder_encodes_again_and_moves_nothing(desk):
    await desk.add_issues(*LATE, *TORN)
    await desk.group()
    before = desk.ids()
    desk.sim.embed = lambda text: embed(text)[:100]
    await desk.group(encoder="openai:other", base_url=desk.sim.base_url("openai"))
    await desk.add_issues("torn too")
    assert desk.ids() == before | {"torn too": before[TORN[0]]}


async def test_passing_faults_are_retried_and_a_bad_key_stops_with_nothing_lost(desk, monkeypatch):
    faults = [Error(503), Raw(200, {"data": []})]
    desk.sim.embed = lambda text: faults.pop() if faults else embed(text)
    await desk.add_issues(*LATE, *TORN)
    assert (await desk.group()).groups == 2
    desk.sim.embed = lambda text: Error(401, "Incorrect API key provided.")
    summary = await desk.add_issues("late still")
    assert (summary.succeeded, summary.stopped) == (1, "bad_key")
    desk.sim.embed = embed
    assert (await desk.add()).stopped is None
    assert desk.partition() == [sorted([*LATE, "late still"]), TORN]


async def test_an_encoder_that_only_ever_throttles_stops_the_run(desk):
    await desk.add_issues(*LATE)
    desk.sim.embed = lambda text: Error(429, "Rate limit reached.")
    assert (await desk.group(max_outage=0, deadline=5)).stopped == "outage"


async def test_the_budget_holds_for_the_encoder(desk):
    await desk.add_issues(*LATE)
    assert (await desk.group(max_cost=1e-9)).stopped == "max_cost"
    assert desk.sim.encoded == []
    assert 0 < (await desk.group(max_cost=1)).cost < 0.001


async def test_no_secret_is_remembered(desk):
    await desk.add_issues(*LATE)
    url = desk.sim.base_url("openai").replace("//", "//me:secret@") + "?key=secret"
    await desk.group(encoder=Model("openai:vectors", base_url=url, headers={"X-Key": "secret"}))
    [settings] = column(desk.db, "SELECT settings FROM pipeline_groupings")
    assert str(desk.sim.port) in settings
    assert "secret" not in settings


async def test_wrong_options_are_refused_before_anything_is_stored(desk):
    await desk.add_issues(*LATE)
    for options, said in [
        ({"as_": "names", "groups": 3}, "--groups is for themes"),
        ({"encoder": "anthropic:claude"}, "cannot be the encoder"),
        ({"encoder": "mistral:mistral-embed"}, "MISTRAL_API_KEY"),
        ({"from_": "missing.csv"}, "missing.csv"),
    ]:
        with pytest.raises(UsageError, match=said):
            await desk.group(**options)
    assert sql(desk.db, "SELECT * FROM pipeline_groupings") == []
    await desk.group()
    with pytest.raises(UsageError, match="--reset"):
        await desk.group(as_="names")
    assert (await desk.group(as_="names", reset=True)).groups == len(LATE)


async def test_commands_that_overlap_pay_once_and_found_each_theme_once(desks):
    await desks.add_issues(*LATE, *TORN)
    encoder = {"encoder": "openai:vectors", "base_url": desks.sim.base_url("openai")}

    async def group():
        async with Pipeline(desks.db) as own:
            await own.group(NOTES, "issues", **encoder)

    async with anyio.create_task_group() as commands:
        for _ in range(3):
            commands.start_soon(group)
    assert sorted(desks.sim.encoded) == LATE + TORN
    assert sql(desks.db, "SELECT count(*) FROM pipeline_groups")[0][0] == 2
    assert desks.partition() == [LATE, TORN]


async def test_a_killed_command_goes_on_from_its_last_call(desk):
    values = [*about("late", 60), *about("torn", 60)]
    await desk.add({"issues": values})
    arrived, killed = threading.Event(), threading.Event()

    def hang_in_the_second_call(text):
        if desk.sim.encoded and not killed.is_set():
            arrived.set()
            killed.wait(60)
            return Error(500)
        return embed(text)

    desk.sim.embed = hang_in_the_second_call
    group = ["group", "notes", "issues", "--db", desk.db, "--json"]
    encoder = ["--encoder", "openai:vectors", "--base-url", desk.sim.base_url("openai")]
    with running(*group, *encoder):
        assert arrived.wait(60)
    killed.set()
    done = json.loads(run_process(*group).stdout)
    assert (done["groups"], done["waiting"], done["calls"]) == (2, 0, 1)
    assert sorted(desk.sim.encoded) == sorted(values)


async def test_the_embedded_encoder_groups_across_languages(desk):
    late = ["late delivery", "配送延迟", "the delivery was delayed"]
    torn = ["box was torn", "包装破损", "damaged packaging"]
    await desk.add_issues(*late, *torn, "ﷺ" * 500)
    await desk.pipeline.group(NOTES, "issues")
    assert desk.partition() == [sorted(torn), sorted(late)]


WAYS_TO_BE_LATE = {"slow": [1, 0, 0], "hours": [0.6, 0.8, 0], "torn": [0, 0, 1]}


@pytest.mark.parametrize("later", [False, True])
async def test_themes_that_say_the_same_are_one(desk, later):
    desk.sim.embed = lambda text: [
        *WAYS_TO_BE_LATE[text.split()[0]],
        *(0.04 * number for number in direction(text)),
    ]
    await desk.add_issues(*about("slow", 12), *TORN)
    if later:
        await desk.group()
    await desk.add_issues(*about("hours", 12))
    await desk.group()
    assert desk.partition() == [sorted(about("hours", 12) + about("slow", 12)), TORN]


async def test_a_value_that_is_like_only_a_themes_edge_waits(desk):
    points = {"leak": [1, 0, 0], "wet": [0.65, 0.76, 0], "rude": [0, 0.8, 0.6]}
    desk.sim.embed = lambda text: points[text.split()[0]]
    await desk.add_issues(*about("leak"), "wet floor")
    await desk.group()
    await desk.add_issues("rude staff")
    assert desk.partition() == [[*about("leak"), "wet floor"]]
    assert desk.ids()["rude staff"] is None


async def test_a_theme_is_quoted_by_its_most_typical_value_and_not_its_latest(desk):
    await desk.add_issues("late", *LATE, *TORN)
    await desk.group()
    await desk.add_issues("late again")
    theme, _ = (await desk.pipeline.top(NOTES, "issues")).groups
    assert theme.documents == 6
    assert '"late"' in theme.quote
