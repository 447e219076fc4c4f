"""Values from Python, workbooks, Parquet and databases, as JSON holds them."""

import base64
import datetime
import math
from collections.abc import Mapping
from decimal import Decimal
from enum import Enum

from pipeline.contract.schema.walk import Json


def json_safe(value: object) -> Json:
    if value is None or type(value) in (str, int, bool):
        return value
    match value:
        case Enum():
            return json_safe(value.value)
        case float():
            return float(value) if math.isfinite(value) else None
        case Decimal():
            return _decimal(value)
        case datetime.date() | datetime.time():
            return None if value != value else value.isoformat()  # pandas' NaT is a date too.
        case bytes() | bytearray() | memoryview():
            try:
                return bytes(value).decode()
            except UnicodeDecodeError:
                return {"base64": base64.b64encode(bytes(value)).decode()}
        case Mapping():
            return {str(key): json_safe(item) for key, item in value.items()}
        case list() | tuple():
            return [json_safe(item) for item in value]
        case set() | frozenset():
            return sorted(map(json_safe, value), key=str)
    return _foreign(value)


def _decimal(value: Decimal) -> Json:
    if not value.is_finite():
        return None
    if value == value.to_integral_value():
        return int(value)
    return float(value) if Decimal(str(float(value))) == value else str(value)


def _foreign(value: object) -> Json:
    """NumPy's, pydantic's and pandas' values, known without importing those libraries."""
    for method in ("tolist", "model_dump"):
        if convert := getattr(value, method, None):
            return json_safe(convert())
    return None if type(value).__name__ == "NAType" else str(value)
