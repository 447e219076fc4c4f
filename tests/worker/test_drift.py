"""A provider puts another model behind a name, or takes the model away."""

import json
from datetime import UTC, datetime
from itertools import count

import pytest
from typer.testing import CliRunner

from pipeline import Job, Pipeline, Stopped, extract
from pipeline.cli import app
from pipeline.worker.drift import ServedNames
from tests.support.helpers import ECHO, Echo, assert_consistent, column, flags, on, rows, sql
from tests.support.simulator import Error

WIRES = ["openai", "anthropic", "gemini"]


@pytest.fixture(autouse=True)
def keys(no_outside_settings, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.setenv(name, "for-the-simulator")


@pytest.fixture
def db(migrated_sqlite, tmp_path):
    (path := tmp_path / "p.db").write_bytes(migrated_sqlite.read_bytes())
    return path


@pytest.fixture
async def pipe(db):
    async with Pipeline(db) as opened:
        yield opened
    assert_consistent(db)


@pytest.fixture
def night(sim):
    """Runs new documents, which `served` answers. Returns the summary's change as a pair."""
    starts = count(0, 100)

    async def run(pipe, served, documents=2, **options):
        sim.served_as["sim"] = served
        summary = await pipe.run(ECHO, rows(documents, next(starts)), **on(sim) | options)
        assert summary.succeeded == documents
        return pair(summary.served_model_changed)

    return run


def pair(change):
    return change and (change["from"], change["to"])


def events(caplog, event):
    return [r.data for r in caplog.records if getattr(r, "data", {}).get("event") == event]


async def test_the_run_that_meets_a_change_says_so_and_the_status_keeps_it(db_url, night, caplog):
    async with Pipeline(db_url) as pipe:
        assert await night(pipe, "may") is None
        assert (await pipe.status(ECHO)).served_model_changed is None
        began = datetime.now(UTC)
        assert await night(pipe, "june") == ("may", "june")
        assert await night(pipe, "june") is None
        change = (await pipe.status(ECHO)).served_model_changed
    assert pair(change) == ("may", "june") and began < change["at"] < datetime.now(UTC)
    [logged] = events(caplog, "served_model_changed")
    assert logged == {"event": logged["event"], "job": "echo", "model": "openai:sim", **change}


@pytest.mark.parametrize(
    ("wire", "way"),
    [("openai", {"pack": 4}), ("gemini", {}), *((wire, {"batch": True}) for wire in WIRES)],
)
async def test_it_is_noticed_however_the_calls_go(pipe, sim, night, wire, way):
    options = on(sim, wire) | way
    assert await night(pipe, "may", 4, **options) is None
    assert await night(pipe, "june", 4, **options) == ("may", "june")


async def test_mixed_replies_within_a_run_are_one_change(pipe, night, caplog):
    names = iter(["may", "may", "june", "may", "june", "may", "june", "june"])
    assert await night(pipe, lambda call: next(names), 8, concurrency=1) == ("may", "june")
    assert len(events(caplog, "served_model_changed")) == 1
    assert [await night(pipe, name) for name in ("may", "june", "july")] == [
        None,
        None,
        ("june", "july"),
    ]


async def test_a_rollback_is_a_change_but_taking_turns_is_not(pipe, night):
    changes = [await night(pipe, name, 1) for name in "ababa"]
    assert changes == [None, ("a", "b"), ("b", "a"), None, None]


@pytest.mark.parametrize(("days_of_use", "replaced"), [(1, None), (8, "b")])
def test_a_name_that_took_turns_is_news_again_after_a_week_of_use(days_of_use, replaced):
    names = ServedNames()
    for name in "abab":
        names.note(name, ())
    for month in range(1, days_of_use + 1):
        names.begin(f"2030-{month:02}-01")
        names.note("b", ())
    assert names.note("a", ()) == replaced


async def test_a_fallback_or_another_model_is_no_change(pipe, sim, night):
    await night(pipe, "may")
    assert await night(pipe, "may", model="openai:other") is None
    sim.script("No.", "No.")
    assert await night(pipe, "may", 1, model=["openai:sim", "openai:big"]) is None
    assert sim.calls[-1].model == "big"
    assert await night(pipe, "may") is None
    assert (await pipe.status(ECHO)).served_model_changed is None


async def test_records_from_before_an_upgrade_count_as_the_earlier_answers(db_url, night):
    async with Pipeline(db_url) as pipe:
        await night(pipe, "may")
        sql(db_url, "DELETE FROM pipeline_job_settings WHERE name = 'served_names'")
        assert await night(pipe, "june") == ("may", "june")


async def test_a_backfill_chooses_by_the_served_name_also_through_refills(db_url, sim, night):
    async with Pipeline(db_url) as pipe:
        await night(pipe, "may", 3)
        await night(pipe, "june", 2)
        for instructions in ("One.", "Two."):
            job = Job("echo", Echo, instructions=instructions)
            assert (await pipe.backfill(job, keep=True)).refilled == 5
        assert (await pipe.backfill(job, made_by="july", redo=True)).enqueued == 0
        await pipe.backfill(job, made_by="june", redo=True)
        sim.calls.clear()
        await pipe.work(job, **on(sim))
    assert sorted(call.document for call in sim.calls) == ["text 100", "text 101"]


def test_the_command_line_shows_a_change(sim, db, tmp_path):
    def command(*arguments):
        result = CliRunner().invoke(app, [*map(str, arguments), "--db", str(db)])
        assert result.exit_code == 0, result.output
        return result.stdout

    def run(served):
        sim.served_as["sim"], sim.respond = served, None
        (path := tmp_path / f"{served}.txt").write_text(served)
        return command("run", "feedback", path, *flags(sim))

    metric = 'pipeline_served_model_changed_timestamp_seconds{from="%s",job="feedback",to="%s"} '
    assert "served" not in run("may")
    assert metric % ("none", "none") + "0.0" in command("status", "--format", "prometheus")
    assert "The served model changed from may to june at 20" in run("june")
    assert "changed from may to june" in command("status")
    change = json.loads(command("status", "feedback", "--json"))["served_model_changed"]
    assert list(change) == ["from", "to", "at"]
    assert metric % ("may", "june") + "1." in command("status", "--format", "prometheus")


@pytest.mark.parametrize("way", [{}, {"pack": 3}, {"batch": True}], ids=str)
@pytest.mark.parametrize("wire", WIRES)
async def test_a_retired_model_gives_way_to_its_fallback(pipe, db, sim, caplog, wire, way):
    sim.retired.add("old")
    options = on(sim, wire) | way | {"model": [f"{wire}:old", f"{wire}:new"]}
    summary = await pipe.run(ECHO, rows(6), **options)
    assert (summary.succeeded, summary.stopped) == (6, None)
    assert (summary.retired_models, summary.served_model_changed) == ([f"{wire}:old"], None)
    assert len(events(caplog, "model_retired")) == 1
    assert set(column(db, "SELECT model FROM pipeline_results")) == {f"{wire}:new"}
    assert sum(call.model == "old" and not call.in_batch for call in sim.calls) <= 2


@pytest.mark.parametrize("wire", ["openai", "anthropic"])
async def test_batches_on_a_schedule_get_past_a_retired_model(pipe, sim, wire):
    sim.retired.add("old")
    options = on(sim, wire) | {"model": [f"{wire}:old", f"{wire}:new"], "batch": True}
    done = [await pipe.run(ECHO, rows(3), no_wait=True, **options) for _ in range(3)]
    assert [each.stopped for each in done] == ["batches_pending", "batches_pending", None]
    assert done[-1].succeeded == 3


async def test_a_model_may_be_retired_while_calls_are_under_way(pipe, sim):
    def respond(call):
        if len(sim.calls) >= 10:
            sim.retired.add("old")
        return {"said": call.document}

    sim.respond = respond
    options = on(sim, "anthropic") | {"model": ["anthropic:old", "anthropic:new"]}
    summary = await pipe.run(ECHO, rows(40), concurrency=8, **options)
    assert (summary.succeeded, summary.retired_models) == (40, ["anthropic:old"])
    assert sum(call.status == 200 for call in sim.calls) == 40


async def test_a_document_that_its_fallback_fails_is_not_sent_back(sim):
    sim.retired.add("old")
    sim.respond = lambda call: "No."
    outcome = await extract(ECHO, "a", **on(sim) | {"model": ["openai:old", "openai:new"]})
    assert outcome.error.code == "no_json"
    assert [call.model for call in sim.calls].count("old") == 1


async def test_one_documents_error_retires_nothing(pipe, sim):
    gone = Error(400, "The model you asked about is no longer available.")
    sim.respond = lambda call: gone if call.document == "text 0" else {"said": "a"}
    summary = await pipe.run(ECHO, rows(3), **on(sim) | {"model": ["openai:a", "openai:b"]})
    assert (summary.succeeded, summary.failed, summary.retired_models) == (2, 1, [])


async def test_with_no_model_left_the_run_stops(pipe, sim):
    sim.retired |= {"old", "older"}
    options = on(sim, "gemini") | {"model": ["gemini:old", "gemini:older"]}
    for batch in (False, True):
        summary = await pipe.run(ECHO, rows(2), batch=batch, **options)
        assert (summary.stopped, summary.remaining, summary.failed) == ("unknown_model", 2, 0)
    with pytest.raises(Stopped, match="that it is not retired"):
        await extract(ECHO, "a", **options)
