import csv
import gzip
import io
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import UsageError
from pipeline.extraction.hashing import text_hash
from tests.sources.reading import documents, problems, read

CLEAN = 'id,text,stars\n007,"Good, really",5\n2,"A ""café""",4\n3,Slow,1\n'
EXPECTED = [("007", "Good, really"), ("2", 'A "café"'), ("3", "Slow")]
SEMICOLONS = 'id;text;stars\n007;Good, really;5\n2;"A ""café""";4\n3;Slow;1\n'
SAVED = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("windows-1252"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "semicolons": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "bars": SEMICOLONS.replace(";", "|"),
    "sep line": "sep=;\n" + SEMICOLONS,
    "title": "Reviews\n\n" + CLEAN,
    "title with another delimiter": "Reviews, March\n" + SEMICOLONS,
    "metadata": "Description,All reviews,\nReport ID,42,\n,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,\n  \n"),
    "header style": CLEAN.replace("id,text", " ID , Text "),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "padded": 'id, text, stars\n007, "Good, really", 5\n2, "A ""café""" , 4\n3 , Slow, 1\n',
    "joined files": CLEAN.replace("3,", "id,text,stars\n3,"),
}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "in.csv"


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_every_way_of_saving_gives_the_same_documents(file, content):
    rows = read(file, content)
    assert [(row.id, row.text) for row in rows] == EXPECTED
    assert [row.fields for row in rows] == [{"stars": stars} for stars in "541"]


@given(
    texts=st.lists(st.text('ab ,;\t"\r\n|é中').filter(str.strip), min_size=1, max_size=6),
    delimiter=st.sampled_from(",;\t"),
)
def test_reads_back_what_a_csv_writer_wrote(tmp_path, texts, delimiter):
    expected = [(str(number), text) for number, text in enumerate(texts)]
    content = io.StringIO()
    csv.writer(content, delimiter=delimiter).writerows([("id", "text"), *expected])
    assert documents(read(tmp_path / "in.csv", content.getvalue(), quoting="csv")) == expected


@pytest.mark.parametrize("header", ["text", "Review", "Customer feedback"])
def test_one_column_keeps_its_commas(file, header):
    texts = ["Great content, thanks", "nice review, no", "a;b", "Fine, I think"]
    assert [row.text for row in read(file, "\n".join([header, *texts]))] == texts


@pytest.mark.parametrize(
    "content",
    [
        "author,blurb\nann,great review\nbob,meh\n",
        "kind,blurb\ncomment,good\ncomment,bad\n",
        "n,kind,blurb\n1,comment,good\n2,post,bad\n",
        "Customer reviews\nauthor,blurb\nann,good\nbob,bad\n",
    ],
)
def test_neither_data_nor_a_title_is_taken_for_the_header(file, content):
    with pytest.raises(UsageError, match=r"'blurb' with --text-field"):
        read(file, content)
    assert len(read(file, text_field=("blurb",))) == 2


@pytest.mark.parametrize("name", ["Body", "review_text", "ReviewText", "评论内容", "User Comment"])
def test_usual_text_columns_are_found_and_announced(file, name, caplog):
    caplog.set_level("INFO")
    (row,) = read(file, f"Order ID,{name},has_comment\n7,hello,yes\n")
    assert (row.id, row.text) == (text_hash("hello"), "hello")
    assert f"the text is {name!r}" in caplog.text
    assert "--id-field 'Order ID'" in caplog.text


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ("id,review,comment", {}, "several columns.*--text-field"),
        ("id,text,text", {}, "2 columns named 'text'"),
        ("id,text,x", {"id_field": "key"}, "no column 'key': give --id-field"),
    ],
)
def test_unclear_columns_name_the_flag(file, header, options, message):
    with pytest.raises(UsageError, match=message):
        read(file, f"{header}\n1,a,b\n", **options)


