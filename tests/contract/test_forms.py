import dataclasses
import datetime
import enum
from typing import Annotated, Literal, NotRequired, Optional, TypedDict

import pytest
from pydantic import BaseModel, Field, SecretStr, field_validator

from pipeline import Computed, ContractError, Grounded, UsageError
from pipeline.contract.forms import contract_for


class AsModel(BaseModel):
    name: str = Field(description="Full name")
    age: int = 30


@dataclasses.dataclass
class AsDataclass:
    name: str = Field(description="Full name")
    age: int = Field(30)


class AsTypedDict(TypedDict):
    name: Annotated[str, "Full name"]
    age: Annotated[int, 30, "In years"]


AS_SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "description": "Full name"},
        "age": {"type": "integer", "default": 30},
    },
    "required": ["name"],
}
FORMS = pytest.mark.parametrize(
    "form", [AsModel, AsDataclass, AsTypedDict, AS_SCHEMA], ids=["model", "class", "dict", "schema"]
)


def validate(form, value, text=""):
    return contract_for(form, "job").validate(value, text)


def problems(form, value):
    with pytest.raises(ContractError) as caught:
        validate(form, value)
    return [(issue.path, issue.code) for issue in caught.value.issues]


def holding(field):
    return {"type": "object", "properties": {"a": field}}


@FORMS
def test_every_form_fills_defaults_and_gives_its_own_type_back(form):
    contract = contract_for(form, "job")
    record = contract.validate({"name": "Ilsa"}, "")
    assert record == {"name": "Ilsa", "age": 30}
    assert contract.load(record) == (record if form is AS_SCHEMA else form(**record))


@FORMS
def test_every_form_shows_its_descriptions_to_the_model(form):
    assert contract_for(form, "job").asked["properties"]["name"]["description"] == "Full name"


@FORMS
def test_every_form_names_each_wrong_field(form):
    found = dict(problems(form, {"age": "old"}))
    assert found.keys() == {"/name", "/age"}
    assert found["/name"] == "missing"


@FORMS
@pytest.mark.parametrize("age", [True, 1.5, "30"])
def test_no_form_coerces_a_value(form, age):
    assert [path for path, _ in problems(form, {"name": "Ilsa", "age": age})] == ["/age"]


@pytest.mark.parametrize("text", ["a\x00b", "\ud83d"])
def test_text_that_no_database_takes_is_refused(text):
    assert problems(AsModel, {"name": text}) == [("/name", "invalid_character")]


def test_extra_keys_are_refused_only_where_forbidden():
    class Closed(AsModel, extra="forbid"):
        pass

    value = {"name": "Ilsa", "mood": "fine"}
    assert validate(AsModel, value) == {"name": "Ilsa", "age": 30}
    for closed in (Closed, AS_SCHEMA | {"additionalProperties": False}):
        assert problems(closed, value) == [("/mood", "extra_key")]


def test_defaults_that_break_their_own_field_still_load():
    class Item(BaseModel):
        email: str = Field(None)
        code: str = Field("", min_length=3)
        kind: Literal["item"] = "item"

    class Other(BaseModel):
        kind: Literal["other"] = "other"

    class Order(BaseModel):
        items: list[Annotated[Item | Other, Field(discriminator="kind")]]

    contract = contract_for(Order, "job")
    record = contract.validate({"items": [{"kind": "item"}]}, "")
    assert record == {"items": [{"email": None, "code": "", "kind": "item"}]}
    assert contract.load(record) == Order(items=[Item()])
    assert contract.complete(record, "") == record


def test_a_dataclass_written_without_its_field_defaults_is_dumped_with_them():
    assert contract_for(AsDataclass, "job").dump(AsDataclass("Ilsa")) == {"name": "Ilsa", "age": 30}


def test_typed_dicts_nest_recur_and_take_any_default():
    class Tone(enum.Enum):
        CALM = "calm"

    class Node(TypedDict):
        label: Annotated[str, ..., "Required"]
        tone: Annotated[Tone, Tone.CALM, "How it sounds"]
        rank: Annotated[Optional[int], None, "From 1"]  # noqa: UP045
        children: NotRequired[list["Node"]]

    leaf = {"label": "b", "tone": "calm", "rank": None}
    record = validate(Node, {"label": "a", "children": [{"label": "b"}]})
    assert record == leaf | {"label": "a", "children": [leaf]}
    assert problems(Node, {"label": "a", "children": [{}]}) == [("/children/0/label", "missing")]


def test_aliases_dates_and_validators_survive_storage():
    class Visit(BaseModel):
        day: datetime.date = Field(alias="visit day")

        @field_validator("day", mode="before")
        @classmethod
        def trim(cls, day):
            return day.strip()

    contract = contract_for(Visit, "job")
    record = contract.validate({"visit day": " 2027-03-14"}, "")
    assert record == {"visit day": "2027-03-14"}
    assert contract.load(record).day == datetime.date(2027, 3, 14)


@pytest.mark.parametrize("written", ["2027", "0", "2027-03-14", 2027])
def test_a_partial_date_is_never_completed(written):
    class Diary(BaseModel):
        times: list[datetime.datetime | None]

    assert [path for path, _ in problems(Diary, {"times": [None, written]})] == ["/times/1"]


