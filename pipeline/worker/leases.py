"""The tasks that a live worker holds, and whether it can still be sure of that."""

import threading
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from typing import TypeAlias

import anyio

from pipeline.errors import PipelineError
from pipeline.store.database import Database
from pipeline.store.engine.dialect import LaterRows, Tx
from pipeline.store.queue import transitions
from pipeline.store.queue.transitions import Claim, LeaseLost
from pipeline.worker.session import Session
from pipeline.worker.writer import StoredJournal, Writer

_Renewal: TypeAlias = tuple[LaterRows, list[Claim]]
"""The ids that are still held, and the new claims."""

MOST_BYTES_HELD = 16_000_000
"""Of text. A worker that holds this much claims no more, whatever its concurrency."""
_NO_TOKEN = -1
_SOONEST_DOUBT_SECONDS = 1
"""A very short lease must still leave time for a call to start."""
_LONGEST_UNCHECKED_SECONDS = 1
"""A renewal also tells of documents that were forgotten or corrected, and must not be sent."""

LONGEST_STALL_SECONDS = 600
"""After this long the computation is taken never to end."""


class Leases:
    """The claims in a worker's hands, which it renews at least three times in each lease."""

    def __init__(self, session: Session, writer: Writer) -> None:
        self._session = session
        self._database = writer.database
        self._seconds = session.settings.lease_seconds
        self._claims: dict[int, Claim] = {}
        self.free_bytes = MOST_BYTES_HELD
        self._taken_at: dict[int, float] = {}
        self._renewed_at = session.clock.monotonic()

    def __len__(self) -> int:
        return len(self._claims)

    @property
    def task_ids(self) -> Collection[int]:
        return self._claims.keys()

    def _add(self, claim: Claim) -> None:
        # A task can come back by way of another worker, with our first call for it still out.
        if earlier := self._claims.get(claim.task_id):
            # A database that has gone back gives out the same token again.
            earlier.is_lost, earlier.token = True, _NO_TOKEN
            self.free_bytes += earlier.text_bytes
        self.free_bytes -= claim.text_bytes
        self._claims[claim.task_id] = claim
        self._taken_at.setdefault(claim.task_id, self._session.clock.monotonic())

    def drop(self, claim: Claim) -> None:
        if self._claims.get(claim.task_id) is claim:
            del self._claims[claim.task_id], self._taken_at[claim.task_id]
            self.free_bytes += claim.text_bytes

    async def take(self, claiming: Callable[[Tx], list[Claim]]) -> list[Claim]:
        """Claim more. A renewal that is due shares the transaction, to spare round trips."""
        if self._is_due():
            claims = await self._renew(self._session.run.write, claiming)
        else:
            claims = await self._session.run.write(claiming)
        for claim in claims:
            self._add(claim)
        return claims

    async def renew_if_due(self) -> None:
        if self._is_due():
            await self._renew(self._session.run.write)

    async def keep_through_stalls(self) -> None:
        seconds = max(self._seconds / 8, 0.05)
        await during_stalls(self._database, seconds, lambda own: self._renew(own.write_briefly))

    def _is_due(self) -> bool:
        now = self._session.clock.monotonic()
        gap = min(self._seconds / 3, _LONGEST_UNCHECKED_SECONDS)
        if now - self._renewed_at < gap:
            return False
        # The first claim is the oldest. While replies are quick, none lasts long enough to matter.
        if now - next(iter(self._taken_at.values()), now) < gap / 2:
            self._renewed_at = now
            return False
        return True

    async def _renew(
        self,
        write: Callable[[Callable[[Tx], _Renewal]], Awaitable[_Renewal]],
        claiming: Callable[[Tx], list[Claim]] = lambda _: [],
    ) -> list[Claim]:
        now, claims = self._session.clock.monotonic(), self._claims.copy()

        def renew(tx: Tx) -> _Renewal:
            kept = transitions.renew_if_held(tx, self._session.run_id, list(claims), self._seconds)
            return kept, claiming(tx)

        kept, taken = await write(renew)
        for task_id in claims.keys() - {id for (id,) in kept()}:
            claims[task_id].is_lost = True
        self._renewed_at = now
        return taken

    def check(self, claim: Claim) -> None:
        """Raise if nothing new should be started for a task."""
        self._session.stop.check()
        # After a freeze, the conversations may wake before the renewal that would tell them.
        silence = self._session.clock.monotonic() - self._renewed_at
        if claim.is_lost or silence > max(self._seconds, _SOONEST_DOUBT_SECONDS):
            raise LeaseLost


class LeasedJournal(StoredJournal):
    def __init__(self, writer: Writer, claim: Claim, leases: Leases) -> None:
        super().__init__(writer, claim)
        self._leases = leases

    def check(self) -> None:
        self._leases.check(self.claim)


async def during_stalls(
    database: Database, seconds: float, action: Callable[[Database], Awaitable[object]]
) -> None:
    """Until cancelled, run `action` every `seconds` in a thread whenever this loop stands still.

    The thread has its own loop and connections, which it opens only then.
    """
    turned_at, is_over = time.monotonic(), threading.Event()

    def is_stalled() -> bool:
        return 2 * seconds < time.monotonic() - turned_at < LONGEST_STALL_SECONDS

    async def stand_in() -> None:
        async with database.twin().for_session(False, lambda: not is_stalled()) as own:
            while is_stalled() and not is_over.is_set():
                await action(own)
                await anyio.sleep(seconds)

    def watch() -> None:
        while not is_over.wait(seconds):
            if is_stalled():
                with suppress(PipelineError):  # The loop will meet the same trouble, and report it.
                    anyio.run(stand_in)

    threading.Thread(target=watch, daemon=True).start()
    try:
        while True:
            await anyio.sleep(seconds)
            turned_at = time.monotonic()
    finally:
        is_over.set()
