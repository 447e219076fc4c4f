"""Records by field: what a task carries over, where each value came from, and people's values."""

from hashlib import sha256

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

ORIGINS = """
CREATE VIEW pipeline_field_origins AS
SELECT job, document_id, field, origin,
    CASE WHEN origin = 'model' THEN model END AS model,
    job_version,
    CASE WHEN origin = 'model' THEN attempt_id END AS attempt_id
FROM (
    SELECT pointer.job, pointer.document_id, field.key AS field,
        CASE
            WHEN field.key IN ({computed}) THEN 'code'
            WHEN noted.key IS NOT NULL THEN {origin}
            WHEN result.model = 'person' OR label.result_id = result.id THEN 'person'
            ELSE 'model'
        END AS origin,
        coalesce({model}, result.model) AS model,
        coalesce({job_version}, result.job_version) AS job_version,
        coalesce(CAST({attempt_id} AS BIGINT), result.attempt_id) AS attempt_id
    FROM pipeline_records AS pointer
    JOIN pipeline_results AS result ON result.id = pointer.result_id
    LEFT JOIN pipeline_versions AS version
        ON version.job = pointer.job AND version.version = result.job_version
    LEFT JOIN pipeline_labels AS label
        ON label.job = pointer.job AND label.document_id = pointer.document_id
    CROSS JOIN json_each(
        CASE {type_of}(result.record) WHEN 'object' THEN result.record ELSE '{{"record": 0}}' END
    ) AS field
    LEFT JOIN json_each(result.origins) AS noted ON noted.key = field.key
) AS fields
"""
PARTS = ("origin", "model", "job_version", "attempt_id")
SQLITE = {
    "type_of": "json_type",
    "computed": "SELECT value FROM json_each(version.outline, '$.computed')",
    **{part: f"json_extract(noted.value, '$.{part}')" for part in PARTS},
}
POSTGRES = {
    "type_of": "json_typeof",
    "computed": "SELECT json_array_elements_text(version.outline -> 'computed')",
    **{part: f"noted.value ->> '{part}'" for part in PARTS},
}

# Releases did not note which fields a person had changed, so all of them are pinned.
SAID = """
SELECT document.job, document.id, document.text, document.context, document.resolved,
    result.id AS result_id, result.record
FROM {source} AS source
JOIN pipeline_documents AS document
    ON document.job = source.job AND document.id = source.document_id
JOIN pipeline_results AS result ON result.id = source.result_id
JOIN pipeline_tasks AS task ON task.id = result.task_id AND task.text_hash = document.text_hash
WHERE {condition}
"""


def upgrade() -> None:
    op.add_column("pipeline_versions", sa.Column("outline", sa.JSON()))
    op.add_column("pipeline_tasks", sa.Column("carried", sa.JSON()))
    op.add_column("pipeline_results", sa.Column("origins", sa.JSON()))
    pins = op.create_table(
        "pipeline_pins",
        *(sa.Column(key, sa.Text(), primary_key=True) for key in ("job", "document_id")),
        sa.Column("words_hash", sa.Text(), primary_key=True),
        sa.Column("context", sa.JSON(none_as_null=True)),
        sa.Column("pinned", sa.JSON(), nullable=False),
        sa.Column(
            "result_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False
        ),
        sa.Column("is_correction", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    op.bulk_insert(pins, said("pipeline_records", "document.resolved"))
    op.bulk_insert(pins, said("pipeline_labels", "NOT document.resolved"))
    op.create_table(
        "pipeline_verdicts",
        *(sa.Column(key, sa.Text(), primary_key=True) for key in ("job", "document_id", "digest")),
        sa.Column("job_version", sa.Text(), nullable=False),
        sa.Column("is_right", sa.Boolean()),
        sa.Column("fields", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    op.get_bind().exec_driver_sql(ORIGINS.format(**(SQLITE if is_sqlite else POSTGRES)))


def said(source: str, condition: str) -> list[dict[str, object]]:
    query = sa.text(SAID.format(source=source, condition=condition))
    return [
        {
            "job": row.job,
            "document_id": row.id,
            "words_hash": sha256(" ".join(row.text.split()).encode()).hexdigest()[:32],
            "context": row.context,
            "pinned": row.record if isinstance(row.record, dict) else {"record": row.record},
            "result_id": row.result_id,
            "is_correction": bool(row.resolved),
        }
        for row in op.get_bind().execute(query.columns(context=sa.JSON, record=sa.JSON))
    ]
