"""A job written in TOML, as a plain list of fields."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from pipeline.contract.markers import CODE, MENTIONS
from pipeline.contract.schema.walk import Schema
from pipeline.errors import UsageError
from pipeline.extraction.job.job import Job
from pipeline.extraction.model import Model
from pipeline.paths import user_path

_TYPES: dict[str, Schema] = {
    "text": {"type": "string"},
    "integer": {"type": "integer"},
    "number": {"type": "number"},
    "boolean": {"type": "boolean"},
    "date": {"type": "string", "format": "date"},
    "python": {"type": "string", CODE: "python"},
    "mentions": {"type": "integer", MENTIONS: True},
}
# Each setting's keyword in JSON Schema, and the types that it applies to.
_CONSTRAINTS = {
    "pattern": ("pattern", ("text", "date")),
    "min_length": ("minLength", ("text", "python")),
    "max_length": ("maxLength", ("text", "python")),
    "minimum": ("minimum", ("number", "integer", "mentions")),
    "maximum": ("maximum", ("number", "integer", "mentions")),
}
_NAME_ALONE_WILL_DO = BeforeValidator(lambda m: {"name": m} if isinstance(m, str) else m)


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _Field(_Section):
    name: str
    type: Literal["text", "integer", "number", "boolean", "date", "python", "mentions"] = "text"
    description: str | None = None
    choices: list[str] | list[int] | None = None
    pattern: str | None = None
    minimum: int | float | None = None
    maximum: int | float | None = None
    min_length: int | None = None
    max_length: int | None = None
    many: bool = False
    optional: bool = False
    fields: list["_Field"] = []

    def to_schema(self) -> Schema:
        schema = _object(self.fields) if self.fields else dict(_TYPES[self.type])
        schema |= self._constraints()
        if self.choices:
            kind = "integer" if isinstance(self.choices[0], int) else "string"
            schema |= {"type": kind, "enum": self.choices}
        if self.many:
            schema = {"type": "array", "items": schema}
        if self.optional and self.many:
            schema["default"] = []
        elif self.optional:
            schema = {"anyOf": [schema, {"type": "null"}], "default": None}
        return schema | ({"description": self.description} if self.description else {})

    def _constraints(self) -> Schema:
        given = self.model_dump(include=set(_CONSTRAINTS), exclude_none=True)
        for setting in given:
            _, types = _CONSTRAINTS[setting]
            # JSON Schema would ignore it without a word.
            if self.fields or self.type not in types:
                raise UsageError(
                    f'The field {self.name} has a {setting}: give it type = "{types[0]}".'
                )
        return {_CONSTRAINTS[setting][0]: value for setting, value in given.items()}


class _Example(_Section):
    text: str
    record: dict[str, Any]


class _File(_Section):
    name: str | None = None
    instructions: str = ""
    fields: list[_Field]
    examples: list[_Example] = []
    examples_file: str | None = None
    models: list[Annotated[Model, _NAME_ALONE_WILL_DO]] = []
    grounded: list[str] = []
    on_ungrounded: Literal["repair", "drop", "warn"] = "repair"
    on_invalid: bool | str = True
    mend: bool = True
    chunk_size: int = Job.chunk_size
    context_field: str | list[str] = []
    column: str | list[str] = []
    date_field: str | None = None
    date_order: str | None = None
    mask: str | list[str] = []
    mask_field: str | list[str] = []
    phone_regions: str | list[str] = []


def job_from_toml(path: Path, source: str) -> Job:
    try:
        file = _File.model_validate(tomllib.loads(source))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: correct it ({error}).") from None
    except ValidationError as error:
        raise UsageError(f"Correct {path}: {_first_problem(error)}.") from None
    return Job(
        file.name or path.stem,
        _object(file.fields),
        examples=[(example.text, example.record) for example in file.examples],
        examples_file=file.examples_file and path.absolute().parent / user_path(file.examples_file),
        models=file.models,
        **file.model_dump(exclude={"name", "fields", "examples", "examples_file", "models"}),
    )


def _object(fields: list[_Field]) -> Schema:
    properties = {field.name: field.to_schema() for field in fields}
    if not fields or len(properties) < len(fields):
        raise UsageError("A job needs at least one [[fields]], each with a name of its own.")
    return {
        "type": "object",
        "properties": properties,
        "required": [field.name for field in fields if not field.optional],
        "additionalProperties": False,
    }


def _first_problem(error: ValidationError) -> str:
    detail = error.errors()[0]
    where = " ".join(f"#{step + 1}" if isinstance(step, int) else step for step in detail["loc"])
    if detail["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"{where} is not a known setting; check its spelling, and the table that it is under"
    return f"{where}: {detail['msg']}"
