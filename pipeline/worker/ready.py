"""The claims that wait for a slot, and which of them leave together."""

from collections import deque
from collections.abc import Iterator

from pipeline.extraction.job.job import CompiledJob
from pipeline.store.queue.transitions import Claim
from pipeline.worker.calling.packs import Packer, size_in


class Ready:
    """A pack is made of what is here when a slot comes free, so nothing waits for company."""

    def __init__(self, packer: Packer) -> None:
        self._packer = packer
        self._alone: deque[Claim] = deque()
        self._companies: dict[tuple[CompiledJob, str], deque[tuple[Claim, int]]] = {}
        self._packable = 0

    def __len__(self) -> int:
        return len(self._alone) + self._packable

    def __iter__(self) -> Iterator[Claim]:
        yield from self._alone
        yield from (claim for company in self._companies.values() for claim, _ in company)

    def add(self, claim: Claim) -> None:
        if claim.company is not None and (
            tokens := size_in(self._packer.capacity(claim.job), claim.subject, claim.history)
        ):
            self._companies.setdefault((claim.job, claim.company), deque()).append((claim, tokens))
            self._packable += 1
        else:
            self._alone.append(claim)

    def take(self) -> list[Claim]:
        """The documents of the next call. Companies take turns."""
        if self._alone:
            return [self._alone.popleft()]
        company = self._companies.pop(key := next(iter(self._companies)))
        count = self._packer.capacity(key[0]).count_fitting(tokens for _, tokens in company)
        taken = [company.popleft()[0] for _ in range(count)]
        self._packable -= count
        if company:
            self._companies[key] = company
        return taken
