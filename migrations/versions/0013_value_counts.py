"""How many documents have each grouped value, and what a hosted encoder has cost."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

ZERO = sa.text("0")


def upgrade() -> None:
    documents = sa.Column("documents", sa.BigInteger(), server_default=ZERO, nullable=False)
    op.add_column("pipeline_group_values", documents)
    op.add_column("pipeline_group_values", sa.Column("sample", sa.Text()))
    cost: sa.Column[float] = sa.Column(
        "encoder_cost", sa.Double(), server_default=ZERO, nullable=False
    )
    op.add_column("pipeline_groupings", cost)
    op.add_column("pipeline_groupings", sa.Column("counted", sa.JSON()))
