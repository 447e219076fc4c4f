"""From an address to an engine."""

import os
import ssl
from pathlib import Path
from typing import Any

from sqlalchemy import URL, event
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from pipeline.store.engine.address import postgres_parameters, sqlite_path

# After a failover nobody closes the connection, and an answer would be awaited for ever.
_KEEPALIVE = {
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}


def engine_for(location: str | Path, *, read_only: bool = False, **options: Any) -> AsyncEngine:
    """An engine that has not connected yet. Its errors never quote a statement's values."""
    options["hide_parameters"] = True
    if not (path := sqlite_path(location)):
        return _postgres_engine(postgres_parameters(location), read_only, options)
    query = {"uri": "true", "mode": "ro" if read_only else "rwc"}
    url = URL.create("sqlite+aiosqlite", database=path.as_uri(), query=query)
    return create_async_engine(url, **options)


def _postgres_engine(
    parameters: dict[str, str], read_only: bool, options: dict[str, Any]
) -> AsyncEngine:
    from psycopg import AsyncRawServerCursor

    from pipeline.store.engine import pipelining

    usual = _KEEPALIVE | {"connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", "10")}
    keywords: dict[str, Any] = usual | parameters | {"client_encoding": "UTF8"}
    if keywords.get("sslrootcert") == "system" and (roots := ssl.get_default_verify_paths().cafile):
        # The OpenSSL that comes with psycopg does not know where this system keeps them.
        keywords = {"sslmode": "verify-full"} | keywords | {"sslrootcert": roots}

    async def connect() -> pipelining.Connection:
        # Prepared statements are session state, which PgBouncer does not keep.
        connection = await pipelining.Connection.connect(prepare_threshold=None, **keywords)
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
