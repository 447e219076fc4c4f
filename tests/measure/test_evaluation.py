from pathlib import Path

import pytest

from tests.support.simulator import FEEDBACK, Refusal

NEGATIVE, POSITIVE = {"sentiment": "negative"}, {"sentiment": "positive"}


def test_labels_are_scored_and_failures_are_misses(cli, sim, write_rows):
    write_rows([("late", NEGATIVE), ("late", NEGATIVE), ("fine", POSITIVE), ("no", NEGATIVE)])
    sim.respond = lambda call: Refusal() if call.document == "no" else FEEDBACK
    found = cli("eval feedback in.jsonl --json")
    assert (found["documents"], found["score"], found["with_record"]["value"]) == (4, 0.5, 0.75)
    assert found["fields"]["sentiment"]["confusion"] == {
        "negative": {"negative": 2, "(failed)": 1},
        "positive": {"negative": 1},
    }
    assert [(miss["id"], miss["failure"]) for miss in found["worst_misses"]] == [
        ("d3", "refused"),
        ("d2", None),
    ]


def test_each_field_is_scored_on_the_rows_that_name_it(cli, write_rows):
    write_rows([("a", NEGATIVE), ("b", POSITIVE | {"key_issues": ["Late delivery"]})])
    found = cli("eval feedback in.jsonl --json")
    assert found["fields"]["key_issues"]["f1"]["value"] == 1
    assert found["score"] == 0.75


@pytest.mark.parametrize(("only", "precision"), [("", 0.5), ("--only entities.type=person", 1)])
def test_entities(cli, sim, write_rows, only, precision):
    ada, bob = ({"name": name, "type": "person"} for name in ("Ada", "Bob"))
    write_rows([("Ada sold Bob a Z3.", {"entities": [ada, bob]})])
    entities = [ada, {"name": "Z3", "type": "product"}]
    sim.script({"entities": entities, "summary": "A sale."})
    score = cli(f"eval news in.jsonl --json {only}")["fields"]["entities"]
    assert (score["precision"]["value"], score["recall"]["value"]) == (precision, 0.5)


def test_a_table_holds_its_labels_as_json(cli):
    Path("in.csv").write_text('text,gold\nlate,"{""sentiment"": ""negative""}"\n')
    assert cli("eval feedback in.csv --expected-field gold --json -o out.csv")["score"] == 1
    assert "expected" in Path("out.csv").read_text(encoding="utf-8").splitlines()[0]


def test_variants_are_ranked_and_gated(cli, sim, write_rows):
    write_rows((f"review {n}", NEGATIVE) for n in range(30))
    sim.respond = lambda call: FEEDBACK | (POSITIVE if call.model == "sunny" else {})
    line = "eval feedback in.jsonl --limit 10 --model openai:sunny --model openai:sober"
    assert "feedback on openai:sober is best" in cli(line).stdout
    assert cli(f"{line} --min-lower-bound 0.9 --json", status=4)["documents"] == 10


def test_documents_cannot_steer_the_terminal(cli, write_rows):
    write_rows([("[bold]hi[/red] :smile: \x1b[2J\u202e", {"product": "[/x]\x07"})])
    shown = cli("eval feedback in.jsonl").stdout
    assert r"[bold]hi[/red] :smile: \u001b[2J\u202e" in shown
    assert not {"\x1b", "\x07", "\u202e"} & set(shown)


@pytest.mark.parametrize(
    ("row", "options", "complaint"),
    [
        ("no label", "", "in.jsonl line 1 has no 'expected' record"),
        (("a", {"entities": [{"nmae": "A"}]}), "", "entities.nmae, which is no field"),
        (("a", "person"), "", "is not JSON"),
        (("a", [1]), "", "as a record of news"),
        (("a", {}), "", "nothing to score"),
        (("a", {"entities": []}), "--only type=person", "--only entities.type=person"),
        (("a", {"entities": []}), "--only entities.type=people", "is never people"),
    ],
)
def test_bad_labels_are_found_before_any_call(cli, sim, write_rows, row, options, complaint):
    write_rows([row])
    assert complaint in cli(f"eval news in.jsonl {options}", status=2).stderr
    assert not sim.calls
