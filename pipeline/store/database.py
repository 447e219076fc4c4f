"""An open database: transactions that wait out locks, restarts and a full disk."""

import heapq
import logging
import math
import random
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from copy import copy
from functools import partial
from hashlib import blake2b
from itertools import chain
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import anyio
import tenacity

from pipeline.clock import SYSTEM_CLOCK, Clock
from pipeline.concurrency import Gate, shielded
from pipeline.errors import NoDatabase, PipelineError, Stopped, UsageError
from pipeline.store import migrate
from pipeline.store.engine.address import check_schema, describe, sqlite_path
from pipeline.store.engine.dialect import Tx
from pipeline.store.engine.drivers import Driver, PostgresDriver, SqliteDriver, Trouble, reason
from pipeline.store.engine.silence import Silent
from pipeline.store.migrate import HEAD

log = logging.getLogger("pipeline")

P = ParamSpec("P")
T = TypeVar("T")

_PATIENCE_SECONDS: dict[Trouble, float] = {
    "locked": math.inf,
    "view_in_use": math.inf,
    "unreachable": 600,
    "disk_full": 5,
    "timed_out": 5,
    "refused": 0,
}
_HURRIED_SECONDS = 5
_BRIEFEST_TRY_SECONDS = 1
_QUIET_SECONDS = 2
_TROUBLES: dict[Trouble, tuple[str, str]] = {
    "locked": ("is locked by another program", "end that program's transaction"),
    "view_in_use": (
        "has a view that must change, and that another program is reading",
        "end that program's transaction",
    ),
    "unreachable": ("cannot be reached", "check --db and that the server is up"),
    "disk_full": ("cannot be written, as the disk is full or failing", "free some space"),
    "timed_out": (
        "ends statements before they finish",
        "raise the role's statement_timeout, or end whatever holds them up",
    ),
    "refused": ("cannot be used", "check --db and its permissions"),
}


