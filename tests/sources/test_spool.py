import pytest

from pipeline.intake.objects import read_objects
from pipeline.intake.spool import MAX_REPORTED, PAGE_BYTES, PAGE_ROWS, Spool
from pipeline.options.sections import ReadOptions
from tests.sources.reading import documents, read


@pytest.fixture
def spool():
    with Spool() as spool:
        yield spool


def rows_of(values):
    return read_objects(values, ReadOptions())


def flat(pages):
    return [row for page in pages for row in page]


def test_each_id_is_one_document_and_every_row_is_kept(spool):
    spool.add(rows_of([("1", "a"), ("1", "a"), ("2", ""), ("1", "b")]))
    spool.add(rows_of([{"id": "3", "text": "c", "stars": 5}, ("1", "a")]))
    assert (spool.documents, spool.repeats, spool.bad_rows) == (2, 2, 2)
    assert documents(flat(spool.document_pages())) == [("1", "a"), ("3", "c")]
    rows = flat(spool.row_pages())
    assert [row.id for row in rows] == list("112131")
    assert "another text at input row 1" in rows[3].problem
    assert spool.columns == ["id", "text", "stars"]


def test_two_files_that_number_alike_name_the_prefix(spool, tmp_path, caplog):
    for name in "ab":
        lines = "".join(f"{number},{name}\n" for number in range(600))
        spool.add(read(tmp_path / f"{name}.csv", "id,text\n" + lines))
    assert (spool.documents, spool.bad_rows) == (600, 600)
    problem = flat(spool.row_pages())[-1].problem
    assert "a.csv line 601" in problem
    assert "--id-prefix" in problem
    assert "b.csv line 2 is skipped" in caplog.messages[0]
    assert len(caplog.messages) == MAX_REPORTED + 1


def test_pages_are_bounded_in_rows(spool):
    spool.add(rows_of(map(str, range(PAGE_ROWS + 1))))
    assert [len(page) for page in spool.document_pages()] == [PAGE_ROWS, 1]


def test_pages_are_bounded_in_bytes_of_any_field(spool):
    spool.add(rows_of({"text": str(n), "html": f"{n:10000}"} for n in range(1000)))
    sizes = [len(page) for page in spool.row_pages()]
    assert sum(sizes) == 1000
    assert max(sizes) * 10_000 <= PAGE_BYTES
