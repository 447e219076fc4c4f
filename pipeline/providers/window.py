"""How long a request may be at one endpoint, as given and as learnt from its refusals."""

import logging
import re
from functools import lru_cache
from operator import attrgetter

from pipeline.extraction.messages import Prompt, Request
from pipeline.extraction.prompts import estimate_tokens

log = logging.getLogger("pipeline")

_SMALLEST_CAP = 256
_SMALLEST_WINDOW = 500
_STATED = re.compile(
    r"(?:context (?:length|size|window)(?: is| of)?(?: only)?|model length(?: of)?|tokens allowed)"
    r" \(?(\d{3,8})|tokens > (\d{3,8}) maximum",
    re.IGNORECASE,
)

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


class Window:
    """The context window and the output cap, in tokens. Both only ever shrink."""

    def __init__(self, model: str, tokens: int | None, cap: int, *, is_cap_given: bool) -> None:
        self.tokens = tokens
        self.cap = cap
        self.cut_at: int | None = None
        """What the server counted of a prompt that it cut."""
        self._model = model
        self._is_cap_given = is_cap_given

    def learn_from_error(self, message: str) -> None:
        if (stated := _STATED.search(message)) and (tokens := int(stated[1] or stated[2])):
            leaves_room = self._is_cap_given and self.cap <= tokens // 2
            self._shrink(tokens, self.cap if leaves_room else min(self.cap, tokens // 4))

    def learn_from_cut(self, counted: int) -> None:
        """Lower the window after the server has cut a prompt.

        The window may be twice the count, but only a prompt of this size is sure to be read.
        """
        self.cut_at = counted
        cap = min(self.cap, max(_SMALLEST_CAP, counted // 2))
        self._shrink(counted + cap, cap)

    def halve_cap(self, *, even_if_given: bool) -> bool:
        """Halve the output cap, or return False if it cannot be lowered."""
        if self.cap <= _SMALLEST_CAP or (self._is_cap_given and not even_if_given):
            return False
        self.cap = max(_SMALLEST_CAP, self.cap // 2)
        log.info("%s refuses the output cap: lowered it to %d tokens.", self._model, self.cap)
        return True

    def _shrink(self, tokens: int, cap: int) -> None:
        if _SMALLEST_WINDOW <= tokens < (self.tokens or tokens + 1):
            self.tokens, self.cap = tokens, cap
            log.info(
                "%s takes about %d tokens, %d of them for the reply: longer texts are cut to fit.",
                *(self._model, tokens, cap),
            )


def was_cut(request: Request, counted: int, cut_at: int | None = None) -> bool:
    """Whether the count is below the least that any tokenizer would make of the request.

    `cut_at` is the count of an earlier prompt that this server cut.
    """
    if counted < _SMALLEST_WINDOW_TOKENS:
        return False
    if counted == cut_at:
        return True
    text = " ".join(map(attrgetter("content"), request.messages))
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