def test_a_computed_field_is_not_asked_for_and_not_taken_from_the_model():
    class Sized(BaseModel):
        length: Annotated[int, Computed(len)]

    assert contract_for(Sized, "job").asked["properties"] == {}
    assert validate(Sized, {"length": 99}, "four") == {"length": 4}


def test_a_list_at_the_root_is_asked_for_inside_an_object():
    contract = contract_for(list[AsModel], "job")
    assert contract.answer_schema["required"] == ["items"]
    assert contract.load(contract.validate([{"name": "Ilsa"}], "")) == [AsModel(name="Ilsa")]


class Event(BaseModel, extra="forbid"):
    title: str


class TestUnions:
    def test_the_record_says_which_member_it_is(self):
        contract = contract_for(AsModel | Event, "job")
        record = contract.validate({"kind": "Event", "title": "Fair"}, "")
        assert record == {"kind": "Event", "title": "Fair"}
        assert contract.load(record) == Event(title="Fair")
        assert contract.dump(Event(title="Fair")) == record

    def test_a_list_mixes_forms_and_a_dict_keeps_its_tag(self):
        contract = contract_for([Event, AS_SCHEMA | {"title": "Person"}], "job")
        record = contract.validate({"name": "Ilsa"}, "")
        assert contract.load(record) == {"kind": "Person", "name": "Ilsa", "age": 30}

    def test_an_answer_that_fits_two_members_must_name_one(self):
        assert problems(AsModel | AsDataclass, {"name": "Ilsa"}) == [("/kind", "missing")]
        assert problems(AsModel | Event, {"kind": "Party"}) == [("/kind", "enum")]

    def test_an_answer_with_one_members_keys_gets_that_members_errors(self):
        assert problems(AsModel | Event, {"title": 1}) == [("/title", "string_type")]

    def test_the_tag_gives_way_to_a_members_own_field(self):
        class Pet(BaseModel):
            kind: str

        assert validate(Pet | Event, {"kind": "cat"}) == {"_kind": "Pet", "kind": "cat"}

    def test_members_definitions_of_one_name_stay_apart(self):
        def member(title, kind):
            return holding({"$ref": "#/$defs/A"}) | {"title": title, "$defs": {"A": {"type": kind}}}

        schema = contract_for([member("One", "string"), member("Two", "integer")], "job").asked
        assert schema["$defs"] == {"A_1": {"type": "string"}, "A_2": {"type": "integer"}}


class TestJsonSchemas:
    @pytest.mark.parametrize(
        ("field", "good", "bad"),
        [
            ({"minimum": 0, "exclusiveMinimum": True}, 1, 0),
            ({"items": [{"type": "string"}], "additionalItems": False}, ["x"], ["x", "y"]),
            ({"dependencies": {"x": ["y"]}}, {"x": 1, "y": 2}, {"x": 1}),
            ({"type": "string", "enum": ["x"], "nullable": True}, None, "y"),
            ({"type": "string", "format": "date"}, "2027-03-14", "March"),
            ({"$ref": "#/definitions/count"}, 1, "one"),
            ({"$ref": "#count"}, 1, "one"),
            ({"$ref": "#"}, {"a": {}}, {"a": 1}),
        ],
    )
    def test_older_drafts_keep_their_meaning(self, field, good, bad):
        schema = holding(field) | {
            "$schema": "http://json-schema.org/draft-04/schema#",
            "definitions": {"count": {"id": "#count", "type": "integer"}},
        }
        assert validate(schema, {"a": good}) == {"a": good}
        assert problems(schema, {"a": bad})[0][0].startswith("/a")

    def test_a_null_default_for_text_does_not_cost_the_other_defaults(self):
        fields = {"note": {"type": "string", "default": None}, "count": {"default": 1}}
        assert validate({"properties": fields}, {}) == {"count": 1}

    def test_defaults_reach_into_an_optional_object(self):
        schema = holding({"anyOf": [holding({"default": 1}), {"type": "null"}]})
        assert validate(schema, {"a": {}}) == {"a": {"a": 1}}

    @pytest.mark.parametrize("keyword", ["$ref", "$dynamicRef"])
    def test_another_file_is_never_read(self, keyword, tmp_path):
        other = tmp_path / "other.json"
        other.write_text('{"type": "string"}')
        with pytest.raises(UsageError, match=r"other\.json"):
            contract_for(holding({keyword: other.as_uri()}), "job")


class Tree(BaseModel):
    name: Annotated[str, Grounded()]
    children: list["Tree"]


@pytest.mark.parametrize(
    ("form", "message"),
    [
        (holding({"type": "text"}), "not valid: correct /properties/a/type"),
        (holding({"pattern": "("}), "not valid: correct /properties/a/pattern"),
        (holding({"$ref": "#/$defs/A"}), "does not define it"),
        ({"$ref": "#"}, "only as itself"),
        (object(), "cannot be a schema"),
        (list[SecretStr], "stored as asterisks"),
        (Tree, "recursive part"),
        (Annotated[str, Grounded()], "Only a field can be marked"),
        (Event | None, "add a member with no fields"),
        (Event | int, "must be an object"),
        ([Event, Event], "a title of its own"),
    ],
)
def test_a_schema_that_cannot_work_is_refused_with_the_reason(form, message):
    with pytest.raises(UsageError, match=message):
        contract_for(form, "job")
