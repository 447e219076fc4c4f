"""The tables follow the source: every row counted once, none missed, none stale."""

import pytest

from pipeline import Job, SqlSource
from pipeline.errors import UsageError
from pipeline.extraction.hashing import text_hash
from tests.support.helpers import ECHO, Echo, column, on, sql


def table(path, rows, header="id,text"):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes("\n".join([header, *rows, ""]).encode())
    return path


def numbered(path, word, ids=range(10)):
    return table(path, [f"{id},{word} {id}" for id in ids])


async def shown(pipe):
    return {item.id: item.record["said"] async for item in pipe.records("echo")}


async def test_equal_rows_are_documents_that_share_a_call(pipe, sim):
    rows = ["Good"] * 300 + ["Bad"]
    first = await pipe.run(ECHO, rows, **on(sim))
    assert (first.documents, first.succeeded, first.calls) == (301, 301, 2)
    again = await pipe.run(ECHO, [*reversed(rows), "Good"], **on(sim))
    assert (again.new, again.calls, len(await shown(pipe))) == (1, 0, 302)


async def test_a_row_without_an_id_is_known_by_its_date(pipe, tmp_path, db_url):
    march = ["2026-03-02,It leaks", ",It leaks", "2026-03-10,It leaks", "2026-03-10,It leaks"]
    path = table(tmp_path / "march.csv", march, "date,text")
    assert (await pipe.enqueue(ECHO, path)).new == 4
    assert (await pipe.enqueue(ECHO, path, date_field="date")).new == 0
    # The flag is forgotten, the order changes, and the window moves on.
    table(path, ["2026-03-17,It leaks", *march[:0:-1]], "date,text")
    later = await pipe.enqueue(ECHO, path)
    assert (later.new, later.missing) == (1, 1)
    dates = column(db_url, "SELECT CAST(columns AS text) FROM pipeline_documents")
    assert [str(dates).count(day) for day in ("03-02", "03-10", "03-17", "null")] == [1, 2, 1, 1]


@pytest.mark.parametrize("with_ids", [True, False])
async def test_line_ends_and_trailing_space_are_no_change(pipe, sim, with_ids):
    for text, calls in (("one\r\ntwo ", 1), ("one\ntwo", 0), ("one \ntwo\n", 0)):
        done = await pipe.run(ECHO, [("a", text) if with_ids else text], **on(sim))
        assert (done.calls, done.new, done.replaced) == (calls, calls, 0)


async def test_a_forgotten_context_flag_costs_nothing(pipe, sim):
    rows = [{"id": "a", "text": "fine", "stars": 5}]
    await pipe.run(ECHO, rows, context_field="stars", **on(sim))
    assert (await pipe.run(ECHO, rows, **on(sim))).calls == 0
    assert (await pipe.enqueue(ECHO, [("b", "an input without the column")])).new == 1
    assert (await pipe.enqueue(ECHO, rows, context_field="none")).replaced == 1
    assert (await pipe.enqueue(ECHO, rows)).replaced == 0


async def test_ids_that_clash_between_origins_stop_the_command(pipe, tmp_path):
    january = numbered(tmp_path / "01" / "export.csv", "kettle")
    february = numbered(tmp_path / "02" / "export.csv", "lamp")
    with pytest.raises(UsageError, match=r"--id-prefix.*--yes"):
        await pipe.enqueue(ECHO, [january, february], id_prefix="{file}-")
    await pipe.enqueue(ECHO, january)
    with pytest.raises(UsageError, match=r"10 documents.*--id-prefix.*--yes"):
        await pipe.enqueue(ECHO, february)
    assert (await pipe.enqueue(ECHO, february, id_prefix="{path}-")).new == 10
    again = table(tmp_path / "again.csv", ["0,edited", "1,kettle 1", "2,kettle 2"])
    assert (await pipe.enqueue(ECHO, again)).replaced == 1
    assert (await pipe.enqueue(ECHO, february, yes=True)).replaced == 10
    assert (await pipe.enqueue(ECHO, numbered(february, "its own edit"))).replaced == 10
    assert (await pipe.enqueue(ECHO, [("1", "from Python")])).replaced == 1


async def test_sync_withdraws_what_its_origin_has_lost(pipe, sim, tmp_path):
    path = numbered(tmp_path / "a.csv", "text")
    await pipe.run(ECHO, [path, numbered(tmp_path / "b.csv", "text", [10])], **on(sim))
    kept = await pipe.enqueue(ECHO, numbered(path, "text", range(9)))
    assert (kept.missing, kept.withdrawn, len(await shown(pipe))) == (1, 0, 11)
    assert (await pipe.enqueue(ECHO, path, sync=True, dry_run=True)).withdrawn == 1
    assert (await pipe.enqueue(ECHO, path, sync=True)).withdrawn == 1
    assert (await pipe.enqueue(ECHO, numbered(path, "text", range(8)))).withdrawn == 1
    with pytest.raises(UsageError, match=r"6 of the job's 9 documents.*--yes"):
        await pipe.enqueue(ECHO, numbered(path, "text", range(2)))
    assert (await pipe.enqueue(ECHO, path, sync=False)).missing == 6
    assert (await pipe.enqueue(ECHO, path, sync=True, yes=True)).withdrawn == 6
    assert set(await shown(pipe)) == {"0", "1", "10"}
    back = await pipe.run(ECHO, numbered(path, "text"), **on(sim))
    assert (back.calls, len(await shown(pipe))) == (0, 11)


