"""Records that the embedded model made by default give way to a named model's."""

import pytest
from pydantic import BaseModel

from pipeline import Job, UsageError
from pipeline.extraction.messages import Reply
from pipeline.providers.response import Response, Usage
from tests.support.helpers import on


class Note(BaseModel):
    by: str


class Longer(Note):
    size: int


NOTES = Job("notes", Note)
ROWS = [("a", "One."), ("b", "Two."), ("c", "Three.")]


@pytest.fixture(autouse=True)
def models(sim, monkeypatch):
    async def call(self, request, timeout_seconds):
        return Response(Reply('{"by": "starter"}'), Usage(1, 1))

    monkeypatch.setattr("pipeline.providers.local.server.require_runtime", lambda: None)
    monkeypatch.setattr("pipeline.providers.local.embedded.LocalEndpoint.call", call)
    sim.respond = lambda call: {"by": "named"}


async def authors(pipe, job=NOTES):
    return sorted([item.record.by async for item in pipe.records(job)])


async def test_a_named_model_takes_over_once(pipe, sim):
    await pipe.run(NOTES, ROWS)
    assert (await pipe.run(NOTES, ROWS)).calls == 0
    summary = await pipe.run(NOTES, ROWS[:2], **on(sim))
    assert (summary.skipped, summary.succeeded) == (0, 3)
    assert await authors(pipe) == ["named"] * 3
    assert (await pipe.run(NOTES, ROWS, **on(sim))).calls == 0


async def test_a_worker_takes_over_but_leaves_a_persons_record(pipe, sim):
    await pipe.run(NOTES, ROWS)
    await pipe.resolve(NOTES, "a", {"by": "person"})
    assert (await pipe.work(NOTES, **on(sim))).calls == 2
    assert await authors(pipe) == ["named", "named", "person"]


async def test_records_stay_if_the_embedded_model_was_chosen(pipe, sim):
    await pipe.run(NOTES, ROWS, model="local")
    assert (await pipe.run(NOTES, ROWS, **on(sim))).calls == 0


async def test_a_large_bill_needs_yes(pipe, sim, monkeypatch):
    monkeypatch.setattr("pipeline.rework.starter.MOST_UNASKED_REDOS", 2)
    await pipe.run(NOTES, ROWS)
    with pytest.raises(UsageError, match="3 texts again"):
        await pipe.run(NOTES, ROWS, **on(sim))
    assert (await pipe.run(NOTES, ROWS, yes=True, **on(sim))).calls == 3


async def test_a_new_version_inherits_only_what_a_person_confirmed(pipe, sim, tmp_path):
    await pipe.run(NOTES, ROWS)
    (sheet := tmp_path / "sheet.csv").write_text("id,verdict\na,right\n")
    await pipe.resolve(NOTES, from_=sheet)
    sim.respond = lambda call: {"by": "named", "size": 4}
    assert (await pipe.run(job := Job("notes", Longer), ROWS, **on(sim))).succeeded == 3
    assert await authors(pipe, job) == ["named", "named", "starter"]
    sim.respond = lambda call: {"by": "named"}
    await pipe.run(NOTES, ROWS, **on(sim))
    assert await authors(pipe) == ["named", "named", "starter"]


@pytest.mark.parametrize("db_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("job", "given"),
    [
        (NOTES, ROWS),
        (NOTES, [("a", "One."), ("b", "Edited."), ("d", "Four.")]),
        (Job("notes", Note, instructions="Edited."), ROWS[:1]),
        (Job("notes", Longer), ROWS[:2]),
    ],
)
async def test_a_dry_run_counts_what_is_taken_over(pipe, sim, job, given):
    await pipe.run(NOTES, ROWS)
    sim.respond = lambda call: {"by": "named", "size": 4} if job.schema is Longer else {"by": "n"}
    estimate = await pipe.run(job, given, dry_run=True, **on(sim))
    assert await authors(pipe) == ["starter"] * 3
    done = await pipe.run(job, given, **on(sim))
    counts = ("documents", "enqueued", "skipped", "new", "replaced", "asked_fields", "calls")
    assert [getattr(estimate, name) for name in counts] == [getattr(done, name) for name in counts]
    assert done.calls >= 3 and "embedded model" in " ".join(estimate.estimate.assumptions)


async def test_a_dry_run_counts_no_takeover_where_there_would_be_none(pipe, sim):
    await pipe.run(NOTES, ROWS)
    for options in ({}, {"model": "local"}):
        assert (await pipe.run(NOTES, ROWS, dry_run=True, **options)).calls == 0
    assert (await pipe.backfill(NOTES, dry_run=True, **on(sim))).calls == 3
    await pipe.work(NOTES, model="local")
    assert (await pipe.run(NOTES, ROWS, dry_run=True, **on(sim))).calls == 0


async def test_a_worker_with_an_old_job_file_leaves_the_takeover_to_a_current_one(pipe, sim):
    await pipe.run(NOTES, ROWS)
    await pipe.enqueue(edited := Job("notes", Note, instructions="Edited."), [("d", "Four.")])
    assert (await pipe.work(NOTES, **on(sim))).calls == 0
    assert (await pipe.work(edited, **on(sim))).calls == 4
