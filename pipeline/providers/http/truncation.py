"""Noticing that a server silently dropped part of the prompt, from the tokens that it counted."""

import re
from functools import lru_cache

from pipeline.extraction.messages import Prompt, Request
from pipeline.extraction.tokens import estimate_tokens

_SMALLEST_WINDOW_TOKENS = 200  # A lower count is a placeholder, not a window.
_TOKENS_KEPT = 6
"""A server that cuts to a window, or to half of it, is this close to it."""
_NEAR_A_USUAL_WINDOW = frozenset(
    2**power + off for power in range(9, 19) for off in range(-_TOKENS_KEPT, _TOKENS_KEPT + 1)
)

# The most characters that the thriftiest tokenizers put into a token, over a text of some length.
_CHARACTERS_PER_TOKEN = (
    (re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"), 2.2),  # Chinese, Japanese, Korean
    (re.compile("[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff]"), 4),  # Thai and its neighbours
    (re.compile("[0-9]"), 3),
    (re.compile("[\u3001\u3002\uff0c\U0001f300-\U0001faff]"), 1.5),  # Punctuation and emoji
)
_WORD = re.compile(r"[^\W\d_]{1,12}")
_MARKS = re.compile(r"[!-/:-@\[-`{-~]+")


def was_cut(request: Request, counted: int, cut_at: int | None = None) -> bool:
    """Whether the count is below the least that any tokenizer would make of the request.

    `cut_at` is the count of an earlier prompt that this server cut.
    """
    if counted < _SMALLEST_WINDOW_TOKENS:
        return False
    if counted == cut_at:
        return True
    text = " ".join(message.content for message in request.messages)
    if counted in _NEAR_A_USUAL_WINDOW or abs(counted - (cut_at or 0)) <= _TOKENS_KEPT:
        return counted < _fewest_tokens_in_prefix(request.prompt) + _fewest_tokens(text)
    # Any other count gets a wide margin, and some servers leave a cached prefix out of it.
    return counted < 0.6 * estimate_tokens(text) and counted < _fewest_tokens(text, 0.5) * 0.8


@lru_cache(maxsize=256)
def _fewest_tokens_in_prefix(prompt: Prompt) -> float:
    return _fewest_tokens(" ".join([prompt.system, *(turn.content for turn in prompt.examples)]))


def _fewest_tokens(text: str, weight_of_scripts: float = 1) -> float:
    """Padding and rules take few tokens for their length, but no token spans two words."""
    tokens = 0.0
    for script, characters in _CHARACTERS_PER_TOKEN:
        text, count = script.subn("", text)
        tokens += weight_of_scripts * count / characters
    # Vowel signs split the words of some scripts into runs of letters, so these count by spaces.
    words = len(_WORD.findall(text)) if text.isascii() else _words_in(text)
    return tokens + words + len(_MARKS.findall(text)) / 2


def _words_in(text: str) -> int:
    return sum(1 + len(word) // 13 for word in text.split() if _WORD.search(word))
