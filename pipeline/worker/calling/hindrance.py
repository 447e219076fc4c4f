"""Saying why a route waits, or is far slower than it could be."""

import math
from typing import TYPE_CHECKING, NamedTuple

from pipeline.display import duration

if TYPE_CHECKING:
    from pipeline.worker.calling.route import Route

_FAR_SLOWER = 0.8
_LONG_SECONDS = 3


class Hindrance(NamedTuple):
    code: str
    message: str


def hindrance_of(route: "Route") -> Hindrance | None:
    """The log and `status` both show this, so that they agree."""
    limiter, health, slots = route.limiter, route.health, route.slots
    if route.is_paused:
        wait = duration(math.ceil(limiter.pause_seconds))
        said = f"{route.name} is throttled, and gets no call for {wait}. {route.why_paused}"
        return Hindrance("paused", said)
    if health.is_down:
        said = f"{route.name} is down, and is probed until it is back. {health.last_words}"
        return Hindrance("down", said)
    if limiter.seconds_held >= _LONG_SECONDS:
        if limiter.pace:
            return Hindrance(
                "refusals",
                f"{route.name} refuses calls beyond about {_a_minute(limiter.pace)}, so it gets no "
                "more until that changes. If you know its quota, give --rpm or --tpm.",
            )
        if limiter.quota_pace:
            return Hindrance(
                "quota",
                f"The quota of {route.name} holds this worker to {_a_minute(limiter.quota_pace)}.",
            )
    seconds = route.traffic.mean_seconds
    needed = (limiter.quota_pace or 0) * seconds
    is_full = len(route.traffic.in_flight) >= _FAR_SLOWER * slots.size and slots.size >= slots.most
    if is_full and slots.size < _FAR_SLOWER * needed and seconds >= 1:
        return Hindrance(
            "slots",
            f"Replies from {route.name} take {seconds:.1f} s, so {slots.size} calls at once use "
            f"{slots.size / needed:.0%} of its quota: --concurrency {math.ceil(needed)} would use "
            "all of it.",
        )
    return None


def _a_minute(per_second: float) -> str:
    return f"{60 * per_second:,.{0 if per_second > 0.1 else 1}f} calls a minute"
