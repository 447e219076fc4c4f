"""Random commands, side by side and killed at random, must leave what their users were told."""

from collections import Counter
from itertools import count

from ..harness.bench import DATABASES
from ..harness.figures import Figure

ROUNDS = 20
"""For each seed, which has a database of its own."""


def measure(bench):
    # This brings in the whole product, which must not weigh on the measures of memory.
    from tests.scenarios.random_use import play

    seeds = count()
    for database in DATABASES:
        totals, broken = Counter(), []
        while totals["kills"] < bench.sizes.kills / len(DATABASES) and len(broken) < 10:
            seed, kills = next(seeds), bench.sizes.kills // len(DATABASES) - totals["kills"]
            (folder := bench.folder / f"faults-{seed}").mkdir()
            try:
                totals += play(folder, str(bench.product(database).db), seed, ROUNDS, kills)
            except (AssertionError, TimeoutError) as error:
                broken.append(seed)
                yield Figure(f"Seed {seed}, {database}", str(error)[:300], is_error=True)
        yield Figure(
            f"Seeds that broke a promise, {database}",
            f"{len(broken)}, in {totals['kills']:,} kills among {totals['commands']:,} commands; "
            f"{totals['repeated']:,} of {totals['calls']:,} calls were a killed worker's, repeated",
        )
