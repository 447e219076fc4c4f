import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import UsageError
from pipeline.intake.formats import json_files
from tests.sources.reading import documents, problems, read

ROWS = [
    {"id": "007", "text": 'a "]}, \\', "expected": {"tags": [1, None]}},
    {"id": 12, "text": "中\u2028文", "expected": {}},
]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
SAVED = {
    "lines": LINES,
    "crlf and blanks": LINES.replace("\n", "\r\n\r\n"),
    "utf-16": LINES.encode("utf-16"),
    "commas after rows": LINES.replace("\n", ",\n"),
    "key case": LINES.replace('"text"', '"Text"', 1).replace('"id"', '"ID"', 1),
    "array": json.dumps(ROWS),
    "indented array": json.dumps(ROWS, indent=2),
    "indented objects": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "envelope": json.dumps({"message": "ok", "data": ROWS}),
}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "in.json"


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_every_shape_gives_the_same_documents(file, content):
    rows = read(file, content)
    assert [(row.id, row.text) for row in rows] == [(str(row["id"]), row["text"]) for row in ROWS]
    assert [row.fields for row in rows] == [{"expected": row["expected"]} for row in ROWS]


@given(st.lists(st.text('a"\\[]{},\n').filter(str.strip), max_size=5), st.integers(1, 9))
def test_an_array_may_be_cut_anywhere(tmp_path, monkeypatch, texts, chunk_chars):
    monkeypatch.setattr(json_files, "_CHUNK_CHARS", chunk_chars)
    content = json.dumps([{"text": text} for text in texts], indent=1)
    rows = read(tmp_path / "in.json", content)
    assert [(row.number, row.text) for row in rows] == [
        (2 + 3 * at, text) for at, text in enumerate(texts)
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"id": "x", "text": "cut', "not valid JSON"),
        ('{"id": "x"}', "no text"),
        ("42", "no text"),
        ('{"id": "x", "text": ["a"]}', "not text"),
        ('{"id": "x", "text": "\\ud83d"}', "surrogate"),
        ('{"id": "\\u0000", "text": "a"}', "NUL"),
        ('{"id": 1e17, "text": "a"}', "digits"),
        (json.dumps({"id": "中" * 167, "text": "a"}), "500 bytes"),
        (json.dumps({"text": "中" * 34}), "--max-document-bytes"),
        (json.dumps({"text": "x" * 3_000_000}), "--max-document-bytes"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_first_line_costs_only_itself(file, line, cause):
    rows = read(file, line + '\n{"id": 2.0, "text": "b"}\n', max_document_bytes=100)
    assert cause in problems(rows)[1]
    assert documents(rows) == [("2", "b")]


def test_bad_items_of_an_array_cost_only_themselves(file):
    huge = json.dumps({"text": "x" * 2_000_000})
    content = f'[\n{{"text": oops}},\n{huge},\n{{"id": 1, "text": "a", "n": NaN}},\n"stray"\n]'
    rows = read(file, content, max_document_bytes=100)
    assert list(problems(rows)) == [2, 3, 5]
    assert rows[2].cells == {"id": 1, "text": "a", "n": None}


def test_a_comment_above_an_array_costs_only_itself(file):
    rows = read(file, "// Exported on Monday\n" + json.dumps(ROWS, indent=2))
    assert (list(problems(rows)), len(documents(rows))) == ([1], 2)


def test_an_array_of_strings_holds_texts(file):
    assert [row.text for row in read(file, '["a", "b"]')] == ["a", "b"]


@pytest.mark.parametrize("content", ['[{"text": "a"},\n{"text": "b', '["1", "a"]\n["2", "b"]\n'])
def test_a_file_that_is_not_one_whole_array_is_refused(file, content):
    with pytest.raises(UsageError, match=r"line \d is not valid JSON"):
        read(file, content)
