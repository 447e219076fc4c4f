"""The `extracted_<job>` views, kept in step with the job's schema."""

import logging
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple, TypeAlias, cast

import sqlalchemy as sa

from pipeline.contract.schema.walk import Schema
from pipeline.errors import UsageError
from pipeline.extraction.hashing import text_hash
from pipeline.store.engine.dialect import Tx, ViewInUse
from pipeline.store.views import column_indexes, grouped
from pipeline.store.views.field_paths import dialect_of
from pipeline.store.views.fields import Field, Kind, fields_of
from pipeline.store.views.json_sql import ColumnKind, Postgres, Sqlite, quote
from pipeline.store.views.row_columns import DATE, Kinds, held_sql, typed_sql

log = logging.getLogger("pipeline")

_LONGEST_NAME_BYTES = 63


class ViewColumn(NamedTuple):
    name: str
    kind: str
    sql: str


class View(NamedTuple):
    columns: list[ViewColumn]
    source: str


Built: TypeAlias = dict[str, list[list[str]]]
"""The columns of each view that a job has, as kept in its row."""

_DOCUMENT = ViewColumn("document_id", "own", "pointer.document_id")
_PROVENANCE = [
    ViewColumn("extracted_at", "own", "result.created_at"),
    ViewColumn("extracted_by", "own", "result.model"),
    ViewColumn("extracted_version", "own", "result.job_version"),
    ViewColumn("extracted_seq", "own", "pointer.seq"),
]


def bring_up_to_date(
    tx: Tx, job: str, schema: Schema, kinds: Kinds, big: Collection[str], built: Built
) -> Built:
    column_indexes.create_missing(tx, kinds)
    wanted = _views(dialect_of(tx), job, schema, _row_columns(tx, kinds), big)
    if fields := grouped.grouped_fields(tx, job, schema):
        wanted[_shortened(f"grouped_{job}")] = _grouped_view(tx, job, fields, kinds)
    inspector = sa.inspect(tx.connection)
    present = {*inspector.get_view_names(), *inspector.get_table_names()}
    now_built: Built = {}
    for name in built.keys() & present - wanted.keys():
        if _dependents(tx, name):
            now_built[name] = built[name]
        else:
            _alter(tx, name, f"DROP VIEW {quote(name)}")
    for name, view in wanted.items():
        if name in built and name in present:
            before = [ViewColumn(*column) for column in built[name]]
            view = _replace(tx, name, view, before, kinds)
        elif name in present or (tx.is_sqlite and name.lower() in map(str.lower, present)):
            raise UsageError(f"The job {job} needs the name {name} for a view: rename the job.")
        else:
            _create(tx, name, view)
        now_built[name] = [list(column) for column in view.columns]
    return now_built


def droppable(tx: Tx, built: Built) -> list[str]:
    """The job's views, unless a view of somebody else's needs one of them."""
    names = sorted(built.keys() & set(sa.inspect(tx.connection).get_view_names()))
    for name in names:
        if others := [other for other in _dependents(tx, name) if other not in built]:
            raise UsageError(f"{', '.join(others)} depends on the view {name}: drop that first.")
    return names


def drop(tx: Tx, names: Iterable[str]) -> None:
    for name in names:
        _alter(tx, name, f"DROP VIEW {quote(name)}")


def _views(
    sql: Sqlite | Postgres, job: str, schema: Schema, of_row: list[ViewColumn], big: Collection[str]
) -> dict[str, View]:
    joined = "pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = result_id"
    if of_row:
        joined += (
            " JOIN pipeline_documents AS document"
            " ON document.job = pointer.job AND document.id = pointer.document_id"
        )
    of_job = f"WHERE pointer.job = {sql.opaque(job)}"
    fields = fields_of(schema, schema)

    def column(field: Field, source: str, list_name: str = "") -> ViewColumn:
        is_big = field.kind == "integer" and list_name + field.name in big
        kind: ColumnKind = "big_integer" if is_big else field.kind
        if list_name and field.key is None:
            return ViewColumn("value", kind, sql.whole_item(kind))
        return ViewColumn(field.name, kind, sql.member(source, field.key, kind))

    parsing, record = sql.parse("result.record")
    columns = _named([_DOCUMENT], [column(field, record) for field in fields], of_row)
    views = [(f"extracted_{job}", View(columns, f"{joined} {parsing} {of_job}"))]
    parsing, item = sql.parse(sql.item)
    for field in fields:
        if field.items is None:
            continue
        columns = [column(part, item, f"{field.name}.") for part in fields_of(field.items, schema)]
        leading = [_DOCUMENT, ViewColumn("item_index", "own", sql.position)]
        items = sql.each_item("result.record", field.key)
        source = f"{joined} CROSS JOIN {items} {parsing} {of_job}"
        views.append(
            (f"extracted_{job}__{field.name}", View(_named(leading, columns, of_row), source))
        )
    names = _distinct_names(name for name, _ in views)
    return dict(zip(names, (view for _, view in views), strict=True))


