"""From each form of schema that users write to a contract, unions included."""

from collections.abc import Iterable, Sequence
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from pipeline.contract.contract import Contract, Published, TextContract
from pipeline.contract.markers import Marks
from pipeline.contract.schema.walk import (
    Json,
    Schema,
    definition_name,
    pointer,
    properties_of,
    reference_to,
    rewrite,
)
from pipeline.contract.validators import SchemaValidator, TypeValidator
from pipeline.errors import ContractError, Issue, UsageError


def contract_for(schema: Any, name: str) -> Contract:
    """Build the contract for any form of schema that a job takes.

    `name` stands in where the schema has no title of its own.
    """
    if schema is None:
        return TextContract(name)
    if isinstance(schema, list | tuple):
        return UnionContract(schema, name)
    if get_origin(schema) in (Union, UnionType):
        return UnionContract(get_args(schema), name)
    validator = SchemaValidator(schema) if isinstance(schema, dict) else TypeValidator(schema)
    return Contract(validator, name)


class UnionContract(Contract):
    """Several kinds of object. The record names its own under `kind`."""

    def __init__(self, schemas: Any, name: str) -> None:
        if not schemas or None in schemas or NoneType in schemas:
            raise UsageError(
                "A union needs classes or JSON Schemas as its members, and not None: "
                "for 'nothing found', add a member with no fields."
            )
        members = [contract_for(s, f"{name}_{n}") for n, s in enumerate(schemas, start=1)]
        self._members = {member.title: member for member in members}
        if len(self._members) < len(members) or any(member.envelope for member in members):
            raise UsageError("Each member of a union must be an object with a title of its own.")
        self.tag = "kind"
        while any(self.tag in properties_of(m.schema, m.schema) for m in members):
            self.tag = "_" + self.tag
        super().__init__(SchemaValidator({"type": "object"}), name)
        self.marked = self._union_schema(member.marked for member in members)
        self.stored_schema = self._union_schema(member.stored_schema for member in members)

    @property
    def kinds(self) -> list[Contract]:
        return list(self._members.values())

    @property
    def normal_form(self) -> Json:
        return {"union": {title: member.normal_form for title, member in self._members.items()}}

    def marks(self, record: Json) -> Marks:
        return self._members[record[self.tag]].marks(record)

    def validate(self, value: Json, text: str) -> Json:
        if not isinstance(value, dict) or self.tag not in value:
            return self._validate_untagged(value, text)
        title = value[self.tag]
        if not isinstance(title, str) or title not in self._members:
            raise self._no_kind("enum")
        return {self.tag: title} | self._members[title].validate(self._untagged(value), text)

    def validate_for_later(self, value: Json, text: str) -> Json:
        title = self.validate(value, text)[self.tag]
        given = self._members[title].validate_for_later(self._untagged(value), text)
        return {self.tag: title} | given

    def restore(self, record: Json, text: str, made_from: Sequence[Json] = ()) -> Json:
        title = record.get(self.tag) if isinstance(record, dict) else None
        if not isinstance(title, str) or title not in self._members:
            return self.complete(record, text)
        alike = [self._untagged(each) for each in made_from if each.get(self.tag) == title]
        return {self.tag: title} | self._members[title].restore(self._untagged(record), text, alike)

    def with_computed(self, record: Json, text: str) -> Json:
        return self._members[record[self.tag]].with_computed(record, text)

    def revalidate(self, record: Json, before: Json, text: str) -> None:
        member = self._members[record[self.tag]]
        member.revalidate(self._untagged(record), self._untagged(before), text)

    def publish(self, record: Json) -> Published | None:
        published = self._members[record[self.tag]].publish(self._untagged(record))
        tag = {self.tag: record[self.tag]}
        return published and published._replace(record=tag | published.record)

    def load(self, record: Json) -> Any:
        loaded = self._members[record[self.tag]].load(self._untagged(record))
        # A dict has no class to say which kind it is.
        return {self.tag: record[self.tag]} | loaded if isinstance(loaded, dict) else loaded

    def dump(self, instance: Any) -> Json:
        config = getattr(instance, "model_config", {})
        title = config.get("title") or type(instance).__name__
        if title not in self._members:
            return super().dump(instance)
        return {self.tag: title} | self._members[title].dump(instance)

    def _validate_untagged(self, value: Json, text: str) -> Json:
        """A model that leaves out the tag has still picked, if just one member has its keys."""
        records, errors = [], []
        for title, member in self._members.items():
            declared = properties_of(member.schema, member.schema)
            if isinstance(value, dict) and value.keys() <= declared.keys():
                try:
                    records.append({self.tag: title} | member.validate(value, text))
                except ContractError as error:
                    errors.append(error)
        if not records and len(errors) == 1:
            raise errors[0]
        if len(records) != 1:
            raise self._no_kind("missing")
        return records[0]

    def _no_kind(self, code: str) -> ContractError:
        message = f"Must be one of {', '.join(self._members)}, beside all fields of that kind"
        return ContractError([Issue(pointer([self.tag]), code, message)])

    def _untagged(self, value: dict[str, Json]) -> dict[str, Json]:
        return {key: item for key, item in value.items() if key != self.tag}

    def _union_schema(self, members: Iterable[Schema]) -> Schema:
        alternatives = []
        definitions: dict[str, Schema] = {}
        for number, (title, member) in enumerate(zip(self._members, members, strict=True), 1):
            schema = _with_suffixed_definitions(member, f"_{number}")
            definitions |= schema.pop("$defs", {})
            tag = {self.tag: {"type": "string", "enum": [title]}}
            schema["properties"] = tag | schema.get("properties", {})
            schema["required"] = [self.tag, *schema.get("required", ())]
            alternatives.append(schema)
        return {"anyOf": alternatives} | ({"$defs": definitions} if definitions else {})


def _with_suffixed_definitions(schema: Schema, suffix: str) -> Schema:
    def rename(node: Schema) -> Schema:
        if "$ref" in node:
            node |= reference_to(definition_name(node["$ref"]) + suffix)
        if "$defs" in node:
            node["$defs"] = {name + suffix: child for name, child in node["$defs"].items()}
        return node

    return rewrite(schema, rename)
