"""What the model said, after the user's validators have run once, is what every reader gets."""

import csv
import json
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from random import Random
from typing import Annotated
from uuid import UUID

import pytest
from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    Field,
    HttpUrl,
    PlainSerializer,
    PlainValidator,
    PrivateAttr,
    TypeAdapter,
    computed_field,
    create_model,
    model_validator,
)
from python_calamine import CalamineWorkbook

from pipeline import Grounded, Job, Mentions, Pipeline, extract, run
from pipeline.contract.numbers import Written, as_written
from pipeline.extraction.job.tool_specs import Tool
from pipeline.providers.wires.base import decode, tool_call
from tests.support.helpers import column, on

LONG = "A sentence of some length. " * 12
Cents = Annotated[int, Field(le=50), AfterValidator(lambda dollars: dollars * 100)]


class Colour(Enum):
    RED = "red"
    BLUE = "blue"


class Line(BaseModel):
    cents: Cents
    price: Decimal = Field(validation_alias="cost")


def digits(random):
    return f"{random.randrange(-(10**20), 10**20)}.{random.randrange(10**9)}0"


def moment(random):
    return datetime(2020, 1, 1, tzinfo=UTC) + timedelta(microseconds=random.randrange(10**14))


KINDS = {
    "amount": (Decimal, lambda r: Written(digits(r))),
    "spelled": (Decimal | None, digits),
    "day": (date, lambda r: moment(r).date().isoformat()),
    "moment": (datetime, lambda r: moment(r).isoformat()),
    "clock": (time, lambda r: moment(r).time().isoformat()),
    "key": (UUID, lambda r: str(UUID(int=r.getrandbits(128)))),
    "colour": (Colour, lambda r: r.choice(["red", "blue"])),
    "big": (int, lambda r: r.choice([-1, 1]) * r.getrandbits(r.choice([60, 100]))),
    "ratio": (float, lambda r: r.randrange(10**6) / 64),
    "nothing": (int | None, lambda r: None),
    "cents": (Cents, lambda r: r.randint(1, 50)),
    "shout": (Annotated[str, AfterValidator(lambda text: f"{text}!")], lambda r: "a"),
    "link": (HttpUrl, lambda r: "https://example.com/a"),
    "line": (Line | None, lambda r: {"cents": r.randint(1, 50), "cost": digits(r)}),
    "lines": (list[Line], lambda r: [{"cents": n, "cost": digits(r)} for n in (1, 2)]),
}


class Base(BaseModel, extra="forbid"):
    secret: Cents = Field(exclude=True)

    @computed_field
    def twice(self) -> int:
        return 2 * self.secret


def some_type(random):
    """A model of every kind of field, some of them renamed, and a reply for it."""
    fields, reply = {}, {"secret": 3}
    for name, (kind, make) in KINDS.items():
        aliases = [{}, {"alias": f"{name}_a"}, {"validation_alias": AliasChoices(f"{name}_v", "x")}]
        field = Field(**random.choice([*aliases, {"serialization_alias": f"{name}_s"}]))
        fields[name] = (kind, field)
        asked = field.validation_alias or name
        reply[asked.choices[0] if isinstance(asked, AliasChoices) else asked] = make(random)
    return create_model("Some", __base__=Base, **fields), reply


async def records(db, job):
    async with Pipeline(db) as pipeline:
        return [item.record async for item in pipeline.records(job)]


@pytest.mark.parametrize("seed", range(3))
async def test_every_reader_gets_the_values_that_pydantic_gives(sim, db_url, tmp_path, seed):
    parquet = pytest.importorskip("pyarrow.parquet")
    model, reply = some_type(Random(seed))
    said = {key: getattr(value, "literal", value) for key, value in reply.items()}
    right = model.model_validate(said)
    stored = right.model_dump(mode="json", by_alias=True)
    name = {key: field.serialization_alias or key for key, field in model.model_fields.items()}
    checked = []
    merge = (lambda parts: parts[-1]) if seed % 2 else None
    job = Job("some", model, chunk_size=200, merge=merge, checks=[lambda r, _: checked.append(r)])
    sim.respond = lambda call: as_written(reply)

    async with Pipeline(db_url) as pipeline:
        summary = await pipeline.run(job, [("short", "A text."), ("long", LONG)], **on(sim))
        assert (summary.succeeded, checked) == (2, [right] * 2)
        assert [item.record async for item in pipeline.records(job)] == [right] * 2
        assert [item.record async for item in pipeline.records("some")] == [stored] * 2
        assert (await pipeline.revalidate(job, successes=True)).unchanged == 2
        for format in ("jsonl", "csv", "xlsx", "parquet"):
            await pipeline.export("some", output=tmp_path / f"out.{format}")

    exact = {name[key]: getattr(right, key) for key in ("amount", "spelled", "big", "cents")}
    exact["twice"] = 600
    header, cells, _ = (
        CalamineWorkbook.from_path(tmp_path / "out.xlsx").get_sheet_by_index(0).to_python()
    )
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as lines:
        tables = [next(csv.DictReader(lines)), dict(zip(header, cells, strict=True))]
    for row in tables:
        assert {key: Decimal(row[key]) for key in exact} == exact
    assert parquet.read_table(tmp_path / "out.parquet", columns=[*exact]).to_pylist() == [exact] * 2
    assert json.loads((tmp_path / "out.jsonl").read_text().splitlines()[1])["record"] == stored

    for key, value in exact.items():
        [seen] = column(db_url, f"SELECT DISTINCT {key} FROM extracted_some")
        # SQLite has no exact decimals.
        assert (
            seen == pytest.approx(float(value)) if type(seen) is float else Decimal(seen) == value
        )
    assert column(db_url, f"SELECT sum(cents) FROM extracted_some__{name['lines']}") == [600]


