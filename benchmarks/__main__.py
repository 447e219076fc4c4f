"""Measure the product, and print the figures. Exits with 1 if a benchmark ends in an error."""

import argparse
import resource
import sys
import traceback

from .harness.bench import DATABASES, FULL, QUICK, open_bench
from .harness.figures import Figure, as_table
from .measures import (
    cpu,
    enqueue,
    faults,
    fields,
    growth,
    imports,
    masking,
    memory,
    open_files,
    pace,
    packing,
    quota,
    scale,
    workers,
)

MEASURES = {
    "cpu": cpu.measure,
    "enqueue": enqueue.measure,
    "quota": quota.measure,
    "packing": packing.measure,
    "fields": fields.measure,
    "overload": pace.measure_overload,
    "slow-replies": pace.measure_slow_replies,
    "distance": pace.measure_distance,
    "open-files": open_files.measure,
    "workers": workers.measure,
    "memory": memory.measure,
    "faults": faults.measure,
    "masking": masking.measure,
    "help": imports.measure,
    "scale": scale.measure_growth,
    "new-job": growth.measure_new_job,
    "upkeep": growth.measure_upkeep,
    "idle": growth.measure_idle,
    "status": scale.measure_small_commands,
}


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(MEASURES))
    parser.add_argument("--quick", action="store_true", help="small sizes, with noisy figures")
    parser.add_argument("--no-peers", action="store_true", help="compare with the bare loop only")
    parser.add_argument(
        "--scale-on", choices=DATABASES, default="SQLite", help="the database for scale and status"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(MEASURES):
        parser.error(f"no benchmark is named {', '.join(sorted(unknown))}")
    return arguments


def allow_many_connections():
    """The simulator and the contenders inherit this."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def figures_of(name, bench):
    """One broken measure must not cost the results of the others."""
    try:
        for figure in MEASURES[name](bench):
            print(f"{figure.measure}: {figure.value}", file=sys.stderr)
            yield figure
    except Exception:
        traceback.print_exc()
        yield Figure(name, "did not run: see above", is_error=True)


def main():
    arguments = parse_arguments()
    allow_many_connections()
    sizes = QUICK if arguments.quick else FULL
    with open_bench(sizes, not arguments.no_peers, arguments.scale_on) as bench:
        figures = [each for name in arguments.names or MEASURES for each in figures_of(name, bench)]
    print(as_table(figures))
    return 1 if any(figure.is_error for figure in figures) else 0


if __name__ == "__main__":
    sys.exit(main())
