"""Ending PostgreSQL connections whose other end has gone silent."""

import sqlalchemy as sa

FROZEN_SECONDS = 15
"""A worker that says nothing for this long inside a write loses the transaction, and its locks."""
WRITER_NAME = "extraction-pipeline write"

_END_FROZEN = sa.text("""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = :name AND datname = current_database() AND usename = session_user
        AND state = 'active' AND wait_event_type = 'Client'
        AND state_change < now() - make_interval(secs => :seconds)
""")


def end_frozen_writers(connection: sa.Connection) -> None:
    """The server's idle timeout misses a client that froze in the middle of a statement."""
    connection.execute(_END_FROZEN, {"name": WRITER_NAME, "seconds": FROZEN_SECONDS})
