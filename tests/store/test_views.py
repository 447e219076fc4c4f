import json
import uuid
from datetime import date

import pytest

from pipeline import Job, UsageError, load_job, run
from tests.support.helpers import column, on, sql


def job_with(name="shop", /, **properties):
    return Job(name, {"type": "object", "properties": properties})


TEXT, INTEGER = {"type": "string"}, {"type": "integer"}


@pytest.fixture
def store(sim, db_url):
    def extract(job, record, id="a"):
        sim.respond = lambda call: json.dumps(record)
        assert run(job, [(id, f"text {id}")], db=db_url, **on(sim)).succeeded == 1

    return extract


def test_each_field_is_a_typed_column(store, db_url):
    job = job_with(
        s=TEXT,
        i=INTEGER,
        n={"type": "number"},
        b={"type": "boolean"},
        d={"type": "string", "format": "date"},
        o={"type": "object"},
        absent=TEXT,
    )
    store(
        job, {"s": "007", "i": 2**40, "n": 1.5, "b": True, "d": "2024-02-29", "o": {"k": 1}}, "007"
    )
    [(id, s, i, n, b, d, o, absent, _, by, version, seq)] = sql(
        db_url, "SELECT * FROM extracted_shop"
    )
    assert (id, s, i, n, b, json.loads(o), absent) == (
        "007",
        "007",
        2**40,
        1.5,
        True,
        {"k": 1},
        None,
    )
    assert d in (date(2024, 2, 29), "2024-02-29")
    assert (by, version, seq) == ("openai:sim", job.version, 1)


def test_any_name_can_be_a_field(store, db_url):
    names = ["情感", "select", 'a"b', "it's", "a.b", "100%", ":x", "$1", "a\\b", "Name", "name"]
    names += ["document_id", "长" * 30 + "1", "长" * 30 + "2"]
    store(job_with("评论-2", **dict.fromkeys(names, TEXT)), {name: name for name in names})
    [row] = sql(db_url, 'SELECT * FROM "extracted_评论-2"')
    assert list(row[: len(names) + 1]) == ["a", *names]
    assert sql(db_url, 'SELECT "情感", "a""b" FROM "extracted_评论-2"') == [("情感", 'a"b')]


def test_lists_have_a_row_for_each_item_and_spans_their_mentions(sim, db_url):
    entities = [{"name": "北京", "type": "location"}, {"name": "Acme", "type": "organization"}]
    sim.script({"entities": entities, "summary": "s"})
    run(load_job("news"), [("a", "😀 Acme 在北京，北京好")], db=db_url, **on(sim))
    items = "SELECT item_index, name, mentions FROM extracted_news__entities ORDER BY 1"
    assert sql(db_url, items) == [(0, "北京", 2), (1, "Acme", 1)]
    spans = "SELECT start_offset, mention FROM pipeline_spans ORDER BY 1"
    assert sql(db_url, spans) == [(2, "Acme"), (8, "北京"), (11, "北京")]


def test_a_list_at_the_root_has_its_items_view(store, db_url):
    store(Job("tags", list[str]), ["x", "y"])
    assert column(db_url, "SELECT value FROM extracted_tags__items ORDER BY item_index") == [
        "x",
        "y",
    ]


def test_an_old_value_that_no_longer_fits_is_null(store, db_url):
    store(job_with(x=TEXT, y=TEXT, z=TEXT), {"x": "12", "y": "2023-02-30", "z": "text"})
    day, texts = {"type": "string", "format": "date"}, {"type": "array", "items": TEXT}
    store(job_with(x=INTEGER, y=day, z=texts), {"x": 3, "z": ["i"]}, "b")
    assert sql(db_url, "SELECT x, y FROM extracted_shop ORDER BY document_id") == [
        (None, None),
        (3, None),
    ]
    assert sql(db_url, "SELECT document_id, value FROM extracted_shop__z") == [("b", "i")]


def test_a_users_view_outlives_a_change(store, db_url):
    store(job_with(x=TEXT, y=TEXT), {"x": "1", "y": "2"})
    sql(db_url, "CREATE VIEW mine AS SELECT document_id, y FROM extracted_shop")
    store(job_with(new=INTEGER, x=TEXT), {"new": 5}, "b")
    assert sql(db_url, "SELECT * FROM mine ORDER BY 1") == [("a", "2"), ("b", None)]
    assert column(db_url, "SELECT new FROM extracted_shop WHERE document_id = 'b'") == [5]


def test_a_users_table_is_never_replaced(store, db_url):
    sql(db_url, "CREATE TABLE extracted_shop (x int)")
    with pytest.raises(UsageError, match="rename the job"):
        store(job_with(x=TEXT), {})


@pytest.mark.parametrize("db_url", ["postgresql"], indirect=True)
def test_grants_are_kept_and_a_dependent_view_is_named(store, db_url):
    role = f"reader_{uuid.uuid4().hex}"
    store(job_with(x=TEXT), {"x": "1"})
    sql(db_url, f"CREATE ROLE {role}")
    sql(db_url, f"GRANT SELECT ON extracted_shop TO {role}")
    store(job_with(x=INTEGER), {"x": 1}, "b")
    assert column(db_url, f"SELECT has_table_privilege('{role}', 'extracted_shop', 'SELECT')") == [
        True
    ]
    sql(db_url, "CREATE VIEW mine AS SELECT x FROM extracted_shop")
    with pytest.raises(UsageError, match="mine"):
        store(job_with(x=TEXT), {}, "c")
    sql(db_url, f"DROP OWNED BY {role}")
    sql(db_url, f"DROP ROLE {role}")
