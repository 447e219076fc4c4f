"""What a test can tell the simulator to do with a call, whatever the wire."""

import json
from dataclasses import dataclass, field
from typing import Literal

FEEDBACK = {
    "sentiment": "negative",
    "key_issues": ["late delivery"],
    "product": None,
    "customer_priority": "medium",
    "requires_followup": True,
}


@dataclass(frozen=True)
class Say:
    text: str
    finish: Literal["stop", "length"] = "stop"
    input_tokens: int | None = None
    output_tokens: int | None = None


@dataclass(frozen=True)
class Refusal:
    text: str = "I cannot help with that."


class CallTools:
    """Calls given as (name, arguments). On OpenAI's wire, arguments that are a str go verbatim."""

    def __init__(self, *calls):
        self.calls = calls

    @property
    def text(self):
        return "".join(name + as_text(arguments) for name, arguments in self.calls)


@dataclass(frozen=True)
class Error:
    """An HTTP error in the wire's own shape."""

    status: int
    message: str = ""
    code: str | None = None
    retry_after: float | None = None


@dataclass(frozen=True)
class Raw:
    """Exactly this response. A body that is neither str nor bytes is sent as JSON."""

    status: int
    body: object = ""
    headers: dict[str, str] = field(default_factory=dict)


class Disconnect:
    """Close the connection without a response."""


class Drip:
    """Answer 200, then send whitespace for as long as the client listens."""


def as_text(value):
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def spell_out(answer, call):
    """Turn the shorthands, a record or a text, into what the call asked for."""
    if isinstance(answer, dict | list) and call.tool_forced:
        return CallTools((call.tool_names[-1], answer))
    if isinstance(answer, dict | list | str):
        return Say(as_text(answer))
    if isinstance(answer, Say | Refusal | CallTools | Error | Raw | Disconnect | Drip):
        return answer
    raise TypeError(f"{answer!r} is not an answer that the simulator can give.")
