"""The second gate, for Python types and for plain JSON Schemas."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

import jsonschema_rs
import pydantic_core
from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_json

from pipeline.contract import core_schemas
from pipeline.contract.markers import KEYWORDS
from pipeline.contract.numbers import DECIMAL, is_decimal
from pipeline.contract.parsing.mend import drop_absent_nulls
from pipeline.contract.schema.defaults import with_defaults, without_defaults
from pipeline.contract.schema.upgrade import modernise
from pipeline.contract.schema.walk import (
    Json,
    Schema,
    Steps,
    branches,
    copy_of,
    items_of,
    pointer,
    properties_of,
    rewrite,
    walk,
)
from pipeline.contract.typed_dicts import for_pydantic
from pipeline.errors import ContractError, Issue, UsageError

_MOST_ISSUES = 20
_LONGEST_QUOTE = 200

_BARE_NUMBER = re.compile(r"[-+]?[0-9.]+")


class SchemaValidator:
    """Holds records to a plain JSON Schema, and fills in its defaults."""

    record_type = None
    decimals = None

    def __init__(self, schema: Schema, *, formats: bool = True) -> None:
        try:
            self.schema = modernise(schema)
            self._compiled = _compile(self.schema, formats=formats)
        except (ValueError, TypeError) as error:
            where = pointer(getattr(error, "instance_path", ())) or "its root"
            reason = str(error).partition("\n")[0]
            raise UsageError(f"The JSON Schema is not valid: correct {where} ({reason}).") from None
        self.stored_schema = self.schema
        self._has_defaults = any("default" in node for node in walk(self.schema))

    def validate(self, value: Json) -> Json:
        if not self._compiled.is_valid(value):
            errors = islice(self._compiled.iter_errors(value), _MOST_ISSUES)
            issues = [issue for error in errors for issue in _schema_issues(error)]
            raise ContractError(issues[:_MOST_ISSUES])
        if not self._has_defaults:
            return value
        filled = with_defaults(value, self.schema, self.schema)
        if self._compiled.is_valid(filled):
            return filled
        # Nothing makes a schema's defaults agree with the rest of it: text often defaults to null.
        filled = drop_absent_nulls(filled, self.schema)
        return filled if self._compiled.is_valid(filled) else value

    def check(self, record: Json) -> None:
        self.validate(record)

    def load(self, record: Json) -> Any:
        return copy_of(record)  # A check or a caller must not change what is stored.


class _AsStored(GenerateJsonSchema):
    def decimal_schema(self, schema: Any) -> Schema:
        return dict(DECIMAL)

    def json_schema(self, schema: Any) -> Schema:
        return {"type": "string"}


class TypeValidator:
    """Holds records to a Python type, and loads them as that type."""

    def __init__(self, annotation: Any) -> None:
        try:
            self._adapter: TypeAdapter[Any] = TypeAdapter(for_pydantic(annotation))
            self.schema = modernise(self._adapter.json_schema())
            written = self._adapter.json_schema(mode="serialization", schema_generator=_AsStored)
            self.stored_schema = modernise(written)
            read = modernise(self._adapter.json_schema(schema_generator=_AsStored))
        except (PydanticUserError, NameError, TypeError) as error:
            reason = str(error).partition("\n")[0]
            raise UsageError(
                f"{annotation!r} cannot be a schema ({reason}): give a Pydantic model, a "
                "dataclass, a TypedDict, a JSON Schema, a union or list of these, or None."
            ) from None
        if any(
            node.get("writeOnly") and node.get("format") == "password" for node in walk(written)
        ):
            raise UsageError("A secret field would be stored as asterisks: make it plain text.")
        self.record_type = RecordType(self._adapter)
        self.decimals = read if any(is_decimal(node, read) for node in walk(read)) else None
        self._has_dates = any(map(is_date, walk(self.schema)))
        self._has_sets = any(node.get("uniqueItems") for node in walk(self.schema))

    def validate(self, value: Json) -> Json:
        if self._has_dates and (issues := list(numbers_for_dates(value, self.schema, self.schema))):
            raise ContractError(issues[:_MOST_ISSUES])
        encoded = to_json(value)
        try:
            instance = self._adapter.validate_json(encoded, strict=True)
        except ValidationError as strict_error:
            instance = self._validate_laxly(value, encoded, strict_error)
        record = self.record_type.write(instance)
        if self._has_sets:
            _order_sets(record, value, self.schema, self.schema)
        return record

    def check(self, record: Json) -> None:
        """Put a record to the user's validators, and drop their result."""
        self._read(record, lambda value: self._adapter.validate_json(to_json(value)))

    def load(self, record: Json) -> Any:
        return self._read(record, self.record_type.read)

    def _read(self, record: Json, read: Callable[[Json], Any]) -> Any:
        with suppress(ValidationError):
            return read(record)
        # Pydantic does not check defaults: `name: str = Field(None)` stores a null that it refuses.
        given = without_defaults(record, self.schema, self.schema)
        try:
            return read(given)
        except ValidationError as error:
            raise ContractError(_type_issues(error, record)) from None

    def _validate_laxly(self, value: Json, encoded: bytes, error: ValidationError) -> Any:
        """Validate a value that strict mode has refused.

        After a `before` validator, strict mode refuses even a date written as JSON must.
        """
        # Laxly, a date that failed to parse might be completed with a guess.
        is_garbled = any(detail["type"].endswith("_parsing") for detail in error.errors())
        if not is_garbled and self._shape is not None and self._shape.is_valid(value):
            try:
                return self._adapter.validate_json(encoded)
            except ValidationError as lax_error:
                error = lax_error
        raise ContractError(_type_issues(error, value)) from None

    @cached_property
    def _shape(self) -> jsonschema_rs.Draft202012Validator | None:
        try:
            return _compile(self.schema, formats=False)
        except ValueError:
            return None


