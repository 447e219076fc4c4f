"""Mends that need the schema: a value in the wrong form, where the right form is not in doubt."""

import re

from pipeline.contract.numbers import whole_number
from pipeline.contract.parsing.lenient import read_whole
from pipeline.contract.parsing.shapes import Shape, folded, visible
from pipeline.contract.parsing.syntax import MAX_DEPTH, NUMBER, to_number
from pipeline.contract.schema.walk import Json, Schema

_BOOLEANS = {"true": True, "false": False}
_NUMBER = re.compile(NUMBER)


def mend_value(value: Json, shape: Shape) -> tuple[Json, list[str]]:
    """A mended copy, and the names of the mends. Whatever the shape allows stays as it is."""
    mender = _Mender()
    return mender.mend(value, shape, depth=0), list(mender.mends)


def drop_absent_nulls(value: Json, schema: Schema) -> Json:
    """A copy without the nulls of properties that are optional and do not allow null."""
    return _Mender(nulls_only=True).mend(value, Shape.of(schema), depth=0)


class _Mender:
    def __init__(self, *, nulls_only: bool = False) -> None:
        self.mends: dict[str, None] = {}
        self._nulls_only = nulls_only

    def mend(self, value: Json, shape: Shape, depth: int) -> Json:
        if depth > MAX_DEPTH:
            return value
        if not self._nulls_only and not shape.allows(value):
            value = self._other_form(value, shape)
        if isinstance(value, dict):
            return self._object(value, shape.narrowed_to(value), depth + 1)
        if isinstance(value, list):
            return [self.mend(item, shape.item(i), depth + 1) for i, item in enumerate(value)]
        return value

    def _object(self, value: dict[str, Json], shape: Shape, depth: int) -> dict[str, Json]:
        mended: dict[str, Json] = {}
        for key, child in value.items():
            name = self._declared_name(key, shape)
            if name in value or name in mended:
                name = key
            else:
                self._note("invisible_characters")
            if child is None and shape.null_means_absent(name):
                self._note("null_for_optional")
            else:
                mended[name] = self.mend(child, shape.field(name), depth)
        return mended

    def _declared_name(self, key: str, shape: Shape) -> str:
        """The field that a key names once zero-width characters are gone, or else the key."""
        if self._nulls_only or key in shape.names or visible(key) not in shape.names:
            return key
        return visible(key)

    def _other_form(self, value: Json, shape: Shape) -> Json:
        forms = [form for form in _other_forms(value, shape) if shape.allows(form[0])]
        if len(forms) != 1:
            return value
        value, mends = forms[0]
        self._note(*mends)
        return value

    def _note(self, *mends: str) -> None:
        self.mends.update(dict.fromkeys(mends))


def _other_forms(value: Json, shape: Shape) -> list[tuple[Json, list[str]]]:
    """Everything that a value may stand for, each with the mends that it takes."""
    if (whole := whole_number(value)) is not None:
        return [(whole, ["whole_number"])]
    if not isinstance(value, str):
        return []
    word = folded(value)
    members = {member for member in shape.members if isinstance(member, str)}
    forms: list[tuple[Json, list[str]]] = [
        (member, ["enum_case"]) for member in members if folded(member) == word
    ]
    if word in _BOOLEANS:
        forms.append((_BOOLEANS[word], ["boolean_as_string"]))
    elif (number := _number_in(word, shape)) is not None:
        forms.append((number, ["number_as_string"]))
    elif (parsed := read_whole(value)) and isinstance(parsed.value, dict | list):
        forms.append((parsed.value, ["nested_string", *parsed.mends]))
    return forms


def _number_in(word: str, shape: Shape) -> int | float | None:
    # In much of the world "1.000" is a thousand.
    if not _NUMBER.fullmatch(word) or word.endswith(".000"):
        return None
    try:
        number = to_number(word)
    except ValueError:
        return None
    whole = whole_number(number)
    return number if whole is None or shape.allows(number) else whole
