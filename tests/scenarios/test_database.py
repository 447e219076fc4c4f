"""A database that restarts, is locked, fills up, is shared, or is too new."""

import resource
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from sqlalchemy import make_url

from pipeline.store.database import Database
from tests.conftest import unavailable
from tests.support.helpers import command, sql
from tests.support.postgres import fetch, find_binaries, free_port, server_user, temporary_postgres
from tests.support.processes import wait_until

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="Needs Linux.")


def test_workers_keep_their_results_through_restarts_of_postgresql(deploy, sim):
    if not find_binaries():
        unavailable("No PostgreSQL to restart.")
    with temporary_postgres(durable=False) as server:
        site = deploy(server.url)
        site.enqueue(160)
        sim.latency_seconds = 0.05
        workers = [site.work("--concurrency", 4) for _ in range(2)]
        for calls, mode in ((20, "fast"), (70, "immediate")):
            sim.wait_for_calls(calls)
            server.stop(mode)
            for worker in workers:
                worker.wait_for_log("cannot be reached")
            server.start()
        sim.latency_seconds = 0
        for worker in workers:
            worker.ends_with(0)
        site.assert_finished(160)


@on_linux
async def test_a_server_that_vanishes_without_a_word_would_be_noticed(postgres_url):
    def milliseconds_of_silence(tx):
        descriptor = tx.connection.connection.driver_connection.fileno()
        with socket.fromfd(descriptor, socket.AF_INET, socket.SOCK_STREAM) as link:
            assert link.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
            return link.getsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT)

    async with Database(postgres_url) as database:
        assert await database.write(milliseconds_of_silence) == 30_000


def test_a_lock_that_outlasts_the_leases_is_waited_out_and_loses_none(site, sim):
    site.write_job("database._QUIET_SECONDS = 2")
    site.enqueue(40)
    sim.hold()
    workers = [site.work("--concurrency", 4, "--lease-seconds", 2) for _ in range(2)]
    sim.wait_for_calls(2)
    with site.write_lock():
        sim.release()
        for worker in workers:
            worker.wait_for_log("locked by another program")
        assert site.status()["succeeded"] == 0
    for worker in workers:
        worker.ends_with(0)
    site.assert_finished(40)


def test_a_reader_does_not_hold_up_sqlite(sqlite_site):
    site = sqlite_site
    site.enqueue(20)
    with closing(sqlite3.connect(site.db)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM pipeline_documents").fetchone()
        site.work().ends_with(0)
    site.assert_finished(20)


def test_a_first_start_waits_for_a_reader_of_an_applications_file(sqlite_site):
    site = sqlite_site
    site.write_input(3)
    with closing(sqlite3.connect(site.db)) as reader:
        reader.executescript("CREATE TABLE own (n); BEGIN; SELECT * FROM own")
        process = site.run()
        process.wait_for_log("locked by another program")
    process.ends_with(0)
    site.assert_finished(3)


@contextmanager
def full_disk(site, process):
    if site.is_sqlite:
        # Enough for the log, and less than SQLite has already written.
        before = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (4000, before[1]))
        yield
        if process.is_alive:
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, before)
        return
    refuse = "BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END"
    sql(site.db, f"CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $${refuse}$$")
    sql(site.db, "CREATE TRIGGER t BEFORE INSERT ON pipeline_attempts EXECUTE FUNCTION refuse()")
    yield
    sql(site.db, "DROP FUNCTION refuse CASCADE")


def start_held(site, *options):
    site.enqueue(60)
    site.hold_after(1)
    process = site.work("--concurrency", 4, *options)
    site.sim.wait_for_calls(5)
    return process


@on_linux
def test_a_disk_that_stays_full_stops_the_calls_and_the_run(site, sim):
    site.write_job("database._PATIENCE_SECONDS['disk_full'] = 0.3")
    process = start_held(site)
    with full_disk(site, process):
        sim.release()
        summary = process.ends_with(3)
    assert summary["stopped"] == "disk_full"
    assert "free some space" in process.log
    assert len(sim.calls) <= 1 + 8
    site.work().ends_with(0)
    site.assert_finished(60, paid_twice=8)


@on_linux
def test_nothing_is_paid_twice_if_space_is_freed(site, sim):
    process = start_held(site)
    with full_disk(site, process):
        sim.release()
        process.wait_for_log("disk is full")
    process.ends_with(0)
    site.assert_finished(60)


@on_linux
def test_output_to_a_full_disk_is_a_stop_and_not_a_crash(sqlite_site):
    sqlite_site.enqueue(1)
    with Path("/dev/full").open("w") as full:
        status = command("status", "--db", sqlite_site.db)
        assert subprocess.call(status, stdout=full, stderr=full) == 3


@pytest.mark.empty_database
def test_overlapping_first_runs_make_the_tables_once_and_share_the_work(site, sim):
    site.write_input(100)
    sim.hold()
    runs = [site.run("--concurrency", 8) for _ in range(4)]
    sim.wait_for_calls(4)
    sim.release()
    done = [process.ends_with(0)["succeeded"] for process in runs]
    assert sum(done) == 100
    assert all(done)
    assert sum("Created " in process.log for process in runs) == 1
    site.assert_finished(100)


def test_a_newer_database_is_refused_untouched(site, sim):
    site.enqueue(2)
    sql(site.db, "UPDATE pipeline_schema_version SET version_num = '9999'")

    def contents():
        if site.is_sqlite:
            return Path(site.db).read_bytes()
        tables = ("schema_version", "jobs", "documents", "tasks", "runs")
        return [sql(site.db, f"SELECT xmin::text, * FROM pipeline_{name}") for name in tables]

    before = contents()
    site.write_input(5)
    for process in (site.run(), site.start("migrate"), site.start("status")):
        assert "newer than this program" in process.ends_with(2)["message"]
    assert contents() == before
    assert not sim.calls


PGBOUNCER = """
[databases]
* = host={url.host} port={url.port} user={url.username} {password}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
"""


@pytest.fixture
def pooled_url(postgres_url):
    if not (program := shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")):
        unavailable("No pgbouncer.")
    url, port = make_url(postgres_url), free_port()
    password = f"password={url.password}" if url.password else ""
    pooled = url.set(host="127.0.0.1", port=port).render_as_string(hide_password=False)
    with tempfile.NamedTemporaryFile("w", suffix=".ini") as settings:
        settings.write(PGBOUNCER.format(url=url, port=port, password=password))
        settings.flush()
        Path(settings.name).chmod(0o644)
        with subprocess.Popen([program, "-q", settings.name], user=server_user()) as pooler:
            try:
                wait_until(lambda: answers(pooled))
                yield pooled, postgres_url
            finally:
                pooler.kill()


def answers(url):
    try:
        return fetch(url, "SELECT 1")
    except OSError:
        return None


def test_three_first_runs_share_two_connections_of_pgbouncer(pooled_url, deploy, sim):
    pooled, direct = pooled_url
    site = deploy(pooled)
    site.write_input(160)
    sim.latency_seconds = 0.02
    for process in [site.run("--concurrency", 8) for _ in range(3)]:
        process.ends_with(0)
        assert "cannot be reached" not in process.log
    assert site.status()["succeeded"] == 160
    deploy(direct).assert_finished(160)
