"""The values of a stored document's row, as masks and --pack-by read them."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from pipeline.contract.schema.walk import Json
from pipeline.store.engine.dialect import Tx
from pipeline.store.tables import documents


def cells_of(document: Any) -> dict[str, Json]:
    """The fields are the latest input's alone, while a column outlives an input that lacks it."""
    return {**(document.columns or {}), **document.fields}


def cells_by_task(tx: Tx, task_ids: Collection[int]) -> defaultdict[int, list[dict[str, Json]]]:
    """For each task, the cells of all the documents that share it."""
    found = defaultdict(list)
    if task_ids:
        query = sa.select(*documents.c["task_id", "fields", "columns"])
        for document in tx.run(query.where(tx.among(documents.c.task_id, task_ids))):
            found[document.task_id].append(cells_of(document))
    return found
