"""A row's cells: finding one by its name, and reading it as text."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from pipeline.contract.schema.walk import Json
from pipeline.display import as_text
from pipeline.store.engine.dialect import Tx, storable
from pipeline.store.tables import documents

_MAX_LISTED = 20
_MAX_LISTED_CHARS = 500


def cells_of(document: Any) -> dict[str, Json]:
    """Return a stored document's columns and other fields.

    The fields are the latest input's alone, while a column outlives an input that lacks it.
    """
    return {**(document.columns or {}), **document.fields}


def cells_by_task(tx: Tx, task_ids: Collection[int]) -> defaultdict[int, list[dict[str, Json]]]:
    """Read, for each task, the cells of all the documents that share it."""
    found = defaultdict(list)
    if task_ids:
        query = sa.select(*documents.c["task_id", "fields", "columns"])
        for document in tx.run(query.where(tx.among(documents.c.task_id, task_ids))):
            found[document.task_id].append(cells_of(document))
    return found


@lru_cache(maxsize=1024)
def normal_name(name: str) -> str:
    """Normalise a column's name, so that `ReviewText`, ` review_text` and `REVIEW TEXT` are one."""
    name = unicodedata.normalize("NFKC", name).replace("\ufeff", "").strip()
    return re.sub(r"[\s_-]+|(?<=[a-z])(?=[A-Z])", " ", name).casefold()


def named(wanted: str, names: Iterable[str]) -> list[str]:
    """The names spelled as `wanted` or, if there is none, those that differ only in style."""
    similar = [name for name in names if normal_name(name) == normal_name(wanted)]
    return [name for name in similar if name == wanted] or similar


def unique_names(names: Iterable[str]) -> list[str]:
    """Numbers the later of equal names, so that no column hides another."""
    given = list(names)
    unique: dict[str, None] = {}
    for name in given:
        candidate, count = name, 1
        while candidate in unique or (count > 1 and candidate in given):
            count += 1
            candidate = f"{name}_{count}"
        unique[candidate] = None
    return list(unique)


def quoted(name: str) -> str:
    """Quote a column's name for a shell. In a name, any white space is as good as a space."""
    return "'{}'".format(re.sub(r"[^\S ]+", " ", name).replace("'", r"'\''"))


def listed(names: Sequence[str]) -> str:
    """List columns' names for a message.

    Names are left out rather than cut, since a cut one would be refused.
    """
    shown = [quoted(name) for name in names if len(name) <= _MAX_LISTED_CHARS][:_MAX_LISTED]
    return ", ".join(shown + ["…"] * (len(shown) < len(names))) or "none"


def cell_text(cells: Mapping[str, Json], name: str) -> str | None:
    """A value as text, the same from a CSV file, a workbook and a database. None if it is empty."""
    value = cells[name] if name in cells else next(map(cells.get, named(name, cells)), None)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if value is None else storable(as_text(value).strip()) or None
