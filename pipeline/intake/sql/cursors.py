"""A query's cursor column: which rows lie before `--since`, and which are recent."""

from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal, InvalidOperation
from typing import TypeAlias

from pipeline.errors import UsageError

Since: TypeAlias = str | int | float | date | None
LookBack: TypeAlias = timedelta | float | None
# Times are compared as seconds since 1970, so that both kinds of cursor share the arithmetic.
Point: TypeAlias = Decimal

LOOK_BACK_TIME = timedelta(minutes=10)
LOOK_BACK_DATE = timedelta(days=1)
LOOK_BACK_NUMBER = 1000

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EARLIEST = datetime(2, 1, 1, tzinfo=UTC)


class Cursor:
    """Builds conditions on one column. `example`, any value of it, tells its kind."""

    def __init__(
        self, column: str, sql: str, example: object, since: str | None, look_back: LookBack
    ) -> None:
        self.column = column
        self._sql = sql
        self._example = example
        self._is_time = not isinstance(example, int | float | Decimal)
        self._point(example)
        self._start = None if since is None else self._since_point(since)
        self._span = self._look_back(look_back)

    @property
    def from_start(self) -> str:
        """SQL that an index can serve, and that keeps at least the rows that `takes` wants."""
        if self._start is None:
            return "1 = 1"
        if isinstance(self._example, str):
            # As text, times sort reliably only by their date, which a zone can move by a day.
            return self._from(f"'{_moment(self._start).date() - timedelta(days=1)}'")
        return self._from(self._literal(self._start))

    def takes(self, value: object) -> bool:
        """Whether a row with this value lies at or after `--since`."""
        if self._start is None or value is None:
            return True
        return not (point := self._point(value)).is_finite() or point >= self._start

    @property
    def until_now(self) -> str:
        """SQL that leaves out the rows dated in the future, which say nothing of what is recent."""
        now = self._literal(_seconds(datetime.now(UTC)))
        return f"{self._sql} <= {now}" if self._is_time else "1 = 1"

    def recent(self, latest: object) -> str:
        """SQL for the rows within the look-back of the `latest` value, and those that have none."""
        if latest is None or not (point := self._point(latest)).is_finite():
            return "1 = 1"
        if isinstance(latest, str):  # Texts compare as they are written, whatever their zone.
            point = _seconds(datetime.fromisoformat(latest).replace(tzinfo=None))
        return self._from(self._literal(point - self._span))

    def _from(self, bound: str) -> str:
        return f"({self._sql} >= {bound} OR {self._sql} IS NULL)"

    def _literal(self, point: Point) -> str:
        if not self._is_time:
            return f"{point:f}"
        if not isinstance(example := self._example, str):
            return f"'{_moment(point)}'"
        written = _moment(point).isoformat("T" if example[10:11] == "T" else " ")
        return f"'{written[: min(len(example), len('2025-01-31 09:00:00'))]}'"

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


def _moment(point: Point) -> datetime:
    return _EPOCH + timedelta(seconds=float(max(point, _seconds(_EARLIEST))))


def _seconds(moment: date) -> Point:
    """Convert a time to seconds since 1970. A time without a zone counts as UTC."""
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    elapsed = moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH
    return Decimal(elapsed // timedelta(microseconds=1)).scaleb(-6)
