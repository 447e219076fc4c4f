"""PostgreSQL's dates and times, read the same whatever the server's zone and style."""

from datetime import UTC, date, datetime

from psycopg.abc import Buffer
from psycopg.adapt import Loader
from sqlalchemy.ext.asyncio import AsyncConnection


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


async def read_times_in_utc(connection: AsyncConnection) -> None:
    """Make a connection read times in UTC.

    A time can be part of a document's id or text, which must not change with a setting.
    """
    await connection.exec_driver_sql("SET LOCAL DateStyle = ISO")
    driver = (await connection.get_raw_connection()).driver_connection
    assert driver
    for name, loader in {"date": _Date, "timestamp": _Timestamp, "timestamptz": _Timestamp}.items():
        driver.adapters.register_loader(name, loader)
