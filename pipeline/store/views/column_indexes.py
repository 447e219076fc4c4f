"""Indexes that let a consumer choose a view's rows by the value of a column.

Jobs share the index of a column's name and kind. It holds only the documents that have the column.
"""

from pipeline.extraction.hashing import text_hash
from pipeline.store.engine.dialect import Tx
from pipeline.store.views.row_columns import Kinds, typed_sql

_MOST_FOR_A_JOB = 8
"""Each one slows enqueueing."""

_ON_SQLITE = "SELECT name FROM sqlite_master WHERE type = 'index'"
_ON_POSTGRES = "SELECT indexname FROM pg_indexes WHERE schemaname = current_schema()"
_IS_OWNER = (
    "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = 'pipeline_documents'::regclass"
)


def create_missing(tx: Tx, kinds: Kinds) -> None:
    """Index a job's first columns of text or integers, where this role may."""
    indexed = [(name, kind) for name, kind in kinds.items() if kind in ("text", "integer")]
    if not indexed or not (tx.is_sqlite or tx.sql(_IS_OWNER).scalar()):
        return
    present = set(tx.sql(_ON_SQLITE if tx.is_sqlite else _ON_POSTGRES).scalars())
    for name, kind in indexed[:_MOST_FOR_A_JOB]:
        value = typed_sql(tx, name, kind, '"columns"')
        if (index := f"pipeline_documents_by_{text_hash(value)[:16]}") in present:
            continue
        if not tx.is_sqlite:  # Another job may be creating the same one.
            tx.sql("LOCK pipeline_documents IN SHARE ROW EXCLUSIVE MODE")
        # PostgreSQL's usual kind of index refuses a long text.
        is_radix = kind == "text" and not tx.is_sqlite
        key = f"USING spgist (({value}))" if is_radix else f"(job, ({value}))"
        tx.sql(
            f"CREATE INDEX IF NOT EXISTS {index} ON pipeline_documents {key} "
            f"WHERE ({value}) IS NOT NULL"
        )
