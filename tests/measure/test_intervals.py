from random import Random

import pytest

from pipeline.intervals import Rate, clustered, trials_to_reach, wilson
from pipeline.measure.probe import advise


@pytest.mark.parametrize(
    ("hits", "total", "lower", "upper"),
    [(17, 20, 0.640, 0.948), (20, 20, 0.839, 1), (0, 20, 0, 0.161), (0, 0, 0, 1)],
)
def test_wilson_interval(hits, total, lower, upper):
    rate = Rate.counted(hits, total)
    assert (round(rate.lower, 3), round(rate.upper, 3)) == (lower, upper)


@pytest.mark.parametrize(("bound", "share"), [(0.95, 1), (0.8, 0.85), (0.6, 1), (0.95, 0.98)])
def test_the_trials_needed_are_the_fewest_that_reach_the_bound(bound, share):
    needed = trials_to_reach(bound, share)
    assert wilson(share, needed - 1).lower < bound <= wilson(share, needed).lower


def test_items_that_fail_together_count_as_one_trial():
    together = clustered([(10, 10)] * 15 + [(0, 10)] * 5)
    assert together.value == 0.75
    assert together.lower == pytest.approx(Rate.counted(15, 20).lower, abs=0.01)


def test_a_perfect_score_still_has_an_interval():
    assert clustered([(3, 3)] * 20).lower == Rate.counted(20, 20).lower


def test_the_clustered_interval_covers_the_truth_about_95_times_in_100():
    random = Random(1)

    def document():
        items, skill = random.randint(0, 6), random.choice([0.4, 1])
        return sum(random.random() < skill for _ in range(items)), items

    estimates = [clustered([document() for _ in range(40)]) for _ in range(1000)]
    assert 930 <= sum(estimate.lower <= 0.7 <= estimate.upper for estimate in estimates) <= 975


@pytest.mark.parametrize(
    ("hits", "total", "verdict", "trials_needed"),
    [
        (73, 73, "ship", None),
        (72, 72, "repair", 73),
        (20, 20, "repair", 73),
        (17, 20, "simplify", 246),
        (150, 200, "simplify", None),
        (10, 20, "change_model", None),
        (0, 0, "unmeasured", None),
    ],
)
def test_advice_goes_by_the_lower_bound(hits, total, verdict, trials_needed):
    advice = advise(Rate.counted(hits, total), None)
    assert (advice.verdict, advice.trials_needed) == (verdict, trials_needed)
    assert ("number of trials" in advice.text) == bool(trials_needed)


def test_advice_says_what_a_clean_sweep_can_reach():
    text = advise(Rate.counted(20, 20), None).text
    assert "20 of 20 only reach 0.839, and 0.95 takes 73 passes in a row" in text
