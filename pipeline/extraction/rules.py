"""A job's definition, checked and made ready for use."""

import re
from dataclasses import replace
from typing import Any

from pydantic_core import PydanticSerializationError

from pipeline.contract.contract import Contract, TextContract
from pipeline.contract.forms import contract_for
from pipeline.contract.markers import FieldPath, Marks
from pipeline.contract.nodes import Json, Schema, items_of, properties_of, types_of
from pipeline.errors import UsageError
from pipeline.extraction.definition import Definition
from pipeline.extraction.hashing import value_hash
from pipeline.extraction.model import Model
from pipeline.extraction.tools import Tool, tool_name

SMALLEST_CHUNK = 100


class Rules:
    def __init__(self, definition: Definition) -> None:
        _check_settings(definition)
        self.definition = definition
        self.name = definition.name
        self.contract = contract_for(definition.schema, definition.name)
        self.is_text = isinstance(self.contract, TextContract)
        self.models = [Model(m) if isinstance(m, str) else m for m in definition.models]
        self.examples = [self._example(example) for example in definition.examples]
        self._grounded = [_field_path(path, self.contract.schema) for path in definition.grounded]

        tools = [Tool(tool) for tool in definition.tools]
        self.tools = {tool.spec.name: tool for tool in tools}
        if len(self.tools) < len(tools):
            raise UsageError(f"Two tools of the job {self.name} have one name: rename one.")
        self.answer_tools: dict[str, Contract] = {}
        for kind in self.contract.kinds:
            name = tool_name(kind.title)
            while name in self.tools or name in self.answer_tools:
                name = f"{name[:60]}_{len(self.answer_tools) + 2}"
            self.answer_tools[name] = kind

        self.version = value_hash(
            {
                "schema": self.contract.normal_form,
                "instructions": definition.instructions.strip(),
                "examples": [[text, _without_nulls(record)] for text, record in self.examples],
                "tools": [self.tools[name].normal_form for name in sorted(self.tools)],
            }
        )[:16]

    def marks(self, record: Json) -> Marks:
        marks = self.contract.marks(record)
        if not self._grounded:
            return marks
        return replace(marks, grounded=list(dict.fromkeys(marks.grounded + self._grounded)))

    def _example(self, example: Any) -> tuple[str, Json]:
        try:
            text, record = example
            if isinstance(text, str):
                return text, self.contract.dump(record)
        except (TypeError, ValueError, PydanticSerializationError):
            pass
        raise UsageError(f"Write each example of the job {self.name} as a pair (text, record).")


def _check_settings(job: Definition) -> None:
    if not isinstance(job.name, str) or not re.fullmatch(r"\w[\w. -]{0,99}", job.name):
        raise UsageError(
            f"{job.name!r} cannot be a job's name: use up to 100 letters, digits, _ and -."
        )
    requirements = {
        "instructions must be text": isinstance(job.instructions, str),
        "checks and warnings must be lists of functions": all(
            isinstance(checks, list | tuple) and all(map(callable, checks))
            for checks in (job.checks, job.warnings)
        ),
        "tools, grounded and models must be lists": all(
            isinstance(given, list | tuple) for given in (job.tools, job.grounded, job.models)
        ),
        "on_invalid must be True, False, a message, exception types or a function": (
            isinstance(job.on_invalid, bool | str)
            or callable(job.on_invalid)
            or (
                isinstance(job.on_invalid, list | tuple)
                and all(isinstance(kind, type) for kind in job.on_invalid)
            )
        ),
        "on_ungrounded must be repair, drop or warn": (
            job.on_ungrounded in ("repair", "drop", "warn")
        ),
        f"chunk_size must be at least {SMALLEST_CHUNK}": job.chunk_size >= SMALLEST_CHUNK,
        "max_tool_steps and max_tool_seconds must be above 0": (
            job.max_tool_steps > 0 and job.max_tool_seconds > 0
        ),
        "merge must be a function": job.merge is None or callable(job.merge),
    }
    for requirement, holds in requirements.items():
        if not holds:
            raise UsageError(f"In the job {job.name}, {requirement}.")


def _field_path(written: str, schema: Schema) -> FieldPath:
    """Reads `entities.name`, and `entities[].name` or `/entities/*/name` alike."""
    names = re.split(r"[./]", re.sub(r"\[\*?\]", "", written))
    if written in properties_of(schema, schema):
        names = [written]
    path = tuple(name for name in names if name not in ("", "*"))
    node = _inside_lists(schema, schema)
    for name in path:
        fields = properties_of(node, schema)
        if name not in fields:
            raise UsageError(
                f"The grounded path {written} is not in the schema: "
                f"in place of {name}, name one of {', '.join(fields) or 'its fields'}."
            )
        node = _inside_lists(fields[name], schema)
    if "string" not in (types_of(node, schema) or {"string"}):
        raise UsageError(f"The grounded path {written} must lead to text or a list of text.")
    return path


def _inside_lists(node: Schema, root: Schema) -> Schema:
    seen = []
    while (items := items_of(node, root)) is not None and items not in seen:
        seen.append(node := items)
    return node


def _without_nulls(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
