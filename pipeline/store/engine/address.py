"""From what a user types after `--db` or `--source` to an engine."""

import os
import re
import ssl
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

from sqlalchemy import URL, event

from pipeline.errors import UsageError
from pipeline.paths import user_path

if TYPE_CHECKING:
    from sqlalchemy.ext.asyncio import AsyncEngine

_URL = re.compile(r"(\w+)(?:\+\w+)?://(.*)", re.DOTALL)
# A colon, digits and a slash are a port. Any other text between a colon and an @ is a password.
_PASSWORD = re.compile(r"^([^:/@?\[]*:)(?!\d+[/,])([^@]*)(?=@)")
_UNREADABLE = (
    "The database's address cannot be read: write postgresql://USER:PASSWORD@HOST:PORT/NAME, with "
    'any @ or / in the password percent-encoded, or "host=HOST dbname=NAME user=USER".'
)
_WRONG_LOOP = (
    "PostgreSQL's driver cannot run on Windows' default event loop: use WSL or a SQLite file, or "
    "from Python call asyncio.set_event_loop_policy(asyncio.WindowsSelectorEventLoopPolicy())."
)

# After a failover nobody closes the connection, and an answer would be awaited for ever.
_KEEPALIVE = {
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}


def sqlite_path(location: str | Path) -> Path | None:
    """Return the SQLite file that a location names, or None for an address of PostgreSQL."""
    path = str(location)
    if isinstance(location, str) and (url := _URL.fullmatch(path)):
        if url[1] in ("postgres", "postgresql"):
            return None
        if url[1] != "sqlite":
            raise UsageError(
                f"{url[1]} is not supported: give a SQLite file or a postgresql:// URL."
            )
        path = unquote(url[2].partition("/")[2].partition("?")[0])
    elif isinstance(location, str):
        named = re.findall(r"(?:^|\s)(\w+)\s*=", path)
        if named and _libpq_keywords().intersection(named):
            return None
        if re.search(r"://|^postgres\w*:|\bpassword=", path):
            raise UsageError(_UNREADABLE)
    if path in ("", ":memory:"):
        raise UsageError("A SQLite database must be a file: give its path.")
    return user_path(path).resolve()


def postgres_parameters(address: str | Path) -> dict[str, str]:
    """An address as libpq's keywords."""
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    text, settings = _for_libpq(str(address))
    try:
        found = {key: str(value) for key, value in conninfo_to_dict(text).items()}
    except (ProgrammingError, UnicodeError) as error:
        # Any other message of libpq's may quote a piece of the password.
        if unknown := re.match(r'invalid connection option "(\w+)"', str(error)):
            raise UsageError(
                f"PostgreSQL's addresses have no keyword {unknown[1]}: correct or remove it."
            ) from None
        raise UsageError(_UNREADABLE) from None
    # An @ inside the host is the tail of a password, and must not be shown as a host's name.
    if "@" in found.get("host", "")[1:] + found.get("port", ""):
        raise UsageError(_UNREADABLE)
    if settings:
        found["options"] = " ".join([found.get("options", ""), *settings]).strip()
    return found


def describe(location: str | Path) -> str:
    """A file's full path, or a URL without its password."""
    if path := sqlite_path(location):
        return str(path)
    found = postgres_parameters(location)
    user, port, name, service = (found.get(key) for key in ("user", "port", "dbname", "service"))
    host = found.get("host") or found.get("hostaddr", "")
    hosts, ports = host.split(","), (port or "").split(",")
    servers = ",".join(
        (f"[{host}]" if ":" in host else quote(host, safe="")) + (port and f":{port}")
        for host, port in zip(hosts, ports * len(hosts), strict=False)
    )
    url = "postgresql://" + (f"{user}@" if user else "") + servers + (f"/{name}" if name else "")
    return f"{url}?service={service}" if service else url


def check_schema(location: str | Path, schema: str | None) -> None:
    if schema is not None and sqlite_path(location):
        raise UsageError("--schema is for PostgreSQL: drop it, or give --db a postgresql:// URL.")
    if schema is not None and not (0 < len(schema.encode()) <= 63 and schema.isprintable()):
        raise UsageError("--schema must be a name of 1 to 63 bytes.")


def _for_libpq(address: str) -> tuple[str, list[str]]:
    """Take out of a URL what SQLAlchemy's users write and libpq refuses.

    That is a driver's name, a password that is not encoded, and the server's own settings, such as
    `search_path`. These are returned as words of `options`.
    """
    if not (url := _URL.fullmatch(address)):
        return address, []
    rest = _PASSWORD.sub(lambda found: found[1] + quote(unquote(found[2]), safe=""), url[2])
    place, _, query = rest.partition("?")
    kept, settings = [], []
    for key, _, value in (pair.partition("=") for pair in query.split("&") if pair):
        if key == "options":
            kept.append(f"{key}={quote(unquote(value.replace('+', ' ')))}")
        elif key in _libpq_keywords() or key in ("ssl", "requiressl"):
            kept.append(f"{key}={value}")
        else:
            settings.append("-c " + re.sub(r"[\s\\]", r"\\\g<0>", unquote(f"{key}={value}")))
    return f"postgresql://{place}?{'&'.join(kept)}", settings


@cache
def _libpq_keywords() -> frozenset[str]:
    from psycopg.pq import Conninfo

    return frozenset(option.keyword.decode() for option in Conninfo.parse(b""))


def engine_for(location: str | Path, *, read_only: bool = False, **options: Any) -> "AsyncEngine":
    """An engine that has not connected yet. Its errors never quote a statement's values."""
    # It loads the whole ORM, which a queue in SQLite is spared.
    from sqlalchemy.ext.asyncio import create_async_engine

    options["hide_parameters"] = True
    if not (path := sqlite_path(location)):
        return _postgres_engine(postgres_parameters(location), read_only, options)
    query = {"uri": "true", "mode": "ro" if read_only else "rwc"}
    url = URL.create("sqlite+aiosqlite", database=path.as_uri(), query=query)
    return create_async_engine(url, **options)


def _postgres_engine(
    parameters: dict[str, str], read_only: bool, options: dict[str, Any]
) -> "AsyncEngine":
    from psycopg import AsyncRawServerCursor, InterfaceError
    from sqlalchemy.ext.asyncio import create_async_engine

    from pipeline.store.engine import pipelining

    usual = _KEEPALIVE | {"connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", "10")}
    keywords: dict[str, Any] = usual | parameters | {"client_encoding": "UTF8"}
    if keywords.get("sslrootcert") == "system" and (roots := ssl.get_default_verify_paths().cafile):
        # The OpenSSL that comes with psycopg does not know where this system keeps them.
        keywords = {"sslmode": "verify-full"} | keywords | {"sslrootcert": roots}

    async def connect() -> pipelining.Connection:
        # Prepared statements are session state, which PgBouncer does not keep.
        try:
            connection = await pipelining.Connection.connect(prepare_threshold=None, **keywords)
        except InterfaceError as error:
            if "ProactorEventLoop" in str(error):
                raise UsageError(_WRONG_LOOP) from None
            raise
        connection.server_cursor_factory = AsyncRawServerCursor
        return connection

    engine = create_async_engine(
        "postgresql+psycopg://",
        async_creator=connect,
        paramstyle="numeric_dollar",  # The server's own marks leave a % in a statement alone.
        use_native_hstore=False,
        **options,
    )
    event.listen(engine.sync_engine, "do_execute", pipelining.hold_back)
    return engine.execution_options(postgresql_readonly=True) if read_only else engine
