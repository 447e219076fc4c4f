"""A dotted path to the texts in a record, such as `entities.name`, and its rows in SQL."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from pipeline.contract.schema.walk import Schema, properties_of
from pipeline.errors import UsageError
from pipeline.store.engine.dialect import Tx
from pipeline.store.views.fields import Kind, fields_of
from pipeline.store.views.json_sql import Postgres, Sqlite, quote

_MOST_STEPS = 4  # A schema may refer to itself.

ROW_COLUMNS = ("document_id", "seq", "result_id", "item_index", "value")
CURRENT_RECORDS = (
    "pipeline_records AS pointer JOIN pipeline_results AS result ON result.id = pointer.result_id"
)


@dataclass(frozen=True)
class ViewPath:
    name: str
    kind: Kind
    to_list: tuple[str | None, ...] | None
    """The keys from the record to the list that the path goes through, if any."""
    keys: tuple[str | None, ...]
    """The keys from an item of that list, or else from the record. None is the thing itself."""

    def sibling(self, schema: Schema, key: str) -> "ViewPath | None":
        """Another field of the object that holds this one."""
        place = (self.to_list, (*self.keys[:-1], key))
        return next((p for p in paths_of(schema) if (p.to_list, p.keys) == place), None)

    def value_sql(self, sql: Sqlite | Postgres) -> str:
        if self.to_list is None:
            return sql.member(_inside(sql, "result.record", self.keys), self.keys[-1], self.kind)
        if self.keys == (None,):
            return sql.whole_item(self.kind)
        return sql.member(_inside(sql, sql.item, self.keys), self.keys[-1], self.kind)

    def text_sql(self, sql: Sqlite | Postgres) -> str:
        """The value, with a boolean or an integer written as both databases write it."""
        if self.kind == "boolean":
            return f"CASE {self.value_sql(sql)} WHEN TRUE THEN 'true' WHEN FALSE THEN 'false' END"
        if self.kind == "integer":
            exact: Any = "big_integer"
            return f"CAST({replace(self, kind=exact).value_sql(sql)} AS TEXT)"
        return self.value_sql(sql)

    def items_sql(self, sql: Sqlite | Postgres) -> str:
        """The join that makes a row of each item of `result.record`."""
        if self.to_list is None:
            return ""
        holder = _inside(sql, "result.record", self.to_list)
        return f"CROSS JOIN {sql.each_item(holder, self.to_list[-1])}"


def paths_of(schema: Schema) -> list[ViewPath]:
    """Every field that goes through at most one list. A list within that has the kind `json`."""

    def under(
        node: Schema,
        names: list[str],
        to_list: tuple[str | None, ...] | None,
        keys: tuple[str | None, ...],
    ) -> Iterator[ViewPath]:
        properties = properties_of(node, schema)
        for field in fields_of(node, schema) if len(names) < _MOST_STEPS else ():
            named = names if names and field.key is None else [*names, field.name]
            if field.items is not None and to_list is None:
                yield from under(field.items, named, (*keys, field.key), ())
            elif field.key is not None and properties_of(properties[field.key], schema):
                yield from under(properties[field.key], named, to_list, (*keys, field.key))
            else:
                yield ViewPath(".".join(named), field.kind, to_list, (*keys, field.key))

    return list(under(schema, [], None, ()))


def find_path(schema: Schema, name: str) -> ViewPath | None:
    return next((path for path in paths_of(schema) if path.name == name), None)


def text_path(schema: Schema, name: str) -> ViewPath:
    if (path := find_path(schema, name)) and path.kind == "text":
        return path
    known = ", ".join(path.name for path in paths_of(schema) if path.kind == "text")
    remedy = f"name one of {known}" if known else "its records hold no text"
    raise UsageError(f"The job has no text field {name}: {remedy}.")


def countable_path(schema: Schema, name: str) -> ViewPath:
    paths = {p.name: p for p in paths_of(schema) if p.kind in ("text", "boolean", "integer")}
    if name not in paths:
        remedy = f"name one of {', '.join(paths)}" if paths else "its records hold none"
        raise UsageError(f"The job has no text, boolean or integer field {name}: {remedy}.")
    return paths[name]


def rows_sql(sql: Sqlite | Postgres, job: str, path: ViewPath, **beside: ViewPath) -> str:
    """A SELECT of each value of each current record, with the fields `beside` it.

    Those belong to the same item of the list, or go through no list.
    """
    joined, value = path.items_sql(sql), path.text_sql(sql)
    if not joined:
        joined, value = sql.computed_once(value)
    columns = {
        "document_id": "pointer.document_id",
        "seq": "pointer.seq",
        "result_id": "pointer.result_id",
        "item_index": "CAST(NULL AS INTEGER)" if path.to_list is None else sql.position,
        "value": value,
        **{name: other.text_sql(sql) for name, other in beside.items()},
    }
    selected = ", ".join(f"{expression} AS {quote(name)}" for name, expression in columns.items())
    return (
        f"SELECT {selected} FROM {CURRENT_RECORDS} {joined} "
        f"WHERE pointer.job = {sql.opaque(job)} AND trim({value}) <> ''"
    )


def rows(tx: Tx, job: str, path: ViewPath, **beside: ViewPath) -> sa.Subquery:
    """Select each value of a field in the job's current records.

    `document_id`, `seq`, `result_id`, `item_index`, `value` and a column for each `beside`.
    """
    return subquery(rows_sql(dialect_of(tx), job, path, **beside), *ROW_COLUMNS, *beside)


def dialect_of(tx: Tx) -> Sqlite | Postgres:
    return Sqlite() if tx.is_sqlite else Postgres()


def subquery(select: str, *columns: str) -> sa.Subquery:
    # SQLAlchemy would take a colon in a field's name for a parameter.
    return sa.text(select.replace(":", r"\:")).columns(*map(sa.column, columns)).subquery()


def _inside(sql: Sqlite | Postgres, source: str, keys: tuple[str | None, ...]) -> str:
    """The object that holds the last of the keys."""
    for key in keys[:-1]:
        source = sql.nested(source, key)
    return source
