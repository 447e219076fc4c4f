"""All three commands, on jobs whose record is not simply one object from one reply."""

from pathlib import Path

import pytest

CAT = "{'title': 'Cat', 'properties': {'lives': {'type': 'integer'}}, 'required': ['lives']}"
DOG = "{'title': 'Dog', 'properties': {'breed': {'type': 'string'}}, 'required': ['breed']}"
TAGS = "{'type': 'array', 'items': {'type': 'string'}}"


@pytest.mark.parametrize(
    ("arguments", "reply", "expected"),
    [
        ("None", "A cat.", "a cat."),
        (TAGS, {"items": ["cat", "pet"]}, ["pet", "cat"]),
        (f"[{CAT}, {DOG}]", {"kind": "Cat", "lives": 9}, {"kind": "Cat"}),
        (f"{CAT}, chunk_size=100", {"lives": 9}, {"lives": 9}),
    ],
    ids=["text", "list", "union", "chunks"],
)
def test_probe_eval_and_report(cli, sim, write_rows, arguments, reply, expected):
    Path("job.py").write_text(f"from pipeline import Job\njob = Job('pets', {arguments})")
    write_rows([("The cat sat. " * 20, expected)])
    sim.respond = lambda call: reply
    probed = cli("probe job.py in.jsonl --trials 1 --strategy prompt --json")
    assert (probed["trials"], probed["conformance_rate"], probed["habits"]) == (1, 1, {})
    assert cli("eval job.py in.jsonl --strategy prompt --json")["score"] == 1
    cli("run job.py in.jsonl --strategy prompt")
    cli("report job.py")
    assert 'data-state="succeeded"' in Path("pets-report.html").read_text(encoding="utf-8")


def test_one_bad_chunk_costs_a_document_its_first_try(cli, sim, write_rows):
    Path("job.py").write_text(f"from pipeline import Job\njob = Job('pets', {CAT}, chunk_size=100)")
    write_rows(["The cat sat. " * 20])
    sim.respond = lambda call: {"lives": 9}
    sim.script({"lives": 9}, {"lives": "many"})
    found = cli("probe job.py in.jsonl --trials 1 --json")
    assert (found["conformance_rate"], found["failures"]) == (0, {"type: lives": 1})
    assert (found["repair"]["repaired"], found["repair"]["calls"]) == (1, 1)
