"""Groups: the themes and entities that a field's values fall into."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
ZERO = sa.text("0")


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text(), nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "pipeline_groupings",
        *_texts("job", "field", "kind"),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("seq", sa.BigInteger(), server_default=ZERO, nullable=False),
        sa.Column("revision", sa.BigInteger(), server_default=ZERO, nullable=False),
        sa.PrimaryKeyConstraint("job", "field"),
    )
    op.create_table(
        "pipeline_groups",
        sa.Column("id", ID, primary_key=True),
        *_texts("job", "field", "name", "named_by"),
        sqlite_autoincrement=True,
    )
    op.create_index("pipeline_groups_field", "pipeline_groups", ["job", "field"])
    op.create_table(
        "pipeline_group_values",
        sa.Column("id", ID, primary_key=True),
        *_texts("job", "field", "value", "type"),
        sa.Column("group_id", ID),
        sa.Column("placed_by", sa.Text()),
        sa.Column("typicality", sa.Double(), server_default=ZERO, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "pipeline_group_values_key",
        "pipeline_group_values",
        ["job", "field", "value", "type"],
        unique=True,
    )
    op.create_table(
        "pipeline_vectors",
        sa.Column("value_id", ID, primary_key=True, autoincrement=False),
        *_texts("job", "field"),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
    )
