"""Client CPU for each document. Start-up cancels out in the difference between two sizes."""

from functools import partial
from statistics import median

from ..harness.bench import DATABASES
from ..harness.figures import Figure, milliseconds
from ..harness.peers import BARE_LOOP, PEERS
from ..harness.processes import RunError
from ..harness.product import CONCURRENCY
from ..harness.provider import simulated_provider

PEER_CONCURRENCIES = (16, 64, 256)
WARM_UP_SIZE = 10


def measure(bench):
    with simulated_provider() as provider:
        yield from counts_a_document(bench, provider)
        bare = {BARE_LOOP.name: partial(run_script, bench, provider, BARE_LOOP, CONCURRENCY)}
        ours = {f"pipeline on {db}": partial(run_product, bench, provider, db) for db in DATABASES}
        peers = dict(at_its_best(bench, provider, peer) for peer in PEERS if bench.with_peers)
        costs = cpu_seconds_a_document(bench, provider, bare | ours | peers)

    floor = costs[BARE_LOOP.name]
    for name, cost in costs.items():
        yield Figure(f"CPU a document, {name}", milliseconds(cost), cost / floor)
    if peers:
        best = min(peers, key=costs.get)
        for name in ours:
            yield Figure(f"{name} against the best peer", best, costs[name] / costs[best])


def counts_a_document(bench, provider):
    """Unlike times, these do not drift with the machine."""
    small, large = (bench.product().count(bench.documents(n), provider) for n in bench.sizes.cpu)
    documents = bench.sizes.cpu[1] - bench.sizes.cpu[0]
    calls = [(n - small["calls"].get(file, 0)) / documents for file, n in large["calls"].items()]
    for name, count in (
        ("Python calls in pipeline/", sum(calls)),
        ("Files of pipeline/ that run", sum(each >= 0.5 for each in calls)),
        ("SQLite steps", (large["steps"] - small["steps"]) / documents),
    ):
        yield Figure(f"{name} for a document", f"{count:.0f}")


def run_script(bench, provider, script, concurrency, size):
    return script.run(bench.documents(size), size, provider, concurrency).cpu_seconds


def run_product(bench, provider, database, size):
    product = bench.product(database)
    finished = product.run(bench.documents(size), provider)
    product.expect_records(size)
    return finished.cpu_seconds


def at_its_best(bench, provider, peer):
    """The peer's name and a way to run it, at the concurrency where it spends least."""
    run_at = partial(run_script, bench, provider, peer)
    run_at(CONCURRENCY, WARM_UP_SIZE)
    best = min(PEER_CONCURRENCIES, key=lambda each: run_at(each, bench.sizes.cpu[0]))
    return f"{peer.name} at concurrency {best}", partial(run_at, best)


def cpu_seconds_a_document(bench, provider, contenders):
    for contender in contenders.values():
        contender(WARM_UP_SIZE)  # compiles bytecode and fills the page cache
    # They take turns, so that a slow spell of the machine does not fall on just one.
    rounds = [
        {name: marginal_cost(bench, provider, each) for name, each in contenders.items()}
        for _ in range(bench.sizes.repeats)
    ]
    return {name: median(costs[name] for costs in rounds) for name in contenders}


def marginal_cost(bench, provider, contender):
    small, large = bench.sizes.cpu
    answered_before = provider.stats()["answered"]
    extra_seconds = contender(large) - contender(small)
    if provider.stats()["answered"] - answered_before < small + large:
        raise RunError("A contender made fewer calls than it had documents: it used a cache.")
    if extra_seconds <= 0:
        raise RunError("More documents took less CPU: the machine is too noisy for these sizes.")
    return extra_seconds / (large - small)
