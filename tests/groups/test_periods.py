"""`top` compares like days, and says what it could not count."""

from datetime import date, timedelta

import pytest
from pydantic import BaseModel

from pipeline import Job, Pipeline
from pipeline.cli.output.top import print_top
from tests.support.helpers import on
from tests.support.simulator import Error

MONDAY = date(2026, 3, 9)


class Note(BaseModel):
    topic: str
    urgent: bool
    stars: int


JOB = Job("notes", Note)


def respond(call):
    if call.document.startswith("bad"):
        return Error(400, "The text is refused.", "content_filter")
    return {"topic": "leak", "urgent": "!" in call.document, "stars": call.document.count("*")}


def notes(day, count, text="leak"):
    return [
        {"id": f"{text}{day}{n}", "text": f"{text} {day} {n}", "day": str(day)}
        for n in range(count)
    ]


LAST_WEEK = [row for back in range(1, 8) for row in notes(MONDAY - timedelta(back), 3)]


@pytest.fixture
async def pipe(db_url, sim):
    sim.respond = respond
    async with Pipeline(db_url) as opened:
        yield opened


async def test_an_unfinished_week_is_held_against_the_same_days(pipe, sim, capsys):
    rows = LAST_WEEK + notes(MONDAY, 6) + notes(date(2962, 3, 9), 1)
    await pipe.run(JOB, rows, date_field="day", **on(sim))
    week = await pipe.top(JOB, "topic", period="week")
    assert (week.since, week.compared_days, week.future) == (MONDAY, 1, 1)
    [leak] = week.groups
    assert (leak.documents, leak.previous, leak.change, leak.history) == (6, 3, 3, [21, 6])
    print_top(week)
    assert "+3" in (shown := capsys.readouterr().out) and "first day" in shown

    open_ended = await pipe.top(JOB, "topic", since="2026-03-09")
    assert (open_ended.documents, open_ended.groups[0].previous) == (6, 3)


async def test_failed_and_waiting_documents_are_stated(pipe, sim, capsys):
    rows = LAST_WEEK + notes(MONDAY, 3) + notes(MONDAY, 2, "bad")
    await pipe.run(JOB, rows + notes(MONDAY - timedelta(1), 1, "bad"), date_field="day", **on(sim))
    await pipe.enqueue(JOB, notes(MONDAY, 4, "new"), date_field="day")
    week, whole = await pipe.top(JOB, "topic", period="week"), await pipe.top(JOB, "topic")
    assert [(t.documents, t.failed, t.waiting) for t in (week, whole)] == [(3, 2, 4), (24, 3, 4)]
    print_top(week)
    assert "2 failed and 4 are waiting" in capsys.readouterr().out

    await pipe.enqueue(JOB, notes(MONDAY + timedelta(7), 1, "new"), date_field="day")
    later = await pipe.top(JOB, "topic", period="week")
    assert (later.documents, later.waiting, later.groups) == (0, 1, [])


async def test_booleans_and_integers_are_counted(pipe, sim):
    await pipe.run(JOB, ["a! *", "b! **", "c *"], **on(sim))
    urgent, stars = await pipe.top(JOB, "urgent"), await pipe.top(JOB, "stars", by="urgent")
    assert [(g.name, g.documents) for g in urgent.groups] == [("true", 2), ("false", 1)]
    assert [(g.name, g.by) for g in stars.groups] == [
        ("1", {"false": 1, "true": 1}),
        ("2", {"true": 1}),
    ]


async def test_a_large_job_is_held_against_a_shorter_past(pipe, sim, monkeypatch):
    rows = [row for back in range(15) for row in notes(MONDAY - timedelta(back), 2)]
    await pipe.run(JOB, rows, date_field="day", **on(sim))
    for most, past in [(1000, 14), (20, 10), (2, 7)]:
        monkeypatch.setattr("pipeline.groups.top._MOST_PAST_RECORDS", most)
        day = await pipe.top(JOB, "topic", period="day")
        assert day.history == day.groups[0].history == [2] * (1 + past)
