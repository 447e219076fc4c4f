"""The distinct values of a grouped field."""

import sqlalchemy as sa

from pipeline.store.engine.dialect import Tx
from pipeline.store.groups.groupings import of_field
from pipeline.store.queue.jobs import LockedJob
from pipeline.store.tables import group_values, groups
from pipeline.store.views.grouped import GroupedField


def group_equal(tx: Tx, field: GroupedField) -> int:
    """Add the new values, each to the group that has its name but for case."""
    LockedJob(tx, field.job)
    rows, own = field.rows(tx), {"job": field.job, "field": field.path.name}
    new = tx.run(sa.select(rows.c.key, rows.c.type).filter_by(value_id=None).distinct()).all()
    named = tx.run(sa.select(groups.c.name, groups.c.id).where(of_field(groups, field)))
    ids = {name.casefold(): id for name, id in named}
    names = {value.casefold(): value for value, _ in new if value.casefold() not in ids}
    ids.update(zip(names, tx.new_ids(groups, len(names)), strict=True))
    founded = [(ids[key], name, "value", *own.values()) for key, name in names.items()]
    tx.insert(groups, "id name named_by job field", founded)
    placed = [(value, type, ids[value.casefold()], "rule", *own.values()) for value, type in new]
    tx.insert(group_values, "value type group_id placed_by job field", placed)
    return len(new)
