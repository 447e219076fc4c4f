"""A job's definition, checked and made ready for use."""

import re
from dataclasses import replace
from itertools import chain, count
from typing import Any

from pydantic_core import PydanticSerializationError

from pipeline.contract.contract import Contract, TextContract
from pipeline.contract.forms import contract_for
from pipeline.contract.markers import FieldPath, Marks
from pipeline.contract.schema.walk import Json, Schema, items_of, properties_of, types_of
from pipeline.errors import UsageError
from pipeline.extraction.hashing import value_hash
from pipeline.extraction.job.definition import Definition
from pipeline.extraction.job.requirements import check_settings
from pipeline.extraction.job.tool_specs import Tool, tool_name
from pipeline.extraction.model import Model


class CompiledJob:
    def __init__(self, definition: Definition) -> None:
        check_settings(definition)
        self.definition = definition
        self.name = definition.name
        self.contract = contract_for(definition.schema, definition.name)
        self.is_text = isinstance(self.contract, TextContract)
        self.models = [Model(m) if isinstance(m, str) else m for m in definition.models]
        self.examples = [self._example(example) for example in definition.examples]
        self._grounded = [_field_path(path, self.contract.schema) for path in definition.grounded]
        self._require_something_to_count()

        tools = [Tool(tool) for tool in definition.tools]
        self.tools = {tool.spec.name: tool for tool in tools}
        if len(self.tools) < len(tools):
            raise UsageError(f"Two tools of the job {self.name} have one name: rename one.")
        self.answer_tools: dict[str, Contract] = {}
        for kind in self.contract.kinds:
            self.answer_tools[self._free_tool_name(kind.title)] = kind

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

    def _free_tool_name(self, title: str) -> str:
        name, taken = tool_name(title), self.tools.keys() | self.answer_tools.keys()
        numbered = (f"{name[:60]}_{number}" for number in count(2))
        return next(free for free in chain([name], numbered) if free not in taken)

    def _require_something_to_count(self) -> None:
        for kind in self.contract.kinds:
            marks = kind.marks({})
            quoted = marks.grounded + self._grounded
            for *holder, counter in marks.mentions:
                if not any(list(path[: len(holder)]) == holder for path in quoted):
                    raise UsageError(
                        f"The field {counter} of the job {self.name} counts mentions: "
                        "mark a field beside it as grounded."
                    )

    def _example(self, example: Any) -> tuple[str, Json]:
        try:
            text, record = example
            if isinstance(text, str):
                return text, self.contract.dump(record)
        except (TypeError, ValueError, PydanticSerializationError):
            pass
        raise UsageError(f"Write each example of the job {self.name} as a pair (text, record).")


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
