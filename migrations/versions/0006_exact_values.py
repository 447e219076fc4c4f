"""The fields that have had a big integer, and what a record's type leaves out of it."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("pipeline_jobs", sa.Column("big_integers", sa.JSON()))
    op.add_column("pipeline_results", sa.Column("unabridged", sa.JSON()))
