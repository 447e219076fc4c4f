"""What review sites and survey tools export."""

import json
import re
import shlex
import zipfile

import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter

import pipeline
from pipeline.errors import UsageError
from pipeline.intake.objects import read_objects
from pipeline.intake.spool import Spool
from pipeline.options.sections import ReadOptions
from tests.sources.reading import documents, read
from tests.support.helpers import ECHO, on

A, B = "The queue was very long.", "It works well for me."
FEED = {
    "feed": {
        "link": [{"rel": "self"}],
        "entry": [
            {"id": {"label": id}, "content": {"label": text}, "im:rating": {"label": "4"}}
            for id, text in (("1", A), ("2", B))
        ],
    }
}
QUESTION = "What's one thing that you'd like to tell us about\nour $5 \"lunch\" offer?"
REFUSED = {
    "a flag named feedback.csv": f"rating,verified_reviews,feedback\n5,{A},1\n1,{B},0\n",
    "yes and no.csv": f"comment,words\nYes,{A}\nNo,{B}\n",
    "addresses.csv": f"article,story\nhttps://example.com/a,{A}\nhttps://example.com/b,{B}\n",
    "labels.csv": f"review,words\ngood,{A}\ngood,{B}\n",
    "codes.csv": f"review,words\nR1XK29A,{A}\nimg_2.jpg,{B}\n",
    "days in words.csv": f"Last review,words\n2 March 2024,{A}\nApr 3rd 2024,{B}\n",
    "a scale.csv": f"Overall feedback,Why?\nVery satisfied,{A}\nVery satisfied,{B}\n",
    "a Chinese scale.csv": f"总体评价,建议\n非常满意,{A}\n非常满意,{B}\n",
    "stars.csv": f"review,words\n5.0 out of 5 stars,{A}\n1.0 out of 5 stars,{B}\n",
    "an empty column.csv": f"Description,Satisfaction Comment\n{A},\n{B},\n",
    "a status.json": json.dumps({"message": "ok", "data": {"list": [{"body": A}, {"body": B}]}}),
    "a status on each page.jsonl": "\n".join(
        json.dumps({"message": "ok", "results": [{"text": text}]}) for text in (A, B)
    ),
    "a described feed.json": json.dumps(
        {"description": "All of our news", "by": [{"n": 1}], "items": [{"text": A}, {"text": B}]}
    ),
    "texts in lists.json": json.dumps(
        [{"token": f"t{len(t)}", "answers": [{"number": 4}, {"text": t}]} for t in (A, B)]
    ),
    "two texts.csv": f"review,comment\nFine,{A}\nBad,{B}\n",
    "equal names.csv": f"text,text\n{A},x\n{B},y\n",
    "no header.csv": f'"3","Mill","{A}"\n"2","Goal","{B}"\n',
    "one column.csv": f"{A}\n{B}\n",
    "a long name.csv": 'Respondent,"{}"\n1,{}\n2,{}\n'.format(QUESTION.replace('"', '""'), A, B),
    "a feed.json": json.dumps(FEED),
    "an indented feed.json": json.dumps(FEED, indent=2),
    "nested rows.json": json.dumps(FEED["feed"]["entry"]),
    "two lists.json": json.dumps({"users": [{"n": 1}], "data": [{"text": A}, {"text": B}]}),
    "a place.json": json.dumps({"id": "p", "reviews": [{"text": {"text": t}} for t in (A, B)]}),
}


def offered(error):
    """The flags of a refusal, as a shell would pass them on."""
    flags = re.findall(r"--([a-z-]+) ((?:'[^']*'|\\')+|\d+|none|lines)", str(error.value))
    options = {flag.replace("-", "_"): shlex.split(value)[0] for flag, value in flags}
    return options | ({"header_rows": 0} if "header_rows" in options else {})


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_gives_flags_that_work(tmp_path, name):
    with pytest.raises(UsageError) as error:
        read(tmp_path / name, REFUSED[name])
    assert [text for _, text in documents(read(tmp_path / name, **offered(error)))] == [A, B]


