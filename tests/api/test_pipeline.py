import asyncio

import pytest

import pipeline
from pipeline import Job, Pipeline, SqlSource, UsageError, run
from tests.support.helpers import ECHO, Echo, column, echo, on, rows, sql
from tests.support.simulator import Error

EDITED = Job("echo", Echo, instructions="Edited.")


async def records(pipe, job=ECHO, after=0):
    return {item.id: item async for item in pipe.records(job, after=after)}


def test_the_public_names_are_these_and_no_others():
    assert " ".join(dir(pipeline)) == (
        "Code Computed ContractError ExtractionError Grounded Job Mentions Model "
        "MultipleOutputsError Outcome ParseError Pipeline PipelineError ScriptedModel SideEffect "
        "SqlSource Stopped UsageError extract frame load_job parse_json run"
    )
    assert all(getattr(pipeline, name).__name__ == name for name in pipeline.__all__)
    methods = [name for name in vars(Pipeline) if not name.startswith("_")]
    assert " ".join(methods) == (
        "enqueue work run records status failures replay backfill export group frame show review "
        "resolve revalidate settle forget drop prune probe evaluate top report init"
        " prompt migrate"
    )


async def test_finished_work_is_never_paid_for_again(pipe, sim, db_url):
    async def calls(given, job=ECHO, **options):
        return (await pipe.run(job, given, **on(sim), **options)).calls

    assert await calls(rows(3)) == 3
    assert await calls(rows(3)) == 0
    assert await calls(rows(4)) == 1
    assert await calls([("twin", "text 0"), ("x", "same"), ("y", "same")]) == 1
    assert await calls([("d0", "changed")]) == 1
    assert await calls([("d0", "text 0")]) == 0
    assert await calls(rows(2), EDITED) == 2
    assert await calls(rows(2)) == 0
    assert await calls(rows(2), redo=True) == 2
    found = await records(pipe)
    assert all(item.record == Echo(said=item.text) for item in found.values())
    assert (len(found), len(sim.calls)) == (7, 10)
    assert column(db_url, "SELECT count(*) FROM pipeline_results") == [10]


async def test_run_works_inside_a_running_loop(sim, tmp_path):
    assert run(ECHO, ["a", "b"], db=tmp_path / "p.db", **on(sim)).succeeded == 2


async def test_a_large_re_extraction_needs_a_yes(pipe, sim):
    same_text = [(str(n), "text") for n in range(1001)]
    await pipe.run(ECHO, same_text, **on(sim))
    for attempt in (pipe.enqueue(EDITED, same_text, redo=True), pipe.backfill(EDITED)):
        with pytest.raises(UsageError, match=r"1001 finished.*--yes"):
            await attempt
    assert (await pipe.status(ECHO)).version == ECHO.version
    assert (await pipe.enqueue(EDITED, same_text)).stopped == "needs_yes"
    assert (await pipe.backfill(EDITED, yes=True)).enqueued == 1001


async def test_a_forgotten_model_never_falls_to_local(pipe, sim):
    await pipe.run(ECHO, rows(1), **on(sim))
    with pytest.raises(UsageError, match="--model"):
        await pipe.run(ECHO, rows(2))
    assert (await pipe.status("echo")).documents == 1


async def test_backfill_keeps_old_records_on_show_and_can_be_undone(pipe, sim):
    await pipe.run(ECHO, rows(4), **on(sim))
    estimate = await pipe.backfill(EDITED, dry_run=True, price=(1, 1))
    assert (estimate.enqueued, estimate.calls, (await pipe.status(ECHO)).queued) == (4, 4, 0)
    assert estimate.cost == pytest.approx(
        (estimate.input_tokens + estimate.output_tokens) / 1e6, 0.05
    )
    assert (await pipe.backfill(EDITED, made_by="openai:other")).enqueued == 0
    assert (await pipe.backfill(EDITED, until="2020-01-01")).enqueued == 0
    assert (await pipe.backfill(EDITED, made_by="openai:sim", limit=3)).enqueued == 3
    assert {item.job_version for item in (await records(pipe)).values()} == {ECHO.version}
    assert (await pipe.work(ECHO, **on(sim))).stopped == "other_version"

    await pipe.enqueue(EDITED, [("fresh", "fresh")])
    await pipe.work(EDITED, concurrency=1, **on(sim))
    assert sim.calls[4].document == "fresh"
    assert list(await records(pipe, after=4)) == ["fresh", "d0", "d1", "d2"]

    assert (await pipe.backfill(ECHO)).enqueued == 1
    versions = {id: item.job_version for id, item in (await records(pipe)).items()}
    assert versions == dict.fromkeys(["d0", "d1", "d2", "d3"], ECHO.version) | {
        "fresh": EDITED.version
    }


