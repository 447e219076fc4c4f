"""The CPU to enqueue documents, and to work a tenth as many. Both include one start-up."""

from ..harness.bench import DATABASES
from ..harness.figures import Figure
from ..harness.processes import expect
from ..harness.provider import simulated_provider


def measure(bench):
    many, few = bench.sizes.enqueue, bench.sizes.enqueue // 10
    for database in DATABASES:
        enqueueing = cpu_seconds_to_enqueue(bench, database, many)
        working = cpu_seconds_to_work(bench, database, few)
        yield Figure(
            f"CPU to enqueue {many:,} against working {few:,}, {database}",
            f"{enqueueing:.1f} s against {working:.1f} s",
            enqueueing / working,
        )


def cpu_seconds_to_enqueue(bench, database, size):
    product = bench.product(database)
    finished = product.enqueue(bench.documents(size))
    expect("queued documents", product.counts()["queued"], size)
    return finished.cpu_seconds


def cpu_seconds_to_work(bench, database, size):
    product = bench.product(database)
    product.enqueue(bench.documents(size))
    with simulated_provider() as provider:
        [finished] = product.work(provider)
    product.expect_records(size)
    return finished.cpu_seconds
