"""How two variants' records differ, although both conform."""

from pathlib import Path

JOB = """
instructions = "{}"
[[fields]]
name = "mood"
[[fields]]
name = "tags"
many = true
"""


def test_a_probe_gives_the_share_that_differs_for_each_field(cli, sim, write_rows):
    def respond(call):
        if "Newer." not in str(call.body):
            return {"mood": "glad", "tags": ["a", "b"]}
        if call.document == "text 8":
            return {"mood": None}
        return {"mood": "sad" if call.document == "text 7" else "glad", "tags": ["b", "a"]}

    sim.respond = respond
    write_rows([f"text {n}" for n in range(11)])
    Path("old.toml").write_text(JOB.format("Older."))
    Path("new.toml").write_text(JOB.format("Newer."))
    line = "probe old.toml in.jsonl --versus new.toml --trials 15"
    (found,) = cli(f"{line} --json")["differences"]
    shares = {name: field["differs"]["value"] for name, field in found["fields"].items()}
    assert (shares, found["only_baseline"]) == ({"mood": 0.1, "tags": 0}, 1)
    example = {"id": "d7", "text": "text 7", "before": "glad", "after": "sad"}
    assert found["fields"]["mood"]["examples"] == [example]
    printed = " ".join(cli(line).stdout.split())
    assert 'mood: "glad" → "sad"' in printed and "for 1 of 10 texts." in printed
