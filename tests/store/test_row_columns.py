from datetime import date

import pytest

from pipeline import Job, Pipeline, UsageError, load_job, run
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
