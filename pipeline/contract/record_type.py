"""Between a Python type's instances and their JSON, with none of the user's validators run again.

Until it is stored, a record has the fields and names that the model was asked for. `publish` gives
it the form that pydantic writes: renamed, with computed fields, and without excluded ones.
"""

from contextlib import suppress
from functools import cached_property
from typing import Any

import pydantic_core
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from pipeline.contract import core_schemas
from pipeline.contract.schema.walk import Json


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
        """Raises ValidationError."""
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
