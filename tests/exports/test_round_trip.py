"""Every file that we write reads back as it was, and so costs nothing as an input."""

import pytest
from pydantic import BaseModel

from pipeline import Job, Pipeline
from pipeline.exports.writers import FORMATS
from tests.sources.reading import documents, read
from tests.support.helpers import on, sql

pytest.importorskip("pyarrow")

AWKWARD = [
    "@ann hi",
    "+1 good",
    "- item",
    "=)",
    "'=1",
    "''@x",
    "'plain",
    "\tin",
    "\rx",
    "-5",
    "007",
]
AWKWARD += ['a, "b"\r\nc', " lead", "_x000D_", "TRUE", "2026-03-01", "1e5", "😀\x07"]
CONTEXTS = [["-x", "@y"], ["4.50", "5"], [0.1 + 0.2, 2], ["TRUE", "false"], [2**62, None]]
CONTEXTS += [["2026-03-01 10:00:00", "2026-03-01 11:00:00"]]
ROWS = [
    {"id": f"{text.strip()}{at}", "text": text, "@on": "2026-03-02T07:30:00+08:00"}
    | {f"c{number}": values[at % 2] for number, values in enumerate(CONTEXTS)}
    for at, text in enumerate(AWKWARD)
]
STORED = 'SELECT id, text, text_hash, "columns" FROM pipeline_documents ORDER BY id'


class Note(BaseModel):
    text: str


@pytest.mark.parametrize("command", ["run", "export"])
@pytest.mark.parametrize("format", FORMATS)
async def test_an_output_is_the_same_input_again(sim, tmp_path, format, command):
    sim.respond = lambda call: {"text": "A field with the name of the text."}
    job, path, db = Job("note", Note), tmp_path / f"out.{format}", tmp_path / "db"
    options = {"context_field": [f"c{at}" for at in range(len(CONTEXTS))], "date_field": "@on"}
    async with Pipeline(db) as pipe:
        await pipe.run(job, ROWS, output=path if command == "run" else None, **options, **on(sim))
        if command == "export":
            await pipe.export("note", output=path)
        stored = sql(db, STORED)
        again = await pipe.enqueue(job, path, **options)
    assert (again.skipped, again.enqueued, again.bad_rows) == (len(ROWS), 0, 0)
    assert sql(db, STORED) == stored


def test_an_apostrophe_in_another_programs_file_is_text(tmp_path):
    (path := tmp_path / "tweets.csv").write_text("id,text\n1,'@ann' is my name\n")
    assert documents(read(path)) == [("1", "'@ann' is my name")]


def test_our_file_is_known_under_a_title_that_a_person_added(tmp_path):
    (path := tmp_path / "out.csv").write_text("March\nid,text,Error\n1,'@ann hi,\n2,'- a list,\n")
    assert documents(read(path)) == [("1", "@ann hi"), ("2", "- a list")]
