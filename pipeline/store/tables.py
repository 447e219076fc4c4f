"""The current schema. docs/tables.md describes the part that consumers may rely on.

There are no foreign keys: every change to a job's rows is made under the lock on its
`pipeline_jobs` row, and checking them would cost more than the writes themselves.
"""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Boolean, Column, Double, Index, Integer, Table, Text

metadata = sa.MetaData()

Id = sa.BigInteger().with_variant(Integer, "sqlite")
Count = sa.BigInteger()
# The type is json, because jsonb reorders keys and refuses some strings that JSON allows.
JsonText = sa.JSON(none_as_null=True)


class Timestamp(sa.TypeDecorator[datetime]):
    """UTC. SQLite holds it as `YYYY-MM-DD HH:MM:SS.ffffff`, which sorts."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC)


def _required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _counter(name: str, kind: Any = Count, start: int = 0) -> Column[Any]:
    return Column(name, kind, nullable=False, server_default=sa.text(str(start)))


def _flag(name: str) -> Column[bool]:
    return Column(name, Boolean, nullable=False, server_default=sa.false())


def _key(name: str) -> Column[str]:
    return Column(name, Text, primary_key=True)


def _numbered(name: str, *parts: Any) -> Table:
    """A table whose ids are never used twice, even after `forget`."""
    id = Column("id", Id, primary_key=True)
    return Table(name, metadata, id, *parts, sqlite_autoincrement=True)


def _tasks_in(state: str, *columns: str) -> Index:
    where = sa.text(f"state = '{state}'")
    return Index(f"pipeline_tasks_{state}", *columns, sqlite_where=where, postgresql_where=where)


jobs = Table(
    "pipeline_jobs",
    metadata,
    _key("name"),
    _required("version", Text),
    Column("model", Text),
    _counter("seq"),
    _counter("documents"),
    _counter("succeeded"),
    _counter("failed"),
    _counter("calls"),
    _counter("unpriced_calls"),
    _counter("input_tokens"),
    _counter("output_tokens"),
    _counter("cost", Double),
    Column("views", JsonText),
)

versions = Table(
    "pipeline_versions",
    metadata,
    _key("job"),
    _key("version"),
    _required("schema", JsonText),
    _required("instructions", Text),
    _required("created_at", Timestamp),
)

documents = Table(
    "pipeline_documents",
    metadata,
    _key("job"),
    _key("id"),
    _required("task_id", Id),
    _required("text_hash", Text),
    _flag("resolved"),
    _required("created_at", Timestamp),
    _required("fields", JsonText),
    _required("text", Text),
    Index("pipeline_documents_task", "task_id"),
)

earlier_texts = Table(
    "pipeline_earlier_texts",
    metadata,
    _key("job"),
    _key("document_id"),
    _key("text_hash"),
    _required("text", Text),
)

tasks = _numbered(
    "pipeline_tasks",
    _required("job", Text),
    _required("job_version", Text),
    _required("text_hash", Text),
    # The one document that the task is for, or empty if all with this text share it.
    _required("owner", Text),
    _required("state", Text),
    _required("priority", Integer),
    _counter("round", Integer, 1),
    _counter("first_round", Integer, 1),
    # The claim token: one more at every claim.
    _counter("claim", Integer),
    _counter("crashes", Integer),
    _counter("solo_runs", Integer),
    Column("run_id", Id),
    Column("batch_id", Id),
    Column("lease_expires_at", Timestamp),
    _required("queued_at", Timestamp),
    sa.CheckConstraint(
        "(state = 'running') = (lease_expires_at IS NOT NULL)", name="pipeline_tasks_lease"
    ),
    Index("pipeline_tasks_key", "job", "text_hash", "owner", "job_version", unique=True),
    _tasks_in("queued", "job", "job_version", "priority", "id"),
    _tasks_in("running", "job", "job_version"),
    _tasks_in("batched", "batch_id", "id"),
    _tasks_in("failed", "job", "id"),
)

attempts = _numbered(
    "pipeline_attempts",
    _required("task_id", Id),
    Column("parent_id", Id),
    _required("job", Text),
    _required("round", Integer),
    Column("run_id", Id),
    Column("batch_id", Id),
    _required("reason", Text),
    _required("outcome", Text),
    _required("model", Text),
    Column("strategy", Text),
    Column("tool", Text),
    Column("chunk_start", Integer),
    Column("chunk_end", Integer),
    Column("merge_stage", Integer),
    Column("code", Text),
    Column("status", Integer),
    Column("served_model", Text),
    Column("fingerprint", Text),
    Column("max_output_tokens", Integer),
    Column("input_tokens", Count),
    Column("output_tokens", Count),
    Column("cached_tokens", Count),
    Column("reasoning_tokens", Count),
    Column("cost", Double),
    Column("latency_ms", Count),
    _flag("late"),
    _required("created_at", Timestamp),
    Column("mends", JsonText),
    Column("message", Text),
    Column("errors", JsonText),
    Column("reply", Text),
    # What it takes to go on with the conversation: the reply's other parts, and what was accepted.
    Column("reply_parts", JsonText),
    Column("accepted", JsonText),
    Index("pipeline_attempts_task", "task_id"),
)


def _ending(name: str, *columns: Column[Any]) -> Table:
    return _numbered(
        name,
        _required("task_id", Id),
        _required("round", Integer),
        Column("attempt_id", Id),
        Column("run_id", Id),
        _required("job", Text),
        _required("job_version", Text),
        Column("model", Text),
        _required("created_at", Timestamp),
        *columns,
        Index(f"{name}_round", "task_id", "round", unique=True),
    )


results = _ending(
    "pipeline_results",
    _required("record", JsonText),
    _required("warnings", JsonText),
    _required("spans", JsonText),
)

failures = _ending(
    "pipeline_failures",
    _required("code", Text),
    Column("path", Text),
    _required("message", Text),
    _required("errors", JsonText),
)

records = Table(
    "pipeline_records",
    metadata,
    _key("job"),
    _key("document_id"),
    _required("result_id", Id),
    _required("seq", Count),
    Index("pipeline_records_seq", "job", "seq", unique=True),
    sqlite_with_rowid=False,
)

runs = _numbered(
    "pipeline_runs",
    _required("command", Text),
    Column("job", Text),
    _required("model", Text),
    _required("host", Text),
    _required("pid", Integer),
    # Two runs have the same value here if a pid means the same process to both.
    Column("pid_space", Text),
    _required("started_at", Timestamp),
    _required("alive_until", Timestamp),
    Column("finished_at", Timestamp),
    Column("stopped", Text),
    _counter("commits"),
    _counter("succeeded"),
    _counter("failed"),
    _counter("calls"),
    _counter("cost", Double),
    # These dollars were drawn from a named budget, and may not be spent yet.
    _counter("drawn", Double),
    _counter("per_second", Double),
    Index("pipeline_runs_alive", "alive_until"),
)

quota_shares = Table(
    "pipeline_quota_shares",
    metadata,
    _key("quota"),
    Column("run_id", Id, primary_key=True, autoincrement=False),
    _required("busy_until", Timestamp),
    _required("paused_until", Timestamp),
    Column("pace", Double),
)

budgets = Table("pipeline_budgets", metadata, _key("name"), _counter("used", Double))

cursors = Table(
    "pipeline_cursors", metadata, _key("job"), _key("source"), _required("position", Text)
)

effects = Table(
    "pipeline_effects",
    metadata,
    _key("job"),
    _key("document_id"),
    _key("tool"),
    _key("key"),
    _required("arguments", Text),
    # The result is null from the commit of the intent until the outcome is known.
    Column("result", Text),
    _flag("is_error"),
    _required("started_at", Timestamp),
)

batches = _numbered(
    "pipeline_batches",
    _required("job", Text),
    _required("job_version", Text),
    _required("key", Text),
    _required("state", Text),
    _required("run_id", Id),
    _required("model", Text),
    _required("policy", JsonText),
    Column("provider_id", Text),
    _counter("requests"),
    _counter("tokens"),
    _counter("tokens_ahead"),
    Column("outcome", Text),
    _counter("reserved", Double),
    _counter("cost", Double),
    Column("budget", Text),
    _required("created_at", Timestamp),
)


def task_is(state: str) -> sa.ColumnElement[bool]:
    """The state is spelled out, because a planner uses a partial index only for a literal."""
    return tasks.c.state == sa.literal_column(f"'{state}'")
