"""More slow calls in flight than the usual limit of open files allows."""

import re
import resource

from ..harness.figures import Figure
from ..harness.provider import simulated_provider

CONCURRENCY = 2_000
DOCUMENTS = 3 * CONCURRENCY
LATENCY_SECONDS = 3
USUAL_LIMIT = 1_024
NOTICE = re.compile(r"open.files|ulimit", re.IGNORECASE)


def measure(bench):
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    yield under_limit(bench, "soft", (USUAL_LIMIT, hard))
    yield under_limit(bench, "hard", (USUAL_LIMIT, USUAL_LIMIT))


def under_limit(bench, kind, limits):
    product = bench.product()
    with simulated_provider(latency_seconds=LATENCY_SECONDS) as provider:
        finished = product.run(bench.documents(DOCUMENTS), provider, CONCURRENCY, open_files=limits)
        peak = provider.stats()["peak_in_flight"]
    product.expect_records(DOCUMENTS)
    # A call that failed and was retried leaves no trace in the exit status.
    errors = product.counts()["calls"] - DOCUMENTS + finished.stderr.count("Too many open files")
    said_so = bool(NOTICE.search(finished.stderr))
    return Figure(
        f"{CONCURRENCY:,} slow calls, {kind} limit of {USUAL_LIMIT:,} files",
        f"{peak:,} in flight, {errors} errors, {'said so' if said_so else 'said nothing'}",
    )
