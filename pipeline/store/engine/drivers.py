"""Running one transaction, on SQLite and on PostgreSQL, and naming what went wrong."""

import math
import re
import sqlite3
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal, Protocol, TypeAlias, TypeVar

import anyio
import sqlalchemy as sa

from pipeline.clock import SYSTEM_CLOCK, Clock
from pipeline.errors import UsageError
from pipeline.store.engine.address import engine_for
from pipeline.store.engine.dialect import HOLD_BACK, Tx, ViewInUse
from pipeline.store.engine.silence import WATCH, Silent, Watch

T = TypeVar("T")
Trouble: TypeAlias = Literal[
    "locked", "view_in_use", "unreachable", "disk_full", "timed_out", "refused"
]

_OLDEST_SQLITE = (3, 35)
"""The first with RETURNING and DROP COLUMN."""
_WRITER_PRAGMAS = (
    "busy_timeout = 0",  # Waiting is done on the event loop.
    "journal_mode = WAL",
    "synchronous = FULL",
    "secure_delete = ON",  # What `forget` removes must leave the file.
    "cache_size = -16000",
    "wal_autocheckpoint = 8000",
    "journal_size_limit = 67108864",
)

_READ_ONLY = "25006"
_REFUSAL = re.compile(
    "authentication|password|pg_hba|permission denied|does not exist|not found|certificate"
    "|invalid |bad value|unrecognized|unsupported|could not match|SSL was required|sslmode"
    "|channel binding|GSSAPI"
)
# The time comes as text, since the driver hears of the new DateStyle only after this answer.
# The default price of a random read is a spinning disk's, and has one week scan the whole job.
_OPEN_READ = """SELECT to_char(now() AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.US+00:00'),
    pg_backend_pid(),
    set_config('search_path', coalesce(quote_ident($1), current_setting('search_path')), true),
    set_config('DateStyle', 'ISO', true),
    set_config('random_page_cost', '1.1', true),
    set_config('jit', 'off', true)"""

FROZEN_SECONDS = 15
"""A worker that says nothing for this long inside a write loses the transaction, and its locks."""
WRITER_NAME = "extraction-pipeline write"
# PgBouncer needs settings that end with the transaction. One timeout frees the locks of a frozen
# worker; the other brings a long wait for a lock to where it is seen, and can be given up.
# Every write goes by an index, but a queue outgrows its statistics within seconds.
_OPEN_WRITE = f"""{_OPEN_READ},
    set_config('application_name', '{WRITER_NAME}', true),
    set_config('idle_in_transaction_session_timeout', '{FROZEN_SECONDS}s', true),
    set_config('lock_timeout', '2s', true),
    set_config('enable_seqscan', 'off', true),
    set_config('enable_bitmapscan', 'off', true),
    set_config('enable_hashjoin', 'off', true),
    set_config('enable_mergejoin', 'off', true)"""

_END_FROZEN = sa.text("""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = :name AND datname = current_database() AND usename = session_user
        AND state = 'active' AND wait_event_type = 'Client'
        AND state_change < now() - make_interval(secs => :seconds)
""")
_IS_AT_WORK = """
    SELECT count(*) > 0 FROM pg_stat_activity
    WHERE pid = $1 AND state <> ALL ('{idle,idle in transaction,idle in transaction (aborted)}')
        AND wait_event_type IS DISTINCT FROM 'Client'
"""


class Driver(Protocol):
    round_trip_seconds: float
    """The shortest seen."""

    async def read(self, work: Callable[[Tx], T]) -> T: ...

    async def write(self, work: Callable[[Tx], T], is_brief: bool) -> T: ...

    async def attend(
        self, transaction: Callable[[], Awaitable[T]], longest_silence: Callable[[], float]
    ) -> T:
        """Run a read or a write, and leave its connection if that is frozen or read-only."""

    async def empty_log(self) -> bool:
        """Empty the write-ahead log.

        Returns False if it is in use, and so still holds deleted rows.
        """

    async def close(self) -> None: ...

    def trouble(self, error: BaseException) -> Trouble | None:
        """Name the kind of trouble behind an error, or return None for a bug of ours."""


def original(error: BaseException) -> BaseException:
    """The driver's own exception, which quotes no statement."""
    return getattr(error, "orig", None) or error