def _order_sets(record: Json, given: Json, node: Schema, root: Schema) -> None:
    """Put the items of a record's sets back in the order in which they were given.

    Python's own order differs between processes, so an unchanged value would seem to change.
    """
    if isinstance(record, dict) and isinstance(given, dict):
        for name, child in properties_of(node, root).items():
            _order_sets(record.get(name), given.get(name), child, root)
    elif isinstance(record, list) and isinstance(given, list):
        if any(branch.get("uniqueItems") for branch in branches(node, root)):
            record.sort(key=lambda item: given.index(item) if item in given else len(given))
        elif items := items_of(node, root):
            for item, given_item in zip(record, given, strict=False):
                _order_sets(item, given_item, items, root)


def without_markers(schema: Schema) -> Schema:
    return rewrite(schema, lambda node: {k: v for k, v in node.items() if k not in KEYWORDS})


def _compile(schema: Schema, *, formats: bool = True) -> jsonschema_rs.Draft202012Validator:
    plain = without_markers(schema)
    return jsonschema_rs.Draft202012Validator(plain, validate_formats=formats, offline=True)


def _schema_issues(error: jsonschema_rs.ValidationError) -> list[Issue]:
    path, kind = error.instance_path, error.kind
    if isinstance(kind, jsonschema_rs.ValidationErrorKind.Required):
        return [_missing([*path, kind.property])]
    if isinstance(kind, jsonschema_rs.ValidationErrorKind.AdditionalProperties):
        return [_extra([*path, name]) for name in kind.unexpected]
    return [Issue(pointer(path), str(error.schema_path[-1]), _shorten(error.message))]


def _type_issues(error: ValidationError, value: Json) -> list[Issue]:
    issues = []
    for detail in error.errors(include_url=False)[:_MOST_ISSUES]:
        path = _path_in(value, detail["loc"])
        if detail["type"] == "missing":
            issues.append(_missing([*path, detail["loc"][-1]]))
        elif detail["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            issues.append(_extra(path))
        else:
            given = _shorten(to_json(detail["input"], fallback=str).decode())
            issues.append(Issue(pointer(path), detail["type"], f"{detail['msg']}, got {given}"))
    return list(dict.fromkeys(issues))


def _path_in(value: Json, location: tuple[str | int, ...]) -> list[str | int]:
    """Pydantic's location without the names of union members, which are no part of the value."""
    path = []
    for step in location:
        steps = range(len(value)) if isinstance(value, list) else value
        if isinstance(value, list | dict) and step in steps:
            path.append(step)
            value = value[step]  # type: ignore[index]
    return path


def _missing(path: list[str | int]) -> Issue:
    return Issue(pointer(path), "missing", "Field required, but it is missing")


def _extra(path: list[str | int]) -> Issue:
    return Issue(pointer(path), "extra_key", "Extra keys are not permitted")


def _shorten(text: str) -> str:
    half = _LONGEST_QUOTE // 2
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:half]}…{text[-half:]}"