def _grouped_view(tx: Tx, job: str, fields: dict[str, grouped.GroupedField], kinds: Kinds) -> View:
    source = grouped.view_source(dialect_of(tx), job, fields)
    own = [
        ViewColumn("document_id", "own", "placed.document_id"),
        # A view is replaced when its columns change, so one of them bears the mark of the source.
        ViewColumn("field", "own", f"placed.field /* {text_hash(source)[:8]} */"),
        ViewColumn("value", "own", "placed.value"),
        ViewColumn("group_id", "own", "placed.group_id"),
        ViewColumn("group_name", "own", "named.name"),
        *_row_columns(tx, {DATE: "date", **kinds}),
    ]
    names = _distinct_names(column.name for column in own)
    return View([each._replace(name=name) for each, name in zip(own, names, strict=True)], source)


def _row_columns(tx: Tx, kinds: Kinds) -> list[ViewColumn]:
    return [
        ViewColumn(name, kind or "text", typed_sql(tx, name, kind or "text"))
        for name, kind in kinds.items()
    ]


def _named(
    leading: list[ViewColumn], fields: list[ViewColumn], of_row: list[ViewColumn]
) -> list[ViewColumn]:
    """Our own columns keep their names; a field that clashes with one is numbered.

    The row's columns come last, so that adding one moves and renames no other.
    """
    own, others = [*leading, *_PROVENANCE], [*fields, *of_row]
    names = _distinct_names(column.name for column in (*own, *others))[len(own) :]
    renamed = [column._replace(name=name) for column, name in zip(others, names, strict=True)]
    return [*leading, *renamed[: len(fields)], *_PROVENANCE, *renamed[len(fields) :]]


def _distinct_names(wanted: Iterable[str]) -> list[str]:
    """Distinct also to SQLite, which ignores case, and to PostgreSQL, which cuts long names."""
    taken: dict[str, str] = {}
    for name in wanted:
        candidate, number = _shortened(name or "_"), 1
        while candidate.lower() in taken:
            number += 1
            candidate = _shortened(f"{name}_{number}")
        taken[candidate.lower()] = candidate
    return list(taken.values())


def _shortened(name: str) -> str:
    if len(name.encode()) <= _LONGEST_NAME_BYTES:
        return name
    head = name.encode()[: _LONGEST_NAME_BYTES - 9].decode(errors="ignore")
    return f"{head}_{text_hash(name)[:8]}"


def _create(tx: Tx, name: str, view: View, verb: str = "CREATE") -> None:
    if len(view.columns) > (most := dialect_of(tx).most_columns):
        raise UsageError(
            f"The view {name} would have {len(view.columns):,} columns, and this database allows "
            f"{most:,}: put fields into nested objects, each of which is one column."
        )
    selected = ",\n  ".join(f"{column.sql} AS {quote(column.name)}" for column in view.columns)
    _alter(tx, name, f"{verb} VIEW {quote(name)} AS SELECT\n  {selected}\nFROM {view.source}")


def _alter(tx: Tx, name: str, statement: str) -> None:
    """Give way to a long reader: workers wait for the job's lock, and new readers behind us."""
    if not tx.is_sqlite:
        tx.sql("SET LOCAL lock_timeout = '50ms'")
    try:
        tx.sql(statement)
    except sa.exc.OperationalError as error:
        if getattr(error.orig, "sqlstate", None) == "55P03":
            raise ViewInUse(name) from None
        raise


