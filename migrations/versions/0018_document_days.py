"""A document's date as a column of its own, so that a period is read by an index."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"

WRITTEN = """("columns" ->> 'document_date')"""
# A cast from text to date is not immutable, and so cannot define a column.
ON_POSTGRES = (
    f"date GENERATED ALWAYS AS (make_date(substr({WRITTEN}, 1, 4)::int, "
    f"substr({WRITTEN}, 6, 2)::int, substr({WRITTEN}, 9, 2)::int)) STORED"
)
ON_SQLITE = """TEXT GENERATED ALWAYS AS (json_extract("columns", '$.document_date')) VIRTUAL"""


def upgrade() -> None:
    definition = ON_SQLITE if op.get_bind().dialect.name == "sqlite" else ON_POSTGRES
    op.execute(sa.text(f"ALTER TABLE pipeline_documents ADD COLUMN day {definition}"))
    op.create_index("pipeline_documents_day", "pipeline_documents", ["job", "day", "id"])