class RecordType:
    def __init__(self, adapter: TypeAdapter[Any]) -> None:
        self._adapter = adapter
        self._core: core_schemas.Core = dict(adapter.core_schema)
        nodes, fields = core_schemas.nodes(self._core), list(core_schemas.fields(self._core))
        names = ((core_schemas.asked_name(*f), core_schemas.stored_name(*f)) for f in fields)
        self.renamed = {asked: stored for asked, stored in names if asked != stored}
        self.excludes = any(core_schemas.is_excluded(field) for _, field in fields)
        self.is_stored_otherwise = bool(
            self.renamed or self.excludes or any(node.get("computed_fields") for node in nodes)
        )
        self.runs_users_code = any(map(core_schemas.runs_users_code, nodes))
        self.reads_raw_values = any(
            core_schemas.is_users_validator(node) and node["type"] != "function-after"
            for node in nodes
        )
        self.has_serializers = any("function" in node.get("serialization", ()) for node in nodes)

    def write(self, instance: Any, **options: Any) -> Json:
        return self._writer.to_python(
            instance, mode="json", by_alias=True, round_trip=True, warnings=False, **options
        )

    def publish(self, instance: Any) -> Json:
        return self._adapter.dump_python(instance, mode="json", by_alias=True, warnings=False)

    def read(self, record: Json) -> Any:
        """Build an instance of the type from a record. Raises ValidationError."""
        encoded = to_json(record)
        if not (self.runs_users_code or self.is_stored_otherwise):
            return self._adapter.validate_json(encoded)
        # Where a validator undoes a serializer, or changes a value's type, it is needed after all.
        try:
            instance = self._loader.validate_json(encoded, strict=False, by_alias=True)
        except ValidationError as error:
            with suppress(Exception):
                return self._adapter.validate_json(encoded)
            raise error
        if self.has_serializers and not self._is_written_as(instance, record):
            with suppress(Exception):
                if self._is_written_as(validated := self._adapter.validate_json(encoded), record):
                    return validated
        return instance

    def _is_written_as(self, instance: Any, record: Json) -> bool:
        with suppress(pydantic_core.PydanticSerializationError):
            return bool(self.write(instance) == record or self.publish(instance) == record)
        return False

    # Left to itself, pydantic would use each class's own validator and serializer in these two.
    @cached_property
    def _loader(self) -> pydantic_core.SchemaValidator:
        core: Any = core_schemas.for_loading(self._core)
        return pydantic_core.SchemaValidator(core, _use_prebuilt=False)

    @cached_property
    def _writer(self) -> pydantic_core.SchemaSerializer:
        if not (self.renamed or self.excludes):
            return self._adapter.serializer
        core: Any = core_schemas.for_writing_as_asked(self._core)
        return pydantic_core.SchemaSerializer(core, _use_prebuilt=False)


def is_date(node: Schema) -> bool:
    return node.get("format") in ("date", "date-time")


def numbers_for_dates(
    value: Json, node: Schema, root: Schema, steps: Steps = ()
) -> Iterator[Issue]:
    if isinstance(value, dict):
        for name, child in properties_of(node, root).items():
            yield from numbers_for_dates(value.get(name), child, root, (*steps, name))
    elif isinstance(value, list) and (items := items_of(node, root)):
        for index, item in enumerate(value):
            yield from numbers_for_dates(item, items, root, (*steps, index))
    elif isinstance(value, str) and _BARE_NUMBER.fullmatch(value):
        texts = [branch for branch in branches(node, root) if branch.get("type") == "string"]
        if texts and all(map(is_date, texts)):
            message = f'Input should be a whole date in ISO 8601 form, got "{value}"'
            yield Issue(pointer(steps), "date_parsing", message)
