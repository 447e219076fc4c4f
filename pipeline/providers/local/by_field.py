"""Building a record field by field, since a small model answers one short question far better."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from pipeline.contract.markers import FieldPath
from pipeline.contract.schema.walk import (
    Json,
    Schema,
    branches,
    closed_object,
    items_of,
    properties_of,
    types_of,
)
from pipeline.extraction.messages import FieldGuide
from pipeline.providers.local import readers
from pipeline.providers.local.asking import FieldQuestion, Lesson
from pipeline.providers.local.readers import Read
from pipeline.providers.local.segments import sentences
from pipeline.providers.local.small_models import SmallModels

_LEAST_TO_SHOW_QUOTING = 3
_MOST_OPTIONS_ASKED_SINGLY = 20
_TYPES_OF_NAMES = {
    "person": ("person", "people", "per"),
    "organization": ("organization", "organisation", "org", "company"),
    "location": ("location", "place", "loc"),
}


@dataclass(frozen=True)
class _Field:
    """A field of the record, or the record itself, with what the examples give it."""

    guide: FieldGuide
    path: FieldPath
    schema: Schema
    lessons: Sequence[Lesson]
    is_required: bool = True

    @property
    def types(self) -> set[str]:
        return types_of(self.schema, self.guide.schema) - {"null"}

    @property
    def is_nullable(self) -> bool:
        return "null" in types_of(self.schema, self.guide.schema)

    @property
    def is_optional(self) -> bool:
        return self.is_nullable or not self.is_required

    @property
    def options(self) -> list[Json]:
        if self.types == {"boolean"}:
            return [False, True]
        return [each for listed in self.stated("enum") for each in listed if each is not None]

    @property
    def is_quoted(self) -> bool:
        """Of no fixed form, and marked as grounded or copied in nearly every example."""
        copied = [
            isinstance(piece, str) and piece in text
            for text, value in self.lessons
            for piece in (value if isinstance(value, list) else filter(None, [value]))
        ]
        is_shown = len(copied) >= _LEAST_TO_SHOW_QUOTING and sum(copied) >= 0.9 * len(copied)
        return self.is_free_text and (self.is_grounded or is_shown)

    @property
    def is_free_text(self) -> bool:
        has_form = self.options or self.stated("format") or self.stated("pattern")
        return self.types == {"string"} and not has_form

    @property
    def is_grounded(self) -> bool:
        return self.path in self.guide.grounded

    @property
    def items(self) -> "_Field | None":
        schema = items_of(self.schema, self.guide.schema)
        return replace(self, schema=schema) if schema and self.types == {"array"} else None

    def stated(self, keyword: str) -> list[Json]:
        return [b[keyword] for b in branches(self.schema, self.guide.schema) if keyword in b]

    def children(self) -> dict[str, "_Field"]:
        required = {name for names in self.stated("required") for name in names}
        holders = [
            (text, holder)
            for text, value in self.lessons
            for holder in (value if isinstance(value, list) else [value])
            if isinstance(holder, dict)
        ]
        return {
            name: _Field(
                self.guide,
                (*self.path, name),
                schema,
                [Lesson(text, holder[name]) for text, holder in holders if name in holder],
                name in required,
            )
            for name, schema in properties_of(self.schema, self.guide.schema).items()
        }

    def question(self, models: SmallModels) -> FieldQuestion:
        own = self.stated("description")
        description = own[0] if own else self.guide.instructions
        return FieldQuestion(models, self.path[-1], description, self.lessons, bool(own))


async def record_reader(models: SmallModels, guide: FieldGuide) -> Read:
    """Choose a way to read each field, teach it, and join them into one that reads a record."""
    record = _Field(guide, (), guide.schema, [Lesson(*each) for each in guide.examples])
    return await _object_reader(models, record.children())


async def _object_reader(models: SmallModels, fields: dict[str, _Field]) -> Read:
    reads = {name: await _reader(models, field) for name, field in fields.items()}

    async def read(text: str) -> dict[str, Json]:
        values = {name: await read_field(text) for name, read_field in reads.items()}
        return {k: v for k, v in values.items() if v is not None or fields[k].is_nullable}

    return read


async def _reader(models: SmallModels, field: _Field) -> Read:
    question, items = field.question(models), field.items
    if field.options:
        return await readers.choice(question, field.options, is_optional=field.is_optional)
    if field.is_quoted:
        return await readers.quote(question, is_optional=field.is_optional)
    for pattern in field.stated("pattern") if field.is_grounded else ():
        if read := readers.code(question, pattern, is_optional=field.is_optional):
            return read
    if field.types == {"string"} and readers.is_gist(field.lessons):
        return readers.gist(models)
    is_unbounded = not (field.stated("minItems") or field.stated("maxItems"))
    if items and is_unbounded and 0 < len(items.options) <= _MOST_OPTIONS_ASKED_SINGLY:
        return await readers.choices(question, items.options)
    # With no example to follow, the model would make a list up, so it may only quote.
    if items and (items.is_quoted or (items.is_free_text and is_unbounded and not field.lessons)):
        return await readers.quotes(question)
    if items and (read := await _things_reader(models, items)):
        return read
    schema = closed_object({question.name: field.schema}, field.guide.schema)
    return partial(question.value, schema=schema)


async def _things_reader(models: SmallModels, thing: _Field) -> Read | None:
    """Read a list of named things: nominate the names, then ask the rest about each in turn."""
    fields = thing.children()
    key = next((name for name, each in fields.items() if each.is_grounded and each.is_quoted), None)
    if key is None:
        return None
    type_key = next((name for name, each in fields.items() if _tagged_types(each)), None)
    types = _tagged_types(fields[type_key]) if type_key else {}
    taught = [(text, items or []) for text, items in thing.lessons]
    names = [Lesson(text, [item[key] for item in items if key in item]) for text, items in taught]
    nominate = await readers.quotes(replace(thing, lessons=names).question(models))
    about = [
        Lesson(_about(t, item[key]), item) for t, items in taught for item in items if key in item
    ]
    rest = {
        name: field
        for name, field in replace(thing, lessons=about).children().items()
        if field.is_required and name not in (key, type_key)
    }
    read_rest = await _object_reader(models, rest)

    async def read(text: str) -> list[Json]:
        found: dict[str, dict[str, Json]] = {}
        if type_key:
            for name, kind in await models.tag(text):
                if kind in types and len(name) > 1:
                    found.setdefault(name, {key: name, type_key: types[kind]})
        else:
            found = {name: {key: name} for name in await nominate(text)}
        return [item | await read_rest(_about(text, name)) for name, item in found.items()]

    return read


def _tagged_types(field: _Field) -> dict[str, Json]:
    """Map the taggers' kinds of name to the field's options, if it has two of them or more."""
    types = {
        kind: option
        for kind, spellings in _TYPES_OF_NAMES.items()
        for option in field.options
        if str(option).lower() in spellings
    }
    return types if len(types) > 1 else {}


def _about(text: str, name: str) -> str:
    """What the text says about one of its things."""
    said = " ".join(sentence for sentence in sentences(text) if name in sentence)
    return f"{name}: {said}"
