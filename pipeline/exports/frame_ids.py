"""Giving stored ids, which are text, the type that they had in the input frame."""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

import pyarrow

from pipeline.exports.arrow import MISFITS
from pipeline.intake.documents import id_text
from pipeline.intake.rows import json_safe
from pipeline.store.job_settings import FrameLayout

log = logging.getLogger("pipeline")


def _number_or_text(id: str) -> int | str:
    return int(id) if id.removeprefix("-").isdecimal() and str(int(id)) == id else id


# Arrow has no type for these columns.
_PANDAS_OBJECTS: dict[str, Callable[[str], object]] = {
    "Mixed": _number_or_text,
    "TimeObject": datetime.fromisoformat,
}


def typed_ids(ids: list[str], layout: FrameLayout | None) -> Any:
    """Convert ids to the input frame's type or, after other inputs, to what a CSV reader gives."""
    texts = pyarrow.array(ids, pyarrow.string())
    kind, *details = (layout.id_type if layout else "Int64").split()
    if kind == "Categorical":
        return texts.dictionary_encode()
    if kind in ("String", *_PANDAS_OBJECTS) or not (ids or layout):
        return texts
    with suppress(*MISFITS):
        typed = _cast(texts, kind, details)
        if [id_text(json_safe(id)) for id in typed.to_pylist()] == ids:
            return typed
    if layout:
        note = "Not all ids can be given the input's type, %s: to join, convert its ids to text."
        log.warning(note, kind)
    return texts


def _cast(texts: Any, kind: str, details: list[str]) -> Any:
    match kind, details:
        case "UUID", _:
            raw = [UUID(id).bytes for id in texts.to_pylist()]
            return pyarrow.array(raw, pyarrow.uuid())
        case "Decimal", [precision, scale]:
            return texts.cast(pyarrow.decimal128(int(precision), int(scale)))
        case "Decimal", _:
            return pyarrow.array(map(Decimal, texts.to_pylist()))
        case "Datetime", [unit, *zone]:
            return texts.cast(pyarrow.timestamp(unit, *zone))
        case "Date", _:
            return texts.cast(pyarrow.date32())
    return texts.cast(kind.lower())


def pandas_ids(ids: Any, layout: FrameLayout | None) -> Any:
    """The same for pandas, which keeps as objects what NumPy has no type for."""
    import pandas

    if layout and (convert := _PANDAS_OBJECTS.get(layout.id_type)):
        with suppress(ValueError):
            return pandas.Series(map(convert, ids.to_pylist()), dtype=object)
    if ids.type == pyarrow.uuid():
        return pandas.Series(ids.to_pylist(), dtype=object)
    return ids.to_pandas()
