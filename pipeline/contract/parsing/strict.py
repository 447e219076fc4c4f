"""The first gate, without a schema and without mending: is there a well-formed JSON value?"""

import json

from pipeline.contract.parsing.candidates import Broken, Found, Survey, survey
from pipeline.contract.parsing.lenient import read_value
from pipeline.contract.parsing.syntax import MAX_DEPTH, JsonSyntaxError, fingerprint, finite_float
from pipeline.contract.schema.walk import Json
from pipeline.errors import ParseError


def parse_json(text: str) -> Json:
    """Find the one well-formed JSON value in a model's reply: bare, fenced or among prose.

    Reasoning blocks are skipped. Raises ParseError if there is no value, if it is cut off or
    malformed, or if there are several different ones. Never returns part of a value.
    """
    try:
        return loads_if_strict(text)
    except ValueError:
        return sole_value(survey(text).without_mending()).value


def loads_strict(text: str) -> Json:
    """Read a text that is one JSON value: finite numbers, and no key with two values."""
    try:
        return loads_if_strict(text)
    except ValueError:
        raise _diagnose(text) from None


def loads_if_strict(text: str) -> Json:
    """Parse strict JSON, with a ValueError that spends no time on saying what is wrong."""
    try:
        value = _DECODER.decode(text)
    except RecursionError:
        raise ValueError("nested too deeply") from None
    if text.count("[") + text.count("{") > MAX_DEPTH and _is_too_deep(value):
        raise ValueError("nested too deeply")
    return value


def sole_value(reply: Survey) -> Found:
    """The value that the reply gives as its answer, judged by layout alone."""
    answers = _likeliest(reply.found)
    keys = {key for found in answers for key in _keys(found)}
    for broken in reply.broken:
        if broken.ends_the_reply or _casts_doubt(broken, keys, bool(answers)):
            raise broken.to_error()
    if not answers:
        raise no_json()
    if (count := len({fingerprint(found.value) for found in answers})) > 1:
        message = f"The reply holds {count} different JSON values; give exactly one."
        raise ParseError("multiple_outputs", message)
    return answers[0]


def no_json() -> ParseError:
    return ParseError("no_json", "The reply holds no JSON value.")


def _likeliest(values: list[Found]) -> list[Found]:
    deliberate = [found for found in values if not found.is_incidental]
    containers = [found for found in deliberate if isinstance(found.value, dict | list)]
    if not containers:
        return deliberate or [found for found in values if len(found.value) > 1]
    fenced = [found for found in containers if found.is_fenced and found.value]
    if not fenced:
        return containers
    # A fence marks the answer, but a value outside it with the same keys is a second answer.
    keys = set().union(*map(_keys, fenced))
    return [found for found in containers if found.is_fenced or keys & _keys(found)]


def _keys(found: Found) -> set[str]:
    return set(found.value) if isinstance(found.value, dict) else set()


def _casts_doubt(broken: Broken, keys: set[str], has_answer: bool) -> bool:
    if not has_answer:
        return broken.was_meant_as_json
    return not broken.is_sketch and (broken.starts_like_json or broken.has_key_among(keys))


def _diagnose(text: str) -> ParseError:
    if not text.strip():
        return no_json()
    try:
        value, end, mends = read_value(text)
    except JsonSyntaxError as fault:
        return fault.to_error(text)
    if mends:
        return Found(text, 0, end, value, mends).as_broken().to_error()
    return JsonSyntaxError("expected nothing after the value", end).to_error(text)


def _object(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    members = dict(pairs)
    if len(members) < len(pairs):
        seen: dict[str, Json] = {}
        for key, value in pairs:
            if key in seen and fingerprint(seen[key]) != fingerprint(value):
                raise ValueError("conflicting duplicate key")
            seen[key] = value
    return members


def _is_too_deep(value: Json) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    return bool(level)


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_float=finite_float, parse_constant=finite_float
)