def reason(error: BaseException) -> str:
    """The first line of the driver's message, without libpq's preamble."""
    line = str(original(error)).partition("\n")[0]
    return re.sub(r"^connection.*(failed|is bad): +(FATAL: +)?", "", line) or type(error).__name__


class SqliteDriver:
    """One writing connection, used from a thread, and a pool of reading ones.

    Only a brief write runs its statements on the event loop: they just touch the page cache, and
    from a thread they would fight for the GIL at every row.
    """

    round_trip_seconds = 0.0

    def __init__(self, path: Path, clock: Clock) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise UsageError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and "
                f"{'.'.join(map(str, _OLDEST_SQLITE))} or later is needed: use a Python with a "
                "newer one, or give --db a postgresql:// URL."
            )
        self._clock = clock
        self._engine = sa.create_engine(
            "sqlite://",
            creator=lambda: _connect(path),
            poolclass=sa.QueuePool,
            hide_parameters=True,
        )
        self._writer: sa.Connection | None = None
        self._threads = anyio.CapacityLimiter(8)  # The host may have filled anyio's own limiter.
        self._turn = anyio.Lock(fast_acquire=True)
        self._in_use = threading.Lock()
        """A thread can outlive a cancelled wait for it, and keeps the writer until it ends."""

    async def read(self, work: Callable[[Tx], T]) -> T:
        def in_snapshot() -> T:
            with self._engine.connect() as connection:
                connection.exec_driver_sql("BEGIN")
                return work(Tx(connection, self._clock.now()))

        return await anyio.to_thread.run_sync(
            in_snapshot, abandon_on_cancel=True, limiter=self._threads
        )

    async def write(self, work: Callable[[Tx], T], is_brief: bool) -> T:
        def run() -> T:
            connection = self._writer or self._open_writer()
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            return work(Tx(connection, self._clock.now()))

        async with self._turn:
            try:
                result = run() if is_brief else await self._in_thread(run)
                assert self._writer
                await self._in_thread(self._writer.commit)
            except BaseException:
                self._roll_back()
                raise
        return result

    async def attend(
        self, transaction: Callable[[], Awaitable[T]], longest_silence: Callable[[], float]
    ) -> T:
        return await transaction()

    async def empty_log(self) -> bool:
        def checkpoint() -> bool:
            connection = self._writer or self._open_writer()
            is_busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            connection.rollback()
            return not is_busy

        async with self._turn:
            return await self._in_thread(checkpoint)

    async def close(self) -> None:
        async with self._turn:
            if self._writer:
                await self._in_thread(self._writer.close)
            await self._in_thread(self._engine.dispose)

    async def _in_thread(self, function: Callable[[], T]) -> T:
        def run() -> T:
            with self._in_use:
                return function()

        return await anyio.to_thread.run_sync(run, limiter=self._threads)

    def _roll_back(self) -> None:
        with self._in_use, suppress(sa.exc.SQLAlchemyError):
            if self._writer:
                self._writer.rollback()
                # SQLAlchemy takes a failed commit to have ended the transaction; SQLite may not.
                self._writer.connection.rollback()

    def trouble(self, error: BaseException) -> Trouble | None:
        name = getattr(original(error), "sqlite_errorname", "")
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_PROTOCOL")):
            return "locked"
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            return "disk_full"
        refusals = ("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_NOTADB", "SQLITE_CORRUPT")
        return "refused" if name.startswith(refusals) else None

    def _open_writer(self) -> sa.Connection:
        connection = self._engine.connect()
        try:
            for pragma in _WRITER_PRAGMAS:
                connection.exec_driver_sql(f"PRAGMA {pragma}").close()
        except BaseException:
            connection.close()
            raise
        self._writer = connection
        return connection


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=1, isolation_level=None, check_same_thread=False)


