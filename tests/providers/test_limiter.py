import random

import pytest

from pipeline.extraction.prompts import estimate_tokens
from pipeline.providers.limits.limiter import Limiter
from pipeline.providers.response import Limits, Usage
from tests.support.clocks import VirtualClock


@pytest.fixture
def clock():
    return VirtualClock()


async def per_minute(limiter, clock, calls, estimate=100, usage=None):
    """The rate once the opening burst is spent."""
    opening_ends = clock.seconds + 1
    while clock.seconds < opening_ends:
        limiter.record_usage(await limiter.acquire(estimate, 1000), usage)
    began = clock.seconds
    for _ in range(calls):
        limiter.record_usage(await limiter.acquire(estimate, 1000), usage)
    return 60 * calls / (clock.seconds - began)


@pytest.mark.parametrize("rpm", [0.5, 7, 60, 1200, 100_000])
async def test_requests_go_at_just_under_the_limit(clock, rpm):
    rate = await per_minute(Limiter(Limits(requests=rpm), clock), clock, 300)
    assert 0.97 * rpm < rate <= rpm


async def test_the_burst_after_a_rest_is_about_one_seconds_worth(clock):
    limiter = Limiter(Limits(requests=6000), clock)
    await clock.sleep(3600)
    tickets = [await limiter.acquire(1, 1) for _ in range(200)]
    assert 70 <= sum(ticket.sent_at == 3600 for ticket in tickets) <= 100


@pytest.mark.parametrize("real_input", [20, 100, 900])
async def test_tokens_settle_on_real_usage_however_wrong_the_estimate(clock, real_input):
    limiter = Limiter(Limits(tokens=60_000), clock)
    calls = await per_minute(limiter, clock, 2000, usage=Usage(real_input, 50))
    assert 0.97 * 60_000 < calls * (real_input + 50) <= 60_000


async def test_a_provider_that_charges_the_cap_gets_no_refund(clock):
    limiter = Limiter(Limits(tokens=60_000), clock, counts_cap=True)
    assert await per_minute(limiter, clock, 200, usage=Usage(100, 10)) == pytest.approx(60, 0.02)


async def test_a_request_larger_than_the_bucket_goes_and_is_paid_off(clock):
    limiter = Limiter(Limits(tokens=600), clock)
    await limiter.acquire(5000, 1)
    assert clock.seconds < 1
    await limiter.acquire(1, 1)
    assert clock.seconds == pytest.approx(500, 0.02)


async def test_the_lower_of_the_ceiling_and_the_stated_limit_holds(clock):
    limiter = Limiter(Limits(requests=600), clock)
    limiter.learn(Limits(requests=6000, output_tokens=1e9))
    assert limiter.limits == Limits(requests=600, output_tokens=1e9)
    limiter.learn(Limits(requests=120))
    assert await per_minute(limiter, clock, 200) == pytest.approx(120, 0.02)


async def test_a_share_shrinks_and_comes_back(clock):
    limiter = Limiter(Limits(requests=1200), clock)
    limiter.share_with(3)
    assert await per_minute(limiter, clock, 200) == pytest.approx(300, 0.02)
    limiter.share_with(0)
    assert await per_minute(limiter, clock, 200) == pytest.approx(1200, 0.02)


async def test_a_pause_holds_every_call(clock):
    limiter = Limiter(Limits(), clock)
    limiter.pause(7)
    assert (await limiter.acquire(1, 1)).sent_at == 7


async def test_with_nothing_stated_refusals_teach_the_rate(clock):
    limiter, rate = Limiter(Limits(), clock), 20
    level, filled_at, accepted, refused = rate, 0, 0, 0
    while accepted < 5000:
        ticket = await limiter.acquire(1, 1)
        level, filled_at = min(rate, level + (clock.seconds - filled_at) * rate), clock.seconds
        if level >= 1:
            level, accepted = level - 1, accepted + 1
            limiter.record_usage(ticket, None)
        else:
            refused += 1
            limiter.note_refusal(ticket)
    assert accepted / clock.seconds > 0.9 * rate
    assert refused < 0.02 * accepted


@pytest.mark.parametrize("share", [0.04, 0.1, 0.25])
@pytest.mark.parametrize("is_quota", [False, True])
async def test_refusals_that_slowing_down_does_not_relieve_leave_the_pace(clock, share, is_quota):
    limiter, chance = Limiter(Limits(), clock), random.Random(1)
    for _ in range(10_000):
        ticket = await limiter.acquire(1, 1)
        if chance.random() < share:
            limiter.note_refusal(ticket, is_quota=is_quota)
        else:
            limiter.record_usage(ticket, None)
        await clock.sleep(0.01)
    assert 100 / clock.seconds > 0.85


async def one_of_four_taught_by_refusals(clock):
    limiter = Limiter(Limits(), clock)
    limiter.share_with(3)
    for number in range(25):
        ticket = await limiter.acquire(1, 1)
        if number >= 20:
            limiter.note_refusal(ticket, is_quota=False)
        await clock.sleep(0.1)
    assert limiter.pace < 10
    return limiter


@pytest.mark.parametrize(("others", "factor"), [(0, 4), (3, 1), (7, 0.5)])
async def test_a_rate_found_by_trial_follows_the_number_of_workers(clock, others, factor):
    limiter = await one_of_four_taught_by_refusals(clock)
    expected = 60 * factor * limiter.pace
    limiter.share_with(others)
    assert await per_minute(limiter, clock, 10) == pytest.approx(expected, 0.15)


async def test_a_starved_worker_catches_up_with_the_others(clock):
    limiter = await one_of_four_taught_by_refusals(clock)
    others = 4 * limiter.pace
    for _ in range(40):
        limiter.share_with(3, [others] * 3)
    assert await per_minute(limiter, clock, 10) == pytest.approx(60 * others, 0.15)


def test_chinese_is_denser_than_english():
    assert estimate_tokens("好" * 400) > 3 * estimate_tokens("a" * 400)
