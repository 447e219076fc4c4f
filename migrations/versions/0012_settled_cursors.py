"""Where a cursor goes back to when its job's waiting work is dropped."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("pipeline_cursors", sa.Column("settled", sa.Text()))
