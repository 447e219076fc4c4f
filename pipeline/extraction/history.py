"""A task's attempts, sorted into conversations."""

from collections.abc import Iterable

from pipeline.extraction.attempts import Attempt, Extent, is_oversized_repair


class History:
    """All attempts of a task, which are all the state that `plan` and `next_step` need.

    Rounds from `first_round` on may lend their finished chunks to the current round.
    """

    def __init__(self, attempts: Iterable[Attempt] = (), round: int = 1, first_round: int = 1):
        self.round = round
        self.first_round = first_round
        self.attempts: list[Attempt] = []
        self.conversations: dict[Extent | None, list[Attempt]] = {}
        self.too_long: list[Attempt] = []
        self._before_this_round: Attempt | None = None
        for attempt in attempts:
            self.add(attempt)

    def add(self, attempt: Attempt) -> None:
        self.attempts.append(attempt)
        if attempt.round < self.round:
            self._before_this_round = attempt
        if attempt.round >= self.first_round:
            conversation = self.conversations.setdefault(attempt.extent, [])
            conversation.append(attempt)
            if attempt.outcome == "too_long" and not is_oversized_repair(attempt, conversation):
                self.too_long.append(attempt)

    def current(self, extent: Extent | None) -> list[Attempt]:
        """The attempts that this round's conversation about `extent` goes on from."""
        attempts = self.conversations.get(extent, [])
        if self.round == self.first_round or (extent and attempts and attempts[-1].outcome == "ok"):
            return attempts
        return [attempt for attempt in attempts if attempt.round == self.round]

    def parent_for(self, extent: Extent | None) -> Attempt | None:
        """The attempt that the next one about `extent` follows from."""
        if attempts := self.conversations.get(extent):
            return attempts[-1]
        if extent and extent.stage:
            return self.attempts[-1]
        causes = (a for a in reversed(self.too_long) if extent and _overlaps(a.extent, extent))
        return next(causes, self._before_this_round)

    def was_too_long(self, extent: Extent | None) -> bool:
        """Whether a model could not take `extent` in, and no fallback has answered since."""
        was_refused = any(attempt.extent == extent for attempt in self.too_long)
        return was_refused and self.conversations[extent][-1].outcome != "ok"

    def is_divided(self, extent: Extent | None) -> bool:
        """Whether work on smaller parts of `extent` has begun."""
        parts = (each for each in self.conversations if each and each != extent and not each.stage)
        return any(not extent or extent.start <= p.start <= p.end <= extent.end for p in parts)

    @property
    def is_cut(self) -> bool:
        """Whether work on chunks has begun."""
        return any(extent is not None for extent in self.conversations)


def _overlaps(outer: Extent | None, inner: Extent) -> bool:
    return outer is None or (outer.start < inner.end and inner.start < outer.end)
