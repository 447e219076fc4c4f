"""Exports as a warehouse wants them: typed, with the views' columns, and perhaps with no text."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from pydantic import BaseModel

from pipeline import Job, Pipeline
from tests.support.helpers import ECHO, on

parquet = pytest.importorskip("pyarrow.parquet")


class Charge(BaseModel):
    day: date
    amount: Decimal


class Tree(BaseModel):
    branches: list["Tree"]


class Bill(BaseModel):
    due: date | None
    sent: datetime | None
    tags: list[str] | None
    charges: list[Charge]
    totals: dict[str, int]
    tree: Tree | None


FULL = {
    "due": "2026-03-01",
    "sent": "2026-03-01T08:00:00+08:00",
    "tags": ["a", "中"],
    "charges": [{"day": "2026-02-01", "amount": "4.25"}],
    "totals": {"a": 1},
    "tree": {"branches": [{"branches": []}]},
}
EMPTY = dict.fromkeys(FULL) | {"charges": [], "totals": {}}


async def test_dates_and_lists_are_real_and_every_file_has_one_schema(sim, tmp_path):
    sim.respond = lambda call: FULL if call.document == "full" else EMPTY
    rows = [{"id": id, "text": id, "stars": "5", "on": "2 March 2026"} for id in ("full", "empty")]
    async with Pipeline(tmp_path / "db") as pipe:
        await pipe.run(Job("bill", Bill), rows, column="stars", date_field="on", **on(sim))
        for name, after in (("all", 0), ("none", 2)):
            await pipe.export("bill", output=tmp_path / f"{name}.parquet", after=after)
    table, none = (parquet.read_table(tmp_path / f"{name}.parquet") for name in ("all", "none"))
    empty, full = table.sort_by("id").to_pylist()
    assert (full["due"], full["sent"]) == (date(2026, 3, 1), datetime(2026, 3, 1, tzinfo=UTC))
    assert (full["tags"], empty["tags"], empty["charges"]) == (["a", "中"], None, [])
    assert full["charges"] == [{"day": date(2026, 2, 1), "amount": Decimal("4.25")}]
    assert (full["totals"], full["tree"]) == ('{"a": 1}', {"branches": ['{"branches": []}']})
    assert (full["stars"], full["document_date"]) == (5, date(2026, 3, 2))
    assert full["extracted_at"].tzinfo
    assert none.schema.equals(table.drop_columns("on").schema)


@pytest.mark.parametrize("format", ["jsonl", "csv", "parquet", "table"])
async def test_the_text_can_be_left_out_and_the_date_is_there(sim, tmp_path, format):
    sim.respond, path = lambda call: {"said": "fine"}, tmp_path / "out"
    async with Pipeline(tmp_path / "db") as pipe:
        row = {"id": "a", "text": "secret", "on": "2 March 2026"}
        await pipe.run(ECHO, [row], date_field="on", **on(sim))
        await pipe.export("echo", output=path, format=format, no_text=True)
    is_binary = format == "parquet"
    written = (
        json.dumps(parquet.read_table(path).to_pylist(), default=str)
        if is_binary
        else path.read_text()
    )
    assert "fine" in written
    assert "secret" not in written
    assert "2026-03-02" in written or format == "table"
