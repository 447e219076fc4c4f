"""Which documents may share a call, and how many fit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from statistics import fmean
from typing import Self

from pipeline.extraction.attempts import History
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.packing.wording import has_flat_items, pack_prompt
from pipeline.extraction.prompts import compact, estimate_tokens, prompt_tokens
from pipeline.extraction.steps import Choice

TAG_TOKENS = 10
"""What a document's tags add to a request."""
_ITEM_TOKENS, _FLAT_ITEM_TOKENS = 12, 6
_MOST_TOKENS = 4000
_SHARE_OF_A_LIMIT = 0.8
_LONGEST_SHARE = 1 / 4
_USUAL_RECORD_TOKENS = 40
_ECHOED_SHARE = 1 / 4
"""Of a text, how much its record is expected to repeat."""


@dataclass(frozen=True)
class Capacity:
    """What one pack may hold: by count, by the window, and by the cap on its reply."""

    documents: int
    input_tokens: float
    output_tokens: float
    item_tokens: float
    """What one document's record takes of the reply, with its id and quote."""
    longest_characters: int

    @classmethod
    @lru_cache(maxsize=64)
    def of(cls, job: CompiledJob, choice: Choice, size: int) -> Self:
        room: float = _MOST_TOKENS
        if window := choice.context_window:
            prefix = prompt_tokens(pack_prompt(job, choice.strategy))
            room = min(room, _SHARE_OF_A_LIMIT * (window - choice.max_output_tokens - prefix))
        records = [estimate_tokens(compact(record)) for _, record in job.examples]
        return cls(
            1 if job.tools else size,
            room,
            _SHARE_OF_A_LIMIT * choice.max_output_tokens,
            naming_tokens(job) + fmean(records or [_USUAL_RECORD_TOKENS]),
            job.definition.chunk_size,
        )

    def tokens_of(self, text: str, context: Mapping[str, str] | None = None) -> int | None:
        """A document's size in a pack, or None if it goes alone."""
        if self.documents < 2 or len(text) > self.longest_characters:
            return None
        tokens = TAG_TOKENS + estimate_tokens(text + compact(context) if context else text)
        return tokens if tokens <= _LONGEST_SHARE * self.input_tokens else None

    def count_fitting(self, sizes: Iterable[int]) -> int:
        """How many documents of these sizes, from the first on, go in one call. One at least."""
        count = total = 0
        for tokens in islice(sizes, self.documents):
            total += tokens
            reply = (count + 1) * self.item_tokens + _ECHOED_SHARE * total
            if total > self.input_tokens or reply > self.output_tokens:
                break
            count += 1
        return max(1, count)


def naming_tokens(job: CompiledJob) -> int:
    """What an item's id and quote add to a reply."""
    return _FLAT_ITEM_TOKENS if has_flat_items(job) else _ITEM_TOKENS


def awaits_a_pack(history: History) -> bool:
    """Whether this round has brought the document nothing but packs that may be sent again."""
    if history.asked == ():
        return False
    return not history.attempts or (
        not (history.is_cut or history.too_long)
        and all(
            attempt.reason == "health_check"
            or (attempt.pack_size and attempt.outcome not in ("ok", "pack_failed"))
            for attempt in history.current(None)
        )
    )
