"""One model with all that a process has learnt about calling it."""

import logging
import math
import sys
from collections import deque
from contextlib import suppress
from statistics import fmean
from typing import NamedTuple

import anyio

from pipeline.clock import Clock
from pipeline.concurrency import Gate
from pipeline.display import duration
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.messages import Prompt, Reply
from pipeline.extraction.prompts import prompt_for, prompt_tokens
from pipeline.extraction.steps import Choice
from pipeline.options.methods import WorkOptions
from pipeline.providers.endpoint import Endpoint
from pipeline.providers.limits.limiter import Limiter, Ticket
from pipeline.providers.response import Fault, Limits, Remedy, Response
from pipeline.worker.stopping import Stop
from pipeline.worker.strategy import StrategySelector

log = logging.getLogger("pipeline")

PASSING = (Remedy.RETRY, Remedy.WAIT, Remedy.THROTTLE)
"""Faults after which the same request may well succeed."""

_FLEX_SECONDS = 900
_LONG_PAUSE_SECONDS = 5
_LONG_THROTTLED_SECONDS = 2
_REPEAT_AFTER_SECONDS = 60
_RESIZE_EVERY_CALLS = 16
_RETIRED_SECONDS = 3600
"""A model that is gone is asked again after this long, in case it was only being redeployed."""

_FAULTS_IN_AN_OUTAGE = 5
_LONGEST_PROBE_GAP_SECONDS = 10

_SAMPLES = 200
_SLOW_SHARE = 0.95
_WAIT_FOR_OTHERS_SECONDS = 2

MOST_SLOTS = 1024
_HEADROOM = 1.25

_OTHER_FILES = 64

_FAR_SLOWER = 0.8
_LONG_SECONDS = 3

_NEARLY = 0.75


class Delay(NamedTuple):
    code: str
    message: str


class Route:
    """An endpoint with its limiter, its health, its slots and each job's strategy."""

    def __init__(
        self,
        name: str,
        endpoint: Endpoint,
        settings: WorkOptions,
        concurrency: int,
        clock: Clock,
        endpoints: int = 1,
    ) -> None:
        self.name = name
        self.endpoint = endpoint
        ceilings = Limits(requests=settings.rpm, tokens=settings.tpm)
        self.limiter = Limiter(ceilings, clock, counts_cap=endpoint.quota_counts_cap)
        self.health = Health(name, clock)
        self.traffic = Traffic(clock)
        self.slots = Slots(
            min(concurrency, endpoint.max_concurrency or concurrency),
            is_fixed="concurrency" in settings.model_fields_set or bool(endpoint.max_concurrency),
            endpoints=endpoints,
        )
        self.largest_answered = 0
        """In estimated input tokens."""
        self.why_paused = "Another worker was told to wait."
        self.inquiry = anyio.Lock(fast_acquire=True)
        """Refusals are looked into one at a time, so that one health check serves many."""
        self.one_at_a_time = anyio.Lock(fast_acquire=True)
        """A call holds this while the endpoint is unproven or down."""
        self.was_retired = False
        self._retired_until = 0.0
        self._strategy = settings.strategy
        self._selectors: dict[str, StrategySelector] = {}
        waits_long = endpoint.is_flex and "timeout" not in settings.model_fields_set
        self.timeout_seconds = _FLEX_SECONDS if waits_long else settings.timeout
        self._clock = clock
        self._logged_at: dict[str, float] = {}

    @property
    def concurrency(self) -> int:
        return self.slots.size

    @property
    def is_paused(self) -> bool:
        """Whether the model is throttled for so long, or so often, that a fallback should work."""
        if not (seconds := self.limiter.pause_seconds):
            return False
        keeps_refusing = self.health.seconds_failing > _LONG_THROTTLED_SECONDS
        return keeps_refusing or seconds > _LONG_PAUSE_SECONDS

    @property
    def is_available(self) -> bool:
        return not (self.health.is_down or self.is_paused or self.is_retired)

    @property
    def is_retired(self) -> bool:
        return self.was_retired and self._clock.monotonic() < self._retired_until

    def selector(self, job: CompiledJob) -> StrategySelector:
        """Return the job's strategy selector on this route.

        A job's chunks and merges go by its name, and so share its selector.
        """
        if job.name not in self._selectors:
            self._selectors[job.name] = StrategySelector(self.endpoint, job, self._strategy)
        return self._selectors[job.name]

    def choice(self, job: CompiledJob) -> Choice:
        selector, window, health = self.selector(job), self.endpoint.window, self.health
        is_down = health.is_down and health.seconds_until_probe > 0
        is_down = is_down or (self.limiter.has_paused and self.is_paused)
        return Choice(
            self.name, selector.strategy, window.cap, window.tokens, selector.is_in_doubt, is_down
        )

    def note_response(self, ticket: Ticket, response: Response) -> None:
        result, limiter = response.result, self.limiter
        limiter.learn(response.limits)
        if isinstance(result, Reply):
            limiter.record_usage(ticket, response.usage)
            if self.health.is_down:
                limiter.forget_pace()
            self.health.note_reply()
            self.largest_answered = max(self.largest_answered, ticket.estimated_input)
            if self.health.replies % _RESIZE_EVERY_CALLS == 1 and limiter.quota_pace:
                pace = min(limiter.quota_pace, limiter.pace or limiter.quota_pace)
                self.slots.grow_for(pace * self.traffic.mean_seconds)
            return
        limiter.refund(ticket)
        if result.code == "timeout" and 2 * self.traffic.mean_seconds > self.timeout_seconds:
            self.slots.halve()
        if result.remedy is Remedy.THROTTLE or result.code == "overloaded":
            self.why_paused = result.message
            is_quota = result.remedy is Remedy.THROTTLE and result.code != "no_capacity"
            limiter.note_refusal(ticket, result.retry_after_seconds or None, is_quota=is_quota)
        if result.remedy in PASSING:
            self.health.note_fault(result, len(self.traffic.in_flight))
            if not self.is_available:
                self.explain()

    def pause(self, fault: Fault, seconds: float) -> None:
        self.why_paused = fault.message
        self.limiter.pause(seconds)
        self.explain()

    def retire(self, said: str) -> None:
        """Leave this model's work to the others, since its provider no longer has it."""
        if not self.is_retired:
            self.was_retired, self._retired_until = True, self._clock.monotonic() + _RETIRED_SECONDS
            log.warning(
                "%s is retired or unknown, so the other models do its work. %s",
                *(self.name, said),
                extra={"data": {"event": "model_retired", "model": self.name}},
            )

    def explain(self) -> Delay | None:
        """What holds this route back. It is logged once, and again if it returns later."""
        if delay := delay_of(self):
            code, now = delay.code, self._clock.monotonic()
            if code not in self._logged_at or now - self._logged_at[code] > _REPEAT_AFTER_SECONDS:
                level = logging.INFO if code == "quota" else logging.WARNING
                data = {"event": "slow", "code": code}
                log.log(level, "%s", delay.message, extra={"data": data})
            self._logged_at[code] = now
        return delay