class Database:
    """Runs functions as transactions, and tries them again through passing trouble.

    Enter it to connect; the tables are created or upgraded then. A transaction that has begun is
    not cut short by a cancellation, although its result is lost.
    """

    def __init__(
        self,
        location: str | Path,
        *,
        schema: str | None = None,
        create: bool = True,
        announce: bool = True,
        clock: Clock = SYSTEM_CLOCK,
    ) -> None:
        self.name = describe(location) + (f" (schema {schema})" if schema else "")
        self._location = location
        self._schema = schema
        self.clock = clock
        self._create = create
        self._announce = announce
        self._path = sqlite_path(location)
        check_schema(location, schema)
        self._driver: Driver = (
            SqliteDriver(self._path, clock)
            if self._path
            else PostgresDriver(location, schema, clock)
        )
        self._is_open = False
        self._set_patience(False, None)

    def for_session(self, waits_for_ever: bool, is_hurried: Callable[[], bool]) -> Self:
        """A handle on the same connections, whose waits and troubles are its own."""
        handle = copy(self)
        handle._set_patience(waits_for_ever, is_hurried)
        return handle

    def twin(self) -> "Database":
        """The same database by connections of its own, for another thread to enter."""
        return Database(self._location, schema=self._schema, create=False, clock=self.clock)

    def _set_patience(self, waits_for_ever: bool, is_hurried: Callable[[], bool] | None) -> None:
        self.troubled_at = self._gave_up_at = -math.inf
        self.writable = Gate(is_set=True)
        """It is clear during a long wait: a model should not be paid for what cannot be stored."""
        self._waits_for_ever = waits_for_ever
        self._is_hurried = is_hurried
        self._one_writer = anyio.Lock(fast_acquire=True)

    @property
    def round_trip_seconds(self) -> float:
        return self._driver.round_trip_seconds

    async def __aenter__(self) -> Self:
        try:
            await self._open()
        except BaseException:
            await shielded(self._driver.close)
            raise
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await shielded(self._driver.close)

    async def read(
        self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `work` on one snapshot."""
        return await self._with_retries(
            lambda: self._driver.read(lambda tx: work(tx, *args, **kwargs))
        )

    async def write(
        self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `work` and commit. It runs again if the connection is lost, even after a commit."""
        return await self._write(lambda tx: work(tx, *args, **kwargs), is_brief=False)

    async def write_briefly(
        self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Like `write`, for a worker's claims and commits: it saves CPU by using no thread."""
        return await self._write(lambda tx: work(tx, *args, **kwargs), is_brief=True)

    async def pages(
        self,
        read: Callable[..., list[T]],
        *args: Any,
        after: Any,
        key: Callable[[T], Any] = lambda item: item,
        writes: bool = False,
    ) -> AsyncIterator[list[T]]:
        """Call `read(tx, *args, after)` until it finds nothing, each time in a new transaction.

        `after` moves on to the `key` of the last item of each page.
        """
        while page := await (self.write if writes else self.read)(read, *args, after):
            after = key(page[-1])
            yield page

    async def erase_deleted(self) -> None:
        """Remove deleted rows from the database's files.

        SQLite's log keeps deleted rows for as long as any other program has the file open.
        """
        give_up_at = self.clock.monotonic() + _HURRIED_SECONDS
        while not await self._with_retries(self._driver.empty_log):
            if self.clock.monotonic() >= give_up_at:
                log.warning(
                    "What was removed is still in %s and its -wal file, because another program "
                    "is in a long transaction. Once that has ended, erase it with: "
                    "sqlite3 %s 'PRAGMA wal_checkpoint(TRUNCATE)'",
                    *(self.name, self.name),
                )
                return
            await self.clock.sleep(0.02)

    async def _write(self, work: Callable[[Tx], T], *, is_brief: bool) -> T:
        async with self._one_writer:
            result = await self._with_retries(partial(self._driver.write, work, is_brief))
        # Only a write shows this: a full disk can still be read.
        if not self.writable.is_set():
            log.info("The database works again.", extra={"data": {"event": "database_back"}})
            self.writable.set()
        return result

    async def _open(self) -> None:
        missing = NoDatabase(f"There is no pipeline database at {self.name}: check --db.")
        if self._path and not self._path.exists() and not self._create:
            raise missing
        revision = await self.read(migrate.stored_revision)
        migrate.refuse_newer(revision, self.name)
        if revision is None and not self._create:
            raise missing
        if revision != HEAD:
            before = await self.write(migrate.upgrade, self.name, self._schema)
            if before != HEAD and self._announce:
                # A server's database was there already, and may be an application's own.
                made = "Created a new database" if self._path else "Created the tables in"
                log.info("%s %s", "Upgraded the database" if before else made, self.name)
        self._is_open = True

    async def _with_retries(self, transaction: Callable[[], Awaitable[T]]) -> T:
        began = self.clock.monotonic()

        def pause(state: tenacity.RetryCallState) -> float:
            return self._pause_after(state.outcome.exception() if state.outcome else None, began)

        async def attempt() -> T:
            limit = partial(self._longest_silence, self.clock.monotonic() - began)
            return await shielded(partial(self._driver.attend, transaction, limit))

        try:
            return await attempt()
        except Exception as error:
            # However long a connection was frozen, a new one may work at once.
            if not isinstance(error, Silent) or self._is_winding_down:
                await self.clock.sleep(self._pause_after(error, began))
            else:
                self._note("unreachable")
        return await tenacity.AsyncRetrying(self.clock.sleep, wait=pause)(attempt)

    def _longest_silence(self, waited: float) -> float:
        """How long a try may go unanswered, whether or not the server is at work on it."""
        if self._is_winding_down:
            return _BRIEFEST_TRY_SECONDS
        if self._is_hurried and self._is_hurried():
            return max(_BRIEFEST_TRY_SECONDS, _HURRIED_SECONDS - waited)
        return math.inf

    @property
    def _is_winding_down(self) -> bool:
        """A worker has just given up. Its last transactions each get one try, and no new wait."""
        since = self.clock.monotonic() - self._gave_up_at
        return self._is_hurried is not None and since < _HURRIED_SECONDS

    def _pause_after(self, error: BaseException | None, began: float) -> float:
        """The seconds until the next try. Raises if there is to be none."""
        assert error
        if (trouble := self._driver.trouble(error)) is None:
            raise error
        waited = self.clock.monotonic() - began
        if waited >= self._patience(trouble):
            self._gave_up_at = self.clock.monotonic()
            raise self._giving_up(trouble, error) from None
        if trouble != "locked" or waited > _QUIET_SECONDS:
            self._note(trouble)
        if trouble == "view_in_use":  # Each try holds up the job's workers for a moment.
            return random.uniform(1, 2)
        # Locks are retried briskly, or a busy neighbour would starve this process.
        longest = 0.02 if trouble == "locked" else 1
        return random.uniform(0.5, 1) * min(longest, 0.002 + waited / 4)

    def _note(self, trouble: Trouble) -> None:
        self.troubled_at = self.clock.monotonic()
        if self.writable.is_set():
            self.writable.clear()
            data = {"event": "database_wait", "code": trouble}
            log.warning("The database %s; waiting.", _TROUBLES[trouble][0], extra={"data": data})

    def _patience(self, trouble: Trouble) -> float:
        if not self._is_open and trouble not in ("locked", "view_in_use"):
            return 0
        if self._is_winding_down:
            return 0
        can_pass = trouble != "timed_out"  # A statement that is too slow stays too slow.
        usual = math.inf if self._waits_for_ever and can_pass else _PATIENCE_SECONDS[trouble]
        return min(usual, _HURRIED_SECONDS) if self._is_hurried and self._is_hurried() else usual

    def _giving_up(self, trouble: Trouble, error: BaseException) -> PipelineError:
        cause, remedy = _TROUBLES[trouble]
        message = f"The database {self.name} {cause} ({reason(error)}): {remedy}."
        if self._is_open or trouble == "disk_full":
            return Stopped("disk_full" if trouble == "disk_full" else "database", message)
        return UsageError(message)


async def draw_ids(pages: AsyncIterator[list[str]], size: int, seed: int) -> list[str]:
    """Draw a random sample of ids. One seed always draws the same, in whatever order they come."""
    drawn: list[tuple[int, str]] = []
    if size:
        async for page in pages:
            drawn = heapq.nsmallest(size, chain(drawn, ((lot(seed, id), id) for id in page)))
    return [id for _, id in drawn]


def lot(seed: int, name: str) -> int:
    return int.from_bytes(blake2b(f"{seed} {name}".encode(), digest_size=8).digest())


def batched(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    """Cut `items` into pages of `size`."""
    return (items[start : start + size] for start in range(0, len(items), size))
