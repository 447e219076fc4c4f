"""What a record must be."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from pipeline.contract import code
from pipeline.contract.markers import (
    CODE,
    COMPUTED,
    MENTIONS,
    Marks,
    find_marks,
    objects_at,
    texts_at,
    without_fields,
)
from pipeline.contract.numbers import Written, with_digits
from pipeline.contract.parsing.mend import drop_absent_nulls
from pipeline.contract.schema.defaults import without_defaults
from pipeline.contract.schema.fingerprint import normal_form
from pipeline.contract.schema.walk import (
    Json,
    Schema,
    Steps,
    closed_object,
    copy_of,
    pointer,
    rewrite,
    schema_at,
    types_of,
)
from pipeline.contract.validators import SchemaValidator, TypeValidator, without_markers
from pipeline.errors import ContractError, Issue

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class Published(NamedTuple):
    record: Json
    renamed: dict[str, str]
    """The stored name of each field that the model knows by another."""
    excludes_fields: bool


class Contract:
    """What one schema asks a model for, and whether what came back will do.

    `marked` is the schema with its markers, `schema` is without them, and `asked` is what is sent.
    """

    def __init__(self, validator: SchemaValidator | TypeValidator, name: str) -> None:
        self._validator = validator
        self._type = validator.record_type
        self.decimals: Schema | None = validator.decimals
        """The model's schema in a form that tells its decimal fields, if it has any."""
        self.marked = validator.schema
        self._marks = find_marks(self.marked)
        title = self.marked.get("title")
        self.title: str = title if isinstance(title, str) and title else name

    @cached_property
    def schema(self) -> Schema:
        return without_markers(self.marked)

    @cached_property
    def stored_schema(self) -> Schema:
        """The schema of a record as its readers get it."""
        return without_markers(self._validator.stored_schema)

    @cached_property
    def asked(self) -> Schema:
        """The model's part of the schema: without the fields that code fills in."""
        return without_markers(rewrite(self.marked, _for_the_model))

    @cached_property
    def envelope(self) -> str | None:
        """The key to wrap an answer in, since providers want an object at the root."""
        types = types_of(self.schema, self.schema)
        is_union = "properties" not in self.schema and {"anyOf", "oneOf"} & self.schema.keys()
        if types <= {"object"} and not is_union:
            return None
        return "items" if types == {"array"} else "result"

    @property
    def answer_schema(self) -> Schema:
        if self.envelope is None:
            return self.asked | {"type": "object"}
        return closed_object({self.envelope: schema_at(self.asked, ())}, self.asked)

    @property
    def kinds(self) -> list["Contract"]:
        """The kinds of answer that the model may pick from."""
        return [self]

    @property
    def normal_form(self) -> Json:
        return normal_form(self.marked)

    def marks(self, record: Json) -> Marks:
        return self._marks

    def validate(self, value: Json, text: str) -> Json:
        """The record for a model's `value` about `text`. Raises ContractError."""
        if _require_storable(value):
            value = self._with_digits(value)
        marks = self._marks
        if not (marks.code or marks.computed or marks.mentions):
            return self._validator.validate(value)
        value = copy_of(value)
        issues = _unwrap_code(value, marks)
        self._fill_computed(value, text)
        try:
            record = self._validator.validate(value)
        except ContractError as error:
            issues = [*error.issues, *issues]
        if issues:
            only_code = all(issue.code == "syntax_error" for issue in issues)
            raise ContractError(issues, "syntax_error" if only_code else "schema_violation")
        return record

    def validate_for_later(self, value: Json, text: str) -> Json:
        """Validate a part of a record, and return what can pass the validators with the whole.

        That is the record, unless validating it again would change it, and then it is `value`.
        """
        record = self.validate(value, text)
        return record if self._is_stable(record, text) else self._with_digits(value)

    def complete(self, record: Json, text: str) -> Json:
        """Validate a record that code put together from others, defaults and all."""
        with suppress(ContractError):
            return self.validate(record, text)
        given = without_defaults(drop_absent_nulls(record, self.schema), self.schema, self.schema)
        return self.validate(given, text)

    def restore(self, record: Json, text: str, made_from: Sequence[Json] = ()) -> Json:
        """Like `complete`, for values that have passed the user's validators, stored or not.

        The validators have their say only if they take their own results as they are, which the
        valid records that this one was `made_from` show.
        """
        if self._type is None:
            return self.complete(record, text)
        if self._type.is_stored_otherwise:
            record = self._type.write(self.load(record))
        try:
            if self._is_stable(completed := self.complete(record, text), text):
                return completed
        except Exception:
            is_stable = made_from and all(self._is_stable(each, text) for each in made_from)
            if is_stable or not (self._type.runs_users_code or self._type.excludes):
                raise
        _require_storable(record := copy_of(record))
        self._fill_computed(record, text)
        return self._type.write(self.load(record))

    def with_computed(self, record: Json, text: str) -> Json:
        """A copy of a record, in which the fields that code fills in are filled anew."""
        self._fill_computed(record := copy_of(record), text)
        return record

    def revalidate(self, record: Json, before: Json, text: str) -> None:
        """Raise ContractError if a record that code has changed no longer holds."""
        if record == before:
            return
        try:
            self._validator.check(record)
        except Exception:
            if self._is_stable(before, text):
                raise

    def load(self, record: Json) -> Any:
        """A validated record as the user's type, with each value as it is."""
        return self._validator.load(record)

    @property
    def is_stored_otherwise(self) -> bool:
        """Whether the record's type renames or excludes fields when it is written."""
        return self._type is not None and self._type.is_stored_otherwise

    def stored_name(self, field: str) -> str:
        """The name under which a field that the model knows as `field` is stored."""
        return self._type.renamed.get(field, field) if self._type else field

    def stand_in_for(self, whole: "Contract") -> None:
        """Make this contract, for some fields of `whole`, leave to that what its type decides."""
        self.decimals = whole.decimals
        if whole._type:  # Pydantic takes more than JSON Schema does, such as a time with no zone.
            self._validator = SchemaValidator(self.marked, formats=False)

    def publish(self, record: Json) -> Published | None:
        """A validated record as it is stored, or None if that is how it is."""
        if self._type is None or not self._type.is_stored_otherwise:
            return None
        stored = self._type.publish(self.load(record))
        return Published(stored, self._type.renamed, self._type.excludes)

    def dump(self, instance: Any) -> Json:
        """A record that a user wrote, of their own type or plain, as JSON."""
        if self._type and (self._type.renamed or self._type.excludes):
            return self._type.write(instance, fallback=_default_of)
        return to_jsonable_python(instance, by_alias=True, round_trip=True, fallback=_default_of)

    def as_answer(self, record: Json) -> Json:
        """What a model should have replied for `record`."""
        marks = self.marks(record)
        answer = without_fields(record, (*marks.computed, *marks.mentions))
        for path, language in marks.code.items():
            for place in texts_at(answer, path):
                place.holder[place.key] = f"```{language}\n{place.value}\n```"
        return answer

    def _is_stable(self, record: Json, text: str) -> bool:
        """Whether validating a record again leaves it as it is."""
        if self._type is None or not (self._type.runs_users_code or self._type.has_serializers):
            return True
        try:
            return bool(self.complete(record, text) == record)
        except Exception:  # A validator need not expect its own result.
            return False

    def _with_digits(self, value: Json) -> Json:
        # A validator that reads the raw value expects a number, so it gets text only of necessity.
        keeps_zeros = not (self._type and self._type.reads_raw_values)
        return with_digits(value, self.decimals or self.schema, keeps_zeros=keeps_zeros)

    def _fill_computed(self, value: Json, text: str) -> None:
        for path, function in self._marks.computed.items():
            computed = to_jsonable_python(function(text))
            for holder, _ in objects_at(value, path[:-1]):
                holder[path[-1]] = computed
        for path in self._marks.mentions:
            for holder, _ in objects_at(value, path[:-1]):
                holder[path[-1]] = 1  # Until grounding has counted; 1 passes a usual lower bound.


