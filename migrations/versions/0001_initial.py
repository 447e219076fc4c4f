"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIMESTAMP = sa.DateTime(timezone=True)
ZERO = sa.text("0")

DOCUMENT_STATES = """
CREATE VIEW pipeline_document_states AS
SELECT
    document.job,
    document.id AS document_id,
    CASE task.state
        WHEN 'batched' THEN 'running' WHEN 'parked' THEN 'queued' ELSE task.state
    END AS state,
    document.resolved,
    task.id AS task_id,
    task.job_version,
    failure.code,
    failure.message
FROM pipeline_documents AS document
JOIN pipeline_tasks AS task ON task.id = document.task_id
LEFT JOIN pipeline_failures AS failure ON failure.task_id = task.id AND failure.round = task.round
"""

SPANS = """
CREATE VIEW pipeline_spans AS
SELECT
    pointer.job,
    pointer.document_id,
    {path} AS path,
    {start} AS start_offset,
    {end} AS end_offset,
    substr(coalesce(earlier.text, document.text), {start} + 1, {end} - {start}) AS mention
FROM pipeline_records AS pointer
JOIN pipeline_results AS result ON result.id = pointer.result_id
JOIN pipeline_tasks AS task ON task.id = result.task_id
JOIN pipeline_documents AS document
    ON document.job = pointer.job AND document.id = pointer.document_id
LEFT JOIN pipeline_earlier_texts AS earlier
    ON earlier.job = pointer.job AND earlier.document_id = pointer.document_id
    AND earlier.text_hash = task.text_hash
CROSS JOIN {spans}
"""
SPAN_PARTS = {
    "sqlite": {
        "spans": "json_each(result.spans) AS span",
        "path": "json_extract(span.value, '$.path')",
        "start": "json_extract(span.value, '$.start')",
        "end": "json_extract(span.value, '$.end')",
    },
    "postgresql": {
        "spans": 'json_to_recordset(result.spans) AS span(path text, start int, "end" int)',
        "path": "span.path",
        "start": "span.start",
        "end": "span.end",
    },
}


def upgrade() -> None:
    create_tables()
    op.execute(DOCUMENT_STATES)
    op.execute(SPANS.format(**SPAN_PARTS[op.get_bind().dialect.name]))


