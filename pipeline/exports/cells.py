"""What the table writers share."""

import json
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from pipeline.contract.schema.walk import Json

WriteRow: TypeAlias = Callable[[Sequence[Json]], None]


class Column(NamedTuple):
    name: str
    type: Literal["text", "integer", "number", "boolean", "json", "any"]


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def encodable(text: str) -> str:
    """The text with any lone surrogate spelled out, as JSON would spell it."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()
