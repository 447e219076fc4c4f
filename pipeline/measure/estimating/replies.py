"""How long a reply may be, from its schema and the length of its text alone."""

from typing import NamedTuple

from pipeline.contract.schema.walk import Schema, branches, items_of, properties_of, types_of
from pipeline.extraction.prompts import compact
from pipeline.extraction.tokens import estimate_tokens

_MOST_DEPTH = 6


class Style(NamedTuple):
    """How much a model writes. Rates are for each token of the text."""

    items: float
    items_rate: float
    inner_items: float
    """In a list that is inside another."""
    string_tokens: float
    item_string_tokens: float
    echo_rate: float
    """What the strings outside lists add between them, as a summary or a translation does."""
    optional_share: float


TERSE = Style(0, 0, 0, 1, 1, 0, 0)
USUAL = Style(1, 1 / 60, 0.5, 8, 4, 0.02, 0.7)
WORDY = Style(4, 1 / 8, 3, 30, 12, 1.2, 1)


class ReplySize(NamedTuple):
    """A reply's tokens: `fixed`, and `rate` more for each token of the text."""

    fixed: float
    rate: float = 0

    def at(self, text_tokens: float) -> float:
        return self.fixed + self.rate * text_tokens


def reply_size(schema: Schema, style: Style) -> ReplySize:
    has_prose = False
    lists: list[float] = []

    def tokens(node: Schema, depth: int, in_list: bool) -> float:
        nonlocal has_prose
        parts = list(branches(node, schema))
        if depth > _MOST_DEPTH:
            return 1
        if values := [value for part in parts for value in part.get("enum", ())]:
            return sum(estimate_tokens(compact(value)) for value in values) / len(values)
        if (items := items_of(node, schema)) is not None:
            each = 0.5 + tokens(items, depth + 2 if in_list else depth + 1, True)
            count = style.inner_items if in_list else style.items
            if bounds := [part["maxItems"] for part in parts if "maxItems" in part]:
                return 1 + each * min(max(bounds), 3 * count)
            lists.extend([] if in_list else [each])
            return 1 + each * count
        if fields := properties_of(node, schema):
            # A union's reply has the fields of one member.
            members = [part for part in parts if "properties" in part]
            required = {name for member in members for name in member.get("required", ())}
            sizes = (
                (estimate_tokens(f'"{name}":') + tokens(field, depth + 1, in_list))
                * (1 if name in required else style.optional_share)
                for name, field in fields.items()
            )
            return 1 + sum(sizes) / (len(members) if style is not WORDY else 1)
        if (types := types_of(node, schema)) and not types & {"string", "object"}:
            return 1.5
        longest = [part["maxLength"] for part in parts if "maxLength" in part]
        has_prose |= not (in_list or longest)
        usual = style.item_string_tokens if in_list else style.string_tokens
        return min([usual, *longest])

    fixed = tokens(schema, 0, False)
    # A text has only so much to list, so further lists share it rather than multiply it.
    listed = style.items_rate * max(lists, default=0)
    return ReplySize(fixed, listed + style.echo_rate * has_prose)
