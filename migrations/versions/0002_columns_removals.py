"""A document's context and columns, and what was removed."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("pipeline_documents", sa.Column("context", sa.JSON()))
    op.add_column("pipeline_documents", sa.Column("columns", sa.JSON()))
    op.add_column("pipeline_jobs", sa.Column("column_kinds", sa.JSON()))
    op.create_table(
        "pipeline_removals",
        sa.Column("job", sa.Text(), primary_key=True),
        sa.Column("document_id", sa.Text(), primary_key=True),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("removed_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_index("pipeline_removals_seq", "pipeline_removals", ["job", "seq"], unique=True)
    op.create_table(
        "pipeline_barred",
        sa.Column("job", sa.Text(), primary_key=True),
        sa.Column("id_hash", sa.Text(), primary_key=True),
    )
