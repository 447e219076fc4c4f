"""PostgreSQL as people have it: its addresses, schemas, roles, readers and distance."""

import json
import uuid
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import psycopg
import pytest
from sqlalchemy import Engine, event, make_url

from pipeline import Job, Pipeline, SqlSource, Stopped, UsageError, run
from pipeline.store import database
from pipeline.store.database import Database
from pipeline.store.engine.address import describe, postgres_parameters, sqlite_path
from pipeline.store.engine.dialect import HOLD_BACK
from tests.support.helpers import ECHO, Echo, column, on, rows, sql
from tests.support.postgres import free_port
from tests.support.processes import wait_until
from tests.support.proxy import far_away


async def open_and_close(db, **options):
    async with Pipeline(db, **options) as pipeline:
        await pipeline.status()


async def test_what_psql_takes_works(postgres_url):
    url = make_url(postgres_url)
    for address in (
        f"{postgres_url}?channel_binding=disable&keepalives=1&gssencmode=disable&connect_timeout=0",
        f"{postgres_url.replace('@', f'@127.0.0.1:{free_port()},')}?target_session_attrs=primary",
        f"{postgres_url.replace('postgresql:', 'postgresql+asyncpg:')}?search_path=public",
        psycopg.conninfo.make_conninfo(postgres_url),
    ):
        await open_and_close(address)
        assert url.database in describe(address)


@pytest.mark.parametrize("query", ["pgbouncer=true", "sslmode=nonsense", "connect_timeout=soon"])
async def test_what_psql_refuses_gets_one_sentence(postgres_url, query):
    with pytest.raises(UsageError, match=query.partition("=")[0]) as caught:
        await open_and_close(f"{postgres_url}?{query}")
    assert "\n" not in str(caught.value)


def test_a_password_is_read_as_released_and_never_shown():
    assert postgres_parameters("postgres://ann:a/b?c%40@db/app")["password"] == "a/b?c@"
    assert describe("host=db password='a b' dbname=app user=ann") == "postgresql://ann@db/app"
    for address in ("host=db password=a hunter2", "postgresql://ann:a@hunter2@db/app"):
        with pytest.raises(UsageError) as caught:
            describe(address)
        assert "hunter2" not in str(caught.value)
    assert sqlite_path("year=2026.db").name == "year=2026.db"


