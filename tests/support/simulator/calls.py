"""A request as tests see it, the same on every wire, and what it costs in tokens."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil
from typing import NamedTuple

from .answers import Say

_PACKED = re.compile(r'^<(document(?:-\w+)?) id="(\w+)">\n(.*?)\n</\1>$', re.DOTALL | re.MULTILINE)


def count_tokens(text):
    """Four ASCII characters make a token, and so does any one other character."""
    plain = len(text.encode("ascii", "ignore"))
    return ceil(plain / 4) + len(text) - plain


class Turn(NamedTuple):
    role: str  # "user", "assistant" or "tool"
    text: str


class Usage(NamedTuple):
    input_tokens: int
    output_tokens: int


@dataclass(kw_only=True, eq=False)
class Call:
    wire: str
    model: str
    system: str = field(repr=False)
    turns: list[Turn]
    body: dict = field(repr=False)
    schema: dict | None = field(repr=False)  # the one that the provider is asked to enforce
    json_mode: bool
    tool_names: list[str]
    tool_forced: bool
    max_output_tokens: int | None
    path: str = ""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)  # case-insensitive
    served_model: str | None = None  # the name in the reply, if it is not `model`
    in_batch: bool = False
    status: int | None = None  # stays None if no response was ever begun
    usage: Usage | None = None
    cached_tokens: int = 0
    written_tokens: int = 0
    billed_input_tokens: float | None = None  # at the plain price; None for a model with no cache

    @property
    def strategy(self):
        """A request cannot show that it means "prompt" while it offers tools: that reads "tool"."""
        if self.schema is not None:
            return "native"
        if self.json_mode:
            return "json"
        return "tool" if self.tool_names else "prompt"

    @property
    def last_user_text(self):
        return next(reversed(self._texts("user")), "")

    @property
    def tool_results(self):
        return self._texts("tool")

    @property
    def document(self):
        for text in reversed(self._texts("user")):
            _, opened, rest = text.partition("<document>\n")
            document, closed, _ = rest.rpartition("\n</document>")
            if opened and closed:
                return document
        return None

    @cached_property
    def pack(self):
        """The texts of a packed call by their ids; empty for any other call."""
        return {id: text for _, id, text in _PACKED.findall(self.last_user_text)}

    def about(self, text):
        """The call as it would be for this document alone."""
        return replace(self, turns=[Turn("user", f"<document>\n{text}\n</document>")])

    @cached_property
    def input_tokens(self):
        """Providers bill for the schema and the tools as well as for the conversation."""
        declared = [json.dumps(part) for part in (self.schema, self.body.get("tools")) if part]
        return count_tokens("".join([self.system, *(turn.text for turn in self.turns), *declared]))

    def usage_of(self, answer):
        stated = (answer.input_tokens, answer.output_tokens) if isinstance(answer, Say) else ()
        input_tokens, output_tokens = stated or (None, None)
        return Usage(
            self.input_tokens if input_tokens is None else input_tokens,
            count_tokens(answer.text) if output_tokens is None else output_tokens,
        )

    def _texts(self, role):
        return [turn.text for turn in self.turns if turn.role == role]
