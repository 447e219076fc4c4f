"""What each job and each of its batches keeps from the provider; earlier context."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "pipeline_masks",
        sa.Column("job", sa.Text(), primary_key=True),
        sa.Column("mask", sa.JSON(), nullable=False),
    )
    op.add_column("pipeline_earlier_texts", sa.Column("context", sa.JSON()))
    op.add_column("pipeline_batches", sa.Column("mask", sa.JSON()))