class PostgresDriver:
    """A small pool whose connections keep no state between transactions."""

    def __init__(self, address: str | Path, schema: str | None, clock: Clock) -> None:
        self._clock = clock
        self._schema = schema
        self.round_trip_seconds = math.inf
        # Transactions are begun by hand, since the driver's BEGIN takes a round trip of its own.
        self._engine = engine_for(
            address,
            isolation_level="AUTOCOMMIT",
            pool_size=2,
            max_overflow=4,
            pool_timeout=None,
            pool_use_lifo=True,
        )
        self._unpooled = engine_for(address, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
        self._swept_at = clock.monotonic()
        self._has_written = False

    async def read(self, work: Callable[[Tx], T]) -> T:
        async with self._engine.connect() as connection:
            return await connection.run_sync(self._within, "REPEATABLE READ", _OPEN_READ, work)

    async def write(self, work: Callable[[Tx], T], is_brief: bool) -> T:
        await self._sweep_if_due()
        async with self._engine.connect() as connection:
            result = await connection.run_sync(self._within, "READ COMMITTED", _OPEN_WRITE, work)
        self._has_written = True
        return result

    async def attend(
        self, transaction: Callable[[], Awaitable[T]], longest_silence: Callable[[], float]
    ) -> T:
        try:
            return await Watch(self._is_at_work, longest_silence).over(transaction)
        except Exception as error:
            # The idle connections lead to the same place, while a new one may lead elsewhere.
            if isinstance(error, Silent) or _state(error) == _READ_ONLY:
                await self._engine.dispose()
            raise

    async def _is_at_work(self, backend: int) -> bool | None:
        with suppress(sa.exc.DBAPIError):
            async with self._unpooled.connect() as connection:
                return bool((await connection.exec_driver_sql(_IS_AT_WORK, (backend,))).scalar())
        return None

    async def empty_log(self) -> bool:
        return True  # The server's files are its operator's to vacuum.

    async def close(self) -> None:
        await self._engine.dispose()

    def trouble(self, error: BaseException) -> Trouble | None:
        from psycopg import OperationalError, ProgrammingError

        if isinstance(error, ViewInUse):
            return "view_in_use"
        if isinstance(error, Silent):
            return "unreachable"
        cause, state = original(error), _state(error)
        if state == "53100":
            return "disk_full"
        if state.startswith(("40", "55P03")):
            return "locked"
        if state in ("57014", "25P04"):
            return "timed_out"
        if state.startswith(("28", "3D", "3F", "42501", "42939", "22P05")):
            return "refused"
        # A server that turns read-only is failing over. One that always was is the wrong one.
        if state == _READ_ONLY and not self._has_written:
            return "refused"
        # An error while connecting has no code, and so only its words tell.
        is_connecting = isinstance(cause, OperationalError | ProgrammingError) and not state
        if is_connecting and _REFUSAL.search(str(cause)):
            return "refused"
        lost = (isinstance(cause, OperationalError) and not state) or getattr(
            error, "connection_invalidated", False
        )
        if lost or state.startswith(("08", "53", "57P", "25P03", _READ_ONLY)):
            return "unreachable"
        return None

    async def _sweep_if_due(self) -> None:
        if self._clock.monotonic() - self._swept_at < FROZEN_SECONDS / 3:
            return
        self._swept_at = self._clock.monotonic()
        with suppress(sa.exc.DBAPIError):  # Not every role may end a connection.
            async with self._engine.begin() as connection:
                await connection.run_sync(end_frozen_writers)

    def _within(
        self, connection: sa.Connection, isolation: str, opening: str, work: Callable[[Tx], T]
    ) -> T:
        connection.exec_driver_sql(
            f"BEGIN ISOLATION LEVEL {isolation}", execution_options={HOLD_BACK: None}
        )
        began = self._clock.monotonic()
        now, backend, *_ = connection.exec_driver_sql(opening, (self._schema,)).one()
        if watch := WATCH.get():
            watch.backend = backend
        self.round_trip_seconds = min(self.round_trip_seconds, self._clock.monotonic() - began)
        now = datetime.fromisoformat(now) if self._clock is SYSTEM_CLOCK else self._clock.now()
        result = work(Tx(connection, now))
        connection.exec_driver_sql("COMMIT")
        return result


def _state(error: BaseException) -> str:
    return getattr(original(error), "sqlstate", None) or ""


def end_frozen_writers(connection: sa.Connection) -> None:
    """The server's idle timeout misses a client that froze in the middle of a statement."""
    connection.execute(_END_FROZEN, {"name": WRITER_NAME, "seconds": FROZEN_SECONDS})
