"""Records join to the frame that they came from, whatever the type of its ids."""

from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import narwhals
import pandas
import polars
import pyarrow
import pytest

import pipeline
from tests.support.helpers import ECHO, on

UUIDS = [UUID(int=7), UUID(int=2**127)]
TIMES = [datetime(2026, 3, 1, 8), datetime(2026, 3, 1, 9, 0, 0, 5)]
VALUES = {
    "decimals": [Decimal("7.50"), Decimal("12.00")],
    "dates": [date(2026, 3, 1), date(2026, 3, 2)],
    "times": TIMES,
    "zoned times": [each.replace(tzinfo=UTC) for each in TIMES],
    "bytes": [b"a", b"b"],
    "huge": [7, 2**63 + 1],
}
IDS = {
    **{f"pandas {name}": pandas.Series(values) for name, values in VALUES.items()},
    **{f"polars {name}": polars.Series(values, strict=False) for name, values in VALUES.items()},
    "pandas uuids": pandas.Series(UUIDS),
    "pandas objects": pandas.Series([7, 12], dtype=object),
    "pandas huge objects": pandas.Series([7, 2**70], dtype=object),
    "pandas time objects": pandas.Series(VALUES["zoned times"], dtype=object),
    "pandas mixed": pandas.Series([7, "A-7"]),
    "pandas categories": pandas.Series([7, 12], dtype="category"),
    "pandas text categories": pandas.Series(["7", "12"], dtype="category"),
    "pandas uuid categories": pandas.Series(UUIDS, dtype="category"),
    "polars categories": polars.Series(["7", "12"], dtype=polars.Categorical),
    "pandas ordered": pandas.Series(pandas.Categorical(["b", "a"], ordered=True)),
    "arrow uuids": pyarrow.array([each.bytes for each in UUIDS], pyarrow.uuid()),
    "arrow categories": pyarrow.array([7, 12]).dictionary_encode(),
    "arrow large strings": pyarrow.array(["7", "12"], pyarrow.large_string()),
    "arrow nanoseconds": pyarrow.array([1, 2], pyarrow.timestamp("ns", "Asia/Shanghai")),
}
MAKERS = {"pandas": pandas.DataFrame, "polars": polars.DataFrame, "arrow": pyarrow.table}


@pytest.mark.parametrize("name", IDS)
def test_records_join_by_every_type_of_id(sim, tmp_path, name):
    given = MAKERS[name.split()[0]]({"id": IDS[name], "review": ["Too slow.", "Works well."]})
    assert pipeline.run(ECHO, given, db=tmp_path / "p.db", **on(sim)).succeeded == 2
    records = narwhals.from_native(pipeline.frame(ECHO, db=tmp_path / "p.db"))
    joined = narwhals.from_native(given).join(records.select("id", "said"), on="id")
    assert joined.sort("review")["said"].to_list() == ["Too slow.", "Works well."]


@pytest.mark.parametrize(
    "given",
    [
        pandas.DataFrame({"id": ["7", 12], "text": ["a", "b"]}),
        polars.DataFrame({"id": ["7", "12"], "text": ["a", "b"]}).cast(
            {"id": polars.Enum(["7", "12"])}
        ),
    ],
)
def test_ids_whose_type_cannot_be_made_from_text_are_announced(sim, tmp_path, caplog, given):
    pipeline.run(ECHO, given, db=tmp_path / "p.db", **on(sim))
    assert sorted(pipeline.frame(ECHO, db=tmp_path / "p.db")["id"]) == ["12", "7"]
    assert "convert its ids to text" in caplog.text