def create_tables() -> None:
    op.create_table(
        "pipeline_attempts",
        sa.Column("id", ID, nullable=False),
        sa.Column("task_id", ID, nullable=False),
        sa.Column("parent_id", ID),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("round", sa.Integer(), nullable=False),
        sa.Column("run_id", ID),
        sa.Column("batch_id", ID),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("strategy", sa.Text()),
        sa.Column("tool", sa.Text()),
        sa.Column("chunk_start", sa.Integer()),
        sa.Column("chunk_end", sa.Integer()),
        sa.Column("merge_stage", sa.Integer()),
        sa.Column("code", sa.Text()),
        sa.Column("status", sa.Integer()),
        sa.Column("served_model", sa.Text()),
        sa.Column("fingerprint", sa.Text()),
        sa.Column("max_output_tokens", sa.Integer()),
        sa.Column("input_tokens", sa.BigInteger()),
        sa.Column("output_tokens", sa.BigInteger()),
        sa.Column("cached_tokens", sa.BigInteger()),
        sa.Column("reasoning_tokens", sa.BigInteger()),
        sa.Column("cost", sa.Double()),
        sa.Column("latency_ms", sa.BigInteger()),
        sa.Column("late", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("created_at", TIMESTAMP, nullable=False),
        sa.Column("mends", sa.JSON()),
        sa.Column("message", sa.Text()),
        sa.Column("errors", sa.JSON()),
        sa.Column("reply", sa.Text()),
        sa.Column("reply_parts", sa.JSON()),
        sa.Column("accepted", sa.JSON()),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("pipeline_attempts_task", "pipeline_attempts", ["task_id"])
    op.create_table(
        "pipeline_batches",
        sa.Column("id", ID, nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("job_version", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("run_id", ID, nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("policy", sa.JSON(), nullable=False),
        sa.Column("provider_id", sa.Text()),
        sa.Column("requests", sa.BigInteger(), server_default=ZERO, nullable=False),
        sa.Column("tokens", sa.BigInteger(), server_default=ZERO, nullable=False),
        sa.Column("tokens_ahead", sa.BigInteger(), server_default=ZERO, nullable=False),
        sa.Column("outcome", sa.Text()),
        sa.Column("reserved", sa.Double(), server_default=ZERO, nullable=False),
        sa.Column("cost", sa.Double(), server_default=ZERO, nullable=False),
        sa.Column("budget", sa.Text()),
        sa.Column("created_at", TIMESTAMP, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "pipeline_budgets",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("used", sa.Double(), server_default=ZERO, nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "pipeline_cursors",
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("position", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("job", "source"),
    )
    op.create_table(
        "pipeline_documents",
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("task_id", ID, nullable=False),
        sa.Column("text_hash", sa.Text(), nullable=False),
        sa.Column("resolved", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("created_at", TIMESTAMP, nullable=False),
        sa.Column("fields", sa.JSON(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("job", "id"),
    )
    op.create_index("pipeline_documents_task", "pipeline_documents", ["task_id"])
    op.create_table(
        "pipeline_earlier_texts",
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("document_id", sa.Text(), nullable=False),
        sa.Column("text_hash", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("job", "document_id", "text_hash"),
    )
    op.create_table(
        "pipeline_effects",
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("document_id", sa.Text(), nullable=False),
        sa.Column("tool", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("arguments", sa.Text(), nullable=False),
        sa.Column("result", sa.Text()),
        sa.Column("is_error", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("started_at", TIMESTAMP, nullable=False),
        sa.PrimaryKeyConstraint("job", "document_id", "tool", "key"),
    )
    op.create_table(
        "pipeline_failures",
        sa.Column("id", ID, nullable=False),
        sa.Column("task_id", ID, nullable=False),
        sa.Column("round", sa.Integer(), nullable=False),
        sa.Column("attempt_id", ID),
        sa.Column("run_id", ID),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("job_version", sa.Text(), nullable=False),
        sa.Column("model", sa.Text()),
        sa.Column("created_at", TIMESTAMP, nullable=False),
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("path", sa.Text()),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("errors", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "pipeline_failures_round", "pipeline_failures", ["task_id", "round"], unique=True
    )
    op.create_table(
        "pipeline_jobs",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("model", sa.Text()),
        sa.Column("seq", sa.BigInteger(), server_default=ZERO, nullable=False),
        sa.Column("documents", sa.BigInteger(), server_default=ZERO, nullable=False),
        sa.Column("succeeded", sa.BigInteger(), server_default=ZERO, nullable=False),
        sa.Column("failed", sa.BigInteger(), server_default=ZERO, nullable=False),
        sa.Column("calls", sa.BigInteger(), server_default=ZERO, nullable=False),
        sa.Column("unpriced_calls", sa.BigInteger(), server_default=ZERO, nullable=False),
        sa.Column("input_tokens", sa.BigInteger(), server_default=ZERO, nullable=False),
        sa.Column("output_tokens", sa.BigInteger(), server_default=ZERO, nullable=False),
        sa.Column("cost", sa.Double(), server_default=ZERO, nullable=False),
        sa.Column("views", sa.JSON()),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "pipeline_quota_shares",
        sa.Column("quota", sa.Text(), nullable=False),
        sa.Column("run_id", ID, autoincrement=False, nullable=False),
        sa.Column("busy_until", TIMESTAMP, nullable=False),
        sa.Column("paused_until", TIMESTAMP, nullable=False),
        sa.Column("pace", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("quota", "run_id"),
    )
    op.create_table(
        "pipeline_records",
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("document_id", sa.Text(), nullable=False),
        sa.Column("result_id", ID, nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("job", "document_id"),
        sqlite_with_rowid=False,
    )
    op.create_index("pipeline_records_seq", "pipeline_records", ["job", "seq"], unique=True)
    op.create_table(
        "pipeline_results",
        sa.Column("id", ID, nullable=False),
        sa.Column("task_id", ID, nullable=False),
        sa.Column("round", sa.Integer(), nullable=False),
        sa.Column("attempt_id", ID),
        sa.Column("run_id", ID),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("job_version", sa.Text(), nullable=False),
        sa.Column("model", sa.Text()),
        sa.Column("created_at", TIMESTAMP, nullable=False),
        sa.Column("record", sa.JSON(), nullable=False),
        sa.Column("warnings", sa.JSON(), nullable=False),
        sa.Column("spans", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("pipeline_results_round", "pipeline_results", ["task_id", "round"], unique=True)
    op.create_table(
        "pipeline_runs",
        sa.Column("id", ID, nullable=False),
        sa.Column("command", sa.Text(), nullable=False),
        sa.Column("job", sa.Text()),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("pid", sa.Integer(), nullable=False),
        sa.Column("pid_space", sa.Text()),
        sa.Column("started_at", TIMESTAMP, nullable=False),
        sa.Column("alive_until", TIMESTAMP, nullable=False),
        sa.Column("finished_at", TIMESTAMP),
        sa.Column("stopped", sa.Text()),
        sa.Column("commits", sa.BigInteger(), server_default=ZERO, nullable=False),
        sa.Column("succeeded", sa.BigInteger(), server_default=ZERO, nullable=False),
        sa.Column("failed", sa.BigInteger(), server_default=ZERO, nullable=False),
        sa.Column("calls", sa.BigInteger(), server_default=ZERO, nullable=False),
        sa.Column("cost", sa.Double(), server_default=ZERO, nullable=False),
        sa.Column("drawn", sa.Double(), server_default=ZERO, nullable=False),
        sa.Column("per_second", sa.Double(), server_default=ZERO, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "pipeline_tasks",
        sa.Column("id", ID, nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("job_version", sa.Text(), nullable=False),
        sa.Column("text_hash", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("round", sa.Integer(), server_default=sa.text("1"), nullable=False),
        sa.Column("first_round", sa.Integer(), server_default=sa.text("1"), nullable=False),
        sa.Column("claim", sa.Integer(), server_default=ZERO, nullable=False),
        sa.Column("crashes", sa.Integer(), server_default=ZERO, nullable=False),
        sa.Column("solo_runs", sa.Integer(), server_default=ZERO, nullable=False),
        sa.Column("run_id", ID),
        sa.Column("batch_id", ID),
        sa.Column("lease_expires_at", TIMESTAMP),
        sa.Column("queued_at", TIMESTAMP, nullable=False),
        sa.CheckConstraint(
            "(state = 'running') = (lease_expires_at IS NOT NULL)", name="pipeline_tasks_lease"
        ),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "pipeline_tasks_batched",
        "pipeline_tasks",
        ["batch_id", "id"],
        sqlite_where=sa.text("state = 'batched'"),
        postgresql_where=sa.text("state = 'batched'"),
    )
    op.create_index(
        "pipeline_tasks_failed",
        "pipeline_tasks",
        ["job", "id"],
        sqlite_where=sa.text("state = 'failed'"),
        postgresql_where=sa.text("state = 'failed'"),
    )
    op.create_index(
        "pipeline_tasks_key",
        "pipeline_tasks",
        ["job", "text_hash", "owner", "job_version"],
        unique=True,
    )
    op.create_index(
        "pipeline_tasks_queued",
        "pipeline_tasks",
        ["job", "job_version", "priority", "id"],
        sqlite_where=sa.text("state = 'queued'"),
        postgresql_where=sa.text("state = 'queued'"),
    )
    op.create_index(
        "pipeline_tasks_running",
        "pipeline_tasks",
        ["job", "job_version"],
        sqlite_where=sa.text("state = 'running'"),
        postgresql_where=sa.text("state = 'running'"),
    )
    op.create_table(
        "pipeline_versions",
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("schema", sa.JSON(), nullable=False),
        sa.Column("instructions", sa.Text(), nullable=False),
        sa.Column("created_at", TIMESTAMP, nullable=False),
        sa.PrimaryKeyConstraint("job", "version"),
    )
    op.create_index("pipeline_runs_alive", "pipeline_runs", ["alive_until"])
