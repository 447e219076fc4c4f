"""Numbers that a float would spoil: a reply's own digits, and the fields that keep them."""

import json
import re
from decimal import Decimal
from typing import Self

from pipeline.contract.schema.walk import Json, Schema, branches, items_of, properties_of, types_of

DECIMAL: Schema = {"type": ["number", "string"], "format": "decimal"}
"""A record holds a decimal as text, since most readers of JSON round its numbers."""
_DECIMAL_TEXT = re.compile("-?[0-9]+([.][0-9]+)?([eE][-+]?[0-9]{1,4})?")
_EXACT_LIMIT = 2**53
"""From here on, a float does not hold every whole number."""


class Written(float):
    """A number of a reply that a float prints otherwise or holds only roughly, such as 19.90."""

    literal: str

    def __new__(cls, literal: str) -> Self:
        number = super().__new__(cls, literal)
        number.literal = literal
        return number

    @property
    def is_rounded(self) -> bool:
        if not self:  # Its exponent may be more than a Decimal holds.
            return bool(float(self.literal.lower().partition("e")[0]))
        return Decimal(self.literal) != Decimal(repr(self))


def read_float(literal: str) -> float:
    number = float(literal)
    return number if repr(number) == literal and abs(number) < _EXACT_LIMIT else Written(literal)


def whole_number(value: Json) -> int | None:
    """Return the integer that a float was written as, or None if it is none."""
    if not (isinstance(value, float) and value.is_integer()):
        return None
    if not isinstance(value, Written):
        return int(value) if abs(value) < _EXACT_LIMIT else None
    if not value:
        return None if value.is_rounded else 0
    exact = Decimal(value.literal)
    return int(exact) if exact == int(exact) else None


def as_written(value: Json) -> str:
    """JSON in which each number has the digits that it came with."""
    if isinstance(value, dict):
        members = (f"{as_written(key)}:{as_written(item)}" for key, item in value.items())
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(as_written, value)) + "]"
    return value.literal if isinstance(value, Written) else json.dumps(value, ensure_ascii=False)


def is_decimal(node: Schema, root: Schema) -> bool:
    typed = [branch for branch in branches(node, root) if branch.get("type", "null") != "null"]
    return bool(typed) and all(branch.get("format") == "decimal" for branch in typed)


def as_decimal(value: Json) -> Decimal | None:
    """What a record holds in a decimal field, or None if that is no finite number."""
    is_number = type(value) in (int, float, str) and _DECIMAL_TEXT.fullmatch(str(value))
    return Decimal(str(value)) if is_number else None


def with_digits(value: Json, root: Schema, *, keeps_zeros: bool) -> Json:
    """Make a copy in which each `Written` has the form that keeps its digits in its field."""

    def number(value: Written, node: Schema) -> Json:
        types = types_of(node, root)
        if "string" in types and is_decimal(node, root):
            return value.literal if keeps_zeros or value.is_rounded else float(value)
        if (whole := whole_number(value)) is not None:
            needs_digits = value.is_rounded or ("integer" in types and abs(whole) >= _EXACT_LIMIT)
            return whole if needs_digits else float(value)
        # As text it is refused, where a float would pass for a whole number.
        return value.literal if "integer" in types and "number" not in types else float(value)

    def visit(value: Json, node: Schema) -> Json:
        if isinstance(value, Written):
            return number(value, node)
        if isinstance(value, dict):
            fields, others = properties_of(node, root), _under("additionalProperties", node, root)
            return {key: visit(item, fields.get(key, others or {})) for key, item in value.items()}
        if isinstance(value, list):
            first, others = _under("prefixItems", node, root) or [], items_of(node, root) or {}
            nodes = [*first, *[others] * len(value)]
            return list(map(visit, value, nodes))
        return value

    return visit(value, root)


def _under(keyword: str, node: Schema, root: Schema) -> Json:
    found = (branch.get(keyword) for branch in branches(node, root))
    return next((each for each in found if isinstance(each, dict | list)), None)
