from datetime import UTC, date, datetime, time
from decimal import Decimal

import narwhals
import pandas
import polars
import pyarrow
import pytest
from pydantic import BaseModel

import pipeline
from pipeline import Job, Pipeline, UsageError
from tests.support.helpers import ECHO, on
from tests.support.simulator import Simulator

MAKERS = {"pandas": pandas.DataFrame, "polars": polars.DataFrame, "pyarrow": pyarrow.table}


class Order(BaseModel):
    count: int | None
    amount: Decimal
    serial: int
    paid: bool | None
    due: date
    at: datetime
    tags: list[str]
    sizes: dict[str, int]


ORDER = {"amount": "19.99", "due": "2026-03-01", "at": "2026-03-01T08:00:00+08:00"}
SIZES = {"a": {"S": 1}, "b": {"M": 2}}
ORDERS = {
    "a": ORDER | {"count": 2**53 + 1, "serial": 2**70, "paid": True, "tags": ["x", "y"]},
    "b": ORDER | {"count": None, "serial": 1, "paid": None, "tags": []},
}


@pytest.fixture
def db(tmp_path):
    return tmp_path / "pipeline.db"


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
@pytest.mark.parametrize("ids", [[7, 12], ["7", "12"], ["007", "x"], [7.0, 12.0]])
def test_records_join_to_the_frame_that_they_came_from(sim, db, make, ids):
    given = make({"id": ids, "review": ["Too slow.", "Works well."]})
    assert pipeline.run(ECHO, given, db=db, **on(sim)).succeeded == 2
    records = pipeline.frame(ECHO, db=db)
    assert type(records) is type(given)
    left, right = narwhals.from_native(given), narwhals.from_native(records).select("id", "said")
    assert left.schema["id"] == right.schema["id"]
    joined = left.join(right, on="id").sort("review")
    assert joined["said"].to_list() == ["Too slow.", "Works well."]


def test_an_id_keeps_its_name_its_width_and_its_place_in_an_index(sim, db):
    given = pandas.DataFrame({"ticket": [3, 4, 9], "text": ["a", "b", None]})
    given = given.astype({"ticket": "int32"}).set_index("ticket")
    summary = pipeline.run(ECHO, given, id_field="ticket", skip_empty=True, db=db, **on(sim))
    assert (summary.succeeded, summary.empty_rows) == (2, 1)
    records = pipeline.frame("echo", db=db)
    assert records["ticket"].dtype == "int32"
    assert given.join(records.set_index("ticket")["said"])["said"].tolist()[:2] == ["a", "b"]


def test_ids_stay_text_once_some_are_no_numbers(sim, db):
    pipeline.run(ECHO, polars.LazyFrame({"id": [7], "text": ["a"]}), db=db, **on(sim))
    pipeline.run(ECHO, [("007", "b")], db=db, **on(sim))
    assert pipeline.frame(ECHO, db=db)["id"].to_list() == ["7", "007"]


async def test_columns_are_typed_and_exact(db_url):
    given = [
        {"id": n, "text": text, "stars": "5", "on": "1 Feb 2026"} for n, text in enumerate("ab")
    ]
    answers = {text: order | {"sizes": SIZES[text]} for text, order in ORDERS.items()}
    with Simulator(respond=lambda call: answers[call.document]) as sim:
        async with Pipeline(db_url) as pipe:
            await pipe.run(Job("orders", Order), given, column="stars", date_field="on", **on(sim))
            frames = {name: await pipe.frame("orders", backend=name) for name in MAKERS}
    expected = {
        "id": 0,
        "count": 2**53 + 1,
        "amount": Decimal("19.99"),
        "serial": 2**70,
        "paid": True,
        "due": date(2026, 3, 1),
        "at": datetime(2026, 3, 1, tzinfo=UTC),
        "tags": ["x", "y"],
        "sizes": '{"S": 1}',
        "stars": 5,
        "document_date": date(2026, 2, 1),
        "text": "a",
    }
    assert frames["pyarrow"].sort_by("id").select(list(expected)).to_pylist()[0] == expected
    assert frames["polars"].sort("id").select(*expected).row(0, named=True) == expected
    first = frames["pandas"].set_index("id").loc[0]
    assert (first["count"], first["tags"], first["due"].day) == (2**53 + 1, ["x", "y"], 1)
    assert frames["pandas"]["amount"].sum() == Decimal("39.98")


async def test_a_job_without_records_gives_the_columns(db):
    async with Pipeline(db) as pipe:
        await pipe.enqueue(Job("orders", Order), polars.DataFrame({"id": [1], "text": ["a"]}))
        records = await pipe.frame("orders")
    assert (len(records), records.schema["id"], records.schema["due"]) == (
        0,
        polars.Int64,
        polars.Date,
    )


def test_a_mistyped_database_is_not_created(db):
    with pytest.raises(UsageError):
        pipeline.frame("echo", db=db)
    assert not db.exists()


class Payment(BaseModel):
    amount: Decimal
    on: date
    at: datetime


class Account(BaseModel):
    payments: list[Payment]
    opens: time
    seen: datetime


@pytest.mark.parametrize("backend", MAKERS)
def test_values_keep_their_types_inside_lists_and_no_zone_is_made_up(sim, db, backend):
    seen = {"a": "2026-03-01T08:00:00+08:00", "b": "2026-03-01T08:00:00"}
    paid = [{"amount": "0.10000000000000000001", "on": "2026-03-01", "at": seen["a"]}]
    sim.respond = lambda call: {"payments": paid, "opens": "10:30:00", "seen": seen[call.document]}
    pipeline.run(Job("account", Account), list(seen), db=db, **on(sim))
    rows = narwhals.from_native(pipeline.frame("account", db=db, backend=backend)).rows(named=True)
    assert rows[0]["payments"] == [Payment(**paid[0]).model_dump()]
    assert rows[0]["opens"] == time(10, 30)
    assert {row["text"]: row["seen"] for row in rows} == seen
