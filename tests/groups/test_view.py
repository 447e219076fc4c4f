"""The view `grouped_<job>`, and the paths that lead to values."""

import json

import pytest

from pipeline import Job, Pipeline, UsageError
from tests.support.helpers import on, sql

TEXT = {"type": "string"}


def object_of(**properties):
    return {"type": "object", "properties": properties}


def list_of(items):
    return {"type": "array", "items": items}


SHOP = Job(
    "shop",
    object_of(
        product=TEXT,
        issues=list_of(TEXT),
        order=object_of(
            lines=list_of(object_of(maker=object_of(name=TEXT), count={"type": "integer"}))
        ),
        **{"it's :odd %s?": TEXT},
    ),
)


async def test_the_view_has_each_value_of_each_current_record(sim, db_url):
    sim.respond = lambda call: call.document
    first = {
        "product": "Kettle",
        "issues": ["Slow", " ", "long " * 2000],
        "order": {"lines": [{"maker": {"name": "Acme"}}, {"count": 2}]},
        "it's :odd %s?": "Odd",
    }
    async with Pipeline(db_url) as pipeline:
        await pipeline.run(SHOP, [("a", json.dumps(first))], **on(sim))
        for field in ("product", "issues", "order.lines.maker.name", "it's :odd %s?"):
            await pipeline.group(SHOP, field, as_="names")
        await pipeline.enqueue(SHOP, [("b", "{}")])
        await pipeline.resolve(SHOP, "b", {"product": "Lamp", "issues": ["Slow"]})
        with pytest.raises(UsageError, match=r"name one of product, issues, order\.lines\.maker"):
            await pipeline.group(SHOP, "order.lines.count")
    found = sql(db_url, "SELECT document_id, field, value, group_name FROM grouped_shop")
    assert sorted(map(tuple, found)) == [
        ("a", "issues", "Slow", "Slow"),
        ("a", "issues", "long " * 2000, "long " * 100),
        ("a", "it's :odd %s?", "Odd", "Odd"),
        ("a", "order.lines.maker.name", "Acme", "Acme"),
        ("a", "product", "Kettle", "Kettle"),
        ("b", "issues", "Slow", "Slow"),
        ("b", "product", "Lamp", None),
    ]
