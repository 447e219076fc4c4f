"""A batch's life, the same on all protocols."""

import random
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from .answers import Error, Raw
from .calls import Call
from .responses import render

LIFETIME_SECONDS = 24 * 3600


class Ending(NamedTuple):
    state: str  # "completed", "expired", "cancelled" or "failed"
    items_answered: int | None = 0  # None for all
    reason: Error | None = None


@dataclass(eq=False)
class Batch:
    """Tests say how it is to end. That takes effect when the client next polls it."""

    id: str
    wire: str
    items: dict[str, Call] = field(repr=False)  # by custom id, in the order submitted
    body: dict = field(repr=False)  # of the request that created it
    created_at: float = field(default_factory=time.time)
    ended_at: float | None = None
    state: str = "in_progress"
    deleted: bool = False
    ending: Ending | None = None
    dropped: set[str] = field(default_factory=set)
    withheld: set[str] = field(default_factory=set)  # counted and billed, but not in the results
    late_polls: int = 0  # So many polls call it ended before its results can be had.
    polls_since_end: int = 0
    loses_error_file: bool = False
    replies: dict[str, Raw] = field(default_factory=dict, repr=False)
    file_ids: dict[str, str] = field(default_factory=dict)

    def finish(self):
        self._end_with(Ending("completed", items_answered=None))

    def expire(self, after=0):
        self._end_with(Ending("expired", after))

    def cancel(self, after=0):
        self._end_with(Ending("cancelled", after))

    def fail(self, reason, code="invalid_request", after=0):
        """Anthropic's batches cannot fail as a whole, so there the other items get this error."""
        self._end_with(Ending("failed", after, Error(400, reason, code)))

    def drop(self, *custom_ids):
        self.dropped.update(custom_ids)

    @property
    def pending(self):
        return self.state == "in_progress"

    @property
    def is_late(self):
        return 0 < self.polls_since_end <= self.late_polls

    @property
    def is_rejected(self):
        return self.state == "failed" and not self.ending.items_answered

    @property
    def cancelling(self):
        return self.pending and self.ending is not None and self.ending.state == "cancelled"

    @property
    def input_tokens(self):
        return sum(call.input_tokens for call in self.items.values())

    def results(self):
        """Pairs of custom id and reply, shuffled. An item that was never reached has None."""
        kept = [custom_id for custom_id in self.items if custom_id not in self.dropped]
        random.Random(0).shuffle(kept)
        return [(custom_id, self.replies.get(custom_id)) for custom_id in kept]

    def delivered(self):
        return [result for result in self.results() if result[0] not in self.withheld]

    async def play_out(self, answer):
        for custom_id, call in list(self.items.items())[: self.ending.items_answered]:
            if custom_id in self.dropped or custom_id in self.replies:
                continue
            reply = await answer(call)
            if isinstance(reply, Raw):
                self.replies[custom_id] = reply
            else:  # a batch item has no connection to cut or to stall, so it goes missing
                self.drop(custom_id)
        if self.ending.reason:
            for custom_id in self.items.keys() - self.replies.keys():
                if self.wire == "anthropic":
                    self.replies[custom_id] = render(self.items[custom_id], self.ending.reason)
                else:
                    self.drop(custom_id)
        self.state, self.ended_at = self.ending.state, time.time()

    def _end_with(self, ending):
        self.ending = self.ending or ending
