"""Ending PostgreSQL connections whose other end has gone silent."""

import socket
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

FROZEN_SECONDS = 15
"""A worker that says nothing for this long inside a write loses the transaction, and its locks."""
WRITER_NAME = "extraction-pipeline write"

_KEEPALIVE = {"TCP_KEEPIDLE": 15, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3, "TCP_USER_TIMEOUT": 30_000}
_END_FROZEN = sa.text("""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = :name AND datname = current_database() AND usename = session_user
        AND state = 'active' AND wait_event_type = 'Client'
        AND state_change < now() - make_interval(secs => :seconds)
""")


def end_frozen_writers(connection: sa.Connection) -> None:
    """The server's idle timeout misses a client that froze in the middle of a statement."""
    connection.execute(_END_FROZEN, {"name": WRITER_NAME, "seconds": FROZEN_SECONDS})


def notice_a_vanished_server(connection: Any, _: object) -> None:
    """After a failover nobody closes the connection, and an answer would be awaited for ever."""
    with suppress(AttributeError, OSError):  # asyncpg has no public way, and not all is TCP.
        link = connection.driver_connection._transport.get_extra_info("socket")
        link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _KEEPALIVE.items():
            if hasattr(socket, name):
                link.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