async def test_a_latin1_database_is_refused(postgres):
    name = f"test_{uuid.uuid4().hex}"
    sql(postgres.url, f"CREATE DATABASE {name} ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    url = make_url(postgres.url).set(database=name).render_as_string(hide_password=False)
    with pytest.raises(UsageError, match=r"LATIN1.*UTF8"):
        await open_and_close(url)
    postgres.drop_database(url)


def test_each_schema_is_a_pipeline_of_its_own(sim, postgres_url, tmp_path):
    for count, schema in enumerate([None, 'Team "A"'], 1):
        assert run(ECHO, rows(count), db=postgres_url, schema=schema, **on(sim)).succeeded == count
    assert column(postgres_url, 'SELECT count(*) FROM "Team ""A""".extracted_echo') == [2]
    assert column(postgres_url, "SELECT count(*) FROM extracted_echo") == [1]
    with pytest.raises(UsageError, match="--schema is for PostgreSQL"):
        run(ECHO, rows(1), db=tmp_path / "p.db", schema="a", **on(sim))


async def test_a_statement_timeout_is_named(postgres_url, monkeypatch):
    monkeypatch.setitem(database._PATIENCE_SECONDS, "timed_out", 0.1)
    await open_and_close(postgres_url)
    async with Database(f"{postgres_url}?statement_timeout=300") as opened:
        with pytest.raises(Stopped, match="statement_timeout"):
            await opened.for_session(True, bool).write(lambda tx: tx.sql("SELECT pg_sleep(5)"))


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_sources_that_differ_in_options_have_a_cursor_each(sim, postgres_url, tmp_path, order):
    db, sources = tmp_path / "p.db", []
    for schema, numbers in (("a", "5000), (9000"), ("b", "1")):
        sql(postgres_url, f"CREATE SCHEMA {schema}")
        sql(postgres_url, f"CREATE TABLE {schema}.notes (id) AS VALUES ({numbers})")
        url = f"{postgres_url}?options={quote(f'-c search_path={schema}')}"
        sources.append(SqlSource(url, "SELECT id, 'a' AS text FROM notes", "id"))
    assert run(ECHO, sources[0], db=db, **on(sim)).documents == 2
    summaries = {at: run(ECHO, sources[at], db=db, **on(sim)) for at in order}
    assert (summaries[0].documents, summaries[1].new) == (0, 1)


def test_a_long_reader_holds_up_only_the_edited_job(sim, postgres_url, caplog):
    run(ECHO, rows(1), db=postgres_url, **on(sim))
    edited = Job("echo", {"properties": {"said": {"type": "string"}, "more": {"type": "string"}}})
    with ThreadPoolExecutor(1) as thread, psycopg.connect(postgres_url) as reader:
        reader.execute("SELECT * FROM extracted_echo")
        editing = thread.submit(run, edited, rows(1), db=postgres_url, **on(sim))
        wait_until(lambda: "another program is reading" in caplog.text)
        assert run(ECHO, rows(2), db=postgres_url, **on(sim)).succeeded == 1
    assert editing.result().succeeded == 1
    assert "more" in json.dumps(column(postgres_url, "SELECT to_json(e) FROM extracted_echo e"))


def test_a_deadline_of_nothing_ends_the_wait_for_a_reader(sim, postgres_url, monkeypatch):
    monkeypatch.setattr("pipeline.store.database._HURRIED_SECONDS", 0)
    run(ECHO, rows(1), db=postgres_url, **on(sim))
    edited = Job("echo", {"properties": {"more": {"type": "string"}}})
    with ThreadPoolExecutor(1) as thread, psycopg.connect(postgres_url) as reader:
        reader.execute("SELECT * FROM extracted_echo")
        editing = thread.submit(run, edited, rows(1), db=postgres_url, deadline=0, **on(sim))
        assert "another program is reading" in str(editing.exception(30))


def test_a_far_database_gets_every_record(sim, postgres_url):
    run(ECHO, rows(1), db=postgres_url, **on(sim))
    with far_away(postgres_url, 0.012) as far:
        assert run(ECHO, rows(25), db=far, concurrency=4, **on(sim)).succeeded == 24
    assert len(sim.calls) == 25


async def test_a_claim_and_a_commit_each_wait_for_the_server_four_times(sim, postgres_url):
    transactions = defaultdict(list)

    def note(connection, cursor, statement, values, context, _):
        transactions[connection].append((statement, HOLD_BACK not in context.execution_options))

    def most_round_trips(words):
        return max(
            sum(waits for _, waits in statements)
            for statements in transactions.values()
            if any(words in statement for statement, _ in statements)
        )

    async with Pipeline(postgres_url) as pipeline:
        await pipeline.enqueue(ECHO, rows(30))
        event.listen(Engine, "before_cursor_execute", note)
        try:
            assert (await pipeline.work(ECHO, concurrency=4, **on(sim))).succeeded == 30
        finally:
            event.remove(Engine, "before_cursor_execute", note)
    assert most_round_trips("INSERT INTO pipeline_results") == 4
    # A look for expired leases, which is rare, adds one to a claim.
    assert most_round_trips("DISTINCT ON") == 4 + 1


async def test_idle_jobs_cost_a_worker_no_statements(sim, db_url):
    jobs, statements = [Job(f"job{n}", Echo) for n in range(100)], []

    def note(connection, cursor, statement, *_):
        statements.append(statement)

    async with Pipeline(db_url) as pipeline:
        await pipeline.enqueue(jobs[-1], rows(1))
        event.listen(Engine, "before_cursor_execute", note)
        try:
            assert (await pipeline.work(jobs, **on(sim))).succeeded == 1
        finally:
            event.remove(Engine, "before_cursor_execute", note)
    assert sum("pipeline_tasks" in statement for statement in statements) < len(jobs) / 2


@pytest.mark.parametrize("style", ["German", "SQL,DMY", "Postgres"])
async def test_the_time_is_right_whatever_the_date_style(postgres_url, style):
    async with Database(f"{postgres_url}?DateStyle={style}") as opened:
        now, selected = await opened.write(lambda tx: (tx.now, tx.sql("SELECT now()").scalar()))
    assert now == selected


async def test_a_read_only_server_is_named_at_once(postgres_url):
    async with Pipeline(postgres_url) as pipe:
        await pipe.enqueue(ECHO, rows(1))
    async with Pipeline(f"{postgres_url}?default_transaction_read_only=on") as pipe:
        assert (await pipe.status(ECHO)).queued == 1
        with pytest.raises(Stopped, match=r"cannot be used .*read-only"):
            await pipe.enqueue(ECHO, rows(2))
