"""`--where` chooses the same documents in every command that takes it."""

import json
from datetime import date
from decimal import Decimal

import pytest
from pydantic import BaseModel

from pipeline import Job, UsageError
from pipeline.options import methods
from tests.support.helpers import on

BIG = 2**70
HOSTILE = "50% :of %(x)s $1 ?'\\"


class Entity(BaseModel):
    name: str
    type: str | None = None


class Note(BaseModel):
    all: str = "all"
    product: str | None = None
    count: int = 0
    share: float = 0
    price: Decimal = Decimal(0)
    urgent: bool = False
    day: date | None = None
    either: int | str = 0
    tags: list[str] = []
    entities: list[Entity] = []


NOTES = Job("notes", Note)
ANN, ACME = {"name": "Ann", "type": "person"}, {"name": "Acme", "type": "firm"}
DOCUMENTS = {
    "a": (
        {"product": "kettle", "count": BIG, "share": 0.1, "price": "19.90", "urgent": True},
        {"customer_id": 7, "product": "lamp", "shop": "Oslo", "vip": True},
    ),
    "b": (
        {"count": BIG + 1, "day": "2026-03-01", "tags": ["x", HOSTILE], "entities": [ANN, ACME]},
        {"Customer ID": " 7 ", "product": "kettle", "shop": "北京", "odd": "\x00\\u0000\ud800"},
    ),
    "c": (
        {"either": "7a", "tags": ["x"], "entities": [ANN | {"type": "firm"}, {"name": "Bo"}]},
        {"customer_id": 7.0, "account": {"Number": BIG, "mails": ["c@example.com"]}, "shop": ""},
    ),
    "d": (
        {"either": 7},
        {"customer_id": "007", "account": [{"number": BIG + 1}, {"number": 5}], "a.b": HOSTILE},
    ),
}
CASES = [
    ({"customer_id": 7}, "abc"),
    ({"customerId": "007"}, "d"),
    ({"shop": "北京"}, "b"),
    ({"shop": "oslo"}, ""),
    ({"shop": ""}, "cd"),
    ({"vip": True}, "a"),
    ({"account.number": BIG}, "c"),
    ({"account.number": 5}, "d"),
    ({"account.0.number": 5}, ""),
    ({"account.1.number": 5}, "d"),
    ({"account.mails": "c@example.com"}, "c"),
    ({"a.b": HOSTILE}, "d"),
    ({"row.product": "kettle"}, "b"),
    ({"record.product": "kettle"}, "a"),
    ({"record.product": ""}, "bcd"),
    ({"count": BIG + 1}, "b"),
    ({"count": "0.0"}, "cd"),
    ({"count": "many"}, ""),
    ({"share": "0.10"}, "a"),
    ({"price": 19.9}, "a"),
    ({"urgent": "TRUE"}, "a"),
    ({"urgent": False}, "bcd"),
    ({"day": "2026-03-01"}, "b"),
    ({"either": 7}, "d"),
    ({"either": "7a"}, "c"),
    ({"tags": HOSTILE}, "b"),
    ({"tags": ""}, "ad"),
    ({"entities": ""}, "ad"),
    ({"type": "firm"}, "bc"),
    ({"entities.name": "Ann", "type": "firm"}, "c"),
    ({"tags": "x", "type": "person", "customer_id": 7}, "b"),
    ({"id": "c"}, "c"),
    ({"model": "openai:sim", "job_version": NOTES.version}, "abcd"),
    ({"model": "other"}, ""),
]


@pytest.fixture
async def commands(pipe, sim, tmp_path):
    """Each command that takes `where`, as a function from it to the ids that were chosen."""
    sim.respond = lambda call: DOCUMENTS[call.document][0]
    rows = [{"id": id, "text": id, **row} for id, (_, row) in DOCUMENTS.items()]
    assert (await pipe.run(NOTES, rows, **on(sim))).succeeded == len(rows)

    async def export(where):
        await pipe.export(NOTES, where=where, output=(path := tmp_path / "out.jsonl"))
        return [json.loads(line)["id"] for line in path.read_text().splitlines()]

    async def top(where):
        groups = (await pipe.top(NOTES, "all", where=where)).groups
        return [id for group in groups for id in group.document_ids]

    async def forget(where):
        chosen = await pipe.forget(NOTES, where=where, dry_run=True, missing_ok=True)
        return chosen.ids.get("notes", [])

    async def backfill(where):
        edited = Job("notes", Note, instructions="Again.")
        await pipe.backfill(edited, where=where, keep=True)
        moved = [
            item.id async for item in pipe.records("notes") if item.job_version != NOTES.version
        ]
        await pipe.backfill(NOTES)
        return moved

    return {"backfill": backfill, "export": export, "top": top, "forget": forget}


async def test_every_command_chooses_the_same_documents(commands):
    models = [each for each in vars(methods).values() if hasattr(each, "model_fields")]
    models = [model for model in models if model.__module__ == methods.__name__]
    assert sum("where" in model.model_fields for model in models) == len(commands)
    for where, expected in CASES:
        for name, choose in commands.items():
            if name == "forget" and "" in where.values():
                with pytest.raises(UsageError, match="has no value"):
                    await choose(where)
            else:
                assert "".join(sorted(await choose(where))) == expected, (name, where)


async def test_a_name_with_two_meanings_or_none_is_refused(commands):
    for choose in commands.values():
        with pytest.raises(UsageError, match=r"write record\.product or row\.product"):
            await choose({"product": "kettle"})
        for name in ("custmer", "account.nmber", "record.shop", "row.urgent"):
            with pytest.raises(UsageError, match=f"no field or column '{name}'"):
                await choose({name: 7})


async def test_by_reads_names_as_where_does(commands, pipe):
    async def split(field, by):
        return (await pipe.top(NOTES, field, by=by)).groups[0].by

    assert await split("all", "row.product") == {"": 2, "kettle": 1, "lamp": 1}
    assert await split("all", "record.product") == {"": 3, "kettle": 1}
    assert await split("entities.name", "type") == {"firm": 1, "person": 1}
    assert await split("all", "model") == {"openai:sim": 4}
    with pytest.raises(UsageError, match="ambiguous"):
        await split("all", "product")


async def test_top_counts_only_the_items_that_match(commands, pipe):
    found = await pipe.top(NOTES, "entities.name", where={"type": "person"})
    assert [(group.name, group.documents) for group in found.groups] == [("Ann", 1)]
