"""A short run of what `python -m benchmarks faults` runs at length."""

from tests.scenarios.random_use import play


def test_random_commands_and_kills_leave_what_users_were_told(tmp_path, db_url):
    counts = play(tmp_path, db_url, seed=1, rounds=4, most_kills=4)
    assert counts["kills"]
