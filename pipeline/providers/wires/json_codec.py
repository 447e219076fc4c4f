"""JSON on the wire: the fast library first, the standard one for what it refuses."""

import json
import re

from pydantic_core import PydanticSerializationError, from_json, to_json

from pipeline.contract.numbers import read_float
from pipeline.contract.schema.walk import Json

_SURROGATE = re.compile("[\ud800-\udfff]")
_ARGUMENTS = re.compile(rb'"(input|args)"\s*:\s*{')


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
        value = from_json(data)
        # A tool's arguments can be a record, whose decimals must keep their digits.
        has_arguments = isinstance(data, bytes) and _ARGUMENTS.search(data)
        return json.loads(data, parse_float=read_float) if has_arguments else value
    except (ValueError, TypeError) as error:
        if "recursion limit" in str(error):  # Nothing downstream could walk it either.
            return None
        try:
            return json.loads(data)
        except (ValueError, RecursionError):
            return None
