"""How much of a provider's quota is used, and how often it is overstepped.

Use is measured once the run is under way: the first seconds hold the bucket's opening burst, which
would flatter, and the last is only part of a second. The 429s are counted over the whole run.
"""

from itertools import product as combinations
from statistics import mean

from ..harness.figures import Figure
from ..harness.processes import RunError
from ..harness.provider import simulated_provider

CALLS_A_SECOND = 100
LATENCY_SECONDS = 0.3
OPENING_SECONDS = 3
SAMPLE_SIZE = 200
FLAGS = {"requests": "--rpm", "tokens": "--tpm"}
PROCESSES = (1, 4)
TOLD, LEARNT, UNANNOUNCED = "told", "learnt from headers", "no headers"


def measure(bench):
    calls_a_minute = CALLS_A_SECOND * 60
    limits = {"requests": calls_a_minute, "tokens": calls_a_minute * tokens_a_call(bench)}
    cases = [
        *combinations(FLAGS, (TOLD, LEARNT), PROCESSES),
        *combinations(["requests"], [UNANNOUNCED], PROCESSES),
    ]
    for unit, knowledge, processes in cases:
        stats = work_under(bench, [FLAGS[unit], limits[unit]], knowledge, processes)
        shares = [second[unit] * 60 / limits[unit] for second in stats["seconds"]]
        used, refused = steady_mean(shares), stats["rate_limited"] / stats["calls"]
        yield Figure(
            f"Quota of {unit}, {knowledge}, {processes} process{'es' * (processes > 1)}",
            f"{used:.1%} used ({mean(shares):.0%} with both ends), {refused:.2%} 429",
        )


def tokens_a_call(bench):
    """Measured, so that a run bound by tokens lasts as long as one bound by requests."""
    with simulated_provider() as provider:
        bench.product().run(bench.documents(SAMPLE_SIZE), provider)
        return sum(second["tokens"] for second in provider.stats()["seconds"]) // SAMPLE_SIZE


def work_under(bench, limit, knowledge, processes):
    size = CALLS_A_SECOND * bench.sizes.quota_seconds
    product = bench.product()
    product.enqueue(bench.documents(size))
    silence = ["--no-limit-headers"] if knowledge == UNANNOUNCED else []
    with simulated_provider(*limit, *silence, latency_seconds=LATENCY_SECONDS) as provider:
        product.work(provider, *(limit if knowledge == TOLD else []), processes=processes)
        stats = provider.stats()
    product.expect_records(size)
    return stats


def steady_mean(each_second):
    steady = each_second[OPENING_SECONDS:-1]
    if not steady:
        raise RunError("The run was too short to measure.")
    return mean(steady)
