"""What a query reads does not grow with the rest of the database, whatever its statistics."""

import re
from contextlib import contextmanager

import pytest
from sqlalchemy import Engine, event

from pipeline import Job, Pipeline, UsageError
from tests.support.helpers import ECHO, Echo, assert_consistent, column, on, rows, sql
from tests.support.processes import wait_until

EDITED = Job("echo", Echo, instructions="Edited.")


@contextmanager
def statements():
    seen = []

    def note(connection, cursor, statement, *_):
        seen.append(statement)

    event.listen(Engine, "before_cursor_execute", note)
    try:
        yield seen
    finally:
        event.remove(Engine, "before_cursor_execute", note)


def entries_read(db):
    """A connection reports its counts as it ends."""
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    wait_until(lambda: not column(db, f"SELECT pid {others}"))
    return column(db, "SELECT sum(idx_tup_read) FROM pg_stat_user_indexes")[0]


async def test_a_job_that_the_statistics_do_not_know_is_claimed_by_its_index(sim, postgres_url):
    sql(postgres_url, "ALTER TABLE pipeline_tasks SET (autovacuum_enabled = off)")
    new = Job("new", Echo)
    async with Pipeline(postgres_url) as pipeline:
        await pipeline.enqueue(ECHO, rows(3000))
        sql(postgres_url, "ANALYZE")
        await pipeline.enqueue(new, rows(2000))
    before = entries_read(postgres_url)
    async with Pipeline(postgres_url) as pipeline:
        assert (await pipeline.work(new, limit=10, concurrency=1, **on(sim))).succeeded == 10
    assert entries_read(postgres_url) - before < 2000


async def test_a_view_finds_a_day_or_a_columns_value_by_an_index(db_url):
    documents = [
        row | {"day": f"{2000 + n // 12}-{1 + n % 12:02}-01", "shop": n, "town": f"town {n}"}
        for n, row in enumerate(rows(2000))
    ]
    documents[0]["town"] = " ".join(str(n * n) for n in range(9000))
    async with Pipeline(db_url) as pipeline:
        await pipeline.enqueue(ECHO, documents, date_field="day", column=["shop", "town"])
        await pipeline.enqueue(Job("other", Echo), [rows(1)[0] | {"shop": "x"}], column="shop")
    sql(
        db_url,
        "INSERT INTO pipeline_records (job, document_id, result_id, seq) "
        "SELECT job, id, task_id, task_id FROM pipeline_documents",
    )
    sql(
        db_url,
        "INSERT INTO pipeline_results (task_id, round, job, job_version, created_at, record, "
        "warnings, spans) SELECT task_id, 1, job, '', created_at, '{}', '[]', '[]' "
        "FROM pipeline_documents",
    )
    explain = "EXPLAIN QUERY PLAN"
    if db_url.startswith("postgres"):
        explain = "EXPLAIN"
        sql(db_url, "ANALYZE")
    for condition in (
        "document_date BETWEEN '2003-01-01' AND '2003-01-07'",
        "shop = 36",
        "town = 'town 36'",
    ):
        query = f"SELECT document_id FROM extracted_echo WHERE {condition}"
        assert column(db_url, query) == ["d36"]
        plan = str(sql(db_url, f"{explain} {query}"))
        assert re.search("pipeline_documents_(day|by_)", plan)
        assert not re.search(r"SCAN|Seq Scan|\(job=\?\)", plan)


@pytest.mark.parametrize("rework", ["backfill", "redo", "new texts"])
async def test_dropping_waiting_work_takes_a_few_statements_a_page(sim, db_url, rework):
    async with Pipeline(db_url) as pipeline:
        await pipeline.run(ECHO, rows(80), pack=40, **on(sim))
        if rework == "new texts":
            await pipeline.enqueue(ECHO, [row | {"text": "New."} for row in rows(80)])
        else:
            await pipeline.backfill(ECHO if rework == "redo" else EDITED, redo=rework == "redo")
        with statements() as seen:
            assert (await pipeline.drop("echo", queued=True, yes=True)).documents == 80
    assert len(seen) < 80
    assert column(db_url, "SELECT succeeded FROM pipeline_jobs") == [80]
    assert set(column(db_url, "SELECT text FROM pipeline_documents")) == {
        r["text"] for r in rows(80)
    }
    assert_consistent(db_url)


async def test_more_fields_than_a_view_can_have_get_a_sentence(db_url):
    job = Job("wide", {"properties": {f"f{n}": {"type": "string"} for n in range(2001)}})
    async with Pipeline(db_url) as pipeline:
        with pytest.raises(UsageError, match=r"allows (1,600|2,000): put fields into nested"):
            await pipeline.enqueue(job, rows(1))
