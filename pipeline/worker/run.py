"""A session's row in `pipeline_runs`, which also shows when the database has gone back in time."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TypeVar

import anyio

from pipeline.store.database import Database
from pipeline.store.engine.dialect import Tx
from pipeline.store.queue import runs

log = logging.getLogger("pipeline")

T = TypeVar("T")


class _WentBack(Exception):
    """The database lacks the run, or a commit that it had confirmed."""


class Run:
    """The name under which a session claims and commits.

    A fail-over to a lagging replica, or a restore, may give the run's id to another process. The
    session then goes on as a new run, for which none of its earlier claims counts.
    """

    def __init__(
        self, database: Database, command: str, job: str | None, model: str, lease_seconds: float
    ) -> None:
        self._database = database
        self._description = (command, job, model, lease_seconds)
        self._started_at = datetime.min.replace(tzinfo=UTC)
        self._turn = anyio.Lock(fast_acquire=True)
        self.id = 0
        self.commits = 0
        """How many the database has confirmed."""
        self.was_lost = False
        """The database went back to before the start, and so may lack documents enqueued for it."""

    async def start(self) -> None:
        self.id, self._started_at = await self._database.write(self._insert)

    async def write(self, work: Callable[[Tx], T], *, is_commit: bool = False) -> T:
        """Run a brief write that goes by the run's id, and keep it only if that id still holds."""

        def checked(tx: Tx) -> T:
            stored = runs.ask_commits(tx, self.id, self._started_at)
            result = work(tx)
            if not any(commits >= self.commits for (commits,) in stored()):
                raise _WentBack
            return result

        async with self._turn:
            while True:
                try:
                    result = await self._database.write_briefly(checked)
                except _WentBack:
                    await self._start_again()
                else:
                    self.commits += is_commit
                    return result

    def is_stored(self, tx: Tx) -> bool:
        return bool(runs.ask_commits(tx, self.id, self._started_at)())

    async def _start_again(self) -> None:
        def succeed(tx: Tx) -> tuple[int, datetime]:
            is_stored, (id, now) = self.is_stored(tx), self._insert(tx)
            if is_stored:
                runs.hand_over(tx, self.id, id)
            self.was_lost |= not is_stored
            return id, now

        log.warning(
            "The database has gone back to an earlier state, as after a fail-over or a restore. "
            "Work since then is done again, and documents enqueued since must be enqueued again.",
            extra={"data": {"event": "database_rewound"}},
        )
        self.id, self._started_at = await self._database.write(succeed)
        self.commits = 0

    def _insert(self, tx: Tx) -> tuple[int, datetime]:
        return runs.start(tx, *self._description), tx.now
