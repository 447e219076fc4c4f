"""What a job remembers from one command to the next, and how each setting takes a new value."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, TypeAlias, TypedDict

import sqlalchemy as sa

from pipeline.contract.schema.walk import Json
from pipeline.extraction.masking.mask import USUAL_REGIONS, Mask
from pipeline.store.engine.dialect import Tx, encode
from pipeline.store.tables import settings
from pipeline.store.views.row_columns import Kinds, widened

Addresses: TypeAlias = dict[str, list[Any]]
"""Each model's address without secrets, and its `api_key_env`. The latest comes last."""

ServedModelChange = TypedDict("ServedModelChange", {"from": str, "to": str, "at": datetime})
"""The name that a provider's replies gave for their model, the one that they give now, and when."""


class FrameLayout(NamedTuple):
    """What a data frame of records must share with the input frame, to be joined to it."""

    backend: str
    id_column: str
    id_type: str
    """The name of a type of narwhals."""


@dataclass(frozen=True)
class JobSettings:
    """A job's remembered settings. Each is a row, so that none waits for another's lock."""

    model: str | None = None
    """The last model that answered, so that a forgotten flag cannot pick the default one."""
    is_on_starter: bool = False
    """The embedded model has made records by default, which give way to a named model's."""
    addresses: Addresses = field(default_factory=dict)
    sources: list[list[str]] = field(default_factory=list)
    """The jobs whose records this one has read, each with the prefix that its ids were given."""
    mask: Mask = field(default_factory=Mask)
    column_kinds: Kinds = field(default_factory=dict)
    """The context, the columns and the date, which the views show."""
    row_names: list[str] = field(default_factory=list)
    """The names of all values that are stored of the job's rows, beside their ids and texts."""
    big_integers: list[str] = field(default_factory=list)
    """The fields, as `field` or `list.field`, that have held an integer of over 64 bits."""
    frame: FrameLayout | None = None
    date_field: str | None = None
    """The last that a command named. A row without an id is known by its date."""
    date_order: str | None = None
    sheets: dict[str, str] = field(default_factory=dict)
    """Hashes of each sheet's path, and of its content when it was written or taken in."""
    sync: bool | None = None
    """Whether the records of rows that are gone from their origin are withdrawn."""
    context_fields: list[str] | None = None
    """Those that commands have named, so that a forgotten flag does not change every request."""
    served_names: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For each model, what `worker/drift.py` knows of the names that it has answered under."""
    served_model_changed: ServedModelChange | None = None


def _wider_mask(stored: Mask, new: Mask) -> Mask:
    wider = stored | new
    if "phone" in wider.kinds:  # Spelled out, so that naming a further region takes none away.
        return wider._replace(regions=wider.regions or USUAL_REGIONS)
    return wider


def _union(stored: list[str], new: list[str]) -> list[str]:
    return list(dict.fromkeys([*stored, *new]))


_MERGE: dict[str, Callable[[Any, Any], Any]] = {
    "addresses": lambda stored, new: {n: a for n, a in stored.items() if n not in new} | new,
    "sources": lambda stored, new: stored + [each for each in new if each not in stored],
    "mask": _wider_mask,
    "column_kinds": lambda stored, new: widened(stored, new.items()),
    "row_names": _union,
    "sheets": lambda stored, new: stored | new,
    "big_integers": _union,
}
"""How a new value joins the stored one. Any other setting is replaced."""
_ENCODE: dict[str, Callable[[Any], Json]] = {
    "served_model_changed": lambda change: change | {"at": change["at"].isoformat()},
}
_DECODE: dict[str, Callable[[Json], Any]] = {
    "mask": Mask.loaded,
    "frame": FrameLayout._make,
    "served_model_changed": lambda change: change | {"at": datetime.fromisoformat(change["at"])},
}
_OF_JOB = sa.select(*settings.c["name", "value"]).filter_by(job=sa.bindparam("job"))
_ONE = _OF_JOB.filter_by(name=sa.bindparam("setting"))
_DEFAULTS = vars(JobSettings())


def load(tx: Tx, job: str, only: str | None = None) -> JobSettings:
    """Read a job's settings, or `only` one of them. A job that is not stored has the defaults."""
    return _settings(tx.run(_ONE, job=job, setting=only) if only else tx.run(_OF_JOB, job=job))


def remember(tx: Tx, job: str, new: JobSettings) -> None:
    """Merge into the job's settings those of `new` that are not at their defaults."""
    for name, value in vars(new).items():
        if value == _DEFAULTS[name]:
            continue
        if merge := _MERGE.get(name):
            # The row must exist before it can be locked.
            _store(tx, job, name, _DEFAULTS[name], overwrite=False)
            stored = _settings(tx.run(_ONE.with_for_update(), job=job, setting=name))
            value = merge(getattr(stored, name), value)
        _store(tx, job, name, value, overwrite=True)


def reset(tx: Tx, job: str, name: str) -> None:
    tx.run(settings.delete().filter_by(job=job, name=name))


def _settings(rows: Any) -> JobSettings:
    return JobSettings(**{n: _DECODE[n](value) if n in _DECODE else value for n, value in rows})


def _store(tx: Tx, job: str, name: str, value: Any, *, overwrite: bool) -> None:
    plain = _ENCODE[name](value) if name in _ENCODE else value
    row, changed = (job, name, encode(plain)), ["value"] if overwrite else []
    tx.insert(settings, "job name value", [row], on_conflict=changed)
