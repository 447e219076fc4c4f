"""Schemas and a second gate for the tests of reading replies."""

import json
from collections.abc import Callable
from pathlib import Path

import jsonschema_rs

from pipeline.contract.parsing.answer import Reading, read_reply
from pipeline.contract.schema.walk import Json, Schema, pointer
from pipeline.errors import ContractError, ExtractionError, Issue

DATA = Path(__file__).parent / "data"
SCHEMAS = json.loads((DATA / "schemas.json").read_text(encoding="utf-8"))
FEEDBACK, ENTITIES = SCHEMAS["feedback"], SCHEMAS["entities"]


def validator(schema: Schema) -> Callable[[Json], Json]:
    compiled = jsonschema_rs.validator_for(schema)

    def validate(value: Json) -> Json:
        errors = compiled.iter_errors(value)
        if issues := [Issue(pointer(e.instance_path), "invalid", e.message) for e in errors]:
            raise ContractError(issues)
        return value

    return validate


def read(text: str, schema: Schema = FEEDBACK, **options: Json) -> Reading[Json]:
    return read_reply(text, schema, validator(schema), **options)


def outcome(text: str, schema: Schema = FEEDBACK, **options: Json) -> Json:
    """The record, or the code of the failure."""
    try:
        return read(text, schema, **options).value
    except ExtractionError as error:
        return error.code
