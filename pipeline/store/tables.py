"""The current schema. docs/tables.md describes the part that consumers may rely on.

There are no foreign keys: every change to a job's rows is made under the lock on its
`pipeline_jobs` row, and checking them would cost more than the writes themselves.
"""

from datetime import UTC, datetime
from enum import IntEnum
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Boolean, Column, Double, Index, Integer, Table, Text

UNFINISHED = ("queued", "running", "batched")
FINISHED = ("succeeded", "failed")
"""The states of a task whose round has ended."""
NO_TASK = 0
"""The `task_id` of a withdrawn document, which so drops out of every join with the tasks."""

metadata = sa.MetaData()

Id = sa.BigInteger().with_variant(Integer, "sqlite")
Count = sa.BigInteger()
# The type is json, because jsonb reorders keys and refuses some strings that JSON allows.
JsonText = sa.JSON(none_as_null=True)
# Spelled out, because a planner uses a partial index only for the very same condition.
IS_RESOLVED = sa.text("resolved")
_HAS_KEY = sa.text("row_key IS NOT NULL")


class Priority(IntEnum):
    REPLAY = 0
    FRESH = 1
    BACKFILL = 2


class Timestamp(sa.TypeDecorator[datetime]):
    """UTC. SQLite holds it as `YYYY-MM-DD HH:MM:SS.ffffff`, which sorts."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC)


class _Opaque(sa.TypeDecorator[str]):
    """Text whose value PostgreSQL's planner does not get to see.

    The statistics say that a new job has no rows, so that reading all of them seems the quickest
    way to find one. A value that comes from a subquery is planned for as an average one.
    """

    impl = Text
    cache_ok = True

    def bind_expression(self, bindparam: sa.BindParameter[str]) -> sa.ColumnElement[str]:
        return sa.select(bindparam).scalar_subquery()


def _column(name: str, kind: Any, **options: Any) -> Column[Any]:
    if name in ("job", "job_version", "origin", "state"):  # Their values come and go in bulk.
        kind = Text().with_variant(_Opaque(), "postgresql")
    return Column(name, kind, **options)


def _required(kind: Any, *names: str) -> list[Column[Any]]:
    return [_column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[Column[Any]]:
    return [_column(name, kind) for name in names]


def _counters(kind: Any, *names: str, start: int = 0) -> list[Column[Any]]:
    first = sa.text(str(start))
    return [Column(name, kind, nullable=False, server_default=first) for name in names]


def _flag(name: str) -> Column[bool]:
    return Column(name, Boolean, nullable=False, server_default=sa.false())


def _keyed(name: str, key: list[str], *parts: Any, **options: Any) -> Table:
    columns = [_column(part, Text, primary_key=True) for part in key]
    return Table(name, metadata, *columns, *parts, **options)


def _numbered(name: str, *parts: Any) -> Table:
    """A table whose ids are never used twice, even after `forget`."""
    id = Column("id", Id, primary_key=True)
    return Table(name, metadata, id, *parts, sqlite_autoincrement=True)


def _tasks_in(state: str, *columns: str) -> Index:
    where = sa.text(f"state = '{state}'")
    return Index(f"pipeline_tasks_{state}", *columns, sqlite_where=where, postgresql_where=where)


jobs = _keyed(
    "pipeline_jobs",
    ["name"],
    *_required(Text, "version"),
    *_counters(
        Count,
        "seq",
        "documents",
        "succeeded",
        "failed",
        "calls",
        "unpriced_calls",
        "input_tokens",
        "output_tokens",
    ),
    *_counters(Double, "cost"),
    *_optional(JsonText, "views"),
)

# Apart from the job's row, because a worker may be started before anything is enqueued.
settings = _keyed("pipeline_job_settings", ["job", "name"], *_required(JsonText, "value"))

versions = _keyed(
    "pipeline_versions",
    ["job", "version"],
    *_required(JsonText, "schema"),
    *_required(Text, "instructions"),
    # Equal for versions that ask the model the same. A version without one refills no other.
    *_optional(Text, "request_hash"),
    # What it asks about each field, as hashes.
    *_optional(JsonText, "outline"),
    *_required(Timestamp, "created_at"),
)

documents = _keyed(
    "pipeline_documents",
    ["job", "id"],
    *_required(Id, "task_id"),
    *_required(Text, "text_hash"),
    _flag("resolved"),
    *_required(Timestamp, "created_at"),
    *_required(JsonText, "fields"),
    *_required(Text, "text"),
    # What the model sees beside the text; and what consumers see, which includes that and the date.
    *_optional(JsonText, "context", "columns"),
    # A hash of the job and the input that last had the row. It is empty if that was no path or
    # query, and null if the document is older than this column.
    *_optional(Text, "origin"),
    # What a row without an id is known by, if that is not the document's id.
    *_optional(Text, "row_key"),
    # The database derives it from the date among the `columns`.
    Column("day", sa.Date().with_variant(Text, "sqlite"), sa.FetchedValue()),
    Index("pipeline_documents_day", "job", "day", "id"),
    Index("pipeline_documents_task", "task_id"),
    Index("pipeline_documents_origin", "origin", "id"),
    Index("pipeline_documents_key", "row_key", sqlite_where=_HAS_KEY, postgresql_where=_HAS_KEY),
    Index(
        "pipeline_documents_resolved",
        "job",
        "id",
        sqlite_where=IS_RESOLVED,
        postgresql_where=IS_RESOLVED,
    ),
)

earlier_texts = _keyed(
    "pipeline_earlier_texts",
    ["job", "document_id", "text_hash"],
    *_required(Text, "text"),
    *_optional(JsonText, "context"),
)

tasks = _numbered(
    "pipeline_tasks",
    *_required(Text, "job", "job_version", "text_hash"),
    # The one document that the task is for, or empty if all with this text share it.
    *_required(Text, "owner", "state"),
    *_required(Integer, "priority"),
    *_counters(Integer, "round", "first_round", start=1),
    # The claim token: one more at every claim.
    *_counters(Integer, "claim", "crashes", "solo_runs"),
    *_optional(Id, "run_id", "batch_id"),
    *_optional(Timestamp, "lease_expires_at"),
    *_required(Timestamp, "queued_at"),
    # The latest redo or replay that took the task, if any.
    *_counters(Id, "redo_id"),
    *_counters(Count, "text_bytes"),
    # The values that its record already has, and the fields that are left to ask for.
    *_optional(JsonText, "carried"),
    sa.CheckConstraint(
        "(state = 'running') = (lease_expires_at IS NOT NULL)", name="pipeline_tasks_lease"
    ),
    Index("pipeline_tasks_key", "job", "text_hash", "owner", "job_version", unique=True),
    _tasks_in("queued", "job", "job_version", "priority", "id"),
    _tasks_in("running", "job", "job_version"),
    _tasks_in("batched", "batch_id", "id"),
    _tasks_in("failed", "job", "id"),
)

redos = _numbered(
    "pipeline_redos",
    *_required(Text, "job", "job_version", "command"),
    *_optional(Text, "model"),
    _flag("is_closed"),
)

attempts = _numbered(
    "pipeline_attempts",
    *_required(Id, "task_id"),
    *_optional(Id, "parent_id"),
    *_required(Text, "job"),
    *_required(Integer, "round"),
    *_optional(Id, "run_id", "batch_id"),
    *_required(Text, "reason", "outcome", "model"),
    *_optional(Text, "strategy", "tool"),
    *_optional(Integer, "chunk_start", "chunk_end", "merge_stage"),
    *_optional(Text, "code"),
    *_optional(Integer, "status"),
    *_optional(Text, "served_model", "fingerprint"),
    *_optional(Integer, "max_output_tokens"),
    *_optional(Count, "input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens"),
    *_optional(Double, "cost"),
    *_optional(Count, "latency_ms"),
    _flag("late"),
    *_required(Timestamp, "created_at"),
    *_optional(JsonText, "mends"),
    *_optional(Text, "message"),
    *_optional(JsonText, "errors"),
    *_optional(Text, "reply"),
    # What it takes to go on with the conversation: the reply's other parts, and what was accepted.
    *_optional(JsonText, "reply_parts", "accepted"),
    # The id of the call's first attempt; and how many documents shared the call, if several did.
    *_optional(Id, "call_id"),
    *_optional(Integer, "pack_size"),
    Index("pipeline_attempts_task", "task_id"),
)

# The packs of batches that have not been collected. `members` maps the ids shown to their tasks.
packs = Table(
    "pipeline_packs",
    metadata,
    *(Column(name, Id, primary_key=True) for name in ("batch_id", "number")),
    *_required(JsonText, "members"),
)


def _ending(name: str, *columns: Column[Any]) -> Table:
    return _numbered(
        name,
        *_required(Id, "task_id"),
        *_required(Integer, "round"),
        *_optional(Id, "attempt_id", "run_id"),
        *_required(Text, "job", "job_version"),
        *_optional(Text, "model"),
        *_required(Timestamp, "created_at"),
        *columns,
        Index(f"{name}_round", "task_id", "round", unique=True),
    )


results = _ending(
    "pipeline_results",
    *_required(JsonText, "record", "warnings", "spans"),
    # With the fields that the record's type excludes, which its own methods may need.
    *_optional(JsonText, "unabridged"),
    # Where each value came from that is not from this result's own attempt.
    *_optional(JsonText, "origins"),
)

failures = _ending(
    "pipeline_failures",
    *_required(Text, "code"),
    *_optional(Text, "path"),
    *_required(Text, "message"),
    *_required(JsonText, "errors"),
)

records = _keyed(
    "pipeline_records",
    ["job", "document_id"],
    *_required(Id, "result_id"),
    *_required(Count, "seq"),
    # A copy of the result's, so that `status` need not read every result.
    *_optional(Text, "job_version"),
    Index("pipeline_records_seq", "job", "seq", unique=True),
    sqlite_with_rowid=False,
)

# A person has said that this result is right for this document.
labels = _keyed(
    "pipeline_labels",
    ["job", "document_id"],
    *_required(Id, "result_id"),
    *_required(Timestamp, "created_at"),
)

# The values that a person gave or confirmed for one text of a document.
pins = _keyed(
    "pipeline_pins",
    ["job", "document_id", "words_hash"],
    *_optional(JsonText, "context"),
    *_required(JsonText, "pinned"),
    # The whole record as the person left it.
    *_required(Id, "result_id"),
    _flag("is_correction"),
)

# What a person said about a record that was sampled at random. Null where they said nothing.
verdicts = _keyed(
    "pipeline_verdicts",
    ["job", "document_id", "digest"],
    *_required(Text, "job_version"),
    *_optional(Boolean, "is_right"),
    *_required(JsonText, "fields"),
    *_required(Timestamp, "created_at"),
)

removals = _keyed(
    "pipeline_removals",
    ["job", "document_id"],
    *_required(Count, "seq"),
    *_required(Timestamp, "removed_at"),
    Index("pipeline_removals_seq", "job", "seq", unique=True),
)

# The documents that were forgotten for good.
blocked = _keyed("pipeline_barred", ["job", "id_hash"])

runs = _numbered(
    "pipeline_runs",
    *_required(Text, "command"),
    *_optional(Text, "job"),
    *_required(Text, "model", "host"),
    *_required(Integer, "pid"),
    # Two runs have the same value here if a pid means the same process to both.
    *_optional(Text, "pid_space"),
    *_required(Timestamp, "started_at", "alive_until"),
    *_optional(Timestamp, "finished_at"),
    *_optional(Text, "stopped", "hindrance"),
    # It was told to stop, but had nothing more to do anyway.
    _flag("left_nothing"),
    # Until then, none of its models takes a call.
    *_optional(Timestamp, "paused_until"),
    *_counters(Count, "commits", "succeeded", "failed", "calls"),
    *_counters(Double, "cost"),
    # These dollars were drawn from a named budget, and may not be spent yet.
    *_counters(Double, "drawn", "per_second"),
    Index("pipeline_runs_alive", "alive_until"),
)

quota_shares = _keyed(
    "pipeline_quota_shares",
    ["quota"],
    Column("run_id", Id, primary_key=True, autoincrement=False),
    *_required(Timestamp, "busy_until", "paused_until"),
    *_optional(Double, "pace"),
)

budgets = _keyed("pipeline_budgets", ["name"], *_counters(Double, "used"))

# A row with an empty source holds a `since` for whichever source the job reads next.
cursors = _keyed(
    "pipeline_cursors",
    ["job", "source"],
    *_required(Text, "position"),
    # The position before the readings whose rows may still be waiting.
    *_optional(Text, "settled"),
)

# The rows that a query with a cursor had when it was last read.
source_rows = _keyed(
    "pipeline_source_rows",
    ["job", "document_id", "source"],
    Column("checksum", sa.BigInteger, primary_key=True, autoincrement=False),
    sqlite_with_rowid=False,
)

# The files that a job has read, which no output may replace.
input_files = _keyed("pipeline_input_files", ["job", "path_hash"])

effects = _keyed(
    "pipeline_effects",
    ["job", "document_id", "tool", "key"],
    *_required(Text, "arguments"),
    # The result is null from the commit of the intent until the outcome is known.
    *_optional(Text, "result"),
    _flag("is_error"),
    *_required(Timestamp, "started_at"),
)

batches = _numbered(
    "pipeline_batches",
    *_required(Text, "job", "job_version", "key", "state"),
    *_required(Id, "run_id"),
    *_required(Text, "model"),
    *_required(JsonText, "policy"),
    *_optional(JsonText, "mask"),
    *_optional(Text, "provider_id"),
    *_counters(Count, "requests", "tokens", "tokens_ahead"),
    *_optional(Text, "outcome"),
    *_counters(Double, "reserved", "cost"),
    *_optional(Text, "budget"),
    *_required(Timestamp, "created_at"),
    *_optional(Count, "chunk_size"),
    *_counters(Count, "calls", "unpriced_calls", "input_tokens", "output_tokens"),
)

# Each task's part in the requests of batches that have not been collected.
batch_requests = Table(
    "pipeline_batch_requests",
    metadata,
    Column("task_id", Id, primary_key=True),
    Column("custom_id", Text, primary_key=True),
    *_required(Id, "batch_id"),
    *_required(Boolean, "null_means_absent"),
    *_optional(JsonText, "placeholders"),
    *_optional(Text, "masked_text"),
    Index("pipeline_batch_requests_batch", "batch_id"),
)

groupings = _keyed(
    "pipeline_groupings",
    ["job", "field"],
    *_required(Text, "kind"),
    *_required(JsonText, "settings"),
    # The records up to `seq` have been looked at.
    *_counters(Count, "seq"),
    *_counters(Double, "encoder_cost"),
    # The run that holds the lease on the field's groups.
    *_optional(Id, "run_id"),
)

groups = _numbered(
    "pipeline_groups",
    *_required(Text, "job", "field", "name", "named_by"),
    Index("pipeline_groups_field", "job", "field"),
)

group_values = _numbered(
    "pipeline_group_values",
    # The type is the entity's, and empty for a theme's value.
    *_required(Text, "job", "field", "value", "type"),
    *_optional(Id, "group_id"),
    *_optional(Text, "placed_by"),
    # The value that is most typical of its group has the highest.
    *_counters(Double, "typicality"),
    Index("pipeline_group_values_key", "job", "field", "value", "type", unique=True),
)

vectors = Table(
    "pipeline_vectors",
    metadata,
    Column("value_id", Id, primary_key=True, autoincrement=False),
    *_required(Text, "job", "field"),
    *_required(sa.LargeBinary, "vector"),
)


def task_is(state: str) -> sa.ColumnElement[bool]:
    """Build the condition that a task is in a state.

    The state is spelled out, because a planner uses a partial index only for a literal.
    """
    return tasks.c.state == sa.literal_column(f"'{state}'")


ITS_RECORD = (records.c.job == documents.c.job) & (records.c.document_id == documents.c.id)
"""Joins a document to its current record."""
IS_WITHDRAWN = documents.c.task_id == NO_TASK
IS_WAITING = tasks.c.state.in_(["queued", "parked"])
