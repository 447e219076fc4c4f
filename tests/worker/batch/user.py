"""Someone with a database and a provider, who gives one command after another."""

import asyncio
from dataclasses import dataclass

import pytest

from pipeline import Pipeline
from tests.support.helpers import ECHO, assert_consistent, column, flags, on, rows, sql
from tests.support.simulator import Simulator


@dataclass
class User:
    sim: Simulator
    wire: str
    db: str

    def do(self, action):
        async def go():
            async with Pipeline(self.db) as pipeline, asyncio.timeout(60):
                return await action(pipeline)

        return asyncio.run(go())

    def options(self, **more):
        return on(self.sim, self.wire) | {"batch": True} | more

    def run(self, documents, job=ECHO, **options):
        documents = rows(documents) if isinstance(documents, int) else documents
        return self.do(lambda pipeline: pipeline.run(job, documents, **self.options(**options)))

    def work(self, job=ECHO, **options):
        return self.do(lambda pipeline: pipeline.work(job, **self.options(**options)))

    def submit(self, documents, job=ECHO, **options):
        """Returns the newest batch, which is left pending."""
        assert self.run(documents, job, no_wait=True, **options).stopped == "batches_pending"
        return self.sim.batches[-1]

    def work_by_cron(self, job=ECHO, **options):
        for _ in range(30):
            summary = self.work(job, no_wait=True, **options)
            if summary.stopped != "batches_pending":
                return summary
        return pytest.fail("Thirty commands did not get through the queue.")

    def status(self):
        return self.do(lambda pipeline: pipeline.status("echo"))

    def records(self, job="echo"):
        async def read(pipeline):
            return {item.id: item.record async for item in pipeline.records(job)}

        return self.do(read)

    def arguments(self, *more):
        return [*more, "--batch", "--db", self.db, *flags(self.sim, self.wire)]

    def sql(self, statement):
        return [tuple(row) for row in sql(self.db, statement)]

    def column(self, statement):
        return column(self.db, statement)

    @property
    def sizes(self):
        return [len(batch.items) for batch in self.sim.batches]

    def assert_tidy(self):
        assert self.sim.files == {}
        assert self.sql("SELECT state FROM pipeline_batches WHERE state <> 'closed'") == []
        assert self.sql("SELECT id FROM pipeline_tasks WHERE state = 'batched'") == []
        assert self.sql("SELECT task_id FROM pipeline_batch_requests") == []
        assert_consistent(self.db)

    def assert_done_once(self, count):
        """Each document has its own record, answered once and stored once."""
        assert self.records() == {row["id"]: {"said": row["text"]} for row in rows(count)}
        assert self.sql("SELECT count(*) FROM pipeline_results") == [(count,)]
        assert self.sql("SELECT count(*) FROM pipeline_attempts WHERE outcome = 'ok'") == [(count,)]
        self.assert_tidy()
