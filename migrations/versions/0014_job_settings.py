"""One table of job settings, a lease on groups, and what 0.1.0 stored in other forms."""

import json
import re
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

FRAME = "data frame"
DECIMAL = {"type": ["number", "string"], "format": "decimal"}
DECIMAL_TEXT = re.compile("-?[0-9]+([.][0-9]+)?([eE][-+]?[0-9]{1,4})?")
RECORDS_TO_SAMPLE = 1000
PAGE = 5000


def upgrade() -> None:
    settings = op.create_table(
        "pipeline_job_settings",
        sa.Column("job", sa.Text(), primary_key=True),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("value", sa.JSON(), nullable=False),
    )
    rows = [{"job": job, "name": name, "value": value} for job, name, value in gather() if value]
    op.bulk_insert(settings, rows)
    run("DELETE FROM pipeline_cursors WHERE source = :source", source=FRAME)
    keep_since()

    op.drop_table("pipeline_masks")
    run_id = sa.Column("run_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"))
    op.add_column("pipeline_groupings", run_id)
    drop_columns(
        pipeline_jobs=["model", "column_kinds", "big_integers"],
        pipeline_groupings=["revision", "counted"],
        pipeline_group_values=["documents", "sample"],
    )


def run(statement: str, **values: Any) -> Any:
    return op.get_bind().execute(sa.text(statement), values)


def loaded(text: str | None) -> Any:
    return text and json.loads(text)


def gather() -> Iterator[tuple[str, str, Any]]:
    for job, mask in run("SELECT job, CAST(mask AS TEXT) FROM pipeline_masks").all():
        yield job, "mask", loaded(mask)
    frames = run("SELECT job, position FROM pipeline_cursors WHERE source = :source", source=FRAME)
    for job, layout in frames.all():
        yield job, "frame", loaded(layout)
    jobs = run("""
        SELECT name, model, CAST(column_kinds AS TEXT), CAST(big_integers AS TEXT),
            v.version, v.request_hash, CAST(v."schema" AS TEXT)
        FROM pipeline_jobs j JOIN pipeline_versions v ON v.job = j.name AND v.version = j.version
    """)
    for job, model, kinds, big, version, request_hash, schema in jobs.all():
        yield job, "model", model
        yield job, "column_kinds", loaded(kinds)
        yield job, "row_names", list(dict.fromkeys([*(loaded(kinds) or ()), *field_names(job)]))
        big = set(loaded(big) or ())
        if request_hash is None:  # Only 0.1.0 stored a version without one.
            mark_decimals(job, version, loaded(schema))
            big.update(name for record in records(job) for name in big_integers(record))
        yield job, "big_integers", sorted(big)


def field_names(job: str) -> dict[str, None]:
    query = f"""
        SELECT id, CAST(fields AS TEXT) FROM pipeline_documents
        WHERE job = :job AND id > :after ORDER BY id LIMIT {PAGE}
    """
    names: dict[str, None] = {}
    after = ""
    while page := run(query, job=job, after=after).all():
        after = page[-1][0]
        names |= dict.fromkeys(name for _, fields in page for name in json.loads(fields))
    return names


def records(job: str) -> Iterator[Any]:
    """Yield the job's current records, the newest first."""
    query = f"""
        SELECT p.seq, CAST(r.record AS TEXT) FROM pipeline_records p
        JOIN pipeline_results r ON r.id = p.result_id
        WHERE p.job = :job AND p.seq < :before ORDER BY p.seq DESC LIMIT {PAGE}
    """
    before = 2**62
    while page := run(query, job=job, before=before).all():
        before = page[-1][0]
        yield from (json.loads(record) for _, record in page)


def big_integers(value: Any, prefix: str = "") -> Iterator[str]:
    """Name the fields, as `field` or `list.field`, that hold an integer of over 64 bits."""
    unnamed = "items" if isinstance(value, list) else "value"
    for name, field in value.items() if isinstance(value, dict) else [(unnamed, value)]:
        if isinstance(field, int) and not -(2**63) <= field < 2**63:
            yield prefix + name
        elif isinstance(field, list) and not prefix:
            yield from (found for item in field for found in big_integers(item, f"{name}."))


def mark_decimals(job: str, version: str, schema: Any) -> None:
    """0.1.0 stored a decimal's schema as "a number or a text", so only the values tell it."""
    holds_decimals: dict[int, tuple[Any, bool]] = {}

    def visit(value: Any, node: Any) -> None:
        if value is None or not isinstance(node, dict):
            return
        if "$ref" in node:
            visit(value, schema.get("$defs", {}).get(node["$ref"].rpartition("/")[2]))
        branches = [each for key in ("anyOf", "oneOf", "allOf") for each in node.get(key, ())]
        types = [branch.get("type") for branch in branches if isinstance(branch, dict)]
        if "anyOf" in node and types in (["number", "string"], ["number", "string", "null"]):
            fits = isinstance(value, str) and bool(DECIMAL_TEXT.fullmatch(value))
            holds_decimals[id(node)] = node, fits and holds_decimals.get(id(node), (0, True))[1]
        for branch in branches:
            visit(value, branch)
        if isinstance(value, dict):
            for name, child in node.get("properties", {}).items():
                visit(value.get(name), child)
        for item in value if isinstance(value, list) else ():
            visit(item, node.get("items"))

    for record, _ in zip(records(job), range(RECORDS_TO_SAMPLE), strict=False):
        visit(record, schema)
    for node, fits in holds_decimals.values():
        if fits:
            others = node.pop("anyOf")[2:]
            node |= {"anyOf": [DECIMAL, *others]} if others else DECIMAL
    versions = sa.table(
        "pipeline_versions", sa.column("job"), sa.column("version"), sa.column("schema", sa.JSON())
    )
    op.execute(versions.update().filter_by(job=job, version=version).values(schema=schema))


def keep_since() -> None:
    """Keep the `--since` of cursors from 0.1.0, whose keys for PostgreSQL sources are lost.

    Such a source is read again, and rows before its `since` must not become new documents.
    """
    old = run("SELECT job, position FROM pipeline_cursors WHERE settled IS NULL").all()
    starts = {job: since for job, position in old if (since := json.loads(position).get("since"))}
    for job, since in starts.items():
        insert = "INSERT INTO pipeline_cursors (job, source, position) VALUES (:job, '', :position)"
        run(insert, job=job, position=json.dumps({"since": since}))


def drop_columns(**by_table: list[str]) -> None:
    # SQLite would otherwise refuse for a broken view of the user's, anywhere in the file.
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    if is_sqlite:
        run("PRAGMA writable_schema = ON")
    for table, columns in by_table.items():
        for column in columns:
            op.drop_column(table, column)
    if is_sqlite:
        run("PRAGMA writable_schema = OFF")
