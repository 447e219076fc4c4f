"""The values of masked columns in a row, and the cell that carries a mask along with an export."""

import json
import re
from collections.abc import Mapping

from pipeline.contract.schema.walk import Json, value_at
from pipeline.display import as_text
from pipeline.errors import UsageError
from pipeline.extraction.masking.mask import Mask

CARRIER = "pipeline_mask"
"""The cell holds the values too, since the next job may get the columns under other names."""


def masked_values(row: Mapping[str, Json], mask: Mask) -> dict[str, list[str]]:
    """Read the row's values for each of the mask's fields. A field that it lacks is left out."""
    carried, found = carried_by(row)[1], {}
    for field in mask.fields:
        cells = [value for name, value in row.items() if _bare(name) == _bare(field)]
        *path, last = field.split(".")
        if path and isinstance(holder := value_at(row, path), dict) and last in holder:
            cells.append(holder[last])
        if cells or field in carried:
            found[field] = list(dict.fromkeys(texts_in([*cells, carried.get(field)])))
    return found


def carrier_for(row: Mapping[str, Json], mask: Mask) -> str:
    """Write the cell that makes the next job mask this row as this job does."""
    fields = dict.fromkeys(mask.fields, ()) | masked_values(row, mask)
    carried = {"kinds": mask.kinds, "regions": mask.regions, "fields": fields}
    return json.dumps(carried, ensure_ascii=False)


def carried_by(row: Mapping[str, Json]) -> tuple[Mask, dict[str, Json]]:
    """Read the mask that an exported row carries, and its fields' values."""
    if not (cell := row.get(CARRIER) or value_at(row, ["fields", CARRIER])):
        return Mask(), {}
    try:
        carried = json.loads(cell) if isinstance(cell, str) else cell
        fields = dict(carried["fields"])
        return Mask.of(carried["kinds"], fields, carried["regions"]), fields
    except (ValueError, TypeError, KeyError):
        raise UsageError(f"A row's {CARRIER} has been changed: export the rows again.") from None


def _bare(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def texts_in(value: Json) -> list[str]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in texts_in(item)]
    value = int(value) if isinstance(value, float) and value.is_integer() else value
    return [] if value is None else [as_text(value).strip()]
