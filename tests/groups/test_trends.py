from benchmarks.rising import rates
from pipeline.groups.trends import rising

STEADY = {name: [20] * 11 for name in "abcdefgh"}


def test_ordinary_days_seldom_raise_an_alarm_and_a_trebling_usually_does():
    false_alarms, caught = rates(past_days=28, trials=200)
    assert false_alarms <= 0.07 and caught >= 0.65  # These bounds allow for so few trials.


def test_more_documents_of_every_kind_are_no_rise():
    busy = {name: [200, *past] for name, (_, *past) in STEADY.items()}
    assert rising(busy, [5000] + [500] * 10) == set()


def test_a_new_group_can_rise_and_a_falling_one_cannot():
    assert rising(STEADY | {"new": [15] + [0] * 10, "gone": [0] + [90] * 10}, [500] * 11) == {"new"}


def test_a_restless_group_needs_more_than_a_steady_one():
    restless, steady = [60, *[5, 55, 8, 50, 7] * 2], [60] + [25] * 10
    assert rising(STEADY | {"restless": restless, "steady": steady}, [500] * 11) == {"steady"}


def test_nothing_rises_without_a_past():
    assert rising({"a": [400, 0]}, [500, 0]) == set()