def _replace(tx: Tx, name: str, view: View, before: list[ViewColumn], kinds: Kinds) -> View:
    if view.columns == before:
        return view
    dependents = _dependents(tx, name)
    if dependents:
        # Others may use any column, so each stays in its place, and new ones go last.
        columns = _with_types_held(tx, name, view.columns, before, kinds)
        merged = {column.name: column for column in (*before, *columns)}
        for old in () if tx.is_sqlite else before:
            # A better type is no reason to stop a job that ran yesterday.
            kind = merged[old.name].kind
            if kind != old.kind and old.kind == "json":
                merged[old.name] = old
                log.warning(
                    "The column %s of %s keeps its type while %s depends on that view: "
                    "drop it, run this again, and then create it anew.",
                    *(old.name, name, ", ".join(dependents)),
                )
        view = View(list(merged.values()), view.source)
        if view.columns == before:
            return view
    if tx.is_sqlite or not dependents:
        kept = [column.name for column in view.columns]
        grants = [] if tx.is_sqlite else tx.sql(_GRANTS, quote(name), kept).scalars().all()
        _alter(tx, name, f"DROP VIEW {quote(name)}")
        _create(tx, name, view)
        for grant in grants:
            tx.sql(grant)
    elif retyped := [old.name for old in before if merged[old.name].kind != old.kind]:
        raise UsageError(
            f"The column {retyped[0]} of {name} changes its type, but {', '.join(dependents)} "
            "depends on that view: drop it, run this again, and then create it anew."
        )
    else:
        _create(tx, name, view, "CREATE OR REPLACE")
    return view


def _with_types_held(
    tx: Tx, view: str, columns: list[ViewColumn], before: list[ViewColumn], kinds: Kinds
) -> list[ViewColumn]:
    """Keep the types that values have outgrown, since none may change under a consumer.

    Where that would hide a value, a further column shows them all in the wider type.
    """
    names_in_row = {column.sql: column.name for column in _row_columns(tx, kinds)}
    held = {column.name: column for column in (*before, *columns)}
    for old in before:
        new = held[old.name]
        if new.kind != old.kind and new.sql in names_in_row:
            sql = held_sql(tx, names_in_row[new.sql], cast(Kind, old.kind))
            held[old.name] = old._replace(sql=sql)
        elif new.kind == "big_integer" != old.kind and not tx.is_sqlite:
            held[old.name] = old
        else:
            continue
        is_shown = any(column.sql == new.sql for column in held.values())
        if not (tx.is_sqlite or old.kind == "text" or is_shown):
            further = _distinct_names([*held, f"{old.name}_{new.kind}"])[-1]
            held[further] = new._replace(name=further)
            log.warning(
                "The column %s of %s keeps its type, since another view depends on it. Values that "
                "do not fit are NULL there, and the new column %s has them all.",
                *(old.name, view, further),
            )
    return list(held.values())


def _dependents(tx: Tx, name: str) -> list[str]:
    if not tx.is_sqlite:
        return list(tx.sql(_DEPENDENTS, quote(name)).scalars())
    others = tx.sql("SELECT name, sql FROM sqlite_master WHERE type = 'view' AND name <> ?", name)
    return [
        other
        for other, definition in others
        if any(word.strip("\"'`[]") == name.lower() for word in _WORD.findall(definition.lower()))
    ]


# A quoted name is one word, so that "extracted_a.naming" is no mention of extracted_a.
_WORD = re.compile(r"""--.*|/\*[\s\S]*?\*/|"[^"]*"|'[^']*'|`[^`]*`|\[[^]]*]|\w+""")
_DEPENDENTS = """
    SELECT DISTINCT coalesce(ev_class::regclass::text, pg_describe_object(classid, objid, 0))
    FROM pg_depend LEFT JOIN pg_rewrite ON classid = 'pg_rewrite'::regclass AND objid = oid
    WHERE refobjid = $1::text::regclass AND deptype = 'n' AND ev_class IS DISTINCT FROM refobjid
"""
_GRANTS = """
    SELECT format('GRANT %s %s ON %s TO %s %s', privilege_type, columns, $1::text,
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
        CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
    FROM (
        SELECT '' AS columns, relacl AS acl FROM pg_class WHERE oid = $1::text::regclass
        UNION ALL
        SELECT format('(%I)', attname), attacl FROM pg_attribute
        WHERE attrelid = $1::text::regclass AND attname = ANY($2::text[])
    ) AS granted, aclexplode(acl)
"""
