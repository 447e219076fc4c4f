"""PostgreSQL's dates and times, read the same whatever the server's zone and style.

A time can be part of a document's id or text, which must not change with a setting.
"""

from datetime import UTC, date, datetime

from psycopg.abc import Buffer
from psycopg.adapt import Loader


class _Moment(datetime):
    """A time in UTC, which remembers its day in the server's zone."""

    day_at_source: date


def _in_utc(time: datetime) -> _Moment:
    utc = time.astimezone(UTC)
    moment = _Moment.combine(utc.date(), utc.timetz())
    moment.day_at_source = time.date()
    return moment


class _Timestamp(Loader):
    def load(self, data: Buffer) -> date | str:
        written = str(data, "ascii")
        try:
            time = datetime.fromisoformat(written)
            return _in_utc(time) if time.tzinfo else time
        except (ValueError, OverflowError):
            return {"infinity": datetime.max, "-infinity": datetime.min}.get(written, written)


class _Date(_Timestamp):
    def load(self, data: Buffer) -> date | str:
        time = super().load(data)
        return time.date() if isinstance(time, datetime) else time


LOADERS = {"date": _Date, "timestamp": _Timestamp, "timestamptz": _Timestamp}
