"""A document's context, columns and date, as consumers select them and choose by them.

They are stored as text, in `pipeline_documents.columns`. A column's kind is the narrowest that
fits every value that the job has had in it, so a cast cannot fail and widening loses nothing.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, TypeAlias

import sqlalchemy as sa

from pipeline.errors import UsageError
from pipeline.store.engine.dialect import Tx, storable
from pipeline.store.tables import documents, jobs
from pipeline.store.views.fields import Kind
from pipeline.store.views.json_sql import Postgres, Sqlite

DATE = "document_date"

Kinds: TypeAlias = dict[str, Kind | None]
"""By name. None while a column has had no value."""

# A leading zero, or more digits than a float holds, marks a code and not a quantity.
_WHOLE = "-?(0|[1-9][0-9]{0,14})"
_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_KIND = re.compile(
    f"(?P<integer>{_WHOLE})"
    f"|(?P<number>{_WHOLE}([.][0-9]{{1,30}})?(e-[0-9]{{2}})?)"
    "|(?P<boolean>(?ai:true|false))"
    f"|(?P<date>{_DAY})"
    f"|(?P<timestamp>{_DAY}[T ][0-9:.]{{5,18}}(Z|[+-][0-9]{{2}}:[0-9]{{2}})?)"
)


def kind_of(value: str | None) -> Kind | None:
    if value is None:
        return None
    match = _KIND.fullmatch(value)
    kind: Any = match.lastgroup if match else "text"
    try:
        if kind in ("date", "timestamp"):
            datetime.fromisoformat(value)
    except ValueError:
        return "text"
    return kind  # type: ignore[no-any-return]


def widened(kinds: Kinds, seen: Iterable[tuple[str, Kind | None]]) -> Kinds:
    wider = dict(kinds)
    for name, kind in seen:
        before = wider.get(name)
        if before is None or kind is None or kind == before:
            wider[name] = "date" if name == DATE else before or kind
        else:
            wider[name] = "number" if {before, kind} == {"integer", "number"} else "text"
    return wider


def kinds_of(tx: Tx, job: str) -> Kinds:
    """The job's context and columns, and `DATE` if it has a date field."""
    return tx.run(sa.select(jobs.c.column_kinds).filter_by(name=job)).scalar() or {}


def of_documents(tx: Tx, job: str, ids: Iterable[str]) -> dict[str, dict[str, str | None]]:
    query = sa.select(*documents.c["id", "columns"]).filter_by(job=job)
    return {id: own or {} for id, own in tx.run(query.where(documents.c.id.in_(list(ids))))}


def typed_sql(tx: Tx, kinds: Kinds, table: str = documents.name) -> dict[str, str]:
    """The SQL for each typed column of a row of `pipeline_documents`, whose alias is `table`.

    With `{DATE: "date"} | kinds` there is a date also for a job without one, always NULL.
    """
    sql, source = Sqlite() if tx.is_sqlite else Postgres(), f'{table}."columns"'

    def typed(name: str, kind: Kind) -> str:
        if kind in ("text", "date", "timestamp"):
            return sql.member(source, name, kind)
        text = sql.member(source, name, "text")
        if kind == "boolean":
            return f"(lower({text}) = 'true')"
        return f"CAST({text} AS {'bigint' if kind == 'integer' else 'double precision'})"

    return {name: typed(name, kind or "text") for name, kind in kinds.items()}


def matching(tx: Tx, where: Mapping[str, str]) -> sa.ColumnElement[bool]:
    """The condition that a document has all these values, in columns or its row's other fields."""
    return sa.and_(sa.true(), *(_has(tx, name, value) for name, value in where.items()))


def require_columns(tx: Tx, job_names: Sequence[str], names: Iterable[str]) -> None:
    """A mistyped name must not pass for one that no document's value matches."""
    declared = {name for job in job_names for name in kinds_of(tx, job)}
    of_jobs = sa.select(documents.c.id).where(documents.c.job.in_(job_names)).limit(1)
    for name in names:
        if name in declared or tx.run(of_jobs.where(_has(tx, name))).first():
            continue
        if sample := tx.run(of_jobs.add_columns(*documents.c["columns", "fields"])).first():
            known = ", ".join((sample.columns or {}) | sample.fields) or "none"
            raise UsageError(f"No document has a column {name!r}: check it against {known}.")


def _has(tx: Tx, name: str, value: str | None = None) -> sa.ColumnElement[bool]:
    def among_members(holder: sa.ColumnElement[Any]) -> sa.ColumnElement[bool]:
        text: sa.ColumnElement[Any]
        if tx.is_sqlite:
            members = sa.func.json_each(holder).table_valued("key", "value", "type")
            is_boolean = members.c.type.in_(["true", "false"])
            text = sa.case((is_boolean, members.c.type), else_=sa.cast(members.c.value, sa.Text))
        else:
            # PostgreSQL refuses to read any member of an object that holds one of these escapes.
            unreadable = r"\\u(0000|d[89a-f]..)"
            readable = sa.func.regexp_replace(sa.cast(holder, sa.Text), unreadable, r"\\ufffd", "g")
            members = sa.func.json_each_text(sa.cast(readable, sa.JSON)).table_valued(
                "key", "value"
            )
            text = sa.cast(members.c.value, sa.Text)
        is_equal = sa.true() if value is None else text == storable(value)
        found = sa.exists().select_from(members).where(members.c.key == storable(name), is_equal)
        return found.correlate(documents)

    return among_members(documents.c["columns"]) | among_members(documents.c.fields)
