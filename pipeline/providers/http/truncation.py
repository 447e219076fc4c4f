"""Noticing that a server silently dropped part of the prompt, from the tokens that it counted."""

import re
from collections.abc import Sequence

from pipeline.extraction.messages import Message

_SMALLEST_WINDOW_TOKENS = 200  # A lower count is a placeholder, not a window.
_CHARACTERS_PER_TOKEN = 5
_IDEOGRAPHS_PER_TOKEN = 4
_MARGIN = 0.75
_IDEOGRAPH = re.compile("[\u3040-\u30ff\u4e00-\u9fff]")


def was_cut(messages: Sequence[Message], input_tokens: int) -> bool:
    """Whether the count is well below the least that any tokenizer would make of these turns.

    The shared prefix is left out, because some servers do not count what they had cached.
    """
    if input_tokens < _SMALLEST_WINDOW_TOKENS:
        return False
    characters = sum(len(message.content) for message in messages)
    if input_tokens >= _MARGIN * characters / _CHARACTERS_PER_TOKEN:
        return False
    # Padding and rules take few tokens for their length, but no token spans two words.
    text = " ".join(message.content for message in messages)
    fewest = len(text.split()) + len(_IDEOGRAPH.findall(text)) / _IDEOGRAPHS_PER_TOKEN
    return input_tokens < _MARGIN * fewest
