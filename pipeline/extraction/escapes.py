"""A backslash that a model did not double: in JSON, `\\frac` is a form feed and "rac"."""

import re
from collections.abc import Iterator

from pydantic_core import to_json

from pipeline.contract.schema.walk import Json, Steps, pointer
from pipeline.errors import Issue

# Tabs and line breaks are often meant, so they count only where a word follows, as in `\times`.
_CONTROL = re.compile(r"[\x01-\x08\x0b\x0c\x0e-\x1f]|(?<![\n\t])\t(?=[a-z])|[\r\n](?=[a-z])")
_WORD = re.compile("[a-z]{1,30}")


def stray_controls(record: Json, text: str) -> list[Issue]:
    """A warning for each value with a control character that the document does not have."""
    return list(_strays(record, text, ())) if b"\\" in to_json(record) else []


def _strays(value: Json, text: str, steps: Steps) -> Iterator[Issue]:
    if isinstance(value, list | dict):
        for key, child in enumerate(value) if isinstance(value, list) else value.items():
            yield from _strays(child, text, (*steps, key))
    elif isinstance(value, str):
        found = {(m[0], _word_at(value, m.end())) for m in _CONTROL.finditer(value)}
        if strays := {control for control, word in found if _is_stray(control, word, text)}:
            listed = ", ".join(f"U+{ord(control):04X}" for control in sorted(strays))
            message = f"It holds {listed}, which the text does not: a backslash was likely lost"
            yield Issue(pointer(steps), "control_character", message)


def _word_at(value: str, offset: int) -> str:
    """Only a line break is judged by its word."""
    word = _WORD.match(value, offset) if value[offset - 1] == "\n" else None
    return word[0] if word else ""


def _is_stray(control: str, word: str, text: str) -> bool:
    return f"\\n{word}" in text if control == "\n" else control not in text
