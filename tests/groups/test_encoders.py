"""Hosted encoders that take only so many texts in one request."""

import pytest

from tests.groups.desk import about, embed
from tests.support.simulator import Error


@pytest.mark.parametrize(("most", "refusals"), [(10, 2), (32, 1)])
async def test_a_refused_request_is_halved_and_the_rest_go_at_that_size(desk, most, refusals):
    desk.sim.max_texts = most
    await desk.add_issues(*(values := [*about("late", 20), *about("torn", 20)]))
    summary = await desk.group()
    assert (summary.stopped, summary.groups) == (None, 2)
    assert sorted(desk.sim.encoded) == sorted(values)
    assert desk.sim.refused_encodings == refusals


async def test_a_text_that_is_refused_alone_stops_the_command(desk):
    desk.sim.embed = lambda text: Error(400, "No.") if "torn" in text else embed(text)
    await desk.add_issues(*about("late"), *about("torn"))
    assert (await desk.group()).stopped == "request_rejected"
