"""Whether the pace holds with no flags: an overloaded or slow provider, a far database."""

from itertools import accumulate
from statistics import mean

from tests.support.proxy import far_away

from ..harness.figures import Figure
from ..harness.provider import simulated_provider
from .quota import steady_mean

LATENCY_SECONDS = 0.3
DEFAULT_CALLS_A_SECOND = 200
OVERLOADS = {
    "503": ["--overload", 503],
    "429": ["--overload", 429],
    "429 with Retry-After: 1": ["--overload", 429, "--retry-after", 1],
}
DEFAULT_CONCURRENCY = 64
ROUND_TRIP_SECONDS = 0.05
SLOW_SECONDS = 6
QUOTA_A_SECOND = 50


def measure_overload(bench):
    size = DEFAULT_CALLS_A_SECOND * bench.sizes.quota_seconds
    usual = busy_mean(answered_each_second(bench, size, LATENCY_SECONDS))
    for name, options in OVERLOADS.items():
        pace = busy_mean(answered_each_second(bench, size, LATENCY_SECONDS, *options))
        value = f"{pace:.0f} documents/s against {usual:.0f}"
        yield Figure(f"4% of calls get {name}", value, pace / usual)


def measure_slow_replies(bench):
    size = QUOTA_A_SECOND * (bench.sizes.quota_seconds + 2 * SLOW_SECONDS)
    seconds = answered_each_second(bench, size, SLOW_SECONDS, "--rpm", 60 * QUOTA_A_SECOND)
    # The first call goes alone, so the others' replies begin after two reply times.
    used = mean(seconds[2 * SLOW_SECONDS + 2 : -1]) / QUOTA_A_SECOND
    measure = f"An announced quota, with replies of {SLOW_SECONDS} s"
    yield Figure(measure, f"{used:.1%} used")


def busy_mean(each_second):
    """Without the last tenth of the documents, when slots stand idle for want of work."""
    enough = 0.9 * sum(each_second)
    return steady_mean(each_second[: 1 + sum(done <= enough for done in accumulate(each_second))])


def measure_distance(bench):
    for latency_seconds in (1, 0.5):
        size = int(DEFAULT_CONCURRENCY / latency_seconds * bench.sizes.quota_seconds)
        near, far = bench.product("PostgreSQL"), bench.product("PostgreSQL")
        usual = steady_mean(answered_each_second(bench, size, latency_seconds, product=near))
        with far_away(far.db, ROUND_TRIP_SECONDS) as far.db:
            pace = steady_mean(answered_each_second(bench, size, latency_seconds, product=far))
        measure = (
            f"The database {ROUND_TRIP_SECONDS * 1000:g} ms away, replies of {latency_seconds} s"
        )
        yield Figure(measure, f"{pace:.0f} documents/s against {usual:.0f}", pace / usual)


def answered_each_second(bench, size, latency_seconds, *options, product=None):
    product = product or bench.product()
    product.enqueue(bench.documents(size))
    with simulated_provider(*options, latency_seconds=latency_seconds) as provider:
        product.work(provider, concurrency=None)
        stats = provider.stats()
    product.expect_records(size)
    return [second["requests"] for second in stats["seconds"]]
