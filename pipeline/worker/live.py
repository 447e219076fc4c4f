"""The live worker: commit what has finished, claim as much again, and go on until none is left."""

import logging
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, repeat

import anyio
from anyio.abc import TaskGroup

from pipeline.concurrency import Gate, shielded, task_group
from pipeline.errors import ExtractionError, Stopped
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.steps import Fail, Succeed
from pipeline.store.engine.dialect import Tx
from pipeline.store.queue import transitions
from pipeline.store.queue.transitions import Claim, LeaseLost
from pipeline.store.tables import Priority
from pipeline.worker.driver import extract_document
from pipeline.worker.leases import LeasedJournal, Leases
from pipeline.worker.packs import Member, Waiting
from pipeline.worker.session import Session
from pipeline.worker.stopping import DRAIN_SECONDS
from pipeline.worker.writer import Writer

log = logging.getLogger("pipeline")

_GATHER_SECONDS = 0.02
_LONGEST_GATHER_SECONDS = 2
_POLL_SECONDS = 0.5
_IDLE_POLL_SECONDS = 2
_FAR_SECONDS = 0.01
"""With a longer round trip, an exchange is slow however idle the database is."""
_GRACE_SECONDS = 5
"""After trouble with the database, others get this long to renew their leases."""
_CRASHES_TO_RUN_ALONE = 3
_SOLO_CRASHES_TO_FAIL = 2