def test_several_text_fields_are_labelled(file):
    content = "id,Subject,Body,x\n1,Hi,Help,y\n2,,Only,z\n"
    rows = read(file, content, text_field=("subject", "body"), id_prefix="{file}-")
    assert documents(rows) == [("in-1", "Subject: Hi\n\nBody: Help"), ("in-2", "Body: Only")]
    assert rows[0].fields == {"x": "y"}


def test_no_column_hides_another(file):
    (row,) = read(file, ",id,text,tag,tag\n0,1,a,b,c\n")
    assert row.fields == {"column_1": "0", "tag": "b", "tag_2": "c"}


def test_bad_rows_name_their_line_and_the_rest_go_on(file):
    rows = read(file, 'id,text\n1,"a\nb"\n2,\n3,c,d\n4,"open\n5,e\n6,"f"\n7,"Good" it is\n8,\0\n')
    assert documents(rows) == [("1", "a\nb"), ("5", "e"), ("6", "f"), ("7", '"Good" it is')]
    causes = {4: "no text", 5: "3 cells", 6: "quote", 10: "NUL"}
    assert problems(rows).keys() == causes.keys()
    assert all(causes[line] in problem for line, problem in problems(rows).items())
    assert rows[1].where == f"{file} line 4"


def test_a_long_cell_is_read_whole(file):
    text = "word, " * 100_000
    assert documents(read(file, f'id,text\n1,"{text}"\n')) == [("1", text)]


def test_a_huge_row_is_refused_without_being_held(file):
    file.write_text('id,text\n1,"' + ("x" * 10_000_000 + "\n") * 3 + '"\n2,small\n')
    tracemalloc.start()
    rows = read(file, max_document_bytes=1000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert "--max-document-bytes" in problems(rows)[2]
    assert "to line 5" in problems(rows)[2]
    assert (rows[1].number, rows[1].text) == (6, "small")
    assert peak < 10_000_000


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("味道不错，就是送餐速度慢", "gb18030"),
        ("很好", "gb18030"),
        ("Очень хороший товар", "cp1251"),
        ("Obsługa była miła", "cp1250"),
        ("สินค้ามาถึงช้าและกล่องขาด", "cp874"),
        ("とても良い商品でした", "iso2022_jp"),
        ("It cost £5", "windows-1252"),
        ("服务态度很好😀", "gb18030"),
        ("とても良い商品でした", "shift_jis"),
        ("服務態度很好，下次還會再來", "big5"),
        ("정말 좋은 제품입니다", "euc-kr"),
        ("Größe und Qualität", "windows-1252"),
        ("A informação não é “boa” – 5 €", "windows-1252"),
        ("It’s fine", "windows-1252"),
    ],
)
def test_legacy_encodings_are_told_apart_however_late_they_show(file, text, encoding):
    content = "id,text\n" + f"1,{'plain ' * 1000}\n" * 100 + f"2,{text}\n"
    assert read(file, content.encode(encoding))[-1].text == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("façade 20°C", "windows-1252"),
        ("Le café était fermé", "mac-roman"),
    ],
)
def test_other_encodings_are_given_and_a_guess_is_printed(file, text, encoding, caplog):
    caplog.set_level("INFO")
    read(file, f"id,text\n1,{text}\n".encode(encoding))
    assert "if that is wrong, give --encoding" in caplog.text
    assert documents(read(file, encoding=encoding)) == [("1", text)]


@pytest.mark.parametrize(
    ("saved", "given"), [("utf-8-sig", "gb18030"), ("utf-16", "utf-8"), ("utf-16-be", "utf-16")]
)
def test_the_file_knows_its_byte_order_best(file, saved, given):
    assert documents(read(file, CLEAN.encode(saved), encoding=given)) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32", "gb18030"])
def test_a_long_text_is_recognised_wherever_the_sample_ends(tmp_path, encoding):
    for lead in ("", "a", "ab", "BM "):
        text = lead + "味道不错，就是送餐速度慢。" * 2000
        assert read(tmp_path / "a.md", text.encode(encoding))[0].text == text


