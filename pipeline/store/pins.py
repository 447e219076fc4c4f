"""People's values, each kept for one text of a document, whatever the job's version."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

import jsonschema_rs
import sqlalchemy as sa

from pipeline.contract.parsing.mend import drop_absent_nulls
from pipeline.contract.schema.walk import Json, Schema, pointer
from pipeline.display import clipped
from pipeline.extraction.attempts import PERSON, Carried
from pipeline.extraction.hashing import text_hash
from pipeline.store.engine.dialect import DbRow, Select, Tx, encode
from pipeline.store.tables import pins, results

_COLUMNS = "document_id words_hash context pinned result_id is_correction"


class Texted(Protocol):
    """A document, whose context may still be JSON text."""

    @property
    def id(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def context(self) -> Any: ...


class Pin(NamedTuple):
    """All that people have said about one text of a document."""

    said: Carried
    result_id: int
    """The whole record as the last of them left it."""
    is_correction: bool
    context: Mapping[str, str] | None


def words_hash(text: str) -> str:
    """Hash a text so that its white space does not count."""
    return text_hash(" ".join(text.split()))


def has_any(tx: Tx, job: str) -> bool:
    return bool(tx.run(sa.select(pins.c.job).filter_by(job=job).limit(1)).first())


def holding(tx: Tx, job: str, given: Iterable[Texted]) -> dict[str, Pin]:
    """Find, by id, the pins that hold for these documents as they are now."""
    if not has_any(tx, job):  # Most jobs have none.
        return {}
    by_id = {document.id: document for document in given}
    rows = tx.run(select(job).where(tx.among(pins.c.document_id, by_id)))
    return {row.document_id: _pin(row) for row in rows if holds(row, by_id[row.document_id])}


def select(job: str, *columns: Any) -> Select:
    """A row for each of the job's pins, with the version of its result."""
    own = pins.c["document_id", "words_hash", "pinned", "result_id", "is_correction"]
    seen = pins.c.context.label("seen_context")
    query = sa.select(*own, seen, *results.c["job_version", "origins"], *columns)
    return query.join_from(pins, results, results.c.id == pins.c.result_id).where(pins.c.job == job)


def holds(row: DbRow, document: Texted) -> bool:
    """Whether a document has the words that the person saw, and no other value in its context."""
    context = context_of(document)
    seen = (row.seen_context or {}).items()
    is_same_context = all(context.get(name, value) == value for name, value in seen)
    return is_same_context and row.words_hash == words_hash(document.text)


def context_of(document: Texted) -> dict[str, str]:
    context = document.context
    return (json.loads(context) if isinstance(context, str) else context) or {}


def save(
    tx: Tx, job: str, document: Texted, values: Json, result_id: int, *, is_correction: bool
) -> None:
    context = document.context and encode(document.context)
    row = (document.id, words_hash(document.text), context, encode(values))
    changed = _COLUMNS.split()[2:]
    tx.insert(pins, _COLUMNS, [(*row, result_id, is_correction)], on_conflict=changed, job=job)


def remove(tx: Tx, job: str, document: Texted) -> bool:
    key = {"job": job, "document_id": document.id, "words_hash": words_hash(document.text)}
    return bool(tx.run(pins.delete().filter_by(**key)).rowcount)


def objection_of(
    schema: Schema, *, formats: bool = False
) -> Callable[[dict[str, Json]], str | None]:
    """Make a function that says why a stored schema forbids some fields' values, if it does."""
    fields = schema.get("properties")
    if fields:
        schema = {"type": "object", "properties": fields, "$defs": schema.get("$defs", {})}
    validator = None
    # Pydantic takes some patterns that JSON Schema does not, and then nothing can be said.
    with suppress(ValueError):
        validator = jsonschema_rs.Draft202012Validator(
            schema, validate_formats=formats, offline=True
        )

    def objection(values: dict[str, Json]) -> str | None:
        record = values["record"] if not fields and values.keys() == {"record"} else values
        errors = validator.iter_errors(drop_absent_nulls(record, schema)) if validator else ()
        for error in errors:
            where = pointer(error.instance_path).lstrip("/")
            return clipped(f"{where}: {error.message}" if where else error.message, 200)
        return None

    return objection


def _pin(row: DbRow) -> Pin:
    by_person = {"origin": PERSON, "job_version": row.job_version}
    noted = {name: each for name, each in (row.origins or {}).items() if each["origin"] == PERSON}
    origins = {name: noted.get(name, by_person) for name in row.pinned}
    return Pin(Carried(row.pinned, origins), row.result_id, row.is_correction, row.seen_context)