def test_a_first_row_that_ends_like_a_name_is_not_lost(tmp_path):
    with pytest.raises(UsageError, match="--header-rows 0 --text-field 2"):
        read(tmp_path / "in.csv", f"1,What a great review\n2,{A}\n3,{B}\n")


def test_a_plain_header_is_not_doubted(tmp_path):
    with pytest.raises(UsageError) as error:
        read(tmp_path / "in.csv", f"Respondent,Anything else?\n1,{A}\n")
    assert offered(error) == {"text_field": "Anything else?"}


def test_a_shared_id_is_refused(tmp_path):
    content = "id,text\n" + "".join(f"p1,review {n}\n" for n in range(6))
    with pytest.raises(UsageError, match="many texts share") as error:
        read(tmp_path / "in.csv", content)
    assert len(dict(documents(read(tmp_path / "in.csv", **offered(error))))) == 6


def test_few_words_are_no_reason_for_doubt(tmp_path):
    content = "product,comment\n" + "A long name of a product,\n" * 9 + "Another long name,10\n"
    assert [text for _, text in documents(read(tmp_path / "in.csv", content))] == ["10"]
    assert len(documents(read(tmp_path / "in.csv", "id,text\n1,1\n2,2\n"))) == 2


def test_only_an_id_that_tells_rows_apart_is_hinted_at(caplog):
    rows = [{"product_id": 1, "review_id": n, "text": "Good"} for n in range(3)]
    rows.append({"product_id": 1, "review_id": 3, "text": "Bad"})
    with caplog.at_level("INFO"), Spool() as spool:
        spool.add(read_objects(rows, ReadOptions()))
    (note,) = caplog.messages
    assert "--id-field 'review_id'" in note
    assert spool.documents == 4


@pytest.mark.parametrize(
    ("below", "options"),
    [
        ('Response ID,Comments\n"{""ImportId"":""_recordId""}","{""ImportId"":""QID1""}"', {}),
        ("Response ID,What should we improve?", {}),
        (",Open-Ended Response", {}),
        ("ID,Comments", {"header_rows": 2}),
    ],
)
def test_further_header_rows_are_no_documents(tmp_path, below, options):
    content = f"ResponseId,Q1\n{below}\nR_1,{A}\n"
    rows = read(tmp_path / "in.csv", content, id_field="ResponseId", text_field="Q1", **options)
    assert [(row.id, row.text) for row in rows] == [("R_1", A)]


def test_dotted_paths_serve_every_field_option(tmp_path):
    fields = {"id_field": "id.label", "text_field": "content.label", "column": "im:rating.label"}
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(FEED["feed"]["entry"]), tmp_path / "a.pq")
    pages = f"{json.dumps(FEED)}\n" * 2
    for rows in (
        read(tmp_path / "a.pq", **fields),
        read(tmp_path / "a.jsonl", pages, rows="feed.entry", **fields)[2:],
    ):
        assert documents(rows) == [("1", A), ("2", B)]
        assert rows[0].columns == {"im:rating.label": "4"}


def test_a_wrong_path_to_the_rows_is_corrected(tmp_path):
    with pytest.raises(UsageError, match=r"--rows 'feed.entry'.*--id-field 'id.label'"):
        read(tmp_path / "in.json", json.dumps(FEED), rows="feed.entries")


def test_rows_is_the_input_by_name_and_the_path_beside_an_input(tmp_path, sim):
    (tmp_path / "in.json").write_text(json.dumps({"a": {"b": [A, B]}}))
    options = {"db": tmp_path / "pipeline.db", **on(sim)}
    assert pipeline.run(ECHO, tmp_path / "in.json", rows="a.b", **options).succeeded == 2
    assert pipeline.run(ECHO, rows=["x"], **options).succeeded == 1


