import gc
import logging
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import anyio
import pytest
from hypothesis import HealthCheck, settings
from sqlalchemy import Engine, event

from pipeline.clock import SYSTEM_CLOCK
from pipeline.store import migrate
from pipeline.store.database import Database
from pipeline.worker.batch import rounds
from pipeline.worker.caller import Caller
from tests.support.helpers import echo
from tests.support.postgres import Server, find_binaries, keeping_connections, temporary_postgres
from tests.support.shortcuts import SharedStatements, upgrade_by_copying
from tests.support.simulator import Simulator

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")

# Beside other tests, numpy's threads spend more time waiting for each other than working.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

event.listen(Engine, "engine_connect", SharedStatements().serve)

# As in the `pipeline` command, the collector runs seldom and leaves the imported modules alone.
gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()


def unavailable(reason):
    """A part that a contributor may lack, but CI may not."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("PIPELINE_", "GOOGLE_", "AWS_")) or name.endswith(
            ("_API_KEY", "_BASE_URL")
        ):
            monkeypatch.delenv(name)
    # With no file named, google-auth would go on to ask the network for credentials.
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", os.devnull)


@pytest.fixture(autouse=True)
def logging_as_it_was():
    """A command that runs in this process sets up the logger for a terminal."""
    yield
    log = logging.getLogger("pipeline")
    log.handlers, log.propagate = [], True
    log.setLevel(logging.NOTSET)


@pytest.fixture(autouse=True)
def no_waits_on_the_system_clock(monkeypatch):
    """Shorten the pauses before a retry and between polls, unless a test has its own clock."""
    sleep = Caller.sleep

    async def hurried(caller, seconds):
        await sleep(caller, min(seconds, 0.02) if caller.clock is SYSTEM_CLOCK else seconds)

    monkeypatch.setattr(Caller, "sleep", hurried)
    monkeypatch.setattr(rounds, "FIRST_POLL_SECONDS", 0.002)


@pytest.fixture(autouse=True)
def new_sqlite_files_are_copies(has_tables, migrated_sqlite, monkeypatch):
    """A test that is about making the tables has the mark `empty_database`."""
    if has_tables:
        monkeypatch.setattr(migrate, "upgrade", partial(upgrade_by_copying, migrated_sqlite))


@pytest.fixture(scope="session")
def postgres():
    if url := os.environ.get("TEST_POSTGRES_URL"):
        yield Server(url)
        return
    if not find_binaries():
        unavailable("No PostgreSQL: install it, or set TEST_POSTGRES_URL.")
    with temporary_postgres(durable=False) as server, keeping_connections(server.url):
        yield server


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    """Copying a database is far quicker than running the migrations for each test."""
    return migrated(tmp_path_factory.mktemp("template") / "pipeline.db")


@pytest.fixture(scope="session")
def migrated_postgres(postgres):
    yield (url := migrated(postgres.create_database()))
    postgres.drop_database(url)


def migrated(location):
    async def create():
        async with Database(location, announce=False):
            pass

    # A test that asks for this may be inside an event loop already.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(anyio.run, create).result()
    return location


@pytest.fixture
def has_tables(request):
    """Whether the test's database starts with the pipeline's tables."""
    return not request.node.get_closest_marker("empty_database")


@pytest.fixture
def postgres_url(postgres, has_tables, request):
    url = postgres.create_database(has_tables and request.getfixturevalue("migrated_postgres"))
    with keeping_connections(url):
        yield url
    postgres.drop_database(url)


@pytest.fixture(params=["sqlite", "postgresql"])
def db_url(request, has_tables, tmp_path):
    if request.param == "postgresql":
        return request.getfixturevalue("postgres_url")
    if has_tables:
        shutil.copy(request.getfixturevalue("migrated_sqlite"), tmp_path / "pipeline.db")
    return str(tmp_path / "pipeline.db")


@pytest.fixture
def sim():
    with Simulator(respond=echo) as simulator:
        yield simulator
