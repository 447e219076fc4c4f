"""Sending documents in packs. What a pack does not settle is left to calls of their own."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import anyio

from pipeline.clock import Clock
from pipeline.contract.schema.walk import Json
from pipeline.extraction.attempts import Attempt, History
from pipeline.extraction.carrying import asked_job
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.packing.filling import Capacity, awaits_a_pack
from pipeline.extraction.packing.pack import Pack
from pipeline.extraction.packing.wording import pack_prompt, with_random_ids
from pipeline.extraction.plan import Part
from pipeline.extraction.steps import CallModel, Policy, next_step
from pipeline.extraction.subject import Subject
from pipeline.options.sections import PackOptions
from pipeline.store.cells import cell_text, cells_by_task
from pipeline.store.engine.dialect import Tx
from pipeline.store.queue.transitions import Claim, LeaseLost
from pipeline.worker.caller import Caller
from pipeline.worker.journal import Conversation, Journal

log = logging.getLogger("pipeline")

_LARGEST = 256
_MISSED_SHARE_OF_A_FAILURE = 1 / 4
_FAILURES_TO_SHRINK = 3
_SECONDS_TO_GROW = 900


class Packable(Protocol):
    """A document that waits for its first call."""

    job: CompiledJob
    history: History
    pack_key: str | None
    """It shares a call only with those that have the same key. With None it goes alone."""

    @property
    def subject(self) -> Subject | None: ...


P = TypeVar("P", bound=Packable)


@dataclass(eq=False)
class Member:
    """One document of a call."""

    job: CompiledJob
    subject: Subject
    history: History
    journal: Journal
    pack_key: str | None = ""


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

    def __init__(self, members: Mapping[str, Member], size: PackSize, number: int = 0) -> None:
        super().__init__()
        first = next(iter(members.values()))
        job = asked_job(first.job, first.history)
        self.members = members
        self.number = number
        """Its name within a batch."""
        self._pack = Pack(job, {id: member.subject for id, member in members.items()})
        self._size = size
        self._conversations = [
            Conversation(Part(job, member.subject.text), member.history, member.journal)
            for member in members.values()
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

    def pack_key_of(self, row: Mapping[str, Json]) -> str | None:
        """Return a row's pack key.

        Only documents with equal keys share a call, and None goes alone.
        """
        if (column := self._options.pack_by) is None:
            return ""
        if (value := cell_text(row, column)) is None and not self._has_warned:
            self._has_warned = True
            log.warning("Documents with no value in %s, which --pack-by names, go alone.", column)
        return value

    def note_pack_keys(self, tx: Tx, claims: Sequence[Claim]) -> None:
        """Set each claim's pack key. A text that documents with several keys share goes alone."""
        if self._options.pack == 1:
            return
        ids = [claim.task_id for claim in claims] if self._options.pack_by is not None else []
        cells = cells_by_task(tx, ids)
        for claim in claims:
            keys = set(map(self.pack_key_of, cells[claim.task_id])) or {""}
            claim.pack_key = keys.pop() if len(keys) == 1 else None

    def size(self, job: CompiledJob) -> PackSize:
        if job not in self._sizes:
            self._sizes[job] = PackSize(job, self._options.pack, self._caller.clock)
        return self._sizes[job]

    def capacity(self, job: CompiledJob, policy: Policy | None = None) -> Capacity:
        """Return what a pack may hold, for the model whose turn it is."""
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
            with self._caller.stop.scope():
                await size.trial.acquire()
            try:
                if not size.is_proven:
                    members = await self._send_first(job, members)
            finally:
                size.trial.release()

    async def _send_first(self, job: CompiledJob, members: list[Member]) -> list[Member]:
        """Send the first pack of these members, and return those that may still share a call.

        They are divided anew, since the size or the model may have changed while they waited.
        """
        chosen = next(form_calls(self, members))
        if len(chosen) == 1:
            return [member for member in members if member is not chosen[0]]
        with suppress(LeaseLost):
            journal = PackJournal(with_random_ids(chosen), self.size(job))
            await self._caller.call(*journal.opening(self._caller.policy(job)))
        return members


def _is_waiting(member: Member) -> bool:
    if not awaits_a_pack(member.history):
        return False
    try:
        member.journal.check()
    except LeaseLost:
        return False
    return True


class Waiting(Generic[P]):
    """Documents that wait for a call. A pack is made of what is here, and never waits for more."""

    def __init__(self, packer: Packer, policy: Policy | None = None) -> None:
        self._packer, self._policy = packer, policy
        self._alone: deque[P] = deque()
        self._by_key: dict[tuple[CompiledJob, str, object], deque[tuple[P, int]]] = {}
        self._packable = 0

    def __len__(self) -> int:
        return len(self._alone) + self._packable

    def add(self, document: P) -> None:
        key, subject, tokens = document.pack_key, document.subject, None
        if key is not None and subject and awaits_a_pack(document.history):
            capacity = self._packer.capacity(document.job, self._policy)
            tokens = capacity.tokens_of(subject.text, subject.context)
        if key is None or tokens is None:
            self._alone.append(document)
        else:
            alike = (document.job, key, document.history.asked)
            self._by_key.setdefault(alike, deque()).append((document, tokens))
            self._packable += 1

    def take(self) -> list[P]:
        """Take the next call's documents, if any, from each --pack-by value in turn."""
        if self._alone:
            return [self._alone.popleft()]
        if not self._by_key:
            return []
        alike = self._by_key.pop(key := next(iter(self._by_key)))
        capacity = self._packer.capacity(key[0], self._policy)
        taken = [alike.popleft()[0] for _ in range(capacity.count_fitting(n for _, n in alike))]
        self._packable -= len(taken)
        if alike:
            self._by_key[key] = alike
        return taken


def form_calls(
    packer: Packer, documents: Iterable[P], policy: Policy | None = None
) -> Iterator[list[P]]:
    """Divide documents into calls, each with one member or several."""
    waiting = Waiting[P](packer, policy)
    for document in documents:
        waiting.add(document)
    return iter(waiting.take, [])
