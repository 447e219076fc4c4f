"""Run the simulator as a process of its own, keeping only counters. They are served at /stats."""

import argparse
import random
import threading
from contextlib import suppress

from . import FEEDBACK, Error, Simulator


def parse_settings():
    parser = argparse.ArgumentParser(prog="python -m tests.support.simulator", description=__doc__)
    parser.add_argument("--port", type=int, default=0, help="default: any free port")
    parser.add_argument("--latency", type=float, default=0, dest="latency_seconds")
    parser.add_argument("--rpm", type=float, help="requests a minute")
    parser.add_argument("--tpm", type=float, help="tokens a minute")
    parser.add_argument("--no-limit-headers", action="store_false", dest="limit_headers")
    parser.add_argument(
        "--overload", type=int, metavar="STATUS", help="refuse 4%% of calls with it"
    )
    parser.add_argument("--retry-after", type=float, help="seconds, sent with those refusals")
    return vars(parser.parse_args())


def overloaded(status, retry_after):
    """Refuses calls at random, whatever their rate."""
    chance = random.Random(0)
    refusal = Error(
        status, "The engine is overloaded." if status == 503 else "", retry_after=retry_after
    )
    return lambda call: refusal if chance.random() < 0.04 else FEEDBACK


if __name__ == "__main__":
    settings = parse_settings()
    if (overload := (settings.pop("overload"), settings.pop("retry_after")))[0]:
        settings["respond"] = overloaded(*overload)
    with Simulator(**settings, keep_calls=False) as simulator, suppress(KeyboardInterrupt):
        print(simulator.url, flush=True)
        threading.Event().wait()
