"""What the strict and the lenient reader share: limits, faults and the equality of values."""

import json
import math

from pipeline.contract.numbers import read_float
from pipeline.contract.schema.walk import Json
from pipeline.errors import ParseError

MAX_DEPTH = 128
"""Deeper than any record, and shallow enough for whatever walks a value by recursion."""

INVISIBLE = "\ufeff\u200b\u200c\u200d\u200e\u200f\u2060"
NUMBER = r"-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?"

_EXCERPT_LENGTH = 24


def finite_float(literal: str) -> float:
    number = read_float(literal)
    if not math.isfinite(number):
        raise ValueError(f"{literal[:_EXCERPT_LENGTH]} is not a finite number")
    return number


class JsonSyntaxError(Exception):
    """A syntax error at an offset. Most are in prose and never shown, so lines are counted late."""

    def __init__(self, problem: str, position: int, code: str = "malformed_json") -> None:
        self.problem = problem
        self.position = position
        self.code = code

    def to_error(self, text: str) -> ParseError:
        if self.code == "cut_off":
            tail = text[: self.position].rstrip()[-_EXCERPT_LENGTH:]
            return ParseError(self.code, f"The reply stops after {tail!r}: {self.problem}.")
        line = text.count("\n", 0, self.position) + 1
        column = self.position - text.rfind("\n", 0, self.position)
        excerpt = text[self.position : self.position + _EXCERPT_LENGTH]
        where = f"line {line}, column {column}" + (f", at {excerpt!r}" if excerpt else "")
        return ParseError(self.code, f"Invalid JSON ({where}): {self.problem}.")


def fingerprint(value: Json) -> str:
    """Equal for equal values, whatever the order of their keys. Unlike `==`, 1 is not true."""
    return json.dumps(value, sort_keys=True)


def to_number(literal: str) -> int | float:
    """The value of a match of `NUMBER`. Raises ValueError if it is too large."""
    return int(literal) if literal.lstrip("-").isdigit() else finite_float(literal)