async def test_replay_takes_one_group_and_leaves_the_rest_of_the_queue(pipe, sim, db_url):
    bad = {"text 1": {"said": 1}, "text 2": {"said": 2}, "text 3": "prose"}
    sim.respond = lambda call: bad.get(call.document) or echo(call)
    await pipe.run(ECHO, rows(4), **on(sim))
    groups = [(group.code, group.field, group.count) for group in await pipe.failures(ECHO)]
    assert groups == [("schema_violation", "/said", 2), ("no_json", None, 1)]

    await pipe.enqueue(ECHO, [("later", "later")])
    sim.respond = echo
    summary = await pipe.replay(
        ECHO, code="schema_violation", **on(sim) | {"model": "openai:other"}
    )
    assert (summary.succeeded, summary.calls, summary.stopped) == (2, 2, None)
    parents = """SELECT parent.reason FROM pipeline_attempts child
        JOIN pipeline_attempts parent ON parent.id = child.parent_id
        WHERE child.reason = 'replay'"""
    assert column(db_url, parents) == ["repair", "repair"]


async def test_replaying_a_long_document_calls_only_for_its_failed_chunk(pipe, sim):
    job = Job("long", list[str], chunk_size=300)
    text = "".join(f"Sentence number {n} is here. " for n in range(60))
    sim.respond = lambda call: "no" if "number 0 " in call.document else [call.document[:20]]
    first = await pipe.run(job, [text], **on(sim))
    assert (first.failed, await records(pipe, job)) == (1, {})
    sim.respond = lambda call: [call.document[:20]]
    again = await pipe.replay(job, **on(sim))
    [item] = (await records(pipe, job)).values()
    assert (again.calls, len(item.record)) == (1, first.calls - 1)


async def test_an_interrupted_round_goes_on_from_its_stored_attempts(pipe, sim):
    sim.script({"said": 1}, Error(401))
    assert (await pipe.run(ECHO, ["hello"], **on(sim))).stopped == "bad_key"
    assert (await pipe.work(ECHO, **on(sim))).succeeded == 1
    assert sim.calls[2].body == sim.calls[1].body


async def test_a_consumer_misses_nothing_while_several_workers_commit(pipe, sim, db_url):
    await pipe.enqueue(ECHO, rows(600))

    async def work():
        async with Pipeline(db_url) as own:
            await own.work(ECHO, concurrency=8, **on(sim))

    workers, seen, after = asyncio.gather(work(), work(), work()), [], 0
    while True:
        was_done = workers.done()
        async for item in pipe.records("echo", after=after):
            seen.append(item.id)
            after = item.seq
        if was_done:
            break
    await workers
    assert len(seen) == len(set(seen)) == len(sim.calls) == 600


async def test_a_sql_source_is_read_on_from_where_it_was(pipe, sim, db_url):
    sql(db_url, "CREATE TABLE reviews (id int, body text, changed int)")
    sql(db_url, "INSERT INTO reviews VALUES (1, 'one', 10), (2, 'two', 5000)")
    source = SqlSource(db_url, "SELECT * FROM reviews", "changed")
    assert (await pipe.run(ECHO, source, **on(sim))).calls == 2
    sql(db_url, "INSERT INTO reviews VALUES (3, 'late', 4990), (4, 'tied', 5000)")
    second = await pipe.run(ECHO, source, **on(sim))
    assert (second.documents, second.calls) == (2, 2)
    assert (await pipe.run(ECHO, source, redo=True, **on(sim))).calls == 4


async def test_an_old_record_gets_no_default_for_a_new_field(pipe, sim):
    class Wider(Echo):
        is_urgent: bool = False

    await pipe.run(ECHO, rows(1), **on(sim))
    assert (await records(pipe, Job("echo", Wider)))["d0"].record == {"said": "text 0"}
    assert (await records(pipe, EDITED))["d0"].record == Echo(said="text 0")


async def test_a_misspelt_option_is_named(pipe):
    with pytest.raises(UsageError, match="concurency"):
        await pipe.work(ECHO, model="openai:x", concurency=3)


@pytest.mark.parametrize("items", [[1] * 100_001, ["x" * 100] * 20_000], ids=["values", "length"])
async def test_a_reply_past_the_limits_is_refused_unread_and_not_repaired(sim, items):
    sim.script({"said": items})
    outcome = await pipeline.extract(ECHO, "text", **on(sim))
    assert (outcome.error.code, len(sim.calls)) == ("reply_too_large", 1)
