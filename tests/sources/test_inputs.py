import datetime
import gzip
import io
import subprocess
import sys
from collections import namedtuple
from decimal import Decimal

import pytest
import xlsxwriter

from pipeline.errors import UsageError
from pipeline.extraction.hashing import text_hash
from pipeline.intake.inputs import read_inputs
from pipeline.intake.objects import read_objects
from pipeline.options.sections import ReadOptions
from tests.sources.reading import documents, read


def read_stdin(monkeypatch, content, **options):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    return list(read_inputs(["-"], ReadOptions(**options)))


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(rows, 2):
                sheet.write_row(number, 1, row)
    return path


def test_all_paths_are_checked_before_any_is_read(tmp_path):
    (tmp_path / "a.csv").write_text("text\na\n")
    with pytest.raises(UsageError, match=r"b\.csv does not exist"):
        read_inputs([tmp_path / "a.csv", tmp_path / "b.csv"], ReadOptions())


@pytest.mark.parametrize(
    "content",
    [b"text\nhi\n", b'{"text": "hi"}\n', b"hi\n", gzip.compress(b"n;body\n1;hi\n", mtime=0)],
)
def test_the_format_of_standard_input_is_found(monkeypatch, content):
    assert documents(read_stdin(monkeypatch, content)) == [(text_hash("hi"), "hi")]


def test_plain_lines_need_their_format_named(monkeypatch):
    with pytest.raises(UsageError, match="--input-format"):
        read_stdin(monkeypatch, b"one\ntwo\n")
    rows = read_stdin(monkeypatch, b"one\n\ntwo\n", input_format="lines")
    assert [(row.number, row.text) for row in rows] == [(1, "one"), (3, "two")]


def test_a_txt_file_is_one_document_unless_it_is_a_table(tmp_path):
    file = tmp_path / "a.txt"
    assert documents(read(file, "Review\r\nGood, really\r\n\r\n")) == [
        ("a.txt", "Review\nGood, really")
    ]
    assert documents(read(file, "id\ttext\r\n1\ta\r\n".encode("utf-16"))) == [("1", "a")]


def test_a_folder_gives_a_document_for_each_text_file(tmp_path, caplog):
    (tmp_path / "sub").mkdir()
    files = {"b.txt": "b", "sub/a.md": "a", ".hidden.txt": "h", "out.png": "x", "c.txt": ""}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    (tmp_path / "d.txt").write_bytes(gzip.compress(b"cut short")[:-9])
    rows = read(tmp_path)
    assert documents(rows) == [("b.txt", "b"), ("sub/a.md", "a")]
    assert [row.where for row in rows if row.problem] == [
        str(tmp_path / name) for name in ("c.txt", "d.txt")
    ]
    assert "out.png" in caplog.text


def test_whatever_may_hold_documents_is_read_or_is_a_bad_row(tmp_path):
    (folder := tmp_path / "in").mkdir()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "far.txt").write_text("far")
    for name, target in {"linked": elsewhere, "loop": folder, "up": tmp_path}.items():
        (folder / name).symlink_to(target)
    files = {"t.csv": "id,text,shop\n1,a,north", "n.txt": "note", "prices.csv": "a,b\n1,2"}
    for name, content in (files | dict.fromkeys(["w.docx", "p.jpg", "README.md"], "x")).items():
        (folder / name).write_text(content)
    rows = read(folder, column="shop")
    assert documents(rows) == [("n.txt", "note"), ("linked/far.txt", "far"), ("1", "a")]
    bad = [str(folder / name) for name in ("prices.csv", "w.docx")]
    assert [row.where for row in rows if row.problem] == bad


def test_a_folder_without_text_files_gives_its_tables(tmp_path):
    (tmp_path / "jan.csv").write_text("id,text\n1,a\n")
    (tmp_path / "feb.jsonl.gz").write_bytes(gzip.compress(b'{"id": 1, "text": "b"}'))
    assert documents(read(tmp_path, id_prefix="{file}/")) == [("feb/1", "b"), ("jan/1", "a")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(b"text\na\n", mtime=0)[:-9], "cannot be read"),
        (b"PK\x03\x04 cut short", "as a workbook"),
        (b"\x89PNG", "convert it to text"),
        (b"SQLite format 3\0", "--source"),
    ],
)
def test_an_unreadable_file_says_why(tmp_path, content, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path / "in.csv", content)


def test_a_workbook_keeps_its_ids_and_row_numbers(tmp_path):
    day = datetime.date(2024, 1, 2)
    table = [["Reviews"], ["ID", "内容", "day"], [12, "a", day], [], ["007", 5], [1e17, "c"]]
    rows = read(workbook(tmp_path / "in.xlsx", Notes=[["Made by Ann"]], Data=table, Blank=[]))
    assert documents(rows) == [("12", "a"), ("007", "5")]
    assert [row.fields for row in rows[:2]] == [{"day": "2024-01-02"}, {"day": None}]
    assert [row.number for row in rows] == [5, 7, 8]
    assert "store ids as text" in rows[2].problem


def test_two_likely_sheets_need_a_choice(tmp_path):
    file = workbook(tmp_path / "in.xlsx", Jan=[["text"], ["a"]], Feb=[["text"], ["b"]])
    for options in ({}, {"sheet": "Mar"}):
        with pytest.raises(UsageError, match=r"(?=.*--sheet).*'Jan', 'Feb'"):
            read(file, **options)
    assert [row.text for row in read(file, sheet="feb")] == ["b"]


def test_python_rows_may_be_texts_pairs_or_mappings():
    review = namedtuple("review", "body id")
    given = ["a", (7, "b"), {"id": "x", "body": "c"}, review("d", 8), {"body": "e"}, None]
    rows = list(read_objects(given, ReadOptions()))
    ids = [text_hash("a"), "7", "x", "8", text_hash("e")]
    assert documents(rows) == list(zip(ids, "abcde", strict=True))
    assert rows[-1].where == "input row 6"
    assert rows[-1].problem


def test_python_values_become_json():
    values = [Decimal("1.50"), Decimal("0.1234567890123456789012"), float("nan"), b"\xff", {1: 2}]
    (row,) = read_objects([{"text": "a", "values": values}], ReadOptions())
    expected = [1.5, "0.1234567890123456789012", None, {"base64": "/w=="}, {"1": 2}]
    assert row.fields == {"values": expected}


@pytest.mark.parametrize("rows", ["some text", {"text": "a"}])
def test_one_row_is_not_taken_for_many(rows):
    with pytest.raises(UsageError, match="give a list"):
        read_objects(rows, ReadOptions())


@pytest.mark.parametrize(
    "option",
    [{"encoding": "x"}, {"delimiter": ";;"}, {"input_format": "x"}, {"max_document_bytes": 0}],
)
def test_a_wrong_option_names_its_flag(option):
    with pytest.raises(UsageError, match="--" + next(iter(option)).replace("_", "-")):
        ReadOptions(**option)


def test_heavy_libraries_load_only_when_used():
    script = "import sys, pipeline.intake.inputs, pipeline.exports.writers; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {
        "chardet",
        "trafilatura",
        "pypdfium2",
        "narwhals",
        "python_calamine",
        "xlsxwriter",
        "pyarrow",
    } & set(loaded)
