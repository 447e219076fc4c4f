"""How long a request may be at one endpoint, as given and as learnt from its refusals."""

import logging
import re

log = logging.getLogger("pipeline")

_SMALLEST_CAP = 256
_SMALLEST_WINDOW = 500
_STATED = re.compile(
    r"(?:context (?:length|size|window)(?: is| of)?(?: only)?|model length(?: of)?|tokens allowed)"
    r" \(?(\d{3,8})|tokens > (\d{3,8}) maximum",
    re.IGNORECASE,
)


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
        """The window may be twice the count, but only a prompt of this size is sure to be read."""
        self.cut_at = counted
        cap = min(self.cap, max(_SMALLEST_CAP, counted // 2))
        self._shrink(counted + cap, cap)

    def halve_cap(self, *, even_if_given: bool) -> bool:
        """Returns False if it cannot be lowered."""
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
