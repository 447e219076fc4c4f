"""A document's context, columns and date, as consumers select them.

They are stored as text, in `pipeline_documents.columns`. A column's kind is what its source
declares, or else the narrowest that fits. A value that does not fit widens it, so no cast fails.
"""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import TypeAlias

from pipeline.contract.schema.walk import Json
from pipeline.store.engine.dialect import Tx
from pipeline.store.views.field_paths import dialect_of
from pipeline.store.views.fields import Kind

DATE = "document_date"

Kinds: TypeAlias = dict[str, Kind | None]
"""By name. None while a column has had neither a value nor a declared type."""

_TYPE_NAMES: dict[Kind, str] = {
    "integer": r"u?(tiny|small|medium|big)?int(eger)?\d*|unsigned",
    "number": r"real|(half)?float\d*|double",
    "decimal": r"numeric|number|decimal\d*",
    "boolean": "bool(ean)?",
    "date": r"date\d*",
    "timestamp": "timestamp(tz)?|datetime",
}
_UNTYPED = ("", "any", "blob", "null", "object", "unknown")

_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_NUMBER = "-?(0|[1-9][0-9]{0,199})([.][0-9]{1,100})?([eE]-[01]?[0-9]{1,2})?"
_SPELLINGS: dict[Kind, str] = {
    "integer": "-?(0|[1-9][0-9]{0,18})",
    "number": _NUMBER,
    "decimal": _NUMBER,
    "boolean": "[Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|0|1",
    "date": _DAY,
    "timestamp": f"{_DAY}[T ][0-9:.]{{5,18}}(Z|[+-][0-9]{{2}}:[0-9]{{2}})?",
}
"""How each kind's values are written, in a form that Python and PostgreSQL both read."""
_FITS = {kind: re.compile(spelling).fullmatch for kind, spelling in _SPELLINGS.items()}
# With no declared type, more digits than a float holds mark a code and not a quantity.
_LONG_CODE = re.compile("-?[0-9]{16}")
_NUMERIC: tuple[Kind, ...] = ("integer", "decimal", "number")


def declared_kind(type_name: str) -> Kind | None:
    """Find the kind for a type of PostgreSQL, SQLite, Arrow or a data frame."""
    word = re.split(r"[ (<]|\[(?!])", type_name.lower())[0]
    found = (kind for kind, names in _TYPE_NAMES.items() if re.fullmatch(names, word))
    return None if word in _UNTYPED else next(found, "text")


def kind_of(value: str | None, declared: Kind | None = None) -> Kind | None:
    """Return the declared kind if the value fits it, and otherwise the narrowest that it fits."""
    if value is None or (declared and _fits(value, declared)):
        return declared
    if _LONG_CODE.match(value):
        return "text"
    return next((kind for kind in _SPELLINGS if _fits(value, kind)), "text")


def _fits(value: str, kind: Kind) -> bool:
    if kind == "text" or not _FITS[kind](value):
        return kind == "text"
    if kind in ("date", "timestamp"):
        try:
            datetime.fromisoformat(value)
        except ValueError:
            return False
    return kind != "integer" or -(2**63) <= int(value) < 2**63


def widened(kinds: Kinds, seen: Iterable[tuple[str, Kind | None]]) -> Kinds:
    wider = dict(kinds)
    for name, kind in seen:
        before = wider.get(name)
        if name == DATE or before is None or kind is None or kind == before:
            wider[name] = "date" if name == DATE else before or kind
        elif before in _NUMERIC and kind in _NUMERIC:
            wider[name] = max(before, kind, key=_NUMERIC.index)
        else:
            wider[name] = "text"
    return wider


def typed_value(text: str | None, kind: Kind | None) -> Json:
    """Convert a stored value to JSON's type for its kind. A decimal keeps its digits as text."""
    if text is None or kind not in ("integer", "number", "boolean") or not _fits(text, kind):
        return text
    if kind == "boolean":
        return text.lower() in ("true", "1")
    return int(text) if kind == "integer" else float(text)


def typed_sql(tx: Tx, name: str, kind: Kind, source: str = 'document."columns"') -> str:
    """Select a column of a document, all of whose values in the job fit the kind."""
    if name == DATE:
        return "document.day"
    member = dialect_of(tx).member
    if kind in ("text", "date", "timestamp"):
        return member(source, name, kind)
    text = typed_sql(tx, name, "text", source)
    if kind == "integer" and not tx.is_sqlite:  # Its index also meets other jobs' values.
        is_in_range = f"{text}::numeric BETWEEN {-(2**63)} AND {2**63 - 1}"
        fitting = f"CASE WHEN {is_in_range} THEN {text}::bigint END"
        return f"CASE WHEN {text} ~ '^({_SPELLINGS[kind]})$' THEN {fitting} END"
    if kind == "boolean":
        return f"(lower({text}) IN ('true', '1'))"
    type = {"integer": "bigint", "decimal": "numeric", "number": "double precision"}[kind]
    return f"CAST({text} AS {type})"


def held_sql(tx: Tx, name: str, kind: Kind) -> str:
    """Select a column as a kind that it has outgrown.

    A value that does not fit is NULL in PostgreSQL. SQLite can show it as it is.
    """
    text, typed = typed_sql(tx, name, "text"), typed_sql(tx, name, kind)
    if kind in ("text", "date", "timestamp"):
        return text if tx.is_sqlite else typed
    if tx.is_sqlite and kind == "boolean":
        is_boolean = f"lower({text}) IN ('true', 'false', '1', '0')"
        return f"CASE WHEN {is_boolean} THEN {typed} ELSE {text} END"
    if tx.is_sqlite:
        number = typed_sql(tx, name, "number" if kind == "number" else "decimal")
        is_number = (
            f"{text} = {number} AND {text} NOT GLOB '0[0-9]*' AND abs({number} + 0.0) < 9e18"
        )
        return f"CASE WHEN {is_number} THEN {number} ELSE {text} END"
    if kind == "integer":
        return typed
    return f"CASE WHEN {text} ~ '^({_SPELLINGS[kind]})$' THEN {typed} END"
