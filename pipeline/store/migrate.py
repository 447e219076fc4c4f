"""Creating and upgrading the tables."""

import threading

import sqlalchemy as sa

from pipeline.errors import UsageError
from pipeline.paths import MIGRATIONS
from pipeline.store import jobs
from pipeline.store.engine.dialect import Tx

HEAD = "0018"
"""The newest revision. Known here so that an ordinary start need not load Alembic."""
VERSION_TABLE = "pipeline_schema_version"
_ONE_AT_A_TIME = threading.Lock()
"""Alembic keeps its connection in a global, which two databases' upgrades would share."""
_LOCK = 0x7069_7065_6C69_6E65


def stored_revision(tx: Tx) -> str | None:
    if not sa.inspect(tx.connection).has_table(VERSION_TABLE):
        return None
    return tx.sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()


def refuse_newer(revision: str | None, name: str) -> None:
    if revision and not (revision.isdecimal() and int(revision) <= int(HEAD)):
        raise UsageError(
            f"The database {name} is newer than this program (format {revision}, not {HEAD}): "
            "upgrade extraction-pipeline."
        )


def upgrade(tx: Tx, name: str, schema: str | None) -> str | None:
    """Create or upgrade the tables.

    Returns the revision found under the lock, which another process may just have raised.
    """
    from alembic import command
    from alembic.config import Config

    if not tx.is_sqlite:  # SQLite's write lock is already held.
        tx.sql(f"SELECT pg_advisory_xact_lock({_LOCK})")
        tx.sql("SET LOCAL idle_in_transaction_session_timeout = 0")
    before = stored_revision(tx)
    refuse_newer(before, name)
    if before is None and not tx.is_sqlite:
        _make_room(tx, name, schema)
    if before != HEAD:
        config = Config(attributes={"connection": tx.connection, "version_table": VERSION_TABLE})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with _ONE_AT_A_TIME:
            command.upgrade(config, "head")
        for job in jobs.names(tx):
            jobs.refresh_views(tx, job)
    return before


def _make_room(tx: Tx, name: str, schema: str | None) -> None:
    encoding, found = tx.sql("SELECT getdatabaseencoding(), current_schema()").one()
    if encoding not in ("UTF8", "SQL_ASCII"):
        raise UsageError(
            f"The database {name} is encoded in {encoding}, which cannot hold every text: "
            "use one that was created with ENCODING 'UTF8'."
        )
    # Even IF NOT EXISTS needs a right that the owner of just one schema lacks.
    if schema and found is None:
        tx.run(sa.schema.CreateSchema(sa.quoted_name(schema, True), if_not_exists=True))
