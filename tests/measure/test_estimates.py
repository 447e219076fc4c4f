"""Dry runs and projections, held against what the same work then takes."""

import re
from random import Random
from typing import Literal

import pytest
from pydantic import BaseModel, Field, create_model

from pipeline import Job, Pipeline, UsageError, load_job
from tests.support.simulator import FEEDBACK

WORDS = (
    "the parcel came late and my box was torn but support answered quickly so I will order again"
)
PRICE = {"price": (1, 4)}


def english(count, words, names=0.0):
    chance, known = Random(count), WORDS.split()

    def word():
        is_name = chance.random() < names
        return f"Name{chance.randrange(10**5)}" if is_name else chance.choice(known)

    def sentence():
        return " ".join(word() for _ in range(10)) + "."

    lengths = [chance.randint(words // 20 + 1, words * 3 // 20) for _ in range(count)]
    return [" ".join(sentence() for _ in range(length)) for length in lengths]


def chinese(count):
    return [
        f"第{n}单：快递太慢了，包装也破了，不过客服很快就回复了。" * (1 + n % 3)
        for n in range(count)
    ]


class Entity(BaseModel):
    name: str
    type: Literal["person", "place"]


class Listing(BaseModel):
    entities: list[Entity]
    summary: str


def listing(call):
    names = re.findall(r"Name\d+", call.document)
    found = [{"name": name, "type": "person"} for name in names]
    return {"entities": found, "summary": call.document[:60]}


FIELDS = {
    f"field_{n}": (str, Field(description=f"What the text says about matter number {n}, briefly"))
    for n in range(60)
}
CASES = {
    "english": (load_job("feedback"), english(40, 20), lambda call: FEEDBACK),
    "chinese": (load_job("feedback"), chinese(40), lambda call: FEEDBACK),
    "large schema": (
        Job("wide", create_model("Wide", **FIELDS)),
        english(20, 100),
        lambda call: dict.fromkeys(FIELDS, "a few words of an answer"),
    ),
    "long, few names": (Job("long", Listing), english(4, 6000, 0.005), listing),
    "long, many names": (Job("long", Listing), english(4, 6000, 0.1), listing),
}


@pytest.fixture
async def pipe(tmp_path):
    async with Pipeline(tmp_path / "estimates.db") as opened:
        yield opened


def to(sim, name="openai:sim"):
    return {"model": name, "base_url": sim.base_url(name.partition(":")[0])}


def assert_holds(estimate, real):
    for figure in ("calls", "input_tokens", "output_tokens", "cost"):
        low, high = getattr(estimate.low, figure), getattr(estimate.high, figure)
        assert low <= getattr(real, figure) <= high, figure


@pytest.mark.parametrize(("job", "texts", "respond"), CASES.values(), ids=CASES)
async def test_the_range_holds_the_bill_and_narrows_with_a_past(pipe, sim, job, texts, respond):
    sim.respond, options = respond, to(sim, "openai:gpt-6-luna")
    half = len(texts) // 2
    widths = []
    for some in (texts[:half], texts[half:]):
        planned = await pipe.run(job, some, dry_run=True, **options)
        real = await pipe.run(job, some, **options)
        assert_holds(planned.estimate, real)
        assert planned.calls == real.calls
        widths.append(planned.estimate.high.cost / planned.estimate.low.cost)
    # The estimate allows for one call that finds the cache cold, which here none does.
    assert planned.cost == pytest.approx(real.cost, rel=0.25)
    assert widths[1] < widths[0]


@pytest.mark.parametrize("way", [{}, {"batch": True}, {"pack": 8}, {"pack": 8, "batch": True}])
async def test_the_cache_the_batch_price_and_packs_count(pipe, sim, way):
    job = Job("cached", load_job("feedback").schema, instructions=f"{WORDS}. " * 100)
    sim.respond, texts = lambda call: FEEDBACK, [f"Review {n}: late." for n in range(60)]
    options = to(sim, "openai:gpt-6-luna") | way
    planned = await pipe.run(job, texts, dry_run=True, **options)
    real = await pipe.run(job, texts, **options)
    assert_holds(planned.estimate, real)
    assert planned.calls == real.calls
    assert planned.cost == pytest.approx(real.cost, rel=0.3)
    assert any("read from the cache" in each for each in planned.estimate.assumptions)
    again = await pipe.run(job, texts, redo=True, dry_run=True, **options)
    assert_holds(again.estimate, await pipe.run(job, texts, redo=True, **options))


async def test_packs_that_are_kept_apart_stay_partly_empty(pipe, sim):
    job, texts, sim.respond = CASES["chinese"]
    rows = [{"text": text, "shop": n % 8} for n, text in enumerate(texts)]
    options = to(sim) | {"pack": 16, "pack_by": "shop"}
    assert (await pipe.run(job, rows, dry_run=True, **options)).calls == 8


async def test_a_text_counts_once_however_many_pages_have_it(pipe):
    rows = [(str(n), f"text {n % 700}") for n in range(2500)]
    assert (await pipe.enqueue(load_job("feedback"), rows, dry_run=True)).calls == 700


async def test_with_no_model_named_the_price_is_what_the_job_has_paid(pipe, sim):
    job, texts, sim.respond = CASES["english"]
    paid = await pipe.run(job, texts, **to(sim), **PRICE)
    planned = await pipe.backfill(job, redo=True, dry_run=True)
    assert planned.cost == pytest.approx(paid.cost, rel=0.01)


@pytest.mark.parametrize(
    "job", [Job("plain"), Job("either", [Entity, Listing]), Job("names", list[str])]
)
async def test_every_form_of_schema_has_an_estimate(pipe, job):
    planned = await pipe.enqueue(job, english(2, 6000), dry_run=True, pack=4, **PRICE)
    assert 0 < planned.estimate.low.cost < planned.cost < planned.estimate.high.cost


async def test_probe_projects_for_batches(pipe, sim):
    job, texts, sim.respond = CASES["english"]
    options = to(sim) | PRICE
    live = (await pipe.probe(job, texts, trials=5, **options)).best.projection
    batched = (await pipe.probe(job, texts, trials=5, batch=True, **options)).best.projection
    real = await pipe.run(job, texts, batch=True, **options)
    assert live.batch_cost == batched.cost == pytest.approx(real.cost, rel=0.03)
    assert (live.cost, batched.limited_by) == (pytest.approx(2 * batched.cost), "batch")
    with pytest.raises(UsageError, match="no batch API"):
        await pipe.probe(job, texts, batch=True, model="ollama:any")