class Health:
    """How one endpoint is doing. Several faults in a row take it down, and any reply ends that."""

    def __init__(self, name: str, clock: Clock) -> None:
        self.replies = 0
        self.is_down = False
        self.name = name
        self.last_words = ""
        """The message of the latest fault."""
        self._clock = clock
        self._faults_in_a_row = 0
        self._failing_since: float | None = None
        self._probe_gap = self._next_probe = 0.0

    @property
    def seconds_failing(self) -> float:
        return 0 if self._failing_since is None else self._clock.monotonic() - self._failing_since

    @property
    def seconds_until_probe(self) -> float:
        return max(0, self._next_probe - self._clock.monotonic()) if self.is_down else 0

    def note_reply(self) -> None:
        if self.is_down:
            log.info("%s answers again.", self.name)
        self.replies += 1
        self.is_down, self._faults_in_a_row, self._failing_since = False, 0, None

    def note_fault(self, fault: Fault, calls_in_flight: int = 0) -> None:
        self.last_words = fault.message
        if self._failing_since is None:
            self._failing_since = self._clock.monotonic()
        if fault.remedy is Remedy.THROTTLE:
            return
        self._faults_in_a_row += 1
        # Of many calls sent at once, the few that are refused come back first.
        enough = max(_FAULTS_IN_AN_OUTAGE, calls_in_flight / 2)
        if self._faults_in_a_row >= enough and not self.is_down:
            self.is_down, self._probe_gap = True, 0.25
            self.note_probe()

    def note_probe(self) -> None:
        self._probe_gap = min(_LONGEST_PROBE_GAP_SECONDS, 1.5 * self._probe_gap)
        self._next_probe = self._clock.monotonic() + self._probe_gap


class Traffic:
    """Calls are numbered as they are sent, which places a reply before or after a fault."""

    def __init__(self, clock: Clock) -> None:
        self.sent = 0
        self.in_flight: dict[int, float] = {}
        """When each was sent, by its number."""
        self._clock = clock
        self._last_answered: dict[Prompt, int] = {}
        self._reply_seconds: deque[float] = deque(maxlen=_SAMPLES)
        self._has_ended_one = Gate()

    def begin(self) -> int:
        self.sent += 1
        self.in_flight[self.sent] = self._clock.monotonic()
        return self.sent

    def end(self, number: int, answered: Prompt | None) -> None:
        sent_at = self.in_flight.pop(number)
        if answered:
            self._reply_seconds.append(self._clock.monotonic() - sent_at)
            self._last_answered[answered] = max(number, self._last_answered.get(answered, 0))
        self._has_ended_one.set()

    async def answers_after(self, number: int, prompt: Prompt) -> bool:
        """Whether a later call with this prompt gets a reply. It waits a little for one."""
        with anyio.move_on_after(_WAIT_FOR_OTHERS_SECONDS):
            while self.in_flight and self._last_answered.get(prompt, 0) <= number:
                self._has_ended_one.clear()
                await self._has_ended_one.wait()
        return self._last_answered.get(prompt, 0) > number

    @property
    def mean_seconds(self) -> float:
        return fmean(self._reply_seconds) if self._reply_seconds else 0

    @property
    def slow_seconds(self) -> float:
        """What few calls exceed. Those under way count too, since the slow ones are among them."""
        now = self._clock.monotonic()
        times = sorted([*self._reply_seconds, *(now - at for at in self.in_flight.values())])
        return times[int(_SLOW_SHARE * len(times))] if self._reply_seconds else 0


