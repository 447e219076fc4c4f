"""No command replaces a file that holds what nothing else does."""

import pytest

from pipeline import SqlSource
from pipeline.errors import UsageError
from tests.support.helpers import ECHO, flags, on, rows, run_process, sql, write_jsonl


async def test_no_output_replaces_an_input_of_the_job(pipe, sim, tmp_path):
    (tmp_path / "in").mkdir()
    path = write_jsonl(tmp_path / "in" / "reviews.jsonl", rows(2))
    await pipe.run(ECHO, path.parent, **on(sim))
    before = path.read_text()
    (link := tmp_path / "link.jsonl").symlink_to(path)
    for command in (pipe.export, pipe.review, pipe.report):
        with pytest.raises(UsageError, match="an input of the job"):
            await command(ECHO, output=link)
    with pytest.raises(UsageError, match="an input of the job"):
        await pipe.run(ECHO, rows(1), output=path, **on(sim))
    assert path.read_text() == before


async def test_no_output_replaces_the_database_of_a_query(pipe, tmp_path):
    sql(app := tmp_path / "app.db", "CREATE TABLE tickets AS SELECT 1 AS id, 'Late.' AS text")
    await pipe.enqueue(ECHO, SqlSource(str(app), "SELECT * FROM tickets"))
    with pytest.raises(UsageError, match="an input of the job"):
        await pipe.export(ECHO, output=app, format="csv")


async def test_an_edited_sheet_stays_until_it_is_taken_in(pipe, sim, tmp_path):
    await pipe.run(ECHO, rows(2), **on(sim))
    for _ in range(2):
        await pipe.review(ECHO, output=(sheet := tmp_path / "review.csv"))
    sheet.write_text(sheet.read_text().replace("text 0,text 0,", "text 0,corrected,"))
    with pytest.raises(UsageError, match="take them in with --from"):
        await pipe.review(ECHO, output=sheet)
    assert (await pipe.resolve(ECHO, from_=sheet)).resolved == 1
    assert (await pipe.review(ECHO, output=sheet)).rows == 1


def test_a_worker_creates_no_database(sim, tmp_path):
    done = run_process("work", "feedback", "--db", tmp_path / "typo.db", *flags(sim))
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "check --db" in done.stderr