async def test_a_row_that_cannot_be_read_is_not_gone(pipe, tmp_path):
    path = numbered(tmp_path / "a.csv", "text")
    await pipe.enqueue(ECHO, path, sync=True)
    path.write_text(path.read_text().replace("text 3", "too,many,cells"))
    done = await pipe.enqueue(ECHO, path)
    assert (done.bad_rows, done.missing, done.withdrawn) == (1, 1, 0)


async def test_sync_follows_a_folder(pipe, sim, tmp_path):
    folder = numbered(tmp_path / "in" / "tickets.csv", "text").parent
    (folder / "note.txt").write_text("a note")
    assert (await pipe.run(ECHO, folder, sync=True, **on(sim))).succeeded == 11
    (folder / "note.txt").unlink()
    assert (await pipe.enqueue(ECHO, folder)).withdrawn == 1
    (folder / "tickets.csv").unlink()
    with pytest.raises(UsageError, match="--id-prefix"):
        await pipe.enqueue(ECHO, numbered(folder / "next.csv", "another").parent)
    numbered(folder / "next.csv", "text", range(9))
    assert (await pipe.enqueue(ECHO, folder)).withdrawn == 1


@pytest.fixture
def tickets(db_url):
    sql(db_url, "CREATE TABLE tickets (id integer, body text, shop text, changed bigint)")
    values = ", ".join(f"({n}, 'text {n}', 'north', {n * 5000})" for n in range(10))
    sql(db_url, f"INSERT INTO tickets VALUES {values}")
    return SqlSource(db_url, "SELECT * FROM tickets", "changed")


async def test_sync_finds_deletions_behind_a_cursor(pipe, sim, db_url, tickets):
    await pipe.run(ECHO, tickets, **on(sim))
    sql(db_url, "DELETE FROM tickets WHERE id = 2")
    for _ in range(2):
        assert (await pipe.enqueue(ECHO, tickets)).missing == 1
    sql(db_url, "DELETE FROM tickets WHERE id = 3")
    done = await pipe.enqueue(ECHO, tickets, sync=True)
    assert (done.documents, done.missing, done.withdrawn) == (0, 0, 2)
    sql(db_url, "INSERT INTO tickets VALUES (2, 'text 2', 'north', 10000)")
    assert (await pipe.run(ECHO, tickets, **on(sim))).calls == 0
    assert set(await shown(pipe)) == set("012456789")


async def test_a_new_column_reaches_every_row_with_no_call(pipe, sim, db_url, tickets):
    await pipe.run(ECHO, tickets, **on(sim))
    edited = Job("echo", Echo, instructions="Another version, which awaits a backfill.")
    assert (await pipe.run(edited, tickets, column="shop", **on(sim))).calls == 0
    assert column(db_url, "SELECT shop FROM extracted_echo") == ["north"] * 10


async def test_a_forgotten_column_flag_leaves_no_stale_value(pipe, sim, db_url, tickets):
    await pipe.run(ECHO, tickets, column="shop", **on(sim))
    sql(db_url, "UPDATE tickets SET shop = 'south', changed = 1 WHERE id = 3")
    assert (await pipe.enqueue(ECHO, tickets)).documents == 1
    assert column(db_url, "SELECT document_id FROM extracted_echo WHERE shop = 'south'") == ["3"]


async def test_rows_that_wait_behind_a_cursor_follow_an_edit_of_the_job(pipe, sim, tickets):
    await pipe.run(ECHO, tickets, limit=4, **on(sim))
    edited = Job("echo", Echo, instructions="Another version.")
    assert (await pipe.run(edited, tickets, **on(sim))).calls == 6
    assert len(await shown(pipe)) == 10
    assert (await pipe.enqueue(edited, tickets)).documents == 0


async def test_dropped_work_is_read_again(pipe, tickets):
    await pipe.enqueue(ECHO, tickets)
    await pipe.drop(ECHO, queued=True, yes=True)
    assert (await pipe.enqueue(ECHO, tickets)).new == 10


async def test_an_empty_input_leaves_the_output_alone(pipe, sim, tmp_path):
    output = table(tmp_path / "out.csv", ["1,last night's"])
    for name, content in (("a.csv", ""), ("b.jsonl", "\n"), ("c.xlsx", ""), ("d.mbox", "")):
        (tmp_path / name).write_text(content)
        with pytest.raises(UsageError, match="is empty"):
            await pipe.run(ECHO, tmp_path / name, output=output, **on(sim))
    assert "last night's" in output.read_text()


async def test_a_file_with_no_date_counts_on_the_day_of_enqueueing(pipe, sim, tmp_path):
    rows = ["1,dated,2020-01-01", "2,left empty,"]
    folder = table(tmp_path / "in" / "a.csv", rows, "id,text,day").parent
    (folder / "note.txt").write_text("a note")
    (folder / "undated.eml").write_text("From: a@example.com\nSubject: Hi\n\nA mail")
    await pipe.run(ECHO, folder, date_field="day", **on(sim))
    top = await pipe.top(ECHO, "said", period="week")
    assert (top.documents, top.dated_by_enqueueing, top.undated) == (2, 2, 1)


async def test_a_forgotten_row_stays_out_under_its_new_key(pipe, tmp_path):
    path = table(tmp_path / "a.csv", [f"2026-03-02,{text}" for text in "abc"], "date,text")
    await pipe.enqueue(ECHO, path)
    await pipe.forget(ECHO, text_hash("a"), for_good=True)
    await pipe.enqueue(ECHO, path, date_field="date")
    await pipe.forget(ECHO, text_hash("b"))
    again = await pipe.enqueue(ECHO, path)
    assert (again.documents, again.new, again.forgotten_rows) == (1, 0, 2)
