"""Where a conversation's attempts and side effects are noted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import anyio

from pipeline.extraction.attempts import Attempt, History
from pipeline.extraction.messages import Message
from pipeline.extraction.plan import Part
from pipeline.store.queue.effects import Effect


class Journal:
    """Remembers side effects for as long as it lives. A worker's journal stores them."""

    def __init__(self) -> None:
        self._effects: dict[tuple[str, str], Effect] = {}

    @cached_property
    def one_effect_at_a_time(self) -> anyio.Lock:
        """Chunks take turns, since a running tool looks like one that a crash cut short."""
        return anyio.Lock()

    def note(self, attempt: Attempt) -> None:
        """Record an attempt, which is already in the document's history."""

    def check(self) -> None:
        """Raise if no more should be paid for this document."""

    async def begin_effect(self, tool: str, key: str, arguments: str) -> Effect | None:
        """Record that a tool is about to run. If it ran before, return that outcome."""
        earlier = self._effects.get((tool, key))
        self._effects.setdefault((tool, key), Effect(None))
        return earlier

    async def end_effect(self, tool: str, key: str, arguments: str, effect: Effect) -> None:
        self._effects[tool, key] = effect


class DryJournal(Journal):
    """A journal for measuring, under which no tool with side effects runs."""

    async def begin_effect(self, tool: str, key: str, arguments: str) -> Effect | None:
        return Effect("Done.")


@dataclass(slots=True)
class Conversation:
    part: Part
    history: History
    journal: Journal
    before: Sequence[Message] = ()
    """An earlier transcript that this one continues."""

    @property
    def attempts(self) -> list[Attempt]:
        return self.history.current(self.part.extent)

    def add(self, attempt: Attempt) -> None:
        history, extent = self.history, self.part.extent
        attempt.round, attempt.extent = history.round, extent
        if history.attempts:
            attempt.parent = attempt.parent or history.parent_for(extent)
        if attempt.reason == "first" and extent and extent.stage:
            attempt.reason = "merge"
        elif attempt.reason == "first" and history.round > 1:
            attempt.reason = "redo" if history.round == history.first_round else "replay"
        history.add(attempt)
        self.journal.note(attempt)
