"""A changed version makes users pay for finished work again, so these values must never move."""

import dataclasses
from typing import Annotated, Literal, TypedDict

import pytest
from pydantic import BaseModel, Field

from pipeline import Code, Grounded, Job, SideEffect
from pipeline.extraction.hashing import text_hash, value_hash


class Part(BaseModel):
    code: str


class Order(BaseModel):
    note: str | None = Field(None, description="Anything else")
    size: Literal["small", "large"]
    price: float = Field(ge=0)
    parts: list[Part]


@dataclasses.dataclass
class OrderAsDataclass:
    parts: list[Part]
    size: Literal["large", "small"]
    price: Annotated[float, Field(ge=0)]
    note: str | None = Field(None, description="Anything else")


class OrderAsTypedDict(TypedDict):
    note: Annotated[str | None, None, "Anything else"]
    size: Literal["small", "large"]
    price: Annotated[float, Field(ge=0.0)]
    parts: list[Part]


PART = {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]}


def printed(part, **rest):
    return rest | {
        "type": "object",
        "required": ["size", "parts", "price"],
        "properties": {
            "parts": {"type": "array", "items": part},
            "price": {"type": "number", "minimum": 0},
            "size": {"enum": ["large", "small"]},
            "note": {"type": ["null", "string"], "description": "Anything else"},
        },
    }


class Script(BaseModel, extra="forbid"):
    source: Annotated[str, Code()]


def stock(code: str, shelf: int = 1) -> int:
    """Count what is left.

    Args:
        code: The part's code.
    """
    return 0


EXAMPLE = ("One small bolt, 订单.", Order(size="small", price=1.5, parts=[Part(code="bolt")]))


@pytest.mark.parametrize(
    ("schema", "settings", "version"),
    [
        (Order, {}, "4a95332c90915686"),
        (Order, {"instructions": "Read the order.", "examples": [EXAMPLE]}, "8b62ee75b3937f06"),
        (Order, {"tools": [stock]}, "60e57f102f18c686"),
        (Order | Part, {}, "367f0056a65ad981"),
        (list[Part], {}, "fa3becc10b4a8fe6"),
        (Script, {}, "55937eed52d02ef3"),
        ({"properties": {"next": {"$ref": "#"}}}, {}, "558f0bec300eae35"),
        (None, {"instructions": "Summarise."}, "597df10e9adf0233"),
    ],
)
def test_versions_are_pinned(schema, settings, version):
    assert Job("job", schema, **settings).version == version


def test_content_hashes_are_pinned():
    assert text_hash("北京\ud83d") == "552481b547131a6de31b250f7056f0c7"
    assert value_hash({"b": [1.5, None], "a": "é"}) == "39ea84dfbb728022949f7278684f72d4"


@pytest.mark.parametrize(
    "schema",
    [
        OrderAsDataclass,
        OrderAsTypedDict,
        Order.model_json_schema(),
        printed(PART, additionalProperties=True, title="Other"),
        printed({"$ref": "#/definitions/p"}, definitions={"p": PART, "unused": {}}),
        printed({"allOf": [{"$ref": "#/$defs/p"}]}, **{"$defs": {"p": PART}, "$comment": "x"}),
    ],
)
def test_equal_schemas_hash_alike_however_they_are_written(schema):
    assert Job("job", schema).version == Job("job", Order).version


def test_what_the_model_is_not_told_changes_nothing():
    class Quoted(BaseModel):
        code: Annotated[str, Grounded()]

    plain = Job("job", Part, instructions="Read.", tools=[stock])
    tuned = Job(
        "renamed",
        Quoted,
        instructions=" Read.\n",
        tools=[SideEffect(stock)],
        checks=[lambda record, text: None],
        on_invalid=False,
        chunk_size=500,
        models=["openai:other"],
    )
    assert tuned.version == plain.version


def test_what_the_model_is_told_changes_the_version():
    jobs = [
        Job("job", PART),
        Job("job", PART | {"description": "A part"}),
        Job("job", PART | {"required": []}),
        Job("job", PART | {"additionalProperties": False}),
        Job("job", PART | {"properties": {"code": {"type": "string", "maxLength": 9}}}),
        Job("job", PART | {"properties": PART["properties"] | {"title": {}}}),
        Job("job", PART, instructions="Read."),
        Job("job", PART, examples=[("a", {"code": "a"})]),
        Job("job", PART, examples=[("a", {"code": "b"})]),
        Job("job", PART, tools=[stock]),
    ]
    assert len({job.version for job in jobs}) == len(jobs)
