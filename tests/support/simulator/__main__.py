"""Run the simulator as a process of its own, keeping only counters. They are served at /stats."""

import argparse
import threading
from contextlib import suppress

from . import Simulator


def parse_settings():
    parser = argparse.ArgumentParser(prog="python -m tests.support.simulator", description=__doc__)
    parser.add_argument("--port", type=int, default=0, help="default: any free port")
    parser.add_argument("--latency", type=float, default=0, dest="latency_seconds")
    parser.add_argument("--rpm", type=float, help="requests a minute")
    parser.add_argument("--tpm", type=float, help="tokens a minute")
    parser.add_argument("--no-limit-headers", action="store_false", dest="limit_headers")
    return vars(parser.parse_args())


if __name__ == "__main__":
    with Simulator(**parse_settings(), keep_calls=False) as simulator, suppress(KeyboardInterrupt):
        print(simulator.url, flush=True)
        threading.Event().wait()
