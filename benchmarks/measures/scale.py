"""What a document costs in a large run, and what small commands cost after it."""

from functools import cache
from statistics import mean, median

from ..harness.figures import Figure, milliseconds
from ..harness.processes import expect
from ..harness.provider import simulated_provider

SMALL = 100


def fresh_run(bench, size):
    product = bench.product(bench.scale_on)
    with simulated_provider() as provider:
        finished = product.run(bench.documents(size), provider)
    product.expect_records(size)
    return product, finished


finished_run = cache(fresh_run)  # Filling the large database takes many minutes.


def measure_growth(bench):
    fewer, more = bench.sizes.scale
    what = f"{more:,} against {fewer:,}, {bench.scale_on}"

    # The smaller runs first and last, since a shared machine changes speed in so long a time.
    _, first = fresh_run(bench, fewer)
    _, large = finished_run(bench, more)
    _, last = fresh_run(bench, fewer)
    small = [seconds_a_document(bench, run, fewer) for run in (first, last)]
    seconds = seconds_a_document(bench, large, more)
    times = f"{milliseconds(seconds)} against {' and '.join(map(milliseconds, small))}"
    yield Figure(f"Time a document, {what}", times, seconds / mean(small))

    peak, small_peak = large.peak_megabytes, first.peak_megabytes
    yield Figure(
        f"Peak memory, {what}",
        f"{peak:.0f} MB against {small_peak:.0f} MB",
        peak / small_peak,
    )


def seconds_a_document(bench, run, size):
    """Start-up apart, since it would weigh on the smaller run and so flatter the larger."""
    _, start_up = finished_run(bench, SMALL)
    return (run.wall_seconds - start_up.wall_seconds) / (size - SMALL)


def measure_small_commands(bench):
    size = bench.sizes.scale[1]
    on_small, on_large = time_small_commands(bench, SMALL), time_small_commands(bench, size)
    for command, seconds in on_large.items():
        yield Figure(
            f"{command}, among {size:,} against {SMALL}, {bench.scale_on}",
            f"{seconds:.2f} s against {on_small[command]:.2f} s",
            seconds / on_small[command],
        )


def time_small_commands(bench, size):
    product, _ = finished_run(bench, size)
    repeats, unused = bench.sizes.repeats, bench.sizes.scale[1]
    inputs = [bench.documents(SMALL, start=unused + SMALL * n) for n in range(repeats)]
    with simulated_provider() as provider:
        runs = {
            "status": [product.status() for _ in inputs],
            f"Run of {SMALL} new": [product.run(each, provider) for each in inputs],
            "The same run again": [product.run(each, provider) for each in inputs],
        }
        expect("calls", provider.stats()["calls"], SMALL * repeats)
    expect("finished documents", product.counts()["succeeded"], size + SMALL * repeats)
    return {command: median(run.wall_seconds for run in each) for command, each in runs.items()}
