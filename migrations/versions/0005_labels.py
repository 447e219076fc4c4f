"""Labels, and an index of the documents that a person has resolved."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "pipeline_labels",
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("document_id", sa.Text(), nullable=False),
        sa.Column(
            "result_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False
        ),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("job", "document_id"),
    )
    resolved = sa.text("resolved")
    op.create_index(
        "pipeline_documents_resolved",
        "pipeline_documents",
        ["job", "id"],
        sqlite_where=resolved,
        postgresql_where=resolved,
    )