@pytest.mark.parametrize(
    ("sound_rows", "options"), [(100, {}), (1, {}), (1, {"encoding": "utf-8"})]
)
def test_a_damaged_byte_spoils_only_its_row(file, sound_rows, options):
    content = ("id,text\n" + "1,味道不错\n" * sound_rows).encode() + b"2,a\xffb\n3,c\n"
    rows = read(file, content, **options)
    assert documents(rows) == [("1", "味道不错")] * sound_rows + [("3", "c")]
    assert "--encoding" in problems(rows)[sound_rows + 2]


@pytest.mark.parametrize("delimiter", "\t,;|")
def test_stray_quotes_never_swallow_rows(file, delimiter):
    texts = ['"Never again', "It broke", 'Only 15"', "Fine"]
    content = f"id{delimiter}text\n" + "".join(f"T{n}{delimiter}{t}\n" for n, t in enumerate(texts))
    with pytest.raises(UsageError, match=r"line 2 opens a quote.*line 4: add --quoting none"):
        read(file, content)
    assert [row.text for row in read(file, quoting="none")] == texts
    assert len(read(file, quoting="csv")) == 2


@pytest.mark.parametrize("delimiter", ",;")
def test_stray_quotes_swallow_no_rows_that_start_with_words(file, delimiter):
    content = 'name,text\nAnn,"Never again\nBo,It broke\nCy,Only 15"\nDi,Fine\n'
    with pytest.raises(UsageError, match="--quoting none"):
        read(file, content.replace(",", delimiter))


def test_a_cell_of_several_lines_with_commas_is_one_cell(file):
    assert documents(read(file, 'id,text\n1,"Hi,\nwell, no"\n')) == [("1", "Hi,\nwell, no")]


def amounts(file, written, delimiter=";", **options):
    rows = [("id", "text", "amount"), *((n, "Late", each) for n, each in enumerate(written))]
    content = io.StringIO()
    csv.writer(content, delimiter=delimiter).writerows(rows)
    found = read(file, content.getvalue(), column="amount", **options)
    return [row.columns["amount"] for row in found]


@pytest.mark.parametrize(
    ("written", "mark", "numbers"),
    [
        (["1.200", "35"], "comma", ["1200", "35"]),
        (["1.200", "35"], "point", ["1.200", "35"]),
        (["4,5", "-1.234.567,25", "1 200,5", ""], "comma", ["4.5", "-1234567.25", "1200.5", None]),
        (["1,200", "12,34,567.5"], "point", ["1200", "1234567.5"]),
        (["7"] * 100 + ["4,5"], "comma", ["7"] * 100 + ["4.5"]),
    ],
)
def test_a_number_with_two_readings_needs_its_decimal_mark(file, written, mark, numbers):
    with pytest.raises(UsageError, match=r"'amount'.*--decimal-mark"):
        amounts(file, written)
    assert amounts(file, written, decimal_mark=mark) == numbers


@pytest.mark.parametrize(
    ("written", "delimiter"),
    [(["1.200", "4.5"], ";"), (["1.200", "35"], ","), (["1,2", "red"], ";"), (["0.125"], "\t")],
)
def test_other_columns_need_no_decimal_mark(file, written, delimiter):
    assert amounts(file, written, delimiter) == written


def test_a_decimal_mark_changes_neither_the_context_nor_a_code(file):
    content = "text;stars;ip\nLate;4,5;192.168.100.200\n"
    (row,) = read(file, content, context_field="stars", column="ip", decimal_mark="comma")
    assert row.context == {"stars": "4,5"}
    assert row.columns == {"stars": "4.5", "ip": "192.168.100.200"}


def test_a_number_in_full_width_digits_is_a_number_in_the_views(file):
    content = "text,stars,room\nLate,－４．５,１２号\n"
    (row,) = read(file, content, context_field="stars", column="room")
    assert row.context == {"stars": "－４．５"}
    assert row.columns == {"stars": "-4.5", "room": "１２号"}