class Invoice(BaseModel):
    amount: Decimal


@pytest.mark.parametrize("wire", ["openai", "anthropic", "gemini"])
async def test_a_tool_calls_number_keeps_its_digits(wire):
    arguments = '{"amount":12345678901234567.890}'
    key = {"anthropic": "input", "gemini": "args"}.get(wire, "arguments")
    body = f'{{"{key}": {json.dumps(arguments) if wire == "openai" else arguments}}}'
    assert tool_call("1", "Invoice", decode(body.encode())[key]).arguments == arguments


def test_decimals_add_up_in_sql(sim, db_url):
    sim.respond = lambda call: f'{{"amount": {call.document}}}'
    run(Job("bills", Invoice), ["19.90", "5.10"], db=db_url, **on(sim))
    assert column(db_url, "SELECT sum(amount) FROM extracted_bills WHERE amount > 5") == [25]


class Mutating(BaseModel):
    n: int = Field(le=5)
    _label: str = PrivateAttr("")

    @model_validator(mode="after")
    def scale(self):
        self.n, self._label = self.n * 100, "set"
        return self


@dataclass
class PostInit:
    n: int

    def __post_init__(self):
        self.n *= 100


class Plain(BaseModel):
    n: Annotated[int, PlainValidator(lambda n: n * 100)]


