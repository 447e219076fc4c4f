"""Sending documents in packs. What a pack does not settle is left to calls of their own."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import anyio

from pipeline.clock import Clock
from pipeline.contract.schema.walk import Json
from pipeline.extraction.attempts import Attempt
from pipeline.extraction.history import History
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.packing.filling import Capacity, awaits_a_pack
from pipeline.extraction.packing.pack import Pack
from pipeline.extraction.packing.wording import pack_prompt, random_ids
from pipeline.extraction.plan import Part
from pipeline.extraction.steps import CallModel, Policy, next_step
from pipeline.extraction.subject import Subject
from pipeline.options import PackOptions
from pipeline.sources.columns.kept import cell_text
from pipeline.store.cells import cells_by_task
from pipeline.store.engine.dialect import Tx
from pipeline.store.queue.transitions import Claim, LeaseLost
from pipeline.worker.calling.caller import Caller
from pipeline.worker.journal import Conversation, Journal

log = logging.getLogger("pipeline")

_LARGEST = 256
_MISSED_SHARE_OF_A_FAILURE = 1 / 4
_FAILURES_TO_SHRINK = 3
_SECONDS_TO_GROW = 900


class Member(NamedTuple):
    subject: Subject
    history: History
    journal: Journal


class PackSize:
    """One job's largest pack. It halves while packs keep failing, and later grows back."""

    def __init__(self, job: CompiledJob, wanted: int, clock: Clock) -> None:
        self.shrank_to: int | None = None
        self._size = self._wanted = 1 if job.tools else min(wanted, _LARGEST)
        self.is_proven = False
        self.trial = anyio.Lock(fast_acquire=True)
        """Packs go one at a time until one is sound, so that few are wasted on a weak model."""
        self._name, self._clock = job.name, clock
        self._failures, self._changed_at = 0, 0.0
        if job.tools and wanted > 1:
            log.warning("The job %s has tools, so --pack has no effect on it.", job.name)

    @property
    def now(self) -> int:
        if self._size < self._wanted and (
            self._clock.monotonic() - self._changed_at > _SECONDS_TO_GROW
        ):
            self._change_to(min(self._wanted, 2 * self._size))
        return self._size

    def note(self, shares: Sequence[Attempt]) -> None:
        missed = sum(share.outcome == "pack_failed" for share in shares)
        if len(shares) > self._size or not (missed or shares[0].outcome == "ok"):
            return
        if missed <= _MISSED_SHARE_OF_A_FAILURE * len(shares):
            self.is_proven, self._failures = True, max(0, self._failures - 1)
            return
        self._failures += 1
        if self._failures >= _FAILURES_TO_SHRINK:
            self._change_to(max(1, len(shares) // 2))
            self.shrank_to = self._size
            log.warning(
                "Packs of %d keep failing for %s, so they shrink to %d.",
                *(len(shares), self._name, self._size),
                extra={"data": {"event": "packs_shrank", "size": self._size}},
            )

    def _change_to(self, size: int) -> None:
        self._size, self._failures, self._changed_at = size, 0, self._clock.monotonic()


class PackJournal(Journal):
    """Lets a pack pass for one conversation, and gives each document its share of an attempt."""

    def __init__(
        self, job: CompiledJob, members: Mapping[str, Member], size: PackSize, number: int = 0
    ) -> None:
        super().__init__()
        self.number = number
        """Its name within a batch."""
        self._pack = Pack(job, {id: member.subject for id, member in members.items()})
        self._size = size
        self._conversations = [
            Conversation(Part(job, subject.text), history, journal)
            for subject, history, journal in members.values()
        ]

    def opening(self, policy: Policy) -> tuple[CallModel, Conversation]:
        """The pack's call, and the conversation to give to a carrier with it."""
        first = self._conversations[0]
        job, earlier = first.part.job, list(first.attempts)
        alone = next_step(job, policy, first.part.text, earlier)
        assert isinstance(alone, CallModel)
        return self._pack.step(alone), Conversation(Part(job, ""), History(), self)

    def check(self) -> None:
        for conversation in self._conversations:
            conversation.journal.check()

    def note(self, attempt: Attempt) -> None:
        if attempt.reason == "health_check":
            attempt.parent = None
            self._conversations[0].add(attempt)
            return
        shares = self._pack.shares(attempt)
        for conversation, share in zip(self._conversations, shares, strict=True):
            conversation.add(share)
        self._size.note(shares)


class Packer:
    """Decides what goes together, and makes the live calls of packs."""

    def __init__(self, caller: Caller, options: PackOptions) -> None:
        self._sizes: dict[CompiledJob, PackSize] = {}
        self._caller = caller
        self._options = options
        self._has_warned = False

    @property
    def shrank_to(self) -> int | None:
        return min(filter(None, (size.shrank_to for size in self._sizes.values())), default=None)

    def company_of(self, row: Mapping[str, Json]) -> str | None:
        """Documents are packed with those of the same company. None has them go alone."""
        if (column := self._options.pack_by) is None:
            return ""
        if (value := cell_text(row, column)) is None and not self._has_warned:
            self._has_warned = True
            log.warning("Documents with no value in %s, which --pack-by names, go alone.", column)
        return value

    def note_companies(self, tx: Tx, claims: Sequence[Claim]) -> None:
        """A text that several tenants have sent is in the company of none of them."""
        if self._options.pack == 1:
            return
        ids = [claim.task_id for claim in claims] if self._options.pack_by is not None else []
        cells = cells_by_task(tx, ids)
        for claim in claims:
            companies = set(map(self.company_of, cells[claim.task_id])) or {""}
            claim.company = companies.pop() if len(companies) == 1 else None

    def size(self, job: CompiledJob) -> PackSize:
        if job not in self._sizes:
            self._sizes[job] = PackSize(job, self._options.pack, self._caller.clock)
        return self._sizes[job]

    def capacity(self, job: CompiledJob, policy: Policy | None = None) -> Capacity:
        """For the model whose turn it is."""
        choices = (policy or self._caller.policy(job)).choices
        choice, size = min(choices, key=lambda choice: choice.is_down), self.size(job).now
        endpoint = self._caller.by_name[choice.model].endpoint
        if size > 1 and endpoint.unsupported(pack_prompt(job, choice.strategy)):
            size = 1
        return Capacity.of(job, choice, size)

    async def send(self, job: CompiledJob, members: Sequence[Member]) -> None:
        """Return once each document has its answer, or has to go alone."""
        size = self.size(job)
        while len(members := [each for each in members if _is_waiting(each)]) > 1:
            if size.is_proven:
                members = await self._send_first(job, members)
                continue
            with self._caller.sender.stop.scope():
                await size.trial.acquire()
            try:
                if not size.is_proven:
                    members = await self._send_first(job, members)
            finally:
                size.trial.release()

    async def _send_first(self, job: CompiledJob, members: list[Member]) -> list[Member]:
        """The size or the model may have changed since they were put together."""
        capacity = self.capacity(job)
        sizes = [size_in(capacity, each.subject, each.history) for each in members]
        chosen = next(capacity.fill(sizes, [""] * len(sizes)))
        if len(chosen) == 1:
            return members[: chosen[0]] + members[chosen[0] + 1 :]
        named = dict(zip(random_ids(len(chosen)), (members[n] for n in chosen), strict=True))
        with suppress(LeaseLost):
            journal = PackJournal(job, named, self.size(job))
            await self._caller.call(*journal.opening(self._caller.policy(job)))
        return members


def size_in(capacity: Capacity, subject: Subject | None, history: History) -> int | None:
    """A document's tokens in a pack, or None if it goes alone."""
    if subject is None or not awaits_a_pack(history):
        return None
    return capacity.tokens_of(subject.text, subject.context)


def _is_waiting(member: Member) -> bool:
    if not awaits_a_pack(member.history):
        return False
    try:
        member.journal.check()
    except LeaseLost:
        return False
    return True