class Slots:
    """A semaphore whose size, unless it is fixed, follows what the quota needs."""

    def __init__(self, size: int, *, is_fixed: bool, endpoints: int = 1) -> None:
        self.size = self._least = size
        self.most = size if is_fixed else MOST_SLOTS
        self._endpoints = endpoints
        self._has_files = is_fixed
        self._free = anyio.Semaphore(size, fast_acquire=True)
        self._surplus = 0
        """After shrinking, this many slots are not given out again."""

    @property
    def in_use(self) -> int:
        return self.size + self._surplus - self._free.value

    def acquire_nowait(self) -> bool:
        if is_free := self._free.value > 0:
            self._free.acquire_nowait()
        return is_free

    async def acquire(self, stop: Stop) -> None:
        with stop.scope():
            await self._free.acquire()

    def release(self) -> None:
        if self._surplus:
            self._surplus -= 1
        else:
            self._free.release()

    def grow_for(self, calls_at_once: float) -> None:
        wanted = math.ceil(_HEADROOM * calls_at_once)
        if wanted > self.size and not self._has_files:
            self._has_files = True
            self.most = concurrency_within_limit(self.most, self._endpoints)
        while self.size < min(wanted, self.most):
            self.size += 1
            self.release()

    def halve(self) -> None:
        """Halve the slots for good. Where a server queues its calls, more slots only slow them."""
        if not self._surplus and self.size > self._least:
            self.most = max(self._least, self.size // 2)
            self._surplus, self.size = self.size - self.most, self.most


def concurrency_within_limit(wanted: int, endpoints: int) -> int:
    """Raise the limit on open files as far as is needed and allowed, and fit within it."""
    if sys.platform == "win32":
        return wanted
    import resource

    needed = wanted * endpoints + _OTHER_FILES
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= needed:
        return wanted
    with suppress(ValueError, OSError):
        higher = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (higher, hard))
        soft = higher
    if soft >= needed:
        log.info("Raised the limit on open files to %d, for %d calls at once.", soft, wanted)
        return wanted
    allowed = max(1, (soft - _OTHER_FILES) // endpoints)
    log.warning(
        "The limit of %d open files allows %d calls at once, not %d: raise it with ulimit -n.",
        *(soft, allowed, wanted),
    )
    return allowed


def delay_of(route: "Route") -> Delay | None:
    """The log and `status` both show this, so that they agree."""
    limiter, health, slots = route.limiter, route.health, route.slots
    if route.is_paused:
        wait = duration(math.ceil(limiter.pause_seconds))
        said = f"{route.name} is throttled, and gets no call for {wait}. {route.why_paused}"
        return Delay("paused", said)
    if health.is_down:
        said = f"{route.name} is down, and is probed until it is back. {health.last_words}"
        return Delay("down", said)
    if limiter.seconds_held >= _LONG_SECONDS:
        if limiter.pace:
            return Delay(
                "refusals",
                f"{route.name} refuses calls beyond about {_a_minute(limiter.pace)}, so it gets no "
                "more until that changes. If you know its quota, give --rpm or --tpm.",
            )
        if limiter.quota_pace:
            return Delay(
                "quota",
                f"The quota of {route.name} holds this worker to {_a_minute(limiter.quota_pace)}.",
            )
    seconds = route.traffic.mean_seconds
    needed = (limiter.quota_pace or 0) * seconds
    is_full = len(route.traffic.in_flight) >= _FAR_SLOWER * slots.size and slots.size >= slots.most
    if is_full and slots.size < _FAR_SLOWER * needed and seconds >= 1:
        return Delay(
            "slots",
            f"Replies from {route.name} take {seconds:.1f} s, so {slots.size} calls at once use "
            f"{slots.size / needed:.0%} of its quota: --concurrency {math.ceil(needed)} would use "
            "all of it.",
        )
    return None


def _a_minute(per_second: float) -> str:
    return f"{60 * per_second:,.{0 if per_second > 0.1 else 1}f} calls a minute"


def cache_advice(route: Route, job: CompiledJob) -> str | None:
    """Advise on a prompt that is just too short to be cached.

    The prefix's length is an estimate, so ask only when nothing was read from the cache.
    """
    minimum = route.endpoint.min_cached_tokens
    tokens = prompt_tokens(prompt_for(job, route.selector(job).strategy))
    if minimum is None or not _NEARLY * minimum <= tokens < minimum:
        return None
    return (
        f"The prefix that all calls of {job.name} share is about {tokens:,} tokens, just under the "
        f"minimum of {minimum:,} that {route.name} will cache: a further example or longer "
        "instructions would make calls cheaper."
    )
