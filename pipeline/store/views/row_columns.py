"""A document's context, columns and date, as consumers select them.

They are stored as text, in `pipeline_documents.columns`. A column's kind is the narrowest that
fits every value that the job has had in it, so a cast cannot fail and widening loses nothing.
"""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any, TypeAlias

import sqlalchemy as sa

from pipeline.store.engine.dialect import Tx
from pipeline.store.tables import documents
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
