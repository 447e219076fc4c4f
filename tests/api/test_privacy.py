"""Masks and erasure across runs and jobs, and the modes of what is written."""

import json
import os
from pathlib import Path

import pytest

from pipeline import Job, Pipeline, SqlSource, UsageError
from tests.support.helpers import ECHO, Echo, on, write_jsonl
from tests.support.simulator import Error

SECOND = Job("second", Echo, instructions="Again.")
ROWS = [
    {"id": "a", "text": "Hana here, hana@example.com", "name": "Hana Marsh"},
    {"id": "b", "text": "Bo here", "name": "Bo Ek"},
]


@pytest.fixture
async def pipe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = os.umask(0o022)
    async with Pipeline("pipeline.db") as opened:
        yield opened
    os.umask(before)


def mode(name):
    return Path(name).stat().st_mode & 0o777


async def test_the_database_and_outputs_are_as_private_as_the_input(pipe, sim):
    write_jsonl(Path("in.jsonl"), ROWS).chmod(0o640)
    await pipe.run(ECHO, "in.jsonl", output="back.csv", **on(sim))
    await pipe.export(ECHO, output="out.xlsx")
    await pipe.report(ECHO, output="report.html")
    await pipe.review(ECHO, output="sheet.csv")
    await pipe.status(format="prometheus", output="metrics.prom")
    modes = {path.name: mode(path) for path in Path().iterdir()}
    assert modes.pop("metrics.prom") == 0o644
    assert set(modes.values()) == {0o640}


async def test_a_private_file_in_a_folder_counts(pipe):
    Path("notes").mkdir()
    Path("notes/a.txt").write_text("A note.")
    Path("notes/a.txt").chmod(0o600)
    await pipe.enqueue(ECHO, "notes")
    assert mode("pipeline.db") == 0o600


async def test_the_masks_variables_bind_python(pipe, sim, monkeypatch):
    monkeypatch.setenv("PIPELINE_MASK", "email")
    monkeypatch.setenv("PIPELINE_MASK_FIELD", "name")
    await pipe.run(ECHO, ROWS[:1], **on(sim))
    assert sim.calls[0].document == "[NAME_1] here, [EMAIL_1]"


async def test_a_renamed_column_needs_the_mask_set_anew(pipe, sim):
    await pipe.run(ECHO, ROWS[1:], mask="email", mask_field="name", **on(sim))
    renamed = [{"id": "a", "text": ROWS[0]["text"], "client": "Hana Marsh"}]
    with pytest.raises(UsageError, match=r"masks 'name'.*--mask none,email --mask-field"):
        await pipe.run(ECHO, renamed, **on(sim))
    await pipe.run(ECHO, renamed, mask="none,email", mask_field="client", **on(sim))
    assert sim.calls[-1].document == "[CLIENT_1] here, [EMAIL_1]"


@pytest.mark.parametrize("file", ["out.jsonl", "out.csv", "out.parquet", "back.csv"])
async def test_a_mask_travels_into_another_database(pipe, sim, file):
    await pipe.run(ECHO, ROWS, mask="email", mask_field="name", output="back.csv", **on(sim))
    if file != "back.csv":
        await pipe.export(ECHO, output=file)
    async with Pipeline("other.db") as other:
        await other.probe(SECOND, file, trials=2, **on(sim))
        await other.run(SECOND, file, **on(sim))
    assert len(sim.calls) == 6
    assert "hana" not in json.dumps([call.body for call in sim.calls]).lower()


