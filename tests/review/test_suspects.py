"""Suspects by their values: those that are unlike the values of similar documents."""

import random
from typing import Literal

import pytest
from pydantic import BaseModel

from pipeline import Job, Model
from pipeline.providers.factory import open_encoder
from pipeline.providers.local import server
from pipeline.review import unlikely
from tests.groups.desk import embed

MOODS = {"lovely": "glad", "broken": "sad"}
ROWS = [(f"{word}{n}", f"{word} thing{n}") for word in MOODS for n in range(20)]
WRONG = {"lovely thing3": "sad", "broken thing7": "glad"}
REASONS = {
    "lovely3": "unlike similar documents: mood is likelier glad",
    "broken7": "unlike similar documents: mood is likelier sad",
}


def mood(text):
    return WRONG.get(text) or MOODS[text.split()[0]]


@pytest.fixture
def encoded(sim, monkeypatch):
    """The texts that reach the encoder, for which the simulator stands in."""
    texts, model = [], Model("openai:vectors", base_url=sim.base_url("openai"))
    sim.embed = lambda text: texts.append(text) or [value / 36 for value in embed(text)]
    monkeypatch.setattr(unlikely, "open_encoder", lambda _: open_encoder(model))
    return texts


async def reasons(desk, **options):
    return {id: row["reason"] for id, row in (await desk.review(**options)).items()}


async def test_an_unlikely_value_is_found_once_and_with_no_call(either_desk, encoded):
    desk = either_desk
    desk.sim.respond = lambda call: {"mood": mood(call.document)}
    await desk.run([*ROWS, *((f"twin{n}", "lovely thing3") for n in range(9))])
    desk.sim.respond = lambda call: pytest.fail("The model was called.")
    assert await reasons(desk, suspect=10) == REASONS
    assert len(encoded) == len(ROWS)

    await desk.pipe.resolve(desk.job, "lovely3", {"mood": "glad"})
    await desk.give_back({"broken7": {"id": "broken7", "verdict": "right"}})
    assert await reasons(desk, suspect=1) == {"twin0": REASONS["lovely3"]}
    assert "broken7" not in await reasons(desk, suspect=50)


async def test_people_teach_what_the_model_always_gets_wrong(desk, encoded):
    desk.sim.respond = lambda call: {"mood": "sad" if "broken" in call.document else "glad"}
    await desk.run([*ROWS, *((f"late{n}", f"late again{n}") for n in range(6))])
    assert await reasons(desk, suspect=10) == {}
    for n in range(3):
        await desk.pipe.resolve(desk.job, f"late{n}", {"mood": "sad"})
    assert (await reasons(desk, suspect=10)).keys() == {"late3", "late4", "late5"}


async def test_a_wrong_value_ranks_between_a_failure_and_a_repair(desk, encoded):
    def respond(call):
        is_invalid = call.document == "fails" or (call.document == ROWS[0][1] and not seen)
        seen.extend([call] * (call.document == ROWS[0][1]))
        return {"mood": "no" if is_invalid else mood(call.document)}

    desk.sim.respond, seen = respond, []
    await desk.run([*ROWS, ("failed", "fails")])
    first, *wrong, last = await desk.review(suspect=10)
    assert (first, set(wrong), last) == ("failed", REASONS.keys(), ROWS[0][0])


async def test_nested_booleans_and_nulls_count_but_not_what_is_random(desk, encoded):
    class Flags(BaseModel):
        is_broken: bool

    class Checked(BaseModel):
        flags: Flags
        praise: Literal["warm"] | None
        coin: bool

    def respond(call):
        is_sad = mood(call.document) == "sad"
        coin = random.Random(call.document).random() < 0.5
        return {"flags": {"is_broken": is_sad}, "praise": None if is_sad else "warm", "coin": coin}

    desk.sim.respond = respond
    await desk.run(ROWS, Job("notes", Checked))
    found = await reasons(desk, suspect=10)
    assert found.keys() == REASONS.keys()
    assert "flags.is_broken is likelier true; " in found["broken7"]
    assert found["broken7"].endswith("praise is likelier null")


async def test_a_large_job_is_sampled(desk, encoded, monkeypatch):
    monkeypatch.setattr(unlikely, "MOST_RECORDS", 25)
    desk.sim.respond = lambda call: {"mood": mood(call.document)}
    await desk.run(ROWS)
    await desk.review(suspect=5)
    assert len(encoded) == 25
    await desk.review(suspect=5, seed=1)
    assert len(set(encoded)) > 25


@pytest.mark.parametrize(("lacking", "found"), [(server, REASONS), (unlikely, {})])
async def test_without_an_extra_it_says_what_to_install(desk, monkeypatch, caplog, lacking, found):
    monkeypatch.setattr(lacking, "find_spec", lambda name: None)
    desk.sim.respond = lambda call: {"mood": mood(call.document)}
    await desk.run(ROWS)
    assert await reasons(desk, suspect=2) == found
    assert 'pip install ".[local]"' in caplog.text
