from datetime import date
from decimal import Decimal

import pytest

from pipeline import Job, Pipeline, SqlSource, UsageError, load_job, run
from tests.support.helpers import ECHO, assert_consistent, column, on, sql

NAMED = {"context_field": "rating", "column": ["sku", "price", "vip"], "date_field": "day"}


def ticket(id="a", **cells):
    usual = {"rating": "5", "sku": "007", "price": "4", "vip": "TRUE", "day": "3 March 2026"}
    return {"id": id, "text": "Late again."} | usual | cells


def test_they_are_typed_columns_of_the_view_and_its_list_views(sim, db_url):
    sim.respond = lambda call: {"items": ["x"]}
    rows = [ticket(), ticket("b", rating="", price="4.50", vip="false", day="")]
    run(Job("tags", list[str]), rows, db=db_url, **NAMED, **on(sim))
    for view in ("extracted_tags", "extracted_tags__items"):
        query = f"SELECT rating, sku, price, vip, document_date FROM {view} ORDER BY document_id"
        first, second = sql(db_url, query)
        assert first[:4] == (5, "007", 4.0, True)
        assert first[4] in (date(2026, 3, 3), "2026-03-03")
        assert second == (None, "007", 4.5, False, None)


def test_only_a_change_of_context_extracts_again(sim, db_url):
    def calls_for(row):
        before = len(sim.calls)
        run(ECHO, [row], db=db_url, **NAMED, **on(sim))
        return len(sim.calls) - before

    assert calls_for(ticket()) == 1
    assert calls_for(ticket(rating=5.0, price="on request", day="2026-04-01")) == 0
    [(price, day)] = sql(db_url, "SELECT price, document_date FROM extracted_echo")
    assert (price, str(day)) == ("on request", "2026-04-01")
    assert calls_for(ticket(rating="1")) == 1
    assert calls_for(ticket()) == 0
    assert_consistent(db_url)


async def test_columns_outlast_a_command_without_them_and_a_backfill(sim, db_url):
    async with Pipeline(db_url) as pipeline:
        await pipeline.run(ECHO, [ticket()], **NAMED, **on(sim))
        await pipeline.run(ECHO, [ticket(note="new")], context_field="rating", **on(sim))
        newer = Job("echo", ECHO.schema, instructions="Again.")
        await pipeline.backfill(newer)
        await pipeline.work(newer, **on(sim))
    assert len(sim.calls) == 2
    assert sql(db_url, "SELECT rating, sku FROM extracted_echo") == [(5, "007")]


def test_a_job_file_names_them_and_keeps_its_version(sim, tmp_path):
    path, db = tmp_path / "echo.toml", tmp_path / "db"
    path.write_text('[[fields]]\nname = "said"')
    version = load_job(path).version
    path.write_text('column = "sku"\ncontext_field = ["rating"]\n' + path.read_text())
    run(load_job(path), [ticket()], db=db, **on(sim))
    assert load_job(path).version == version
    assert column(db, "SELECT sku || rating FROM extracted_echo") == ["0075"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"column": "product"}, "no column 'product': give --column"),
        ({"date_field": "day"}, "row 1 has the date '03/04/2026'.*--date-order"),
    ],
)
def test_a_mistake_stops_the_command_before_any_call(sim, tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        run(ECHO, [ticket(day="03/04/2026")], db=tmp_path / "db", **options, **on(sim))
    assert sim.calls == []


def test_a_query_gives_its_declared_types(sim, db_url):
    for statement in (
        "CREATE TABLE t (id text, text text, code varchar(9), big bigint, price numeric(9, 2),"
        " weight double precision, vip boolean, unset integer)",
        "INSERT INTO t VALUES ('a', 'Late.', '1000', 1234567890123456789, 4.25, 2, true, NULL)",
    ):
        sql(db_url, statement)
    names = ["code", "big", "price", "weight", "vip", "unset"]
    source = SqlSource(db_url, "SELECT * FROM t WHERE text LIKE '%'")
    run(ECHO, source, db=db_url, column=names, **on(sim))
    sql(db_url, f"CREATE VIEW report AS SELECT {', '.join(names)} FROM extracted_echo")
    [row] = sql(db_url, "SELECT * FROM report")
    assert tuple(row) == ("1000", 1234567890123456789, Decimal("4.25"), 2, True, None)
    assert type(row[3]) is float
    sql(db_url, "UPDATE t SET code = 'A-77', unset = 3")
    run(ECHO, source, db=db_url, column=names, **on(sim))
    assert sql(db_url, "SELECT code, unset FROM report") == [("A-77", 3)]


@pytest.mark.parametrize("form", ["frame", "file"])
def test_arrow_declares_types_too(sim, tmp_path, form):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    rows = pyarrow.table({"text": ["Late."], "Zip Code": ["1000"], "big": [2**62]})
    if form == "file":
        parquet.write_table(rows, rows := tmp_path / "in.parquet")
    run(ECHO, rows, db=tmp_path / "db", column=["zip_code", "big"], **on(sim))
    assert sql(tmp_path / "db", "SELECT zip_code, big FROM extracted_echo") == [("1000", 2**62)]


@pytest.mark.parametrize(
    ("first", "typed", "later"),
    [("1000", 1000, "A-77"), ("1.5", 1.5, "1e999"), ("true", True, "maybe"), ("7", 7, "007")],
)
def test_no_value_changes_a_type_under_a_view_or_is_lost(sim, db_url, first, typed, later):
    run(ECHO, [ticket(sku=first)], db=db_url, column="sku", **on(sim))
    sql(db_url, "CREATE VIEW report AS SELECT document_id, sku FROM extracted_echo")
    for _ in range(2):
        run(ECHO, [ticket("b", sku=later)], db=db_url, column="sku", **on(sim))
    shown = column(db_url, "SELECT sku FROM report ORDER BY document_id")
    if db_url.startswith("postgres"):
        assert shown == [typed, None]
        assert set(column(db_url, "SELECT sku_text FROM extracted_echo")) == {first, later}
    else:
        assert shown == [typed, later]
    sql(db_url, "DROP VIEW report")
    run(ECHO, [ticket("b", sku=later)], db=db_url, column="sku", **on(sim))
    assert set(column(db_url, "SELECT sku FROM extracted_echo")) == {first, later}


@pytest.mark.parametrize("zone", ["Asia/Shanghai", "<+08>-08"])
def test_a_time_with_a_zone_falls_on_the_sources_own_day(sim, postgres_url, zone):
    [name] = column(postgres_url, "SELECT current_database()")
    sql(postgres_url, f"""ALTER DATABASE "{name}" SET timezone = '{zone}'""")
    query = "SELECT 1 AS id, 'Late.' AS text, timestamptz '2026-03-02 07:30+08' AS at"
    run(ECHO, SqlSource(postgres_url, query, "at"), db=postgres_url, date_field="at", **on(sim))
    assert column(postgres_url, "SELECT document_date FROM extracted_echo") == [date(2026, 3, 2)]


def test_a_fields_huge_integer_is_not_lost_under_a_view(sim, postgres_url):
    sim.respond = lambda call: {"items": [int(call.document)]}
    run(Job("sums", list[int]), [("a", "1")], db=postgres_url, **on(sim))
    sql(postgres_url, "CREATE VIEW report AS SELECT value FROM extracted_sums__items")
    run(Job("sums", list[int]), [("b", str(2**70))], db=postgres_url, **on(sim))
    query = "SELECT value, value_big_integer FROM extracted_sums__items ORDER BY document_id"
    assert sql(postgres_url, query) == [(1, 1), (None, 2**70)]
