"""From what a user types after `--db` to an engine."""

import re
from pathlib import Path
from typing import Any

from sqlalchemy import URL, event, make_url
from sqlalchemy.exc import ArgumentError
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from pipeline.errors import UsageError

_CONNECT_TIMEOUT_SECONDS = 10
# The wait is short because it cannot be interrupted; the caller tries again.
_BUSY_TIMEOUT_SECONDS = 2


def parse_url(location: str | Path) -> URL:
    text = str(location)
    if isinstance(location, Path) or not re.search(r"://|^postgres\w*:|\bpassword=", text):
        return _sqlite_url(text)
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = None
    # An @ left in the host is the tail of a password, and must not be shown as a host's name.
    if url is None or "@" in (url.host or ""):
        raise UsageError(
            "The database URL cannot be read: write postgresql://USER:PASSWORD@HOST:PORT/NAME, "
            "with any @ or / in the password percent-encoded."
        )
    backend = url.get_backend_name()
    if backend == "sqlite":
        return _sqlite_url(url.database or "")
    if backend in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+asyncpg")
    raise UsageError(f"{backend} is not supported: give a SQLite file or a postgresql:// URL.")


def _sqlite_url(path: str) -> URL:
    if path in ("", ":memory:"):
        raise UsageError("A SQLite database must be a file: give its path.")
    return URL.create("sqlite+aiosqlite", database=str(Path(path).expanduser().resolve()))


def sqlite_path(location: str | Path) -> Path | None:
    url = parse_url(location)
    return Path(str(url.database)) if url.get_backend_name() == "sqlite" else None


def describe(location: str | Path) -> str:
    """A file's full path, or a URL without its password."""
    if path := sqlite_path(location):
        return str(path)
    url = parse_url(location)
    return str(URL.create("postgresql", url.username, None, url.host, url.port, url.database))


def engine_for(location: str | Path, *, read_only: bool = False, **options: Any) -> AsyncEngine:
    """An engine that has not connected yet. Its errors never quote a statement's values."""
    options["hide_parameters"] = True
    if path := sqlite_path(location):
        return _sqlite_engine(path, read_only, options)
    return _postgres_engine(parse_url(location), read_only, options)


def _sqlite_engine(path: Path, read_only: bool, options: dict[str, Any]) -> AsyncEngine:
    url = URL.create(
        "sqlite+aiosqlite",
        database=path.as_uri(),
        query={"uri": "true", "mode": "ro" if read_only else "rwc"},
    )
    # Left to itself the driver begins transactions late, and not at all for DDL.
    arguments = {"timeout": _BUSY_TIMEOUT_SECONDS, "isolation_level": None}
    engine = create_async_engine(url, connect_args=arguments, **options)

    @event.listens_for(engine.sync_engine, "connect")
    def configure(connection: Any, _: object) -> None:
        cursor = connection.cursor()
        cursor.execute("PRAGMA synchronous = FULL")
        cursor.execute("PRAGMA secure_delete = ON")  # What `forget` removes must leave the file.
        cursor.close()

    return engine


def _postgres_engine(url: URL, read_only: bool, options: dict[str, Any]) -> AsyncEngine:
    query = dict(url.query)
    query.pop("connect_timeout", None)
    timeout = float(str(url.query.get("connect_timeout", _CONNECT_TIMEOUT_SECONDS)))
    arguments = {
        # asyncpg reads libpq's parameters, such as sslmode, only from an address of its own.
        "dsn": url.set(drivername="postgresql", query=query).render_as_string(hide_password=False),
        "timeout": timeout,
        # Named statements are session state, which PgBouncer does not keep.
        "statement_cache_size": 0,
        "prepared_statement_cache_size": 0,
        "prepared_statement_name_func": lambda: "",
    }
    engine = create_async_engine("postgresql+asyncpg://", connect_args=arguments, **options)
    return engine.execution_options(postgresql_readonly=True) if read_only else engine