class TextContract(Contract):
    """The contract of a job with no schema, whose record is the reply's text."""

    def __init__(self, name: str) -> None:
        super().__init__(SchemaValidator({"type": "string", "minLength": 1}), name)

    @property
    def normal_form(self) -> Json:
        return None


def _default_of(value: object) -> object:
    """A plain dataclass that is given no value for `= Field(…)` holds the Field itself."""
    if isinstance(value, FieldInfo) and not value.is_required():
        return value.get_default(call_default_factory=True)
    raise TypeError(f"{value!r} cannot be written as JSON")


def _for_the_model(node: Schema) -> Schema:
    if language := node.get(CODE):
        request = code.ask_for_fence("python" if language is True else language)
        node["description"] = f"{node.get('description', '')} {request}".strip()
    for name, child in list(node.get("properties", {}).items()):
        if not isinstance(child, dict):
            continue
        parts = [child, *(part for part in child.get("anyOf", ()) if isinstance(part, dict))]
        if any(COMPUTED in part or MENTIONS in part for part in parts):
            del node["properties"][name]
            node["required"] = [key for key in node.get("required", ()) if key != name]
        elif str(child.get("title")).lower() == name.replace("_", " ").lower():
            del child["title"]  # Pydantic's, which only repeats the name.
    return node


def _unwrap_code(value: Json, marks: Marks) -> list[Issue]:
    issues = []
    for path, language in marks.code.items():
        for place in texts_at(value, path):
            if (unfenced := code.unfence(place.value)) is not None:
                place.holder[place.key] = unfenced
            if problem := code.syntax_problem(place.value, language):
                issues.append(Issue(pointer(place.steps), "syntax_error", problem))
    return issues


def _require_storable(record: Json) -> bool:
    """Refuse text that no database takes. Returns whether the record holds a `Written` number."""
    values, has_written = [record], False
    for value in values:
        if isinstance(value, str):
            if not (value.isascii() and "\0" not in value) and _UNSTORABLE.search(value):
                path = _UNSTORABLE.sub("\ufffd", pointer(next(_unstorable_in(record, ()))))
                message = "Text must not hold NUL or half of a surrogate pair"
                raise ContractError([Issue(path, "invalid_character", message)])
        elif isinstance(value, dict):
            values += value
            values += value.values()
        elif isinstance(value, list):
            values += value
        elif isinstance(value, Written):
            has_written = True
    return has_written


def _unstorable_in(value: Json, steps: Steps) -> Iterator[Steps]:
    if isinstance(value, str) and _UNSTORABLE.search(value):
        yield steps
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _unstorable_in(key, steps)
            yield from _unstorable_in(item, (*steps, key))
