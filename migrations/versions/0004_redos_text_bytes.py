"""What lets a redo resume, and a claim be bounded in bytes."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "pipeline_redos",
        sa.Column("id", _Id, primary_key=True),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("job_version", sa.Text(), nullable=False),
        sa.Column("command", sa.Text(), nullable=False),
        sa.Column("model", sa.Text()),
        sa.Column("is_closed", sa.Boolean(), nullable=False, server_default=sa.false()),
        sqlite_autoincrement=True,
    )
    for name, kind in (("redo_id", _Id), ("text_bytes", sa.BigInteger())):
        column = sa.Column(name, kind, nullable=False, server_default=sa.text("0"))
        op.add_column("pipeline_tasks", column)
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    size = "length(CAST(text AS BLOB))" if is_sqlite else "octet_length(text)"
    # Short texts are bounded well enough by their number, so their rows need not be rewritten.
    op.execute(f"""
        UPDATE pipeline_tasks
        SET text_bytes = (
            SELECT max({size}) FROM pipeline_documents WHERE task_id = pipeline_tasks.id
        )
        WHERE id IN (SELECT task_id FROM pipeline_documents WHERE {size} > 10000)
    """)