def test_empty_rows_are_bad_unless_they_are_skipped(tmp_path, sim, caplog):
    file, output = tmp_path / "in.csv", tmp_path / "out.jsonl"
    file.write_text(f"Star Rating,Review Text\n5,\n2,{A}\n4, \n", "utf-16")
    options = {"db": tmp_path / "pipeline.db", "output": output, **on(sim)}
    assert pipeline.run(ECHO, file, **options).bad_rows == 2
    assert "add --skip-empty" in caplog.text
    summary = pipeline.run(ECHO, file, skip_empty=True, **options)
    assert (summary.documents, summary.bad_rows, summary.empty_rows) == (1, 0, 2)
    assert [json.loads(line)["said"] for line in output.read_text().splitlines()] == [None, A, None]


def test_values_among_the_text_columns_draw_a_hint(tmp_path, caplog):
    read(tmp_path / "in.csv", f"title,body\n{A},{B}\n", text_field=("title", "body"))
    assert not caplog.text
    read(tmp_path / "in.csv", "sku,stars,body\nA-1,5,\n", text_field=("sku", "stars", "body"))
    assert "--context-field 'sku' --context-field 'stars' instead" in caplog.text


def test_a_readme_does_not_hide_the_data(tmp_path):
    (tmp_path / "README.txt").write_text("About this data.")
    (tmp_path / "news.jsonl").write_text('{"id": 1, "text": "a"}')
    assert (
        documents(read(tmp_path)) == documents(read(tmp_path, input_format="json")) == [("1", "a")]
    )
    (tmp_path / "notes.txt").write_text("More about it.")
    assert documents(read(tmp_path)) == [("notes.txt", "More about it."), ("1", "a")]


def test_a_far_stray_cell_is_refused_but_a_far_format_is_not(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        for title, far in (("Stray", "x"), ("Formatted", None)):
            sheet = book.add_worksheet(title)
            sheet.write_column(0, 0, ["text", A])
            sheet.write(20_000, 200, far, book.add_format({"bold": True}))
    with pytest.raises(UsageError, match="row 20,001 and column GS: delete the stray"):
        read(tmp_path / "in.xlsx", sheet="Stray")
    assert [row.text for row in read(tmp_path / "in.xlsx", sheet="Formatted")] == [A]


@pytest.mark.parametrize(
    "rows",
    [
        {"a": {"text": A}, "b": {"text": B}, "c": {"text": A}},
        {"id": {"0": 1, "1": 2}, "text": {"0": A, "1": B}},
    ],
)
def test_rows_under_keys_are_not_offered_as_one_document(tmp_path, rows):
    with pytest.raises(UsageError, match="as an array"):
        read(tmp_path / "a.json", json.dumps(rows))


def test_short_reviews_beside_a_long_product_name_are_still_the_text(tmp_path):
    rows = read(tmp_path / "a.csv", f"product,review\n{A},Love it\n{A},Love it\n{A},Not bad\n")
    assert [row.text for row in rows] == ["Love it", "Love it", "Not bad"]


def write_ods(path, last_cell):
    """As LibreOffice writes it: a run of equal rows or cells is one element with a count."""
    word = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    gap = '<table:table-cell table:number-columns-repeated="200"/>'
    rows = [(1, word.format("text")), (1, word.format(A)), (20_000, gap)]
    rows.append((1, gap + (word.format(last_cell) if last_cell else "")))
    table = "".join(
        f'<table:table-row table:number-rows-repeated="{count}">{cells}</table:table-row>'
        for count, cells in rows
    )
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{table}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return path


def test_a_far_stray_cell_in_an_open_document_is_refused(tmp_path):
    assert [row.text for row in read(write_ods(tmp_path / "a.ods", None))] == [A]
    with pytest.raises(UsageError, match="row 20,003 and column 201"):
        read(write_ods(tmp_path / "b.ods", "x"))
