"""A short run of what `python -m benchmarks faults` runs at length."""

import pytest

from tests.scenarios.random_use import PROTOCOLS, play


def test_random_commands_and_kills_leave_what_users_were_told(tmp_path, db_url):
    counts = play(tmp_path, db_url, seed=1, rounds=4, most_kills=4)
    assert counts["kills"]
    assert counts["removals"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_faulty_batches_and_kills_lose_nothing_and_pay_for_nothing_twice(tmp_path, protocol):
    counts = play(tmp_path, str(tmp_path / "p.db"), 2, rounds=1, most_kills=3, protocol=protocol)
    assert counts["kills"]
    assert not counts["repeated"]