class Undone(BaseModel):
    n: Annotated[int, AfterValidator(lambda n: n * 100), PlainSerializer(lambda n: n // 100)]


@pytest.mark.parametrize("text", ["A text.", LONG])
@pytest.mark.parametrize("form", [Mutating, PostInit, Plain, Undone])
async def test_any_kind_of_validator_counts_once(sim, form, text):
    sim.respond = lambda call: {"n": 4}
    outcome = await extract(Job("scaled", form, chunk_size=200), text, **on(sim))
    assert outcome.record == TypeAdapter(form).validate_python({"n": 4})
    assert outcome.record.n == 400


class Price(BaseModel):
    cents: Cents


async def test_chunks_that_disagree_are_settled_in_the_models_own_terms(sim):
    def respond(call):
        return {"cents": 5 if "five" in call.document or '{"cents":5}' in call.document else 4}

    sim.respond = respond
    outcome = await extract(Job("price", Price, chunk_size=200), f"{LONG}five", **on(sim))
    assert outcome.record.cents == 500


async def test_a_merge_function_sums_validated_values(sim):
    sim.respond = lambda call: {"cents": 4}
    job = Job(
        "price", Price, chunk_size=200, merge=lambda all: {"cents": sum(p.cents for p in all)}
    )
    assert (await extract(job, LONG, **on(sim))).record.cents == 400 * len(sim.calls) > 400


async def test_a_tool_and_a_persons_instance_are_validated_once(sim, tmp_path):
    sim.respond = lambda call: {"cents": 4}
    job = Job("price", Price)
    async with Pipeline(tmp_path / "p.db") as pipeline:
        await pipeline.run(job, [("a", "text")], **on(sim))
        await pipeline.resolve(job, "a", Price(cents=7))
    assert [record.cents for record in await records(tmp_path / "p.db", job)] == [700]

    def refund(cents: Cents): ...

    tool = Tool(refund)
    assert tool.keywords(tool.read_arguments('{"cents": 4}', mend=True).value) == {"cents": 400}


def test_a_default_that_changes_at_each_start_is_named(sim, tmp_path, caplog):
    sim.respond = lambda call: {"amount": 1}
    for second in (1, 2):
        model = create_model(
            "Seen", __base__=Invoice, seen=(datetime, datetime(2026, 1, 1, 0, 0, second))
        )
        run(Job("seen", model), ["a"], db=tmp_path / "p.db", **on(sim))
    assert "the default of seen went from" in caplog.text
    assert "default_factory" in caplog.text


@pytest.mark.parametrize(
    ("text", "written", "is_warned"),
    [
        ("a over b", r"\frac{a}{b} + \beta", True),
        ("a by b", r"a \times b", True),
        (r"a \neq b", r"a \neq b", True),
        ("a\fb", r"a\fb", False),
        ("two lines", r"one\n\tand two", False),
        (r"\frac", r"\\frac", False),
    ],
)
async def test_a_lost_backslash_draws_a_warning(sim, text, written, is_warned):
    sim.respond = lambda call: f'{{"value": "{written}"}}'
    outcome = await extract(Job("tex", create_model("Tex", value=str)), text, **on(sim))
    assert [w["code"] for w in outcome.warnings] == ["control_character"] * is_warned


async def test_a_name_inside_a_longer_one_is_not_a_mention(sim):
    class Entity(BaseModel):
        name: Annotated[str, Grounded(), Field(validation_alias="said")]
        mentions: Annotated[int, Mentions()]

    sim.script([{"said": name} for name in ("Apple Inc.", "Apple", "Inc.")])
    outcome = await extract(Job("names", list[Entity]), "Apple Inc. is Apple", **on(sim))
    assert [entity.mentions for entity in outcome.record] == [1, 1, 1]
    assert {"path": "/1/name", "start": 14, "end": 19} in outcome.spans


@pytest.mark.parametrize("mask", [None, "email"])
async def test_each_chunk_of_a_table_has_the_header_and_knows_that_it_is_a_part(sim, mask):
    header = "| Item | Price |\n|---|--:|\n"
    rows = [f"| Thing no. {n} | {n}.50 |" for n in range(40)]
    sim.respond = lambda call: []
    job = Job("rows", list[str], chunk_size=200)
    await extract(job, header + "\n".join(rows), mask=mask, **on(sim))
    chunks = [call.document for call in sim.calls]
    assert all(chunk.startswith(header) and len(chunk) <= 200 for chunk in chunks)
    assert sorted(row for chunk in chunks for row in chunk.strip().splitlines()[2:]) == sorted(rows)
    assert all("one part of a longer text" in json.dumps(call.body) for call in sim.calls)


async def test_a_repeated_header_is_masked_too(sim):
    text = "| Item | ann@example.com |\n|---|--:|\n" + "| Thing | 1.50 |\n" * 40
    sim.respond = lambda call: []
    await extract(Job("rows", list[str], chunk_size=200), text, mask="email", **on(sim))
    assert len(sim.calls) > 1
    assert all(call.document.startswith("| Item | [EMAIL_1] |") for call in sim.calls)


class Item(BaseModel):
    name: str
    cents: Cents
    tax: int = Field(exclude=True)

    @computed_field
    def gross(self) -> int:
        return self.cents + self.tax


class Basket(Item):
    items: list[Item]


@pytest.mark.parametrize("way", ["record", "sheet"])
async def test_a_corrected_record_keeps_the_values_that_were_left_alone(sim, db_url, tmp_path, way):
    items = [{"name": "a", "cents": n, "tax": n} for n in (1, 2)]
    sim.script({"name": "old", "cents": 4, "tax": 7, "items": items})
    job, sheet = Job("basket", Basket), tmp_path / "sheet.jsonl"
    async with Pipeline(db_url) as pipeline:
        await pipeline.run(job, [("a", "A text.")], **on(sim))
        [stored] = await records(db_url, "basket")
        corrected = stored | {"name": "new", "items": stored["items"][1:]}
        if way == "record":
            await pipeline.resolve(job, "a", corrected)
        else:
            sheet.write_text(json.dumps({"id": "a"} | corrected))
            assert (await pipeline.resolve(job, from_=sheet)).rejected == []
    assert await records(db_url, "basket") == [corrected]
    [typed] = await records(db_url, job)
    assert (typed.cents, typed.tax, typed.items[0].tax) == (400, 7, 2)


async def test_a_copy_of_a_stored_record_is_not_transformed_again(sim, db_url):
    shout = Annotated[str, AfterValidator(lambda text: f"{text}!")]
    job = Job("shout", create_model("Shout", word=(shout, ...), n=(int, ...)))
    sim.script({"word": "a", "n": 1})
    async with Pipeline(db_url) as pipeline:
        await pipeline.run(job, [("a", "A text.")], **on(sim))
        await pipeline.resolve(job, "a", {"word": "a!", "n": 2})
        assert await records(db_url, "shout") == [{"word": "a!", "n": 2}]
        await pipeline.resolve(job, "a", {"word": "b", "n": 2})
        assert await records(db_url, "shout") == [{"word": "b!", "n": 2}]
