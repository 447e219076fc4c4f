import json

import pytest

from pipeline import Job, Pipeline, SqlSource, UsageError
from pipeline.groups import forgetting
from pipeline.store.queue.deleting import OF_DOCUMENT, OF_TASK
from pipeline.store.tables import documents, metadata, tasks
from tests.support.helpers import ECHO, Echo, assert_consistent, column, on, run_process, sql

OTHER = Job("other", Echo)
ROWS = [
    {"id": "a", "text": "secret one", "customer": 7},
    {"id": "b", "text": "secret two", "customer": "7"},
    {"id": "c", "text": "public", "customer": 8, "odd": "\0"},
]
# These hold settings, counts and, for removals and bars, an id or its hash.
HOLD_NO_DOCUMENT = """
    jobs versions job_settings redos runs quota_shares budgets cursors batches groupings removals
    barred packs input_files
"""


@pytest.fixture
async def pipe(db_url):
    async with Pipeline(db_url) as opened:
        yield opened


def tables_with(db, word):
    as_text = {
        "pipeline_documents": "SELECT id, text, CAST(fields AS text) FROM pipeline_documents"
    }
    queries = {name: as_text.get(name, f"SELECT * FROM {name}") for name in metadata.tables}
    return [name for name, query in queries.items() if word in str(sql(db, query))]


def test_forget_reaches_every_table_that_can_hold_a_document():
    reached = {
        table.name for table in (documents, tasks, *OF_DOCUMENT, *OF_TASK, *forgetting.TABLES)
    }
    assert set(metadata.tables) - reached == {f"pipeline_{n}" for n in HOLD_NO_DOCUMENT.split()}


async def test_one_person_is_forgotten_in_all_jobs_for_good(pipe, sim, db_url):
    for job in (ECHO, OTHER):
        await pipe.run(job, ROWS, **on(sim))
    person = {"all_jobs": True, "where": {"customer": 7}, "for_good": True}
    planned = await pipe.forget(**person, dry_run=True)
    assert planned.ids == {"echo": ["a", "b"], "other": ["a", "b"]}
    assert (await pipe.run(ECHO, ROWS, **on(sim))).skipped == 3
    assert (await pipe.forget(**person)).forgotten == 4
    again = await pipe.run(ECHO, ROWS, **on(sim))
    assert (again.forgotten_rows, again.documents, again.calls) == (2, 1, 0)
    assert tables_with(db_url, "secret") == []
    assert_consistent(db_url)


async def test_what_is_not_there_stops_forget_unless_that_is_allowed(pipe, sim):
    await pipe.run(ECHO, ROWS, **on(sim))
    for choice, message in [
        ({"ids": ["a", "z"]}, "no document 'z'"),
        ({"where": {"customer": "9"}}, "--missing-ok"),
        ({"where": {"custmer": "7"}, "missing_ok": True}, "no field or column 'custmer'"),
        ({}, "which documents"),
    ]:
        with pytest.raises(UsageError, match=message):
            await pipe.forget(ECHO, **choice)
    assert (await pipe.forget(ECHO, [])).forgotten == 0
    done = await pipe.forget(ids=["a", "z"], all_jobs=True, missing_ok=True, for_good=True)
    assert (done.forgotten, done.missing) == (1, ["z"])
    assert (await pipe.enqueue(OTHER, [("z", "late")])).forgotten_rows == 1


async def test_consumers_learn_of_removals_apart_from_records(pipe, sim, tmp_path):
    async def removed(after):
        await pipe.export(ECHO, removed=True, after=after, output=(out := tmp_path / "out.jsonl"))
        return [(row["id"], row["seq"]) for row in map(json.loads, out.read_text().splitlines())]

    await pipe.run(ECHO, ROWS, **on(sim))
    await pipe.forget(ECHO, "a")
    strict = Job("echo", Echo, checks=[lambda record, text: text != "public"])
    await pipe.revalidate(strict, successes=True)
    assert (await removed(3), await removed(4)) == ([("a", 4), ("c", 5)], [("c", 5)])
    assert [item async for item in pipe.records(ECHO, after=3)] == []
    await pipe.run(ECHO, ROWS[:1], allow_forgotten=True, **on(sim))
    assert await removed(0) == [("c", 5)]


async def test_drop_removes_one_job_with_its_views(pipe, sim, db_url):
    await pipe.run(ECHO, ROWS, mask="email", **on(sim))
    await pipe.run(OTHER, ["kept"], **on(sim))
    planned = await pipe.drop(ECHO, dry_run=True)
    assert (planned.documents, planned.records, planned.views) == (3, 3, ["extracted_echo"])
    with pytest.raises(UsageError, match="--yes"):
        await pipe.drop(ECHO)
    sql(db_url, "CREATE VIEW mine AS SELECT said FROM extracted_echo")
    with pytest.raises(UsageError, match="mine depends on"):
        await pipe.drop(ECHO, yes=True)
    sql(db_url, "DROP VIEW mine")
    await pipe.drop(ECHO, yes=True)
    assert tables_with(db_url, "echo") == ["pipeline_removals"]
    assert column(db_url, "SELECT said FROM extracted_other") == ["kept"]
    assert (await pipe.run(ECHO, ROWS, **on(sim))).succeeded == 3


