"""How the cost of a query grows with what else the database holds."""

import asyncio
import time
from contextlib import contextmanager, suppress

from sqlalchemy import Engine, event

from pipeline import Job, Pipeline
from tests.support.helpers import ECHO, Echo, echo, on, rows, sql
from tests.support.simulator import Simulator

from ..harness.bench import DATABASES
from ..harness.figures import Figure, milliseconds
from .workers import server_cpu_seconds

SETTLE_SECONDS, IDLE_SECONDS = 5, 30
QUICKLY = {"concurrency": 64}


def measure_new_job(bench):
    size, large = bench.sizes.growth

    async def work_new_jobs(db, sim):
        async with Pipeline(db) as pipeline:
            await pipeline.run(ECHO, rows(large), pack=50, **QUICKLY, **on(sim))
            for table in ("tasks", "documents", "records", "results", "attempts"):
                sql(db, f"ALTER TABLE pipeline_{table} SET (autovacuum_enabled = off)")
            sql(db, "VACUUM ANALYZE")
            spent = []
            for job in (Job("unknown", Echo), Job("analysed", Echo)):
                await pipeline.enqueue(job, rows(size))
                if job.name == "analysed":
                    sql(db, "ANALYZE")
                before = server_cpu_seconds(bench.postgres.pid)
                await pipeline.work(job, **on(sim))
                spent.append((server_cpu_seconds(bench.postgres.pid) - before) / size)
            return spent

    with Simulator(respond=echo) as sim:
        unknown, analysed = asyncio.run(work_new_jobs(bench.product("PostgreSQL").db, sim))
    yield Figure(
        f"Server CPU a document, a new job of {size:,} beside {large:,}, against after ANALYZE",
        f"{milliseconds(unknown)} against {milliseconds(analysed)}",
        unknown / analysed,
    )


def measure_upkeep(bench):
    fewer, more = bench.sizes.growth
    for database in DATABASES:
        small, large = (asyncio.run(_upkeep(bench, database, size)) for size in (fewer, more))
        for command, seconds in large.items():
            yield Figure(
                f"CPU of {command}, {more:,} against {fewer:,}, {database}",
                f"{seconds:.2f} s against {small[command]:.2f} s",
                seconds / small[command],
            )


async def _upkeep(bench, database, size):
    spent = {}

    def cpu_seconds():
        server = server_cpu_seconds(bench.postgres.pid) if database == "PostgreSQL" else 0
        return time.process_time() + server

    @contextmanager
    def timing(command):
        before = cpu_seconds()
        yield
        spent[command] = cpu_seconds() - before

    documents = [row | {"shop": n % 10} for n, row in enumerate(rows(size))]
    async with Pipeline(bench.product(database).db) as pipeline:
        with Simulator(respond=lambda call: {"said": f"kind {hash(call.document) % 99}"}) as sim:
            await pipeline.run(ECHO, documents, column="shop", pack=50, **QUICKLY, **on(sim))
        await pipeline.group("echo", "said", as_="names")
        output = bench.folder / "export.jsonl"
        with timing("export --where shop=3"):
            await pipeline.export("echo", output=output, where={"shop": 3})
        with timing("export --where id=d7"):
            await pipeline.export("echo", output=output, where={"id": "d7"})
        with timing("backfill"):
            await pipeline.backfill(Job("echo", Echo, instructions="Edited."), yes=True)
        with timing("drop --queued"):
            await pipeline.drop("echo", queued=True, yes=True)
        with timing("forget of a tenth"):
            await pipeline.forget("echo", where={"shop": 3})
    return spent


def measure_idle(bench):
    for database in DATABASES:
        rate = asyncio.run(_statements_a_second(bench.product(database).db))
        measure = f"Statements a second of an idle work --follow, {database}"
        yield Figure(measure, f"{rate:.1f}")


async def _statements_a_second(db):
    statements = []

    def note(connection, cursor, statement, *_):
        statements.append(statement)

    async with Pipeline(db) as pipeline:
        await pipeline.enqueue(ECHO, rows(10))
        with Simulator(respond=echo) as sim:
            follower = asyncio.create_task(pipeline.work(ECHO, follow=True, **on(sim)))
            await asyncio.sleep(SETTLE_SECONDS)
            event.listen(Engine, "before_cursor_execute", note)
            await asyncio.sleep(IDLE_SECONDS)
            event.remove(Engine, "before_cursor_execute", note)
            follower.cancel()
            with suppress(asyncio.CancelledError):
                await follower
    return len(statements) / IDLE_SECONDS
