"""Which attempts shared a call, and which tasks share a request in a batch."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

_Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.add_column("pipeline_attempts", sa.Column("call_id", _Id))
    op.add_column("pipeline_attempts", sa.Column("pack_size", sa.Integer()))
    op.create_table(
        "pipeline_packs",
        sa.Column("batch_id", _Id, primary_key=True),
        sa.Column("number", _Id, primary_key=True),
        sa.Column("members", sa.JSON(), nullable=False),
    )
