"""Each vendor's prompt cache, and what it charges for reading and writing it."""

import json
import re
from hashlib import sha256
from typing import NamedTuple

from .calls import count_tokens
from .wires import WIRES


class Rule(NamedTuple):
    models: str
    minimum_tokens: int
    ends: str  # A prefix can end "anywhere", at a "mark", or at a "mark or the end".
    write_price: float  # This and the next are multiples of the price of plain input.
    read_price: float = 0.1


RULES = (
    Rule(r"gpt-(5\.6|6)", 1024, "mark or the end", 1.25),
    Rule(r"gpt-", 1024, "anywhere", 1),
    Rule(r"claude-(haiku-4-5|opus-4-[56])", 4096, "mark", 1.25),
    Rule(r"claude-(sonnet-5$|sonnet-4|opus-4-8)", 1024, "mark", 1.25),
    Rule(r"claude-", 512, "mark", 1.25),
    Rule(r"gemini-", 4096, "anywhere", 1),
)


class Cache:
    """It goes by the model's name, so one that is called `sim` has no cache."""

    def __init__(self):
        self._prefixes = set()

    def serve(self, call):
        """Note on the call what was read and written, and what its input is billed as."""
        name = re.sub(r"^(openai|anthropic)[./]", "", call.model)  # As Bedrock and OpenRouter say.
        rule = next((each for each in RULES if re.match(each.models, name)), None)
        if rule is None:
            return
        prefixes = [each for each in _prefixes(call, rule) if each[1] >= rule.minimum_tokens]
        read = max((tokens for key, tokens in prefixes if key in self._prefixes), default=0)
        longest = max((tokens for _, tokens in prefixes), default=0)
        self._prefixes.update(key for key, _ in prefixes)
        call.cached_tokens = read
        call.written_tokens = written = longest - read if rule.write_price > 1 else 0
        plain = call.input_tokens - read - written
        call.billed_input_tokens = plain + read * rule.read_price + written * rule.write_price


def _prefixes(call, rule):
    """The key and the length of each prefix that may be cached."""
    pieces = list(WIRES[call.wire].pieces(call.body))
    is_explicit = call.body.get("prompt_cache_options", {}).get("mode") == "explicit"
    marks_end = rule.ends == "mark or the end" and not is_explicit
    text = "".join(json.dumps(part) for part in (call.schema, call.body.get("tools")) if part)
    for number, (piece, is_marked) in enumerate(pieces, 1):
        text += piece
        if is_marked or rule.ends == "anywhere" or (marks_end and number == len(pieces)):
            yield sha256(f"{call.model} {text}".encode()).digest(), count_tokens(text)
