"""How much several workers on one PostgreSQL get in each other's way."""

import os
import time
from contextlib import suppress
from pathlib import Path

from tests.support.postgres import fetch

from ..harness.figures import Figure, milliseconds
from ..harness.provider import simulated_provider

WORKERS = 8
SETTLE_SECONDS = 1  # backends report their counters as they exit, just after their clients do
DEADLOCKS = "SELECT deadlocks FROM pg_stat_database WHERE datname = current_database()"


def measure(bench):
    alone, _ = work_with(bench, 1)
    together, deadlocks = work_with(bench, WORKERS)
    yield Figure(
        f"Database CPU a document, {WORKERS} workers against 1",
        f"{milliseconds(together)} against {milliseconds(alone)}",
        together / alone,
    )
    yield Figure(f"Deadlocks, {WORKERS} workers", str(deadlocks))


def work_with(bench, workers):
    """The database's CPU seconds for each document, and its count of deadlocks."""
    size = bench.sizes.workers
    product = bench.product("PostgreSQL")
    product.enqueue(bench.documents(size))
    fetch(product.db, "CHECKPOINT")  # earlier writes are not this run's cost
    with simulated_provider() as provider:
        before = server_cpu_seconds(bench.postgres.pid)
        product.work(provider, processes=workers)
        spent = server_cpu_seconds(bench.postgres.pid) - before
    product.expect_records(size)
    [(deadlocks,)] = fetch(product.db, DEADLOCKS)
    return spent / size, deadlocks


def server_cpu_seconds(postmaster):
    """Of the postmaster, the children that it has reaped, and those still alive."""
    time.sleep(SETTLE_SECONDS)
    ticks = 0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(FileNotFoundError, ProcessLookupError):
            fields = stat.read_text().rpartition(")")[2].split()  # see proc_pid_stat(5)
            if postmaster in (int(stat.parent.name), int(fields[1])):
                ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")
