"""How a pending batch's requests were put, and the totals of its stored calls."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"

_Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.add_column("pipeline_batches", sa.Column("chunk_size", sa.BigInteger()))
    for name in ("calls", "unpriced_calls", "input_tokens", "output_tokens"):
        counter = sa.Column(name, sa.BigInteger(), nullable=False, server_default=sa.text("0"))
        op.add_column("pipeline_batches", counter)
    op.create_table(
        "pipeline_batch_requests",
        sa.Column("task_id", _Id, primary_key=True),
        sa.Column("custom_id", sa.Text(), primary_key=True),
        sa.Column("batch_id", _Id, nullable=False),
        sa.Column("null_means_absent", sa.Boolean(), nullable=False),
        sa.Column("placeholders", sa.JSON()),
        sa.Column("masked_text", sa.Text()),
    )
    op.create_index("pipeline_batch_requests_batch", "pipeline_batch_requests", ["batch_id"])
