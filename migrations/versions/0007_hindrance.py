"""Why a run is slow or waits."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("pipeline_runs", sa.Column("hindrance", sa.Text()))
    op.add_column("pipeline_runs", sa.Column("paused_until", sa.DateTime(timezone=True)))
