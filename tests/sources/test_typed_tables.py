"""Parquet's times, and workbooks that repeat a text."""

import json
import subprocess
import sys
from datetime import datetime
from zipfile import ZipFile

import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter

from pipeline.errors import UsageError
from tests.sources.reading import read

WITHOUT_PANDAS = """
import json, pathlib, sys

class NoPandas:
    def find_spec(self, name, *_):
        if name == "pandas":
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, NoPandas())
from tests.sources.reading import read
print(json.dumps(read(pathlib.Path(sys.argv[1]))[0].fields))
"""


def test_times_that_python_cannot_hold_are_read_with_pandas_or_without(tmp_path):
    fine, far = 1_773_480_600_123_456_789, 253_402_300_800_000
    columns = {
        "text": ["Late."],
        "fine": pyarrow.array([fine], pyarrow.timestamp("ns", "+08:00")),
        "nested": pyarrow.array(
            [{"at": [fine]}], pyarrow.struct({"at": pyarrow.list_(pyarrow.timestamp("ns"))})
        ),
        "far": pyarrow.array([far], pyarrow.timestamp("ms")),
        "day": pyarrow.array([far // 86_400_000], pyarrow.date32()),
        "long": pyarrow.array([2**62], pyarrow.duration("s")),
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), path := tmp_path / "a.parquet")
    expected = {
        "fine": "2026-03-14T17:30:00.123456789+08:00",
        "nested": {"at": ["2026-03-14T09:30:00.123456789"]},
        "far": "10000-01-01T00:00:00.000",
        "day": "10000-01-01",
        "long": f"{2**62} s",
    }
    assert read(path)[0].fields == expected
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_PANDAS, path])
    assert json.loads(printed) == expected


def test_a_far_time_from_spark_does_not_wrap_round(tmp_path):
    table = pyarrow.table({"text": ["Late."], "until": [datetime(9999, 12, 31)]})
    pyarrow.parquet.write_table(table, tmp_path / "a.pq", use_deprecated_int96_timestamps=True)
    assert read(tmp_path / "a.pq")[0].fields == {"until": "9999-12-31T00:00:00"}


@pytest.mark.parametrize("cells", [10, 7000])
def test_a_workbook_is_refused_if_its_shared_text_would_fill_the_memory(tmp_path, cells):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["text", *["word " * 6000] * cells])
    if cells == 10:
        assert len(read(tmp_path / "a.xlsx")) == cells
    else:
        with pytest.raises(UsageError, match="repeats so much text"):
            read(tmp_path / "a.xlsx")


def test_so_is_an_open_document_that_repeats_a_row(tmp_path):
    with ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr(
            "content.xml",
            '<t:table xmlns:t="urn:oasis:names:tc:opendocument:xmlns:table:1.0">'
            '<t:table-row t:number-rows-repeated="9000">'
            '<t:table-cell t:number-columns-repeated="9">'
            f"<p>{'word ' * 1000}</p></t:table-cell></t:table-row></t:table>",
        )
    with pytest.raises(UsageError, match="repeats so much text"):
        read(tmp_path / "a.ods")