class LiveWorker:
    """Works through the queue with live calls.

    One task commits and claims, while a task for each slot works through the claims.
    """

    def __init__(
        self, jobs: Sequence[CompiledJob], session: Session, writer: Writer, lowest: Priority
    ) -> None:
        self._jobs = deque(jobs)
        self._session = session
        self._settings = session.settings
        self._clock = session.clock
        self._writer = writer
        self._database = writer.database
        self._lowest = lowest
        self._leases = Leases(session, writer)
        self._ready = Waiting[Claim](session.packer)
        self._suspects: deque[Claim] = deque()
        self._startable = anyio.Semaphore(0, fast_acquire=True)
        """It counts the ready claims, so that each wakes one slot."""
        self._has_committed = Gate()
        self._slots = self._active = 0
        self._claimed = 0
        self._exchange_seconds = 0.0
        """What the last commit and claim took."""
        self._is_far = False
        self._rescued_at = float("-inf")
        self._has_announced_wait = False

    async def run(self) -> None:
        try:
            async with task_group() as slots:
                slots.start_soon(self._leases.keep_through_stalls)
                await self._commit_and_claim(slots)
                await self._drain()
                slots.cancel_scope.cancel()
        finally:
            await shielded(self._hand_back)

    async def _commit_and_claim(self, slots: TaskGroup) -> None:
        while not self._session.stop.reason:
            began = self._clock.monotonic()
            self._is_far = self._database.round_trip_seconds > _FAR_SECONDS
            # A claim whose answer went unheard could not be handed back.
            await shielded(partial(self._claim, await self._commit()))
            self._exchange_seconds = self._clock.monotonic() - began
            if self._leases:
                await self._session.set_busy(True)
                while self._slots < min(
                    self._session.concurrency + self._retrying, len(self._leases)
                ):
                    self._slots += 1
                    slots.start_soon(self._run_slot)
                await self._start_a_suspect()
                await self._wait_for_results()
            elif not await self._wait_for_tasks():
                return

    @property
    def _pack_size(self) -> int:
        return max(self._session.packer.size(job).now for job in self._jobs)

    @property
    def _at_risk(self) -> int:
        """The documents that are begun and not stored, which a crash would pay for again."""
        return len(self._leases) - len(self._ready) - len(self._suspects)

    @property
    def _retrying(self) -> int:
        """Other documents use the slots of those that wait for a retry, unless all would wait."""
        session = self._session
        is_stray = session.route_at_work.health.seconds_failing < _POLL_SECONDS
        return session.caller.retrying if is_stray and session.route_at_work.is_available else 0

    async def _commit(self) -> int:
        ended = await self._writer.commit()
        for claim in ended:
            self._leases.drop(claim)
        self._has_committed.set()
        return len(ended)

    async def _claim(self, just_finished: int) -> None:
        """Fill the free slots, and have at hand as many more as the last group took to finish."""
        concurrency, limit = self._session.concurrency, self._settings.limit
        count = concurrency + min(concurrency, just_finished + self._retrying) - len(self._leases)
        if self._is_far:  # These are to last until the next claim has been answered.
            count += min(concurrency, just_finished)
        if self._pack_size > 1:  # Packs are filled from the reserve.
            count = 2 * concurrency * self._pack_size - len(self._leases)
        if limit is not None:
            count = min(count, limit - self._claimed)
        if min(count, self._leases.free_bytes) <= 0 or self._suspects or self._session.stop.reason:
            await self._leases.renew_if_due()
            return
        self._jobs.rotate()
        for claim in await self._leases.take(partial(self._take, count=count)):
            self._claimed += 1
            if claim.crashes >= _CRASHES_TO_RUN_ALONE:
                self._suspects.append(claim)
            else:
                self._make_ready(claim)

    def _make_ready(self, claim: Claim) -> None:
        self._ready.add(claim)
        self._startable.release()

    def _take(self, tx: Tx, count: int) -> list[Claim]:
        holder = transitions.leased_to(tx, self._session.run_id, self._settings.lease_seconds)
        claims: list[Claim] = []

        def room() -> int:
            return self._leases.free_bytes - sum(claim.text_bytes for claim in claims)

        if self._is_time_to_rescue():
            self._rescued_at, own = self._clock.monotonic(), self._leases.task_ids
            for job in self._likely(tx, "expired", Priority.BACKFILL):
                claims += transitions.claim_expired(
                    tx, job, count - len(claims), holder, own, room()
                )
        # With several jobs, any one's fresh work goes before another's backfill.
        likely = self._likely(tx, "queued", self._lowest)
        fresh = [job for job in likely if likely[job] <= Priority.FRESH < self._lowest]
        for job, lowest in [
            *zip(fresh, repeat(Priority.FRESH)),
            *zip(likely, repeat(self._lowest)),
        ]:
            if len(claims) < count and room() > 0:
                claims += transitions.claim_queued(
                    tx, job, count - len(claims), holder, lowest, room()
                )
        self._session.packer.note_pack_keys(tx, claims)
        return claims

    def _likely(self, tx: Tx, state: str, lowest: Priority) -> dict[CompiledJob, int]:
        """Find the jobs that have a task in this state.

        One query spares a claim for each idle job. With only one job it would spare none.
        """
        if len(self._jobs) == 1:
            return {self._jobs[0]: lowest}
        return transitions.with_work(tx, self._jobs, state, lowest)

    def _is_time_to_rescue(self) -> bool:
        """Asked inside the transaction, which may itself have had the long wait."""
        now = self._clock.monotonic()
        grace = min(_GRACE_SECONDS, self._settings.lease_seconds)
        gap = self._settings.lease_seconds / 10 if self._active else _POLL_SECONDS
        return now - self._rescued_at >= gap and now - self._database.troubled_at >= grace

    async def _start_a_suspect(self) -> None:
        if not self._suspects or len(self._suspects) < len(self._leases):
            return
        # Nothing else is under way, so if the process dies now, this task is why.
        suspect = self._suspects[0]
        if suspect.solo_runs >= _SOLO_CRASHES_TO_FAIL:
            message = "The worker died each time that it had this document, also with no other."
            self._writer.end(suspect, Fail(ExtractionError("worker_crashed", message), None))
        else:
            await self._database.write(transitions.note_solo_run, suspect)
            self._make_ready(suspect)
        self._suspects.popleft()

    async def _run_slot(self) -> None:
        while True:
            await self._startable.acquire()
            while self._is_far and self._at_risk >= 2 * self._session.concurrency * self._pack_size:
                self._has_committed.clear()
                await self._has_committed.wait()
            if self._session.stop.reason:
                return
            if not (claims := self._ready.take()):  # A pack has taken this claim along.
                continue
            self._active += 1
            try:
                if len(claims) > 1:
                    claims = await self._send_pack(claims)
                while claims:
                    self._writer.end(claims[0], await self._extract(claims[0]))
                    del claims[0]
            except anyio.get_cancelled_exc_class():
                for claim in claims:
                    self._writer.end(claim, None)
                raise
            except Exception:
                # The task is left running, which counts as a crash, so a bug cannot end every run.
                self._active -= 1
                self._session.stop.request(Stopped("crashed", "The worker met a bug."))
                with suppress(anyio.get_cancelled_exc_class()):
                    await anyio.sleep_forever()  # The other slots' paid calls may finish first.
                raise
            self._active -= 1

    async def _send_pack(self, claims: list[Claim]) -> list[Claim]:
        """Send a pack, and return the claims that have their answer. The others go on alone."""
        members = [
            Member(c.job, c.subject, c.history, LeasedJournal(self._writer, c, self._leases))
            for c in claims
            if c.subject
        ]
        await self._session.send_pack(claims[0].job, members)
        answered = []
        for claim in claims:
            if any(attempt.outcome == "ok" for attempt in claim.history.current(None)):
                answered.append(claim)
            else:
                claim.pack_key = None
                self._make_ready(claim)
        return answered

    async def _extract(self, claim: Claim) -> Succeed | Fail | None:
        """Take one document to its end, or return None to hand its task back."""
        if claim.subject is None:
            return None
        caller, journal = self._session.caller, LeasedJournal(self._writer, claim, self._leases)
        try:
            return await extract_document(claim.job, claim.subject, claim.history, caller, journal)
        except LeaseLost:
            self._claimed -= 1  # It may be claimed again, and must not count twice for --limit.
        except Stopped as reason:
            self._session.stop.request(reason)
        return None

    async def _wait_for_results(self) -> None:
        longest = self._settings.lease_seconds / 8
        with anyio.move_on_after(min(_POLL_SECONDS, longest)):
            await self._writer.has_results.wait()
        began = self._clock.monotonic()
        while self._writer.pending and not self._session.stop.reason:
            if self._clock.monotonic() - began >= min(self._seconds_to_gather(), longest):
                return
            await self._clock.sleep(_GATHER_SECONDS)

    def _seconds_to_gather(self) -> float:
        """Return how long to let finished documents gather before a commit.

        A commit costs about the same for one document as for hundreds, so let a group gather. For
        long while every slot has work, and briefly while most have. The slower the database was
        last time, the longer: workers that crowd it then make fewer and larger commits.
        """
        if self._is_far:
            return 0  # A group gathers during each exchange.
        concurrency = self._session.concurrency
        relief = min(_LONGEST_GATHER_SECONDS, 10 * self._exchange_seconds)
        if self._ready:
            return max(_POLL_SECONDS, relief)
        if 2 * self._active <= concurrency:
            return 0
        # Delay the commit only until it holds `concurrency` results: more would not enlarge the
        # next claim.
        has_full_group = len(self._writer.pending.endings) >= concurrency
        return max(4 * _GATHER_SECONDS, 0 if has_full_group else relief)

    async def _wait_for_tasks(self) -> bool:
        """Wait a moment for more tasks, or return False if none can come."""
        await self._session.set_busy(False)
        read = self._database.read
        has_queued, has_running = await read(transitions.what_is_left, self._jobs, self._lowest)
        limit = self._settings.limit
        if limit is not None and self._claimed >= limit:
            if has_queued or has_running:
                self._session.stop.request(Stopped("limit", f"The --limit of {limit} is reached."))
            return False
        if not (has_queued or has_running or self._settings.follow):
            return False
        if not has_queued and not self._has_announced_wait:
            self._has_announced_wait = True
            what = (
                "new documents" if self._settings.follow else "documents that another worker holds"
            )
            log.info("Waiting for %s.", what, extra={"data": {"event": "waiting"}})
        with suppress(Stopped), self._session.stop.scope():
            await self._clock.sleep(_GATHER_SECONDS if has_queued else _POLL_SECONDS)
            # A worker with nothing to wait for only reads, and ever less often.
            pause = _POLL_SECONDS
            while not (has_queued or has_running or await self._has_claimable()):
                await self._clock.sleep(pause := min(1.5 * pause, _IDLE_POLL_SECONDS))
        return True

    async def _has_claimable(self) -> bool:
        return await self._database.read(transitions.has_claimable, self._jobs, self._lowest)

    async def _drain(self) -> None:
        until = self._clock.monotonic() + DRAIN_SECONDS
        while self._active and (now := self._clock.monotonic()) < until:
            if self._session.stop.is_only_deadline and now < self._session.deadline_at:
                until = now + DRAIN_SECONDS
            await self._commit()
            await self._leases.renew_if_due()
            if self._active:
                await self._wait_for_results()

    async def _hand_back(self) -> None:
        for claim in chain(*iter(self._ready.take, []), self._suspects):
            self._writer.end(claim, None)
        try:
            await self._writer.commit()
        except Stopped as reason:  # Raised here, it would hide a cancellation or a bug.
            self._session.stop.request(reason)
