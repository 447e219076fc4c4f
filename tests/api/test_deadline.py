"""A deadline also ends the waits for the database that come before the first call."""

import sqlite3
from contextlib import closing, contextmanager

import anyio
import psycopg
import pytest

from pipeline import Stopped
from tests.support.helpers import ECHO, on, rows


@contextmanager
def locked(db):
    if db.startswith("postgres"):
        with psycopg.connect(db) as other:
            other.execute("SELECT * FROM pipeline_jobs FOR UPDATE")
            yield
    else:
        with closing(sqlite3.connect(db)) as other:
            other.execute("BEGIN IMMEDIATE")
            yield


async def test_a_run_does_not_wait_to_enqueue_beyond_its_deadline(pipe, db_url, sim, monkeypatch):
    monkeypatch.setattr("pipeline.store.database._HURRIED_SECONDS", 0)
    monkeypatch.setattr("pipeline.store.database._BRIEFEST_TRY_SECONDS", 0.5)
    await pipe.enqueue(ECHO, rows(1))
    with locked(db_url), anyio.fail_after(20), pytest.raises(Stopped) as stop:
        await pipe.run(ECHO, rows(2), deadline=0, mask="email", **on(sim))
    assert stop.value.code == "database"
    assert (await pipe.run(ECHO, rows(2), **on(sim))).succeeded == 2
