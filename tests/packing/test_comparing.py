"""`probe` and `eval` with `--pack`."""

import pytest

from pipeline import Pipeline
from pipeline.cli.output.measurements import print_comparison
from tests.support.helpers import ECHO, on, rows


def spoil(items):
    """In each pack, one record changes and one goes missing."""
    return {"items": [items[0] | {"record": {"said": "steered"}}, *items[2:]]}


async def test_probe_sets_packed_against_single_and_against_noise(sim, tmp_path, capsys):
    sim.edit_pack = spoil
    async with Pipeline(tmp_path / "p.db") as pipeline:
        found = await pipeline.probe(ECHO, rows(40), trials=40, pack=4, price=(1, 1), **on(sim))
    [packing] = found.as_json()["packing"]
    assert len(sim.calls) == 40 + (10 + 10) + 40
    assert (packing["asked_again"]["hits"], packing["why_asked_again"]) == (
        10,
        {"item_missing": 10},
    )
    assert packing["packed_differs"]["records"]["hits"] == 10
    assert packing["single_differs"]["records"]["hits"] == 0
    tokens = sum(sum(call.usage) for call in sim.calls[40:60]) / 40
    assert packing["packed"]["calls_a_document"] == 0.5
    assert packing["packed"]["cost_a_document"] == pytest.approx(tokens / 1e6)
    print_comparison(found)
    assert "Packing changes 25" in capsys.readouterr().out
    assert "more than chance" in packing["conclusion"]


async def test_eval_scores_both_ways_and_keeps_tenants_apart(sim, tmp_path):
    sim.edit_pack = spoil
    labelled = [
        row | {"expected": {"said": row["text"]}, "shop": n % 2} for n, row in enumerate(rows(8))
    ]
    async with Pipeline(tmp_path / "p.db") as pipeline:
        found = await pipeline.evaluate(ECHO, labelled, pack=8, pack_by="shop", **on(sim))
    assert [variant.score.value for variant in found.variants] == [1, 0.75]
    assert [len(call.pack) for call in sim.calls if call.pack] == [4, 4]
