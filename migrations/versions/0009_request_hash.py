"""What each version of a job asks the model, as a hash."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("pipeline_versions", sa.Column("request_hash", sa.Text()))
