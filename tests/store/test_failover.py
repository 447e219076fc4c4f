"""A database that goes back in time, freezes or turns read-only under a live worker."""

import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import anyio
import psycopg
import pytest

from pipeline import Pipeline, UsageError, run
from pipeline.extraction.job.job import compiled_job
from pipeline.store.database import Database
from pipeline.store.engine import silence
from pipeline.store.queue import batches
from tests.conftest import unavailable
from tests.support.helpers import ECHO, assert_consistent, column, echo, on, rows, sql
from tests.support.postgres import find_binaries, temporary_postgres
from tests.support.processes import wait_until
from tests.support.proxy import switchboard
from tests.support.simulator import Simulator


def enqueue(db, documents):
    async def go():
        async with Pipeline(db) as pipeline:
            await pipeline.enqueue(ECHO, documents)

    anyio.run(go)


@contextmanager
def calls_in_flight(db, documents, **options):
    """Run a worker until its first call is out. Yields a function that lets it go on to its end."""
    has_called, may_answer = threading.Event(), threading.Event()

    def respond(call):
        has_called.set()
        may_answer.wait(60)
        return echo(call)

    def finish():
        may_answer.set()
        return working.result(60)

    with ThreadPoolExecutor(1) as thread, Simulator(respond=respond) as sim:
        working = thread.submit(run, ECHO, documents, db=db, **on(sim), **options)
        assert has_called.wait(60)
        try:
            yield finish
        finally:
            may_answer.set()


def take_over(db):
    """Hold every task under its first token, as a second worker would that has since died."""
    sql(
        db,
        "UPDATE pipeline_tasks SET state = 'running', claim = 1, run_id = 1, "
        "lease_expires_at = queued_at WHERE state = 'queued'",
    )


def assert_each_has_its_own_record(db, documents):
    found = dict(sql(db, "SELECT document_id, said FROM extracted_echo"))
    assert found == {row["id"]: row["text"] for row in documents}
    replies = "SELECT text, reply FROM pipeline_documents JOIN pipeline_attempts USING (task_id)"
    assert all(f'"{text}"' in reply for text, reply in sql(db, replies))
    assert_consistent(db)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(silence, "SUSPECT_SECONDS", 0.5)
    monkeypatch.setattr(silence, "_TICK_SECONDS", 0.05)


def test_a_promoted_standby_that_lags_gives_no_document_another_s_record():
    if not find_binaries():
        unavailable("No PostgreSQL binaries.")
    with temporary_postgres(durable=False) as primary, switchboard(primary.url) as board:
        enqueue(primary.url, [])
        with temporary_postgres(durable=False, standby_of=primary) as standby:
            wait_until(lambda: column(primary.url, "SELECT pid FROM pg_stat_replication"))
            standby.stop()
            with calls_in_flight(board.url, rows(6)) as finish:
                primary.stop("immediate")
                standby.start()
                standby.promote()
                enqueue(standby.url, rows(6, start=100))
                take_over(standby.url)
                board.target = standby.url
                summary = finish()
            assert_each_has_its_own_record(standby.url, rows(6, start=100))
            assert summary.stopped == "database"
            assert "gone back" in summary.message
        primary.start()


def test_a_restore_under_a_worker_gives_no_document_another_s_record(db_url, tmp_path):
    def copy(source, target):
        if not db_url.startswith("postgres"):
            with closing(sqlite3.connect(source)) as a, closing(sqlite3.connect(target)) as b:
                return a.backup(b)
        how = (
            ["pg_dump", "--format=custom", f"--file={target}", source]
            if source == db_url
            else ["pg_restore", "--clean", "--single-transaction", f"--dbname={target}", source]
        )
        return subprocess.run([find_binaries() / how[0], *how[1:]], check=True)

    enqueue(db_url, [])
    copy(db_url, tmp_path / "backup")
    with calls_in_flight(db_url, rows(3), concurrency=1) as finish:
        copy(tmp_path / "backup", db_url)
        enqueue(db_url, rows(6, start=100))
        take_over(db_url)
        finish()
    assert_each_has_its_own_record(db_url, rows(6, start=100))


