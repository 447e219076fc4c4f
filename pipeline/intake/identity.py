"""Which stored document a row is, where its id or the spelling of its text does not say so."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from pipeline.intake.documents import trimmed
from pipeline.intake.forgotten import blocked_among, has_blocked
from pipeline.intake.rows import Row
from pipeline.store.engine.dialect import Tx
from pipeline.store.tables import documents, earlier_texts

_HASH = re.compile(r"[0-9a-f]{32}(-\d+)?$")


def stored_ids(tx: Tx, job: str, rows: Sequence[Row]) -> dict[str, str]:
    """Map the keys of rows that have no id to their documents' ids, where the two differ.

    A document keeps its id for good, so one that was stored before its job had dates goes by the
    key that its row would have without a date.
    """
    keys = {key for row in rows if row.undated_key for key in (row.id, row.undated_key)}
    if not keys:
        return {}
    query = sa.select(*documents.c["job", "id", "row_key"])
    by_id = query.where(documents.c.job == job, tx.among(documents.c.id, keys))
    known = {each.id: each.id for each in tx.run(by_id) if each.row_key is None}
    by_key = query.where(tx.among(documents.c.row_key, keys), documents.c.row_key.is_not(None))
    known |= {each.row_key: each.id for each in tx.run(by_key) if each.job == job}
    found = {r.id: known.get(r.id) or known.get(r.undated_key) for r in rows if r.undated_key}
    return {key: id for key, id in found.items() if id and id != key}


def forgotten_ids(tx: Tx, job: str, rows: Sequence[Row]) -> dict[str, str]:
    """Map rows that have no id to their text's plain hash, if that id was forgotten for good.

    It once stood for all the rows with that text.
    """
    if not has_blocked(tx):
        return {}
    plain = {r.id: _HASH.sub(r.text_hash, r.undated_key) for r in rows if r.undated_key}
    ids = set(plain.values())
    blocked = blocked_among(tx, job, ids, allowed=ids)
    return {key: id for key, id in plain.items() if id in blocked}


def remember_keys(tx: Tx, job: str, ids: dict[str, str]) -> None:
    """Tie documents to their rows' keys, so that they are found in an input of any order."""
    query = sa.select(documents.c.row_key).filter_by(job=job)
    tied = set(tx.run(query.where(tx.among(documents.c.id, ids.values()))).scalars())
    for key in ids.keys() - tied:
        tx.send(documents.update().filter_by(job=job, id=ids[key]).values(row_key=key))


def texts_of(tx: Tx, job: str, ids: Collection[str]) -> dict[str, list[Any]]:
    """Read every text that these documents have had, each document's current one first."""
    found: dict[str, list[Any]] = {}
    for table, id in ((documents, documents.c.id), (earlier_texts, earlier_texts.c.document_id)):
        query = sa.select(id.label("id"), *table.c["text_hash", "text", "context"])
        for each in tx.run(query.where(table.c.job == job, tx.among(id, ids))) if ids else ():
            found.setdefault(each.id, []).append(each)
    return found


def as_stored(row: Row, texts: Sequence[Any]) -> Row:
    """Give a row the stored spelling of its text, if only line ends and trailing space differ.

    The stored spelling is the one that was paid for, and that the record's spans refer to.
    """
    words = trimmed(row.text)
    for each in texts:
        if each.context == row.context and trimmed(each.text) == words:
            return row._replace(text=each.text, text_hash=each.text_hash)
    return row