async def test_consumers_follow_seq_across_a_drop(pipe, sim, tmp_path):
    await pipe.run(ECHO, ROWS, **on(sim))
    await pipe.drop(ECHO, yes=True)
    gone = await pipe.export(ECHO, removed=True, after=3, output=tmp_path / "gone.jsonl")
    assert (gone.records, gone.seq) == (3, 6)
    await pipe.run(ECHO, ROWS[:1], **on(sim))
    assert [(item.id, item.seq) async for item in pipe.records(ECHO, after=3)] == [("a", 7)]


async def test_where_finds_a_person_however_each_input_wrote_the_column(pipe, caplog):
    rows = {
        "padded": {"Customer ID": " 7 "},
        "float": {"customer_id": 7.0},
        "another": {"customer_id": 70},
        "nested": {"customer": {"id": 7}, "id": "b"},
    }
    for name, row in rows.items():
        await pipe.enqueue(Job(name, Echo), [{"id": "a", "text": "secret", **row}])
    found = await pipe.forget(all_jobs=True, where={"customer_id": 7})
    assert list(found.ids) == ["float", "padded"]
    assert "nested has no field or column 'customer_id'" in caplog.text
    assert list((await pipe.forget(all_jobs=True, where={"customer.id": 7})).ids) == ["nested"]


async def test_where_ignores_capitals_and_stops_at_rows_that_it_cannot_check(pipe):
    await pipe.enqueue(ECHO, [{"id": id, "text": id, "email": "Ann@x.org"} for id in "ab"])
    await pipe.enqueue(ECHO, [{"id": "b", "text": "b"}])
    with pytest.raises(UsageError, match="leaves 1 document of echo, such as 'b'"):
        await pipe.forget(ECHO, where={"email": "ann@X.org"})
    done = await pipe.forget(ECHO, where={"email": "ann@X.org"}, missing_ok=True)
    assert done.ids == {"echo": ["a"]}
    await pipe.enqueue(OTHER, [{"id": name, "text": name, "name": name} for name in ("Éva", "ÉVA")])
    with pytest.raises(UsageError, match="'ÉVA', where the value has other capitals"):
        await pipe.forget(OTHER, where={"name": "Éva"})


async def test_a_job_that_lacks_the_column_loses_its_copies_or_stops_forget(pipe):
    await pipe.enqueue(ECHO, ROWS)
    await pipe.enqueue(OTHER, [("a", "secret one"), ("c", "a summary")])
    assert (await pipe.forget(all_jobs=True, where={"customer": 7})).ids["other"] == ["a"]
    with pytest.raises(UsageError, match="1 document of other"):
        await pipe.forget(all_jobs=True, where={"customer": 8})


async def test_rows_dropped_from_the_queue_come_again_from_their_source(pipe, sim, tmp_path):
    sql(shop := tmp_path / "shop.db", "CREATE TABLE t (id integer, text text)")
    source = SqlSource(str(shop), "SELECT * FROM t", "id", look_back=0)

    async def arrive(*ids):
        sql(shop, f"INSERT INTO t VALUES {', '.join(f'({id}, {id})' for id in ids)}")
        await pipe.enqueue(ECHO, source)

    for waves in ([(1, 2)], [(3, 4), (5, 6)]):
        for ids in waves:
            await arrive(*ids)
        await pipe.drop(ECHO, queued=True, yes=True)
        again = await pipe.run(ECHO, source, **on(sim))
    assert sorted(call.document for call in sim.calls) == list("123456")
    assert (again.documents, again.new) == (4, 4)


async def test_dropping_the_queue_puts_documents_back_as_they_were(pipe, sim, db_url):
    sim.respond = lambda call: "no" if call.document == "fails" else {"said": call.document}
    before = [("redone", "r"), ("edited", "e"), ("backfilled", "b"), ("failed", "fails")]
    await pipe.run(ECHO, before, **on(sim))
    state = "SELECT document_id, state, code, task_id FROM pipeline_document_states ORDER BY 1"
    shown = "SELECT document_id, said, extracted_seq FROM extracted_echo ORDER BY 1"
    was = sql(db_url, state), sql(db_url, shown)
    await pipe.enqueue(ECHO, before[:1], redo=True)
    await pipe.enqueue(newer := Job("echo", Echo, instructions="New."), before[2:])
    await pipe.enqueue(newer, [("edited", "secret"), ("new", "secret too")])
    assert (await pipe.drop(ECHO, queued=True, dry_run=True)).documents == 5
    await pipe.drop(ECHO, queued=True, yes=True)
    assert (sql(db_url, state), sql(db_url, shown)) == was
    assert tables_with(db_url, "secret") == []
    assert_consistent(db_url)
    assert (await pipe.run(ECHO, before, **on(sim))).calls == 0


async def test_with_all_jobs_the_first_argument_is_an_id(tmp_path):
    async with Pipeline(db := tmp_path / "pipeline.db") as pipe:
        await pipe.enqueue(ECHO, ROWS)
    done = run_process("forget", "--all-jobs", "a", "c", "--db", db)
    assert done.stdout == "Forgot 2 documents.\necho: a, c\n"
