"""What came of one call, in terms that belong to no provider."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from pipeline.extraction.messages import Reply


class Remedy(Enum):
    """What to do about a fault."""

    RETRY = auto()
    """A server error, a timeout or a broken body: the provider's fault, or this document's."""
    WAIT = auto()
    """The provider is overloaded or cannot be reached."""
    THROTTLE = auto()
    """The quota is used up for now."""
    RESEND = auto()
    """The endpoint has changed how it words requests, so the same one will now do."""
    STEP_DOWN = auto()
    """The endpoint rejects this strategy."""
    SHORTEN = auto()
    """The request is too long for the window or the quota, or the server cut it."""
    FAIL = auto()
    """This document will never pass."""
    STOP = auto()
    """No document will: a bad key, no credit, an unknown model."""


@dataclass(frozen=True, slots=True)
class Fault:
    """Why a call brought no reply, and what to do about it."""

    remedy: Remedy
    code: str
    message: str
    """Holds the provider's own words, and never a key."""
    retry_after_seconds: float | None = None
    is_certain: bool = False
    """It rests on a structured code or on the network, which no document can imitate."""
    wording: str = ""
    """The phrase that it was classed by."""
    advice: str = ""
    """How the message ends, if the class has a remedy for the user."""

    def unexplained(self) -> "Fault":
        """The same refusal, once its wording has proved to mean nothing."""
        return Fault(
            Remedy.FAIL, "request_rejected", self.message.removesuffix(self.advice).strip()
        )


class Usage(NamedTuple):
    input_tokens: int
    """All of them, cached ones included."""
    output_tokens: int
    """All of them, reasoning included."""
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    hour_cache_write_tokens: int = 0
    """The part of the cache writes that is kept for an hour, at a higher price."""
    tier: str | None = None
    """The service tier that the provider says it used."""
    stated_cost: float | None = None
    """The dollars that the provider says it charged."""


class Limits(NamedTuple):
    """Ceilings for one minute; None where there is none or it is not known."""

    requests: float | None = None
    tokens: float | None = None
    input_tokens: float | None = None
    output_tokens: float | None = None


@dataclass(slots=True)
class Response:
    result: Reply | Fault
    usage: Usage | None = None
    served_model: str | None = None
    fingerprint: str | None = None
    status: int | None = None
    limits: Limits | None = None
    """What the response's headers say of the quota."""
    latency_ms: int | None = None


class ErrorPattern(NamedTuple):
    """How a provider words one kind of error, and what that error calls for."""

    remedy: Remedy
    code: str
    pattern: str = ""
    """Searched for in the error's codes and message, in lower case."""
    statuses: tuple[int, ...] = ()
    """Empty for any status."""

    def find(self, status: int, words: str) -> re.Match[str] | None:
        if self.statuses and status not in self.statuses:
            return None
        return re.search(self.pattern, words)
