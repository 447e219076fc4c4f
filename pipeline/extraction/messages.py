"""A conversation, in terms that belong to no provider."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from pipeline.contract.contract import Contract
from pipeline.contract.markers import FieldPath
from pipeline.contract.schema.walk import Json, Schema

Strategy: TypeAlias = Literal["native", "tool", "json", "prompt"]
STRATEGIES: tuple[Strategy, ...] = ("native", "tool", "json", "prompt")

Finish: TypeAlias = Literal["stop", "length", "refusal", "malformed"]
"""Why a reply ended. `malformed`: the provider itself disowns the output."""


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str
    """The arguments are as the model wrote them, and may not be JSON."""


@dataclass(slots=True)
class Reply:
    text: str = ""
    """The answer without reasoning that the provider sets apart; for a refusal, its words."""
    tool_calls: tuple[ToolCall, ...] = ()
    finish: Finish = "stop"
    echo: Json = None
    """What the provider wants back verbatim in later turns, such as signed thoughts."""
    null_means_absent: bool = False
    """The request's dialect made optional fields required and nullable."""
    invented: Sequence[str] = ()
    """The placeholders in it that stand for nothing. All others are restored, but in `echo`."""

    @property
    def written(self) -> str:
        """What the model wrote: its tool calls' arguments if it made any, or else its text."""
        return "\n".join(c.arguments for c in self.tool_calls) if self.tool_calls else self.text


@dataclass(slots=True)
class Message:
    role: Literal["user", "assistant", "tool"]
    content: str
    tool_calls: tuple[ToolCall, ...] = ()
    echo: Json = None
    answers: ToolCall | None = None
    """For the role `tool`: the call that this is the result of."""
    is_error: bool = False


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    """Matches `[A-Za-z0-9_-]{1,64}`."""
    description: str
    parameters: Schema
    """The schema is of draft 2020-12, with an object at the root."""


@dataclass(frozen=True, eq=False)
class FieldGuide:
    """A job as data, for a model that is asked about one field at a time."""

    instructions: str
    schema: Schema
    grounded: Sequence[FieldPath]
    examples: Sequence[tuple[str, Json]]
    """A record here teaches the fields that it has, and may lack others."""


@dataclass(frozen=True, eq=False)
class Prompt:
    """What all calls of one job under one strategy share. Built once, so usable as a cache key."""

    strategy: Strategy
    system: str
    examples: tuple[Message, ...] = ()
    """Worked examples as plain user and assistant turns."""
    answers: tuple[ToolSpec, ...] = ()
    """Under `native`, the one schema to enforce. Under `tool`, a tool for each kind of answer."""
    tools: tuple[ToolSpec, ...] = ()
    """The job's own functions, which the model may call before it answers."""
    guide: FieldGuide | None = None
    """Given under `native`, if the answer is one object and needs no tool."""
    contract: Contract | None = None
    """What the answer must be, if the prompt asks for one record and not for a pack's."""


@dataclass(slots=True)
class Request:
    prompt: Prompt
    messages: list[Message]
    """The turns after the examples, starting with the document."""
    max_output_tokens: int