@pytest.mark.parametrize("way", ["out.csv", "back.csv", "view"])
async def test_forget_holds_across_runs_and_chained_jobs(pipe, sim, way):
    await pipe.run(ECHO, ROWS, mask="email", output="back.csv", **on(sim))
    await pipe.export(ECHO, output="out.csv")
    view = SqlSource("pipeline.db", "SELECT document_id AS id, said AS text FROM extracted_echo")
    chained = view if way == "view" else way
    await pipe.run(SECOND, chained, id_prefix="x-", **on(sim))
    assert not any("hana@" in call.document for call in sim.calls)
    assert (await pipe.forget(ECHO, "a")).ids == {"echo": ["a"], "second": ["x-a"]}
    await pipe.forget(ECHO, "b", for_good=True)
    assert (await pipe.enqueue(ECHO, ROWS)).forgotten_rows == 2
    assert (await pipe.enqueue(Job("third", Echo), "out.csv")).forgotten_rows == 2
    assert (await pipe.enqueue(SECOND, chained, id_prefix="x-")).new == 0
    assert (await pipe.enqueue(ECHO, ROWS, allow_forgotten=True)).new == 1
    assert (await pipe.enqueue(ECHO, ROWS)).forgotten_rows == 1


@pytest.mark.parametrize("url", ["postgresql://ann:hunter2@db/x", "host=db password=hunter2"])
async def test_an_address_in_the_wrong_place_keeps_its_password(pipe, url):
    for mistake in (lambda: pipe.status(url), lambda: pipe.export(ECHO, output=f"{url}/a.csv")):
        with pytest.raises(UsageError, match=r"\*\*\*") as raised:
            await mistake()
        assert "hunter2" not in str(raised.value)


async def test_a_mask_travels_with_a_frame(pipe, sim):
    await pipe.run(ECHO, ROWS, mask="email", mask_field="name", **on(sim))
    await pipe.enqueue(ECHO, [{"id": "b", "text": "Cy here", "name": "Cy Ek"}])
    async with Pipeline("other.db") as other:
        frame = await pipe.frame(ECHO, backend="pyarrow")
        await other.run(SECOND, frame, text_field="said", **on(sim))
    assert [call.document for call in sim.calls[2:]] == ["[NAME_1] here, [EMAIL_1]"]


async def test_probe_and_eval_send_no_forgotten_row(pipe, sim):
    await pipe.enqueue(ECHO, ROWS)
    await pipe.forget(ECHO, "a")
    await pipe.probe(ECHO, ROWS, trials=2, **on(sim))
    await pipe.evaluate(ECHO, [row | {"expected": {"said": "Hi"}} for row in ROWS], **on(sim))
    assert {call.document for call in sim.calls} == {"Bo here"}
    with pytest.raises(UsageError, match="forgotten"):
        await pipe.probe(ECHO, ROWS[:1], **on(sim))


async def test_forget_finds_a_withdrawn_document_by_its_record(db_url, sim, tmp_path):
    sim.respond = lambda call: {"said": call.document.split()[0]}
    rows = [*ROWS, {"id": "c", "text": "Hana again"}, {"id": "d", "text": "Bo again"}]
    async with Pipeline(db_url) as pipe:
        for kept in (rows, rows[:2]):
            path = write_jsonl(tmp_path / "in.jsonl", kept)
            await pipe.run(ECHO, path, sync=True, yes=True, **on(sim))
        assert (await pipe.forget(ECHO, where={"said": "Hana"})).ids == {"echo": ["a", "c"]}


async def test_questions_that_were_queued_before_the_mask_are_worded_again(pipe, sim):
    sim.embed = lambda text: [1, len(text)]
    await pipe.run(ECHO, ROWS, **on(sim))
    grouping = {"encoder": "openai:encoder", "groups": 1, **on(sim)}
    sim.respond = lambda call: Error(401)
    assert (await pipe.group(ECHO, "said", **grouping)).stopped
    sim.respond, sent = lambda call: {"name": "greetings"}, len(sim.calls)
    await pipe.enqueue(ECHO, ROWS, mask="email")
    await pipe.group(ECHO, "said", **grouping)
    assert "[EMAIL_1]" in sim.calls[-1].document
    assert not any("hana@" in call.document for call in sim.calls[sent:])
