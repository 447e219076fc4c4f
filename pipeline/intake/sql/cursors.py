"""How far a SQL source has been read, and where the next reading starts."""

import json
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal, InvalidOperation
from typing import Any, TypeAlias

import sqlalchemy as sa

from pipeline.errors import UsageError
from pipeline.store.engine.dialect import Tx
from pipeline.store.jobs import LockedJob
from pipeline.store.tables import IS_WAITING, Priority, cursors, documents, tasks

Since: TypeAlias = str | int | float | date | None
LookBack: TypeAlias = timedelta | float | None
# Times are compared as seconds since 1970, so that both kinds of cursor share the arithmetic.
Point: TypeAlias = Decimal

LOOK_BACK_TIME = timedelta(minutes=10)
LOOK_BACK_DATE = timedelta(days=1)
LOOK_BACK_NUMBER = 1000

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EARLIEST = datetime(2, 1, 1, tzinfo=UTC)


def position(tx: Tx, job: str, source: str) -> str | None:
    """Read how far a source has been read. A new one may find a `since` left for it."""
    query = sa.select(cursors.c.position).filter_by(job=job).order_by(cursors.c.source.desc())
    return tx.run(query.where(cursors.c.source.in_([source, ""]))).scalar()


def save_position(
    tx: Tx, job: str, source: str, began_at: str | None, reached: str, is_behind: bool
) -> None:
    """Move a cursor, and note where this reading began, for `rewind_cursors`.

    While `is_behind`, rows of an earlier reading still wait, and so that reading's start holds.
    """
    tx.send(cursors.delete().filter_by(job=job, source=""))
    tx.insert(cursors, "job source position", [(job, source, reached)], on_conflict=("position",))
    start = began_at or json.dumps({"since": json.loads(reached).get("since")})
    marked = cursors.update().filter_by(job=job, source=source).values(settled=start)
    tx.run(marked.where(cursors.c.settled.is_(None)) if is_behind else marked)


class Cursor:
    """Follows one column through one reading. `example`, any value of it, tells its kind."""

    def __init__(
        self, column: str, example: object, saved: dict[str, Any], since: Since, look_back: LookBack
    ) -> None:
        self.column = column
        self._example = example
        self._is_time = not isinstance(example, int | float | Decimal)
        self._point(example)
        self._since = saved.get("since") if since is None else str(since)
        same_start = self._since == saved.get("since") and self._is_time == saved.get("is_time")
        self._reached = Decimal(saved["reached"]) if same_start and saved["reached"] else None
        self._start = self._starting_point(self._look_back(look_back))
        self._now = _seconds(datetime.now(UTC))

    def condition(self, column_sql: str) -> str:
        """SQL that an index can serve, and that keeps at least the rows that `takes` wants."""
        if self._start is None:
            return "1 = 1"
        bound = f"{self._start:f}"
        if self._is_time:
            start = _EPOCH + timedelta(seconds=float(max(self._start, _seconds(_EARLIEST))))
            # As text, times sort reliably only by their date, which a zone can move by a day.
            as_text = isinstance(self._example, str)
            bound = f"'{start.date() - timedelta(days=1) if as_text else start}'"
        return f"{column_sql} >= {bound} OR {column_sql} IS NULL"

    def takes(self, value: object) -> bool:
        """Whether a row with this value is to be read. Moves the cursor on."""
        if value is None or not (point := self._point(value)).is_finite():
            return True
        # One row dated in the future must not hide all that is written until then.
        in_future = self._is_time and point > self._now
        if not in_future and (self._reached is None or point > self._reached):
            self._reached = point
        return self._start is None or point >= self._start

    def position(self, reading: str) -> str:
        reached = None if self._reached is None else str(self._reached)
        state = {"reached": reached, "since": self._since, "is_time": self._is_time}
        return json.dumps({**state, "reading": reading})

    def _starting_point(self, look_back: Point) -> Point | None:
        bounds = [] if self._reached is None else [self._reached - look_back]
        if self._since is not None:
            bounds.append(self._since_point(self._since))
        return max(bounds, default=None)

    def _since_point(self, since: str) -> Point:
        with suppress(ValueError, InvalidOperation):
            point = _seconds(datetime.fromisoformat(since)) if self._is_time else Decimal(since)
            if point.is_finite():
                return point
        wanted = "a time such as 2025-01-31 or 2025-01-31T09:00Z" if self._is_time else "a number"
        raise UsageError(f"--since {since} does not fit the cursor {self.column!r}: give {wanted}.")

    def _look_back(self, asked: LookBack) -> Point:
        if asked is None and not self._is_time:
            asked = LOOK_BACK_NUMBER
        elif asked is None:
            is_date = len(str(self._example)) == len("2025-01-31")
            asked = LOOK_BACK_DATE if is_date else LOOK_BACK_TIME
        return Decimal(str(asked.total_seconds() if isinstance(asked, timedelta) else asked))

    def _point(self, value: object) -> Point:
        if not self._is_time and type(value) in (int, float, Decimal):
            return Decimal(str(value))
        if self._is_time and isinstance(value, date):
            return _seconds(value)
        if self._is_time and isinstance(value, str) and value[4:5] == "-":
            with suppress(ValueError):
                return _seconds(datetime.fromisoformat(value))
        raise UsageError(
            f"The cursor {self.column!r} holds {str(value)[:40]!r}, but --cursor needs all numbers "
            "or all times such as 2025-01-31 09:00:00: convert it in the query, or choose another."
        )


def load_position(position: str | None, reading: str) -> dict[str, Any]:
    """The saved state, unless it was reached while reading other columns or ids."""
    saved: dict[str, Any] = json.loads(position) if position else {}
    return saved if saved.get("reading") == reading else {"since": saved.get("since")}


def _seconds(moment: date) -> Point:
    """Convert a time to seconds since 1970. A time without a zone counts as UTC."""
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    elapsed = moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH
    return Decimal(elapsed // timedelta(microseconds=1)).scaleb(-6)


def has_fresh_work(tx: Tx, job: str) -> bool:
    """Whether any document waits because an input brought it, rather than a backfill."""
    query = sa.select(tasks.c.id).join(documents, documents.c.task_id == tasks.c.id)
    fresh = query.where(tasks.c.job == job, IS_WAITING, tasks.c.priority == Priority.FRESH)
    return tx.run(fresh.limit(1)).first() is not None


def rewind_cursors(tx: Tx, job: str) -> None:
    """Move the job's cursors back, so that rows which leave the queue are read again."""
    LockedJob(tx, job)
    if has_fresh_work(tx, job):
        moved = cursors.update().where(cursors.c.job == job, cursors.c.settled.is_not(None))
        tx.run(moved.values(position=cursors.c.settled))
