"""Batch prices, and pending batches against budgets."""

import pytest

# The output cap makes each request's worst case $1, though a reply costs a few cents.
PRICED = {"price": (0, 10_000), "max_output_tokens": 200}


def billed(sim):
    return sum(call.usage.output_tokens for call in sim.calls) * 0.005


def test_a_batch_costs_half(user):
    summary = user.run(3, **PRICED)
    assert summary.cost == pytest.approx(billed(user.sim))
    assert summary.cost == pytest.approx(user.run(3, batch=False, redo=True, **PRICED).cost / 2)


@pytest.mark.parametrize("budget", [None, "month"])
def test_pending_batches_count_against_max_cost_at_their_worst(anyone, budget):
    sim = anyone.sim
    options = {"max_cost": 3.5, "budget": budget, **PRICED}
    sim.hold_batches = True
    batch = anyone.submit(8, **options)
    anyone.work(no_wait=True, **options)
    assert anyone.sizes == [3]
    batch.finish()
    anyone.work(no_wait=True, **options)
    assert anyone.sizes == [3, 3]
    sim.hold_batches = False
    assert anyone.work(**options).stopped is None
    used = anyone.column("SELECT used FROM pipeline_budgets")
    assert used == ([pytest.approx(billed(sim))] if budget else [])
    anyone.assert_done_once(8)


@pytest.mark.parametrize("budget", [None, "month"])
def test_the_run_stops_when_the_money_is_spent(openai, budget):
    summary = openai.run(20, max_cost=1.1, budget=budget, **PRICED)
    assert summary.stopped == "max_cost"
    assert 0.1 < summary.cost <= 1.1
    openai.assert_tidy()


def test_a_live_worker_cannot_spend_what_a_batch_holds_of_a_named_budget(openai):
    options = {"max_cost": 3.5, "budget": "month", **PRICED}
    openai.submit(5, **options)
    summary = openai.work(batch=False, **options)
    assert (summary.stopped, summary.calls) == ("max_cost", 0)


def test_a_rejected_batch_gives_its_share_of_a_named_budget_back(openai):
    options = {"max_cost": 3.5, "budget": "month", **PRICED}
    openai.submit(3, **options).fail("No")
    openai.work(**options)
    assert openai.column("SELECT used FROM pipeline_budgets") == [pytest.approx(0)]
