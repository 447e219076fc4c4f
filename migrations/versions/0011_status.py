"""What lets `status` count each version's records quickly, and tell a harmless stop."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column(
        "pipeline_runs",
        sa.Column("left_nothing", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    op.add_column("pipeline_records", sa.Column("job_version", sa.Text()))
    op.execute("""
        UPDATE pipeline_records
        SET job_version = (SELECT job_version FROM pipeline_results WHERE id = result_id)
    """)
