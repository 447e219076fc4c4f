import csv
import json
import os
from pathlib import Path

import pytest
from python_calamine import CalamineWorkbook

from pipeline.errors import UsageError
from pipeline.exports import xlsx_writer
from pipeline.exports.layout import Column
from pipeline.exports.writers import FORMATS, format_of, open_table
from pipeline.paths import check_writable
from tests.sources.reading import documents, read


def write(path, rows, **types):
    columns = [Column(name, kind) for name, kind in types.items()]
    with open_table(path, format_of(path, None), columns) as write_row:
        for row in rows:
            write_row(row)
    return path


def sheets(path):
    book = CalamineWorkbook.from_path(path)
    return [book.get_sheet_by_name(name).to_python() for name in book.sheet_names]


@pytest.fixture(params=FORMATS)
def path(request, tmp_path):
    if request.param == "parquet":
        pytest.importorskip("pyarrow")
    return tmp_path / f"out.{request.param}"


def test_an_export_reads_back_as_an_input(path):
    rows = [("007", 'a, "b"\n中文😀'), ("8", "bell\x07 _x0041_\u2028"), ("9", "<r>a & b</r>")]
    assert documents(read(write(path, rows, id="text", text="text"))) == rows


def test_a_lone_surrogate_does_not_stop_an_export(path):
    (row,) = read(write(path, [("a", "\ud83d")], text="text", note="any"))
    assert row.fields["note"] in ("\ud83d", "\\ud83d")


def test_a_failed_export_leaves_the_old_file(path):
    def rows():
        yield ["a"]
        raise KeyboardInterrupt

    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write(path, rows(), text="text")
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


def test_an_empty_export_has_no_rows(path):
    assert read(write(path, [], id="text", text="text")) == []


@pytest.mark.skipif(os.name == "nt", reason="needs links and modes")
def test_replacing_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "out.jsonl"
    target.touch(0o600)
    link.symlink_to(target)
    write(link, [[1]], n="any")
    assert json.loads(target.read_text()) == {"n": 1}
    assert target.stat().st_mode & 0o777 == 0o600


def test_standard_output_takes_utf8(capfdbinary):
    write(None, [["中", {"a": None}]], text="text", record="json")
    assert capfdbinary.readouterr().out.decode() == '{"text": "中", "record": {"a": null}}\n'


def test_csv_guards_formulas_but_not_numbers(tmp_path):
    values = ["=1+1", "+49 30", "@a", "-a", "-5", -5, None, True, ["中"]]
    path = write(tmp_path / "out.csv", [("-1", value) for value in values], a="text", b="any")
    assert path.read_bytes().startswith(b"\xef\xbb\xbfa,b\r\n'-1,")
    cells = [row[1] for row in csv.reader(path.read_text("utf-8").splitlines()[1:])]
    assert cells == ["'=1+1", "'+49 30", "'@a", "'-a", "-5", "-5", "", "true", '["中"]']


def test_xlsx_keeps_text_as_text(tmp_path):
    path = write(tmp_path / "out.xlsx", [["=1+1"], ["007"], [-5], [10**17 + 1], [True]], a="any")
    assert sheets(path) == [[["a"], ["=1+1"], ["007"], [-5], ["100000000000000001"], [True]]]


def test_xlsx_says_when_it_meets_a_limit(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(xlsx_writer, "MAX_ROWS", 3)
    first, second = sheets(write(tmp_path / "out.xlsx", [[1], [2], ["😀" * 20_000]], a="any"))
    assert (first, second[0]) == ([["a"], [1], [2]], ["a"])
    assert second[1][0].endswith(xlsx_writer.CUT_MARK)
    assert len(second[1][0].encode("utf-16-le")) <= 2 * xlsx_writer.MAX_CELL_UNITS
    assert "go on in Sheet2" in caplog.text
    assert "too long for Excel" in caplog.text


def test_parquet_is_typed_and_a_misfit_is_null(tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    types = {kind: kind for kind in ("text", "integer", "number", "boolean", "json", "any")}
    rows = [("a", 2.0, 1, True, ["x"], 5), (1, 2.5, True, "yes", None, "b")]
    table = parquet.read_table(write(tmp_path / "out.parquet", rows, **types))
    assert list(map(str, table.schema.types[:4])) == ["string", "int64", "double", "bool"]
    assert [list(row.values()) for row in table.to_pylist()] == [
        ["a", 2, 1.0, True, '["x"]', "5"],
        [None, None, None, None, None, "b"],
    ]


def test_the_format_is_named_or_implied(tmp_path):
    assert format_of(None, None) == "jsonl"
    assert format_of(tmp_path / "a.XLSX", None) == "xlsx"
    assert format_of(tmp_path / "a.txt", "csv") == "csv"
    with pytest.raises(UsageError, match="--format"):
        format_of(tmp_path / "a.txt", None)


def test_an_unwritable_path_is_found_early(tmp_path):
    with pytest.raises(UsageError, match="does not exist"):
        check_writable(tmp_path / "missing" / "a.csv")
    with pytest.raises(UsageError, match="is a folder"):
        check_writable(tmp_path)


@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_a_terminal_gets_no_character_that_could_steer_it(format):
    reader, terminal = os.openpty()
    with open_table(Path(os.ttyname(terminal)), format, [Column("text", "text")]) as write_row:
        write_row(["a\x1b[2Jb\x9b2Jc\u202ed"])
    shown = b""
    while b"d" not in shown.rpartition(b"c")[2]:
        shown += os.read(reader, 1000)
    os.close(reader), os.close(terminal)
    assert r"a\u001b[2Jb\u009b2Jc\u202ed" in shown.decode()
