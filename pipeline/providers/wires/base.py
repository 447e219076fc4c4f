"""What every wire format does, and the pieces that they share."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar, NamedTuple
from uuid import uuid4

from pydantic_core import PydanticSerializationError, from_json, to_json

from pipeline.contract.numbers import as_written, read_float
from pipeline.contract.schema.walk import Json
from pipeline.extraction.messages import Message, Prompt, Reply, ToolCall, ToolSpec
from pipeline.providers.limits.headers import openai_limits
from pipeline.providers.model_settings import ModelSettings
from pipeline.providers.response import Fault, Limits, Remedy, Usage

MADE_UP_ID = "call_unnamed_"
"""Starts the id of a tool call to which the provider gave none."""
NOTHING = "(empty)"
"""Stands for a turn without text, which some providers reject."""
_MAX_TOKENS = 2**31

_SURROGATE = re.compile("[\ud800-\udfff]")
_ARGUMENTS = re.compile(rb'"(input|args)"\s*:\s*{')


class RequestPlan(NamedTuple):
    """A prompt as one endpoint is to be asked, with the schemas in its dialect."""

    answers: list[ToolSpec]
    tools: list[ToolSpec]
    strict: bool
    force: bool
    cap_name: str
    breakpoint: bool
    """The cache is to be told where the shared prefix ends."""

    @property
    def only_tool(self) -> str | None:
        """The tool to force by name, if the model has no choice to make."""
        return self.answers[0].name if len(self.answers) == 1 and not self.tools else None


class Wire(ABC):
    """One format of requests and replies.

    Its readers may raise `LookupError`, `TypeError` or `AttributeError` on a malformed body.
    """

    has_json_mode: ClassVar[bool] = True
    has_lenient_native: ClassVar[bool] = True
    """It takes a response schema that it is not to enforce."""
    may_cut_prompts: ClassVar[bool] = False
    model_field: ClassVar[str] = "model"

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings

    def headers(self) -> dict[str, str]:
        return {}

    def params(self) -> dict[str, Json]:
        """The user's members of the body."""
        return self.settings.params

    @abstractmethod
    def path(self, base_path: str) -> str:
        """What to add to the base address, whose own path is given."""

    @abstractmethod
    def body(self, prompt: Prompt, plan: RequestPlan, turns: str, cap: str) -> dict[str, Json]:
        """A request, with the given placeholders for its own turns and its output cap."""

    @abstractmethod
    def turns(self, messages: Sequence[Message]) -> list[Json]: ...

    @abstractmethod
    def result(self, body: Json, has_tools: bool) -> Reply | Fault: ...

    @abstractmethod
    def usage(self, body: Json) -> Usage: ...

    def limits(self, headers: Mapping[str, str]) -> Limits | None:
        daily = self.settings.preset.request_limit_is_daily
        return openai_limits(headers, request_limit_is_daily=daily)

    def error(self, body: Json) -> Json:
        """The part of a 200 that reports an error, if any does."""
        return body if body.get("error") or body.get("object") == "error" else None

    @property
    def _echo_key(self) -> str:
        return self.settings.provider

    def _as_echo(self, content: Json) -> Json:
        return {self._echo_key: content} if content else None

    def _echo_in(self, message: Message) -> Json:
        """Return what this provider asked to have sent back.

        A provider gets only its own echo back, since it would reject another's.
        """
        return message.echo.get(self._echo_key) if isinstance(message.echo, dict) else None


def filtered(reason: str) -> Fault:
    return Fault(Remedy.FAIL, "content_filtered", f"The provider's filter stopped it: {reason}.")


def tool_call(call_id: Json, name: Json, arguments: Json) -> ToolCall:
    if not isinstance(arguments, str):
        arguments = as_written({} if arguments is None else arguments)
    return ToolCall(str(call_id or MADE_UP_ID + uuid4().hex[:16]), text(name), arguments)


def arguments_object(call: ToolCall) -> dict[str, Json]:
    """Return a tool call's arguments as an object.

    Some providers take nothing but an object, even where the model wrote something else.
    """
    arguments = decode(call.arguments)
    return arguments if isinstance(arguments, dict) else {"invalid_json": call.arguments}


def alternating(turns: Iterable[tuple[str, list[Json]]], parts_field: str) -> list[Json]:
    """Join neighbours of one role, since the results of parallel calls must share a turn."""
    joined: list[Json] = []
    for role, parts in turns:
        if joined and joined[-1]["role"] == role:
            joined[-1][parts_field] += parts
        else:
            joined.append({"role": role, parts_field: list(parts)})
    return joined


def visible(content: str) -> str:
    return content if content and not content.isspace() else NOTHING


def text(value: Json) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    raise TypeError("not text")


def label(value: Json) -> str | None:
    return value if value and isinstance(value, str) else None


def count(holder: Json, name: str) -> int:
    """A number of tokens; 0 where it is missing or absurd."""
    value = holder.get(name) if isinstance(holder, dict) else None
    return int(value) if isinstance(value, (int, float)) and 0 < value < _MAX_TOKENS else 0


def encode(value: Json) -> bytes:
    try:
        return to_json(value)
    except PydanticSerializationError:
        # Providers reject a lone surrogate even when it is escaped.
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return _SURROGATE.sub("\ufffd", text).encode()


def decode(data: bytes | str) -> Json:
    """Parse JSON, or return None for what is not JSON."""
    try:
        value = from_json(data)
        # A tool's arguments can be a record, whose decimals must keep their digits.
        has_arguments = isinstance(data, bytes) and _ARGUMENTS.search(data)
        return json.loads(data, parse_float=read_float) if has_arguments else value
    except (ValueError, TypeError) as error:
        if "recursion limit" in str(error):  # Nothing downstream could walk it either.
            return None
        try:
            return json.loads(data)
        except (ValueError, RecursionError):
            return None
