"""A folder, a database and a provider, as a user would have them."""

import asyncio
import sqlite3
from collections import Counter
from contextlib import closing, contextmanager

import asyncpg

from tests.support.helpers import assert_consistent, column, echo, flags, rows, sql, write_jsonl
from tests.support.processes import Process

JOB = """
import os, signal, time
from pathlib import Path
from pydantic import BaseModel
from pipeline import Job, Model, SideEffect
from pipeline.store import database
from pipeline.store.engine import drivers
from pipeline.worker import caller
from pipeline.worker import driver
from pipeline.worker import live

# The same waits, only shorter.
database._QUIET_SECONDS = 0.2
database._HURRIED_SECONDS = 1
drivers._OPEN_WRITE = drivers._OPEN_WRITE.replace("'2s'", "'300ms'")
caller._backoff = lambda state: 0.01

class Echo(BaseModel, extra="forbid"):
    said: str

{definitions}

job = Job("echo", Echo, {options})
"""


class Deployment:
    def __init__(self, folder, db, sim):
        self.folder, self.db, self.sim = folder, db, sim
        self.processes = []
        self.write_job()

    @property
    def is_sqlite(self):
        return not self.db.startswith("postgres")

    def write_job(self, definitions="", options=""):
        (self.folder / "job.py").write_text(JOB.format(definitions=definitions, options=options))

    def write_input(self, count):
        write_jsonl(self.folder / "input.jsonl", rows(count))

    def start(self, *arguments):
        name = f"process{len(self.processes)}"
        self.processes.append(Process([*arguments, "--db", self.db, "--json"], self.folder, name))
        return self.processes[-1]

    def run(self, *options):
        return self.start("run", "job.py", "input.jsonl", *flags(self.sim), *options)

    def work(self, *options):
        return self.start("work", "job.py", *flags(self.sim), *options)

    def enqueue(self, count):
        self.write_input(count)
        self.start("enqueue", "job.py", "input.jsonl").ends_with(0)

    def status(self):
        return self.start("status", "echo").ends_with(0)

    def count(self, rows):
        return column(self.db, f"SELECT count(*) FROM {rows}")[0]

    def states(self):
        return Counter(column(self.db, "SELECT state FROM pipeline_document_states"))

    def hold_after(self, count):
        """The call after `count` more, and every later one, waits for `sim.release()`."""
        last = len(self.sim.calls) + count

        def respond(call):
            if len(self.sim.calls) == last:
                self.sim.hold()
            return echo(call)

        self.sim.respond = respond

    @contextmanager
    def write_lock(self):
        """Another program's open transaction, in the way of every commit."""
        if self.is_sqlite:
            with closing(sqlite3.connect(self.db, timeout=30)) as connection:
                connection.execute("BEGIN IMMEDIATE")
                yield
            return
        with asyncio.Runner() as runner:
            connection = runner.run(asyncpg.connect(self.db))
            runner.run(
                connection.execute("BEGIN; LOCK pipeline_runs, pipeline_jobs IN EXCLUSIVE MODE")
            )
            try:
                yield
            finally:
                runner.run(connection.close())

    def assert_finished(self, count, *, failed=(), paid_twice=0):
        """Each document has its own record or has failed, once, and little was paid twice."""
        assert_consistent(self.db)
        expected = {row["id"]: row["text"] for row in rows(count) if row["id"] not in failed}
        assert self.states() == Counter(succeeded=len(expected), failed=len(failed))
        assert dict(sql(self.db, "SELECT document_id, said FROM extracted_echo")) == expected
        endings = sql(self.db, _ENDINGS)
        assert len(endings) == len(set(endings))
        assert self.count("pipeline_results") == len(expected)
        texts = set(expected.values())
        paid = [call for call in self.sim.calls if call.status == 200 and call.document in texts]
        assert len(paid) <= len(expected) + paid_twice


_ENDINGS = """
    SELECT task_id, round FROM pipeline_results
    UNION ALL SELECT task_id, round FROM pipeline_failures
"""
