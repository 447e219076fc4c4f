"""Verdicts by the paired test, and gates on single fields."""

import pytest

from pipeline import Pipeline, UsageError
from pipeline.intervals import sign_test
from tests.support.simulator import FEEDBACK, Refusal

NEGATIVE, POSITIVE = {"sentiment": "negative"}, {"sentiment": "positive"}
BOTH = "eval feedback in.jsonl --model openai:old --model openai:new"


@pytest.mark.parametrize(
    ("wins", "losses", "p_value"),
    [(0, 0, 1), (3, 3, 1), (5, 0, 1 / 16), (0, 6, 1 / 32), (9, 1, 22 / 1024), (5000, 5000, 1)],
)
def test_the_sign_test_is_exact(wins, losses, p_value):
    assert sign_test(wins, losses) == p_value


def counts(found, field):
    test = found["paired"][0]["fields"][field]
    return test["fixed"], test["broken"], test["verdict"]


def test_a_gain_is_proved_although_the_intervals_overlap(cli, sim, write_rows):
    wrong = {"old": range(19), "new": range(9, 20)}
    sim.respond = lambda c: FEEDBACK | (POSITIVE if int(c.document) in wrong[c.model] else {})
    write_rows((str(n), NEGATIVE | {"key_issues": ["late delivery"]}) for n in range(30))
    found = cli(f"{BOTH} --json")
    new, old = (each["fields"]["sentiment"]["accuracy"] for each in found["variants"])
    assert new["lower"] < old["upper"]
    (paired,) = found["paired"]
    assert paired == {
        "baseline": "feedback on openai:old",
        "variant": "feedback on openai:new",
        "fields": {
            "sentiment": {"fixed": 9, "broken": 1, "p_value": 22 / 1024, "verdict": "better"},
            "key_issues": {"fixed": 0, "broken": 0, "p_value": 1, "verdict": "undecided"},
        },
    }
    assert found["undecided"] == [] and "openai:new is best" in found["conclusion"]


def test_a_gain_in_one_field_and_a_loss_in_another_is_undecided(cli, sim, write_rows):
    write_rows((str(n), NEGATIVE | {"key_issues": ["a", "b", "c"]}) for n in range(6))
    old, new = {"key_issues": ["a", "b"]} | POSITIVE, {"key_issues": ["a"]}
    sim.respond = lambda call: FEEDBACK | (old if call.model == "old" else new)
    shown = " ".join(cli(BOTH).stdout.split())
    assert "sentiment 6 0 0.031 better key_issues 0 6 0.031 worse Undecided" in shown


def test_a_failure_is_wrong_even_where_an_empty_list_is_expected(cli, sim, write_rows):
    write_rows([("a", NEGATIVE | {"key_issues": []}), ("b", POSITIVE)])
    sim.respond = lambda call: Refusal() if call.model == "new" else FEEDBACK | {"key_issues": []}
    found = cli(f"{BOTH} --json")
    assert counts(found, "key_issues") == counts(found, "sentiment") == (0, 1, "undecided")


def test_copies_of_one_text_prove_nothing(cli, sim, write_rows):
    write_rows([("late", NEGATIVE)] * 8)
    sim.respond = lambda call: FEEDBACK | (POSITIVE if call.model == "old" else {})
    assert counts(cli(f"{BOTH} --json"), "sentiment") == (1, 0, "undecided")


@pytest.mark.parametrize(
    ("bounds", "missed"),
    [("sentiment=0.5 0.2", []), ("sentiment=0.5 key_issues=0.1 0.5", ["key_issues", None])],
)
def test_each_field_can_have_a_gate(cli, write_rows, bounds, missed):
    write_rows((str(n), NEGATIVE | {"key_issues": ["other"]}) for n in range(5))
    flags = " ".join(f"--min-lower-bound {bound}" for bound in bounds.split())
    found = cli(f"eval feedback in.jsonl --json {flags}", status=4 if missed else 0)
    assert [each["field"] for each in found["missed_bounds"]] == missed


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("eval feedback in.jsonl --min-lower-bound sentimnet=0.9", "name one of 'sentiment'"),
        ("eval feedback in.jsonl --min-lower-bound key_issues=0.9", "have a label for"),
        ("eval feedback in.jsonl --min-lower-bound sentiment=90", "less than 1"),
        ("eval feedback in.jsonl --min-lower-bound sentiment", "FIELD=0.8"),
        ("probe feedback in.jsonl --min-lower-bound sentiment=0.9", "a bare number"),
    ],
)
def test_a_bad_gate_is_refused_before_any_call(cli, sim, write_rows, line, complaint):
    write_rows([("a", NEGATIVE)])
    assert complaint in cli(line, status=2).stderr and not sim.calls


async def test_python_has_the_verdicts_and_the_gates(cli, sim):
    rows = [{"text": str(n), "expected": NEGATIVE} for n in range(6)]
    sim.respond = lambda call: FEEDBACK | (POSITIVE if call.model == "new" else {})
    async with Pipeline() as pipe:
        models, gate = ["openai:old", "openai:new"], {"sentiment": 0.9}
        done = await pipe.evaluate("feedback", rows, model=models, min_lower_bound=gate)
        with pytest.raises(UsageError, match="less than 1"):
            await pipe.evaluate("feedback", rows, min_lower_bound=1)
    assert done.paired[0].fields["sentiment"].verdict == "worse"
    assert [(each.field, each.bound) for each in done.missed_bounds] == [("sentiment", 0.9)]


@pytest.mark.parametrize("choices", [12, 30])
def test_confusions_stand_in_for_a_matrix_that_is_too_wide(cli, sim, write_rows, choices):
    names = [f"a rather long name {n}" for n in range(choices)]
    write_rows((f"{name}; {names[0]}", {"product": name}) for name in [*names, names[1]])
    sim.respond = lambda call: FEEDBACK | {"product": names[0]}
    shown = cli("eval feedback in.jsonl").stdout
    assert "expected ↓" not in shown
    assert f"Commonest confusions {names[1]} {names[0]} 2" in " ".join(shown.split())
