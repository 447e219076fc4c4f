"""Choosing the documents to measure, in one pass over an input of any size."""

import heapq
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import cycle, islice

from pipeline.errors import UsageError
from pipeline.extraction.tokens import estimate_tokens
from pipeline.sources.rows import Row

log = logging.getLogger("pipeline")

_MOST_BAD_ROWS_NAMED = 5


@dataclass
class Sample:
    """The chosen rows, and the size of the input that they stand for."""

    rows: list[Row] = field(default_factory=list)
    documents: int = 0
    distinct_texts: int = 0
    unreadable: int = 0
    text_tokens: int = 0
    """An estimate for all the distinct texts."""


def draw(rows: Iterable[Row], size: int | None, seed: int) -> Sample:
    """Up to `size` distinct texts, or all of them.

    Each text draws a lot from its hash and the seed, and the lowest lots win. So the order of the
    input does not matter, and a larger sample includes a smaller one.
    """
    sample = Sample()
    lots = _lots(rows, seed, sample)
    sample.rows = [row for _, row in (heapq.nsmallest(size, lots) if size else sorted(lots))]
    if not sample.rows:
        raise UsageError("The input has no readable documents: there is nothing to measure.")
    return sample


def repeated(rows: list[Row], count: int) -> list[Row]:
    return list(islice(cycle(rows), count))


def _lots(rows: Iterable[Row], seed: int, tally: Sample) -> Iterator[tuple[int, Row]]:
    drawn: set[int] = set()
    for row in rows:
        if row.problem:
            tally.unreadable += 1
            if tally.unreadable <= _MOST_BAD_ROWS_NAMED:
                log.warning("Skipping %s: %s.", row.where, row.problem)
            continue
        tally.documents += 1
        lot = int.from_bytes(blake2b(f"{seed} {row.text_hash}".encode(), digest_size=8).digest())
        if lot not in drawn:
            drawn.add(lot)
            tally.distinct_texts += 1
            tally.text_tokens += estimate_tokens(row.text)
            yield lot, row