def test_a_worker_whose_commits_were_lost_does_that_work_again(db_url):
    with calls_in_flight(db_url, rows(3)) as finish:
        sql(db_url, "UPDATE pipeline_runs SET commits = -1")
        summary = finish()
    assert summary.stopped is None
    assert_each_has_its_own_record(db_url, rows(3))
    assert column(db_url, "SELECT finished_at IS NOT NULL FROM pipeline_runs") == [True, True]


def test_a_worker_leaves_frozen_connections_and_pays_nothing_twice(postgres_url, impatient):
    with switchboard(postgres_url) as board, calls_in_flight(board.url, rows(3)) as finish:
        board.freeze_open_connections()
        summary = finish()
    assert (summary.succeeded, summary.calls, summary.stopped) == (3, 3, None)


def test_a_deadline_ends_the_wait_for_a_frozen_server(postgres_url, monkeypatch):
    monkeypatch.setattr("pipeline.store.database._HURRIED_SECONDS", 1)
    monkeypatch.setattr("pipeline.store.database._BRIEFEST_TRY_SECONDS", 0.25)
    with (
        switchboard(postgres_url) as board,
        calls_in_flight(board.url, rows(3), deadline=2) as finish,
    ):
        board.is_frozen = True
        summary = finish()
    assert summary.stopped == "database"
    assert "does not answer" in summary.message


async def test_a_freeze_inside_a_transaction_is_told_from_a_slow_statement(postgres_url, impatient):
    tries = []

    def slow(tx):
        tries.append("slow")
        return tx.sql("SELECT 1 FROM pg_sleep(1.5)").scalar()

    def freezing(tx):
        if "freezing" not in tries:
            board.freeze_open_connections()
        tries.append("freezing")
        return tx.sql("SELECT 2").scalar()

    with switchboard(postgres_url) as board, anyio.fail_after(30):
        async with Database(board.url) as database:
            assert [await database.read(slow), await database.write(freezing)] == [1, 2]
    assert tries == ["slow", "freezing", "freezing"]


async def test_a_connection_to_a_read_only_server_is_left(postgres, postgres_url):
    name = postgres_url.rpartition("/")[2]

    def write(tx):
        try:
            return tx.sql("DELETE FROM pipeline_budgets").rowcount
        finally:  # Only connections that are opened from now on can write.
            sql(postgres.url, f"ALTER DATABASE {name} RESET default_transaction_read_only")

    async with Database(postgres_url) as database:
        await database.write(write)
        sql(postgres.url, f"ALTER DATABASE {name} SET default_transaction_read_only = on")
        own = f"FROM pg_stat_activity WHERE datname = '{name}'"
        sql(postgres.url, f"SELECT pg_terminate_backend(pid, 5000) {own}")
        with anyio.fail_after(30):
            assert await database.write(write) == 0


def test_an_old_sqlite_gets_a_sentence(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(UsageError, match=r"3\.35 or later"):
        Database(tmp_path / "pipeline.db")


async def test_an_event_loop_that_the_driver_refuses_gets_a_sentence(postgres_url, monkeypatch):
    async def refuse(*_, **__):
        raise psycopg.InterfaceError("Psycopg cannot use the 'ProactorEventLoop' to run in async")

    monkeypatch.setattr(psycopg.AsyncConnection, "connect", refuse)
    with pytest.raises(UsageError, match="WindowsSelectorEventLoopPolicy"):
        await Database(postgres_url).__aenter__()


async def test_a_batch_s_id_is_not_given_out_again_after_a_restore(db_url):
    opening = (batches.open_batch, compiled_job(ECHO), 1, "m", {}, 0)
    async with Database(db_url) as database:
        lost = await database.write(*opening)
        sql(db_url, "DELETE FROM pipeline_batches")
        is_postgres = db_url.startswith("postgres")
        sql(
            db_url,
            "ALTER SEQUENCE pipeline_batches_id_seq RESTART"
            if is_postgres
            else "DELETE FROM sqlite_sequence",
        )
        assert (await database.write(*opening)).id > lost.id
        assert not await database.write(batches.begin_collecting, lost.id, 1)
