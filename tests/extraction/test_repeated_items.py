"""An item that a text holds twice is in the record twice, however the text is cut."""

import re
from decimal import Decimal
from random import Random
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, create_model

from pipeline import Grounded, Job
from tests.extraction.driver import drive, verdict_on

CHARGES = [("Taxi", 40), ("Taxi", 40), ("Hotel", 200), ("Hotel", 200), ("Meal", 15)]
FILLER = "Nothing else was bought that day. "


def bill(item, amount):
    return list[create_model("Charge", item=(item, ...), amount=(amount, ...))]


def charges_in(call):
    found = re.findall(r"(Taxi|Hotel|Meal) (\d+)", call.text)
    return [{"item": item, "amount": amount} for item, amount in found]


@pytest.mark.parametrize("item", [str, Annotated[str, Grounded()]], ids=["free", "grounded"])
@pytest.mark.parametrize("amount", [int, Decimal, str])
@pytest.mark.parametrize("seed", range(8))
def test_equal_charges_are_each_counted_once(item, amount, seed):
    random = Random(seed)
    charges = CHARGES + random.choices(CHARGES, k=seed * 3)
    text = "".join(f"{name} {n}. " + FILLER * random.choice([0, 0, 1, 9]) for name, n in charges)
    job = Job("bills", bill(item, amount), chunk_size=300 if seed else 12_000)
    record = drive(job, text, charges_in).record
    assert [(each["item"], int(each["amount"])) for each in record] == charges


@pytest.mark.parametrize("filler", [FILLER, "The Hotel was quiet that night. "])
def test_charges_that_share_their_words_with_the_overlap_are_kept(filler):
    job = Job("bills", bill(str, int), chunk_size=300)
    for random in map(Random, range(20)):
        charges = [(random.choice(CHARGES)[0], random.choice(CHARGES)[1]) for _ in range(25)]
        text = "".join(f"{name} {n}. " + filler * random.choice([0, 0, 1]) for name, n in charges)
        assert [tuple(each.values()) for each in drive(job, text, charges_in).record] == charges


def test_a_charge_that_is_one_text_stays_twice():
    job = Job("bills", list[Annotated[str, Grounded()]])
    assert verdict_on(job, ["Taxi 40"] * 2, "Taxi 40, Taxi 40").record == ["Taxi 40"] * 2


class Named(BaseModel):
    name: str
    type: Literal["product", "firm"]


class Topics(BaseModel):
    names: list[Named]
    labels: list[Literal["price", "delivery"]]
    issues: list[str]
    years: set[int]


def test_what_every_chunk_names_is_listed_once():
    said = {
        "names": [{"name": "Zephyr 3", "type": "product"}, {"name": "Acme", "type": "firm"}],
        "labels": ["price", "delivery"],
        "issues": ["late", "dear"],
        "years": [2026],
    }
    text = ("Acme sold the Zephyr 3 in 2026, late and dear. " + FILLER * 8) * 3
    assert drive(Job("topics", Topics, chunk_size=300), text, lambda call: said).record == said
