"""Where each document came from, what a row without an id is known by, and what a query had."""

import json
from collections import Counter
from hashlib import sha256
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

HAS_KEY = sa.text("row_key IS NOT NULL")
HASH_CHARS = 32
PAGE = 500


def upgrade() -> None:
    op.add_column("pipeline_documents", sa.Column("origin", sa.Text()))
    op.add_column("pipeline_documents", sa.Column("row_key", sa.Text()))
    key_rows_without_ids()
    op.create_index("pipeline_documents_origin", "pipeline_documents", ["origin", "id"])
    op.create_index(
        "pipeline_documents_key",
        "pipeline_documents",
        ["row_key"],
        sqlite_where=HAS_KEY,
        postgresql_where=HAS_KEY,
    )
    op.create_table(
        "pipeline_input_files",
        sa.Column("job", sa.Text(), primary_key=True),
        sa.Column("path_hash", sa.Text(), primary_key=True),
    )
    op.create_table(
        "pipeline_source_rows",
        sa.Column("job", sa.Text(), primary_key=True),
        sa.Column("document_id", sa.Text(), primary_key=True),
        sa.Column("source", sa.Text(), primary_key=True),
        sa.Column("checksum", sa.BigInteger(), primary_key=True, autoincrement=False),
        sqlite_with_rowid=False,
    )


def key_rows_without_ids() -> None:
    """Give each document whose id is its text's hash the key that its row will now have."""
    run = op.get_bind().execute
    read = sa.text(
        "SELECT job, id, text, CAST(context AS text), CAST(columns AS text) "
        "FROM pipeline_documents WHERE (job, id) > (:job, :id) AND id LIKE '%' || text_hash "
        f"ORDER BY job, id LIMIT {PAGE}"
    )
    write = sa.text("UPDATE pipeline_documents SET row_key = :key WHERE job = :job AND id = :id")
    holder = sa.text(
        "SELECT CAST(columns AS text) FROM pipeline_documents WHERE job = :job AND id = :id"
    )
    numbers: Counter[tuple[str, str]] = Counter()
    job = id = ""
    while page := run(read, {"job": job, "id": id}).all():
        keys = []
        for job, id, text, context, columns in page:
            plain = id[:-HASH_CHARS] + words_hash(text, json.loads(context or "null"))
            key = plain + date_suffix(columns)
            if id != plain:  # Texts that differ only in white space are equal rows from now on.
                twin = run(holder, {"job": job, "id": plain}).first()
                numbers[job, key] += 1
                number = numbers[job, key] + bool(twin and plain + date_suffix(twin[0]) == key)
                key += f"-{number}" if number > 1 else ""
            if key != id:
                keys.append({"job": job, "id": id, "key": key})
        if keys:
            run(write, keys)


def date_suffix(columns: str | None) -> str:
    values = json.loads(columns or "null") or {}
    return f"-{values['document_date'] or 'undated'}" if "document_date" in values else ""


def words_hash(text: str, context: Any) -> str:
    text = "\n".join(map(str.rstrip, text.replace("\r\n", "\n").replace("\r", "\n").split("\n")))
    text = text.rstrip()
    if context:
        text += "\0" + digest(json.dumps(context, sort_keys=True, separators=(",", ":")))
    return digest(text)


def digest(text: str) -> str:
    return sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:HASH_CHARS]
