"""The values of current records with their groups: the rows of `grouped_<job>` and of `top`."""

from dataclasses import dataclass
from typing import Self

import sqlalchemy as sa

from pipeline.contract.schema.walk import Schema
from pipeline.store.engine.dialect import Tx
from pipeline.store.tables import groupings
from pipeline.store.views import field_paths
from pipeline.store.views.field_paths import ROW_COLUMNS, ViewPath
from pipeline.store.views.json_sql import Postgres, Sqlite, quote

VALUE_CHARS = 500
"""A value is known by this much of its beginning, since PostgreSQL indexes no long text."""
TYPE_CHARS = 50
_TYPE_KEYS = ("type", "entity_type", "kind", "category")


@dataclass(frozen=True)
class GroupedField:
    """A field of a job, and for names the field beside it that tells the entity's type."""

    job: str
    path: ViewPath
    type: ViewPath | None

    @classmethod
    def of(cls, job: str, schema: Schema, path: ViewPath, kind: str) -> Self:
        beside = (path.sibling(schema, key) for key in _TYPE_KEYS if kind == "names")
        types = (each for each in beside if each and each.kind == "text" and each != path)
        return cls(job, path, next(types, None))

    def rows_sql(self, sql: Sqlite | Postgres, **beside: ViewPath) -> str:
        if self.type:
            beside = {**beside, "entity_type": self.type}
        type = f"substr(coalesce(found.entity_type, ''), 1, {TYPE_CHARS})" if self.type else "''"
        return (
            f"SELECT found.*, substr(found.value, 1, {VALUE_CHARS}) AS key, {type} AS type, "
            "known.id AS value_id, known.group_id "
            f"FROM ({field_paths.rows_sql(sql, self.job, self.path, **beside)}) AS found "
            "LEFT JOIN pipeline_group_values AS known "
            f"ON known.job = {sql.opaque(self.job)} "
            f"AND known.field = {sql.opaque(self.path.name)} "
            f"AND known.value = substr(found.value, 1, {VALUE_CHARS}) AND known.type = {type}"
        )

    def rows(self, tx: Tx, **beside: ViewPath) -> sa.Subquery:
        """Select the rows of `field_paths.rows`, with `key`, `type`, `value_id` and `group_id`."""
        names = (*ROW_COLUMNS, *beside, "key", "type", "value_id", "group_id")
        listed = ", ".join(map(quote, names))
        inner = self.rows_sql(field_paths.dialect_of(tx), **beside)
        return field_paths.subquery(f"SELECT {listed} FROM ({inner}) AS placed", *names)


def grouped_fields(tx: Tx, job: str, schema: Schema) -> dict[str, GroupedField]:
    """Return the job's grouped fields by name, without those that its current schema lacks."""
    query = sa.select(groupings.c.field, groupings.c.kind).filter_by(job=job).order_by("field")
    return {
        name: GroupedField.of(job, schema, path, kind)
        for name, kind in tx.run(query).all()
        if (path := field_paths.find_path(schema, name)) and path.kind == "text"
    }


def view_source(sql: Sqlite | Postgres, job: str, fields: dict[str, GroupedField]) -> str:
    """What `grouped_<job>` selects from: `placed`, its `document`, and the group as `named`."""
    each = " UNION ALL ".join(
        f"SELECT document_id, CAST({sql.literal(name)} AS TEXT) AS field, value, group_id "
        f"FROM ({field.rows_sql(sql)}) AS of_field"
        for name, field in fields.items()
    )
    return (
        f"({each}) AS placed LEFT JOIN pipeline_groups AS named ON named.id = placed.group_id "
        "LEFT JOIN pipeline_documents AS document "
        f"ON document.job = {sql.opaque(job)} AND document.id = placed.document_id"
    )
