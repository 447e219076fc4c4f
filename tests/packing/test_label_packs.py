"""Records of labels alone come in flat items, which are held to their documents like any other."""

import json
from enum import Enum
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, create_model

from pipeline import Job, run
from pipeline.extraction.job.job import compiled_job
from pipeline.extraction.packing.wording import has_flat_items
from tests.packing.test_damaged_replies import WRAPPINGS, shares_of
from tests.support.helpers import column, on, rows

Mood = Enum("Mood", {"good": "good", "bad": "bad"})


class Labels(BaseModel):
    mood: Mood
    number: int


LABELS = Job("labels", Labels, examples=[("All is very well.", {"mood": "good", "number": 0})])


@pytest.mark.parametrize(
    ("fields", "is_flat"),
    [
        ({"a": (Literal["x", "y"] | None, ...), "b": (bool, ...)}, True),
        ({"a": (bool, False)}, False),
        ({"a": (str | None, ...)}, False),
        ({"a": (list[int], ...)}, False),
        ({"a": (Labels, ...)}, False),
        ({"doc": (bool, ...)}, False),
    ],
)
def test_only_required_labels_go_flat(fields, is_flat):
    assert has_flat_items(compiled_job(Job("j", create_model("R", **fields)))) == is_flat


@pytest.mark.parametrize("options", [{}, {"strategy": "tool"}, {"batch": True}])
def test_one_call_labels_them_all(sim, tmp_path, options):
    sim.respond = lambda call: {"mood": "bad", "number": int(call.document.split()[1])}
    run(LABELS, rows(8), db=tmp_path / "p.db", pack=8, **on(sim), **options)
    [call] = sim.calls
    assert '"record"' not in json.dumps(call.body).replace("\\", "")
    found = "SELECT number FROM extracted_labels ORDER BY document_id"
    assert column(tmp_path / "p.db", found) == list(range(8))


DAMAGES = ["none", "nested", "doubled", "swapped", "unquoted", "broken", "early", "run on"]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(DAMAGES), min_size=2, max_size=6), st.sampled_from(WRAPPINGS))
def test_no_damage_gives_a_document_anothers_labels(damages, wrapping):
    def write(items):
        pieces = []
        for n, (item, damage) in enumerate(zip(items, damages, strict=True)):
            record = {"mood": "good", "number": n}
            id = items[n - 1 if damage == "swapped" else n]["id"]
            naming = id if damage == "unquoted" else f"{id} {item['quote']}"
            text = json.dumps({"doc": naming, **record})
            versions = {
                "nested": json.dumps(item | {"record": record}),
                "doubled": f"{text}, {json.dumps({'doc': naming, 'mood': 'bad', 'number': 99})}",
                "broken": text.replace('"mood"', '? "mood"'),
                "early": text.replace(', "number"', '}, "number"'),
                "run on": f'{text[:-1]}, "doc": "aei other", "number": 99}}',
            }
            pieces.append(versions.get(damage, text))
        return wrapping.format('{"items": [' + ", ".join(pieces) + "]}")

    texts = [f"review {chr(97 + n) * 3}" for n in range(len(damages))]
    for n, share in enumerate(shares_of(texts, write, LABELS)):
        is_sound = damages[n] in ("none", "nested") and damages[(n + 1) % len(texts)] != "swapped"
        assert share.verdict.record == ({"mood": "good", "number": n} if is_sound else None)
