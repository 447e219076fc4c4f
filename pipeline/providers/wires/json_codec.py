"""JSON on the wire: the fast library first, the standard one for what it refuses."""

import json
import re

from pydantic_core import PydanticSerializationError, from_json, to_json

from pipeline.contract.schema.walk import Json

_SURROGATE = re.compile("[\ud800-\udfff]")


def encode(value: Json) -> bytes:
    try:
        return to_json(value)
    except PydanticSerializationError:
        # Providers reject a lone surrogate even when it is escaped.
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return _SURROGATE.sub("\ufffd", text).encode()


def decode(data: bytes | str) -> Json:
    """None for what is not JSON."""
    try:
        return from_json(data)
    except (ValueError, TypeError) as error:
        if "recursion limit" in str(error):  # Nothing downstream could walk it either.
            return None
        try:
            return json.loads(data)
        except (ValueError, RecursionError):
            return None
