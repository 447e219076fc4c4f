from datetime import date

import pytest

from pipeline import Job, Pipeline, UsageError, load_job
from pipeline.groups.top import edges_of
from pipeline.options.sections import PeriodOptions
from tests.support.helpers import on

JOB = load_job("aspects")


def reviews(day, *texts):
    return [
        {"id": f"{day}-{n:02}", "text": f"{text} ({day} {n})", "day": day, "shop": f"s{n % 2}"}
        for n, text in enumerate(texts)
    ]


def respond(call):
    """Each word before the bracket is an aspect, which is praised if it ends in a plus."""
    words = call.document.partition(" (")[0].split()
    sentiments = ["positive" if word.endswith("+") else "negative" for word in words]
    return {
        "aspects": [
            {"quote": word, "aspect": word.rstrip("+"), "sentiment": sentiment}
            for word, sentiment in zip(words, sentiments, strict=True)
        ]
    }


@pytest.fixture
async def pipe(db_url, sim):
    sim.respond = respond
    rows = reviews("2026-03-02", *["price"] * 28, "包装") + reviews("", "price")
    rows += reviews("2026-03-11", *["包装"] * 18, "price price+ 包装", "price+")
    async with Pipeline(db_url) as opened:
        await opened.run(JOB, rows, date_field="day", column="shop", **on(sim))
        yield opened


async def test_documents_are_counted_once_with_their_change_split_and_quote(pipe):
    whole = await pipe.top(JOB, "aspects.aspect", by="shop")
    assert [(g.name, g.documents, g.change, g.by) for g in whole.groups] == [
        ("price", 31, None, {"s0": 16, "s1": 15}),
        ("包装", 20, None, {"s0": 11, "s1": 9}),
    ]

    week = await pipe.top(JOB, "aspects.aspect", period="week", by="sentiment")
    assert (week.since, week.until) == (date(2026, 3, 9), date(2026, 3, 16))
    assert (week.documents, week.undated) == (20, 1)
    assert [(g.name, g.documents, g.change, g.rising, g.by) for g in week.groups] == [
        ("包装", 19, 18, True, {"negative": 19}),
        ("price", 2, -26, False, {"positive": 2, "negative": 1}),
    ]
    assert week.groups[0].quote == "包装"
    assert sorted(week.groups[1].document_ids) == ["2026-03-11-18", "2026-03-11-19"]

    before = await pipe.top(JOB, "aspects.aspect", until="2026-03-11", limit=1)
    assert ([g.documents for g in before.groups], before.all_groups) == ([28], 2)
    assert (await pipe.top(JOB, "aspects.aspect", since="2027-01-01")).groups == []
    with pytest.raises(UsageError, match=r"no field or column 'store': give --by one of .*shop"):
        await pipe.top(JOB, "aspects.aspect", by="store")


async def test_a_column_chooses_documents_and_a_field_chooses_values(pipe):
    async def counts(**where):
        found = await pipe.top(JOB, "aspects.aspect", period="week", where=where)
        return found.documents, {group.name: group.documents for group in found.groups}

    assert await counts(sentiment="positive") == (20, {"price": 2})
    assert await counts(shop="s1") == (10, {"包装": 9, "price": 1})
    assert await counts(shop="s1", sentiment="negative") == (10, {"包装": 9})
    with pytest.raises(UsageError, match=r"give --where one of .*shop"):
        await counts(store="s1")


async def test_flags_numbers_and_missing_values_choose_as_they_are_written(db_url, sim):
    fields = {"said": "string", "urgent": "boolean", "stars": ["number", "null"]}
    schema = {"type": "object", "properties": {k: {"type": v} for k, v in fields.items()}}
    sim.respond = lambda call: call.document
    rows = [
        '{"said": "a", "urgent": true, "stars": 4}',
        '{"said": "b", "urgent": false, "stars": null}',
    ]
    async with Pipeline(db_url) as pipeline:
        await pipeline.run(Job("notes", schema), rows, **on(sim))
        for name, value, said in [
            ("urgent", True, ["a"]),
            ("urgent", "False", ["b"]),
            ("stars", "4", ["a"]),
            ("stars", "", ["b"]),
            ("stars", "many", []),
        ]:
            found = await pipeline.top("notes", "said", where={name: value})
            assert [group.name for group in found.groups] == said


@pytest.mark.parametrize(
    ("options", "edges"),
    [
        ({"period": "month"}, "04-01 03-01 02-01 01-01"),
        ({"period": "month", "until": "2026-03-01"}, "02-01 01-01"),
        ({"since": "2026-02-14"}, "03-04 02-14 01-27"),
        ({}, ""),
    ],
)
def test_periods_reach_back_to_the_first_document(options, edges):
    found = edges_of([date(2026, 1, 31), date(2026, 3, 3)], PeriodOptions(**options))
    assert " ".join(f"{edge:%m-%d}" for edge in found) == edges
