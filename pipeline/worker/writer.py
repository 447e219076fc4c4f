"""Gathering what conversations produce, and committing it in groups."""

from pipeline.concurrency import Gate
from pipeline.extraction.attempts import Attempt
from pipeline.extraction.steps import Fail, Succeed
from pipeline.store.database import Database
from pipeline.store.queue import effects
from pipeline.store.queue.commit import Commit, Committed, commit
from pipeline.store.queue.effects import Effect, EffectKey
from pipeline.store.queue.transitions import Claim
from pipeline.store.reads import PERSONS_TASK
from pipeline.worker.drift import DriftWatch
from pipeline.worker.journal import Journal
from pipeline.worker.session import Session
from pipeline.worker.stopping import FailureAlarm


class Writer:
    """Holds a session's attempts and endings until one transaction stores them all."""

    def __init__(self, database: Database, session: Session) -> None:
        self.database = session.database or database
        self.written = Committed()
        self.drift = DriftWatch(self.database)
        self.pending = Commit()
        self.has_results = Gate()
        self._session = session
        self._alarm = None if session.settings.keep_going else FailureAlarm()
        self._unconfirmed: Commit | None = None

    def end(self, claim: Claim, ending: Succeed | Fail | None) -> None:
        """Queue a task's ending for the next commit. None hands the task back."""
        self.pending.endings.append((claim, ending))
        self.has_results.set()
        if ending and self._alarm and (reason := self._alarm.note(isinstance(ending, Fail))):
            self._session.stop.request(reason)

    async def commit(self) -> list[Claim]:
        """Commit what has gathered, and return the claims that this worker no longer holds."""
        self.has_results.clear()
        ended = await self._commit_unconfirmed()  # A cancelled commit leaves its group behind.
        if self.pending:
            self._unconfirmed, self.pending = self.pending, Commit()
            ended += await self._commit_unconfirmed()
        return ended

    async def _commit_unconfirmed(self) -> list[Claim]:
        if (group := self._unconfirmed) is None:
            return []
        await self.drift.note(group.attempts)
        run = self._session.run
        await run.write(lambda tx: commit(tx, run.id, run.commits + 1, group), is_commit=True)
        self._unconfirmed = None
        self.written.add(group.written)
        return [claim for claim, _ in group.endings]


class StoredJournal(Journal):
    def __init__(self, writer: Writer, claim: Claim) -> None:
        self._writer = writer
        self.claim = claim

    def note(self, attempt: Attempt) -> None:
        self._writer.pending.attempts.append((self.claim, attempt))
        self._writer.has_results.set()

    async def begin_effect(self, tool: str, key: str, arguments: str) -> Effect | None:
        intent = (self.claim, self._key(tool, key), arguments)
        return await self._writer.database.write(effects.begin, *intent)

    async def end_effect(self, tool: str, key: str, arguments: str, effect: Effect) -> None:
        intent = (self.claim, self._key(tool, key), arguments)
        await self._writer.database.write(effects.end, *intent, effect)

    def _key(self, tool: str, key: str) -> EffectKey:
        document_id = self.claim.owner.removeprefix(PERSONS_TASK)
        return EffectKey(self.claim.job.name, document_id, tool, key)
