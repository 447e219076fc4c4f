import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.postgres import fetch
from tests.support.simulator import FEEDBACK, CallTools, Error, Refusal, Say

VALID = json.dumps(FEEDBACK)
PROBE = "probe feedback in.jsonl"


@pytest.fixture(autouse=True)
def twenty_reviews(write_rows):
    write_rows(f"review {n:02}" for n in range(20))


def first_replies(sim, by_number):
    """Some documents get these answers at first; all else, repairs included, is valid."""

    def respond(call):
        is_first = call.document in call.last_user_text and call.document != "Hello."
        return by_number.get(int(call.document[-2:]), FEEDBACK) if is_first else FEEDBACK

    sim.respond = respond


def documents_sent(sim):
    sent = sorted(call.document for call in sim.calls)
    sim.calls.clear()
    return sent


def test_rates_reasons_and_what_the_repair_adds(cli, sim):
    first_replies(
        sim,
        {
            1: "I think they are unhappy.",
            2: '{"sentiment": "negative" "key_issues" [}',
            3: FEEDBACK | {"sentiment": "livid", "mood": "bad"},
            4: f"Here you are: {VALID}",
            5: f"```json\n{VALID}\n```",
        },
    )
    found = cli(f"{PROBE} --json --price 1,2")
    assert (found["trials"], found["parse_rate"], found["conformance_rate"]) == (20, 0.9, 0.85)
    assert (round(found["lower_95"], 3), round(found["upper_95"], 3)) == (0.640, 0.948)
    assert found["failures"] == {
        "no_json": 1,
        "malformed_json": 1,
        "literal_error: sentiment": 1,
        "extra_key: mood": 1,
    }
    assert (found["mended"], found["habits"]) == (2, {"wrapped_in_prose": 1, "wrapped_in_fence": 1})
    assert (found["repair"]["repaired"], found["repair"]["calls"]) == (3, 3)
    assert 0 < found["repair"]["cost"] < found["spent"]["cost"]
    assert (found["verdict"], found["trouble"]) == ("simplify", "parsing")
    assert found["spent"]["calls"] == len(sim.calls) == 23


@pytest.mark.parametrize(
    ("answer", "trouble"),
    [
        ({"sentiment": "negative"}, "contract"),
        (Say("{", "length"), "output_cap"),
        (Refusal(), "refusals"),
    ],
)
def test_the_trouble_is_named(cli, sim, answer, trouble):
    first_replies(sim, {7: answer})
    assert cli(f"{PROBE} --json")["trouble"] == trouble


def test_transport_faults_are_in_no_rate(cli, sim):
    first_replies(sim, {9: Error(400, "This content is not allowed.")})
    sim.script(FEEDBACK, Error(503))
    found = cli(f"{PROBE} --json --concurrency 1")
    assert (found["trials"], found["unanswered"], found["conformance_rate"]) == (19, 1, 1)
    assert (found["failures"], sum(found["transport_faults"].values())) == ({}, 2)


def test_habits_that_validation_hides(cli, sim):
    Path("job.py").write_text(
        "from typing import Annotated\n"
        "from pydantic import BaseModel\n"
        "from pipeline import Code, Job\n"
        "class Fix(BaseModel):\n"
        "    code: Annotated[str, Code()]\n"
        "    notes: dict[str, str]\n"
        "job = Job('fixes', Fix)\n"
    )
    sim.respond = lambda call: {"code": "x = 1", "notes": {"any": "key"}, "confidence": 1}
    found = cli("probe job.py in.jsonl --trials 2 --json")
    assert found["habits"] == {"code_without_fence: code": 2, "extra_key: confidence": 2}


def test_the_sample_depends_on_the_seed_alone(cli, sim, write_rows):
    cli(f"{PROBE} --trials 5")
    five = documents_sent(sim)
    write_rows(f"review {n:02}" for n in reversed(range(20)))
    cli(f"{PROBE} --trials 8")
    assert set(five) < set(documents_sent(sim))
    cli(f"{PROBE} --trials 5 --seed 1")
    assert documents_sent(sim) != five


def test_a_short_input_is_repeated_and_says_so(cli, sim, write_rows):
    write_rows(["a", "b", ""])
    result = cli(f"{PROBE} --trials 6")
    assert documents_sent(sim) == ["a"] * 3 + ["b"] * 3
    assert "The trials repeat 2 texts" in result.stdout
    assert "Skipping in.jsonl line 3" in result.stderr


def test_a_sql_source_can_be_probed(cli, sim):
    with closing(sqlite3.connect("app.db")) as connection, connection:
        connection.execute("CREATE TABLE r AS SELECT 1 id, 'late' text UNION SELECT 2, 'cold'")
    cli("probe feedback --source app.db --query SELECT*FROM(r) --trials 2")
    assert documents_sent(sim) == ["cold", "late"]


def test_repeats_tell_bytes_from_records(cli, sim, write_rows):
    replies = {
        "steady": [VALID, VALID],
        "spaced": [VALID, VALID + " "],
        "fickle": [VALID, FEEDBACK | {"sentiment": "neutral"}],
    }
    write_rows(replies)
    sim.respond = lambda call: replies[call.document].pop(0)
    found = cli(f"{PROBE} --trials 3 --repeat 2 --json")
    repeats = found["repeatability"]
    assert (found["trials"], repeats["same_bytes"]["hits"], repeats["same_record"]["hits"]) == (
        3,
        1,
        2,
    )


def test_the_projection_matches_what_a_run_then_costs(cli, write_rows):
    write_rows([f"review {n}" for n in range(99)] + ["review 0", "long " * 2000])
    projection = cli(f"{PROBE} --trials 3 --price 1,2 --rpm 600 --concurrency 500 --json")[
        "projection"
    ]
    cli("run feedback in.jsonl --price 1,2")
    status = cli("status feedback --json")
    assert (projection["documents"], projection["calls"]) == (101, status["calls"])
    assert projection["cost"] == pytest.approx(status["cost"], rel=0.01)
    assert (projection["limited_by"], projection["seconds"]) == ("rpm", pytest.approx(10))


def test_auto_is_rated_on_the_strategy_that_it_settles_on(cli, sim):
    sim.respond = lambda call: "Unhappy." if call.strategy == "native" else FEEDBACK
    found = cli(f"{PROBE} --json")
    assert (found["trials"], found["conformance_rate"]) == (20, 1)
    assert found["strategy"] == sim.calls[-1].strategy != "native"
    assert found["spent"]["calls"] == len(sim.calls)


@pytest.mark.parametrize(("bound", "status"), [(0.8, 0), (0.9, 4)])
def test_the_gate(cli, bound, status):
    assert cli(f"{PROBE} --json --min-lower-bound {bound}", status)["conformance_rate"] == 1


def test_models_are_compared_on_the_same_documents(cli, sim):
    sim.respond = lambda call: {} if call.model == "weak" else FEEDBACK
    found = cli(f"{PROBE} --trials 10 --repairs 0 --model openai:weak --model openai:strong --json")
    assert [v["model"] for v in found["variants"]] == ["openai:strong", "openai:weak"]
    assert (found["model"], found["conformance_rate"], found["undecided"]) == (
        "openai:strong",
        1,
        [],
    )
    weak, strong = ({c.document for c in sim.calls if c.model == m} for m in ("weak", "strong"))
    assert weak == strong
    assert len(sim.calls) == 20


def test_overlapping_jobs_are_undecided(cli):
    Path("loose.json").write_text('{"properties": {"sentiment": {"type": "string"}}}')
    shown = cli(f"{PROBE} --versus loose.json").stdout
    assert "Undecided: feedback on openai:sim ranks first" in shown
    assert "extra_key: key_issues" in shown


def test_a_rejected_strategy_does_not_end_a_comparison(cli, sim):
    rejection = Error(400, "response_format json_schema is not supported")
    sim.respond = lambda call: rejection if call.strategy == "native" else FEEDBACK
    found = cli(f"{PROBE} --strategy native --strategy tool --json", status=3)
    assert [(v["strategy"], v["trials"], v["stopped"]) for v in found["variants"]] == [
        ("tool", 20, None),
        ("native", 0, "strategy_rejected"),
    ]


def test_one_budget_covers_all_variants(cli, sim):
    limits = "--price 1,1 --max-output-tokens 100 --max-cost 0.02"
    found = cli(f"{PROBE} {limits} --strategy json --strategy prompt --strategy tool --json", 3)
    assert found["stopped"] == "max_cost"
    assert 0.01 < sum(variant["spent"]["cost"] for variant in found["variants"]) <= 0.02


def test_a_stop_does_not_hide_the_reply_that_needed_a_repair(cli, sim):
    sim.script(FEEDBACK, {}, Error(401))
    found = cli(f"{PROBE} --concurrency 1 --json", status=3)
    assert (found["trials"], found["conformance_rate"]) == (2, 0.5)


def test_a_rejected_key_stops_after_one_call(cli, sim):
    sim.api_key = "another"
    assert "nothing was measured" in cli(PROBE, status=3).stdout
    assert len(sim.calls) == 1


def test_no_database_is_created(cli):
    cli(f"{PROBE} --trials 1")
    assert [path.name for path in Path().iterdir()] == ["in.jsonl"]


@pytest.mark.empty_database
def test_no_tables_are_created(cli, postgres_url):
    cli(f"{PROBE} --trials 1 --db {postgres_url}")
    assert not fetch(postgres_url, "SELECT 1 FROM pg_tables WHERE tablename LIKE 'pipeline%'")


def test_a_named_budget_is_shared_and_the_queue_left_alone(cli):
    cli("enqueue feedback in.jsonl")
    line = f"{PROBE} --price 1,1 --max-output-tokens 100 --max-cost 0.03 --budget trial --json"
    assert cli(line)["trials"] == 20
    assert cli(line, status=3)["trials"] < 20
    status = cli("status feedback --json")
    assert (status["queued"], status["calls"]) == (20, 0)


def test_a_side_effect_never_runs(cli, sim):
    Path("job.py").write_text(
        "from pathlib import Path\n"
        "from pipeline import Job, SideEffect\n"
        "def refund(order: str) -> None:\n"
        "    Path('refunded').touch()\n"
        "job = Job('refunds', {'properties': {'ok': {}}}, tools=[SideEffect(refund)])\n"
    )
    sim.script(CallTools(("refund", {"order": "1"})), {"ok": True})
    assert cli("probe job.py in.jsonl --trials 1 --json")["conformance_rate"] == 1
    assert not Path("refunded").exists()


def test_each_text_is_written_beside_its_record(cli, sim):
    first_replies(sim, {0: "Unhappy."})
    cli(f"{PROBE} -o read.jsonl")
    rows = [json.loads(line) for line in Path("read.jsonl").read_text().splitlines()]
    assert [row["text"] for row in rows] == [f"review {n:02}" for n in range(20)]
    assert (rows[0]["record"], rows[0]["first_reply"]) == (FEEDBACK, "Unhappy.")


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        (f"{PROBE} --trials 0", "--trials must be at least 1"),
        (f"{PROBE} --min-lower-bound 95", "less than 1"),
        (f"{PROBE} --strategy native --strategy guess", "--strategy must be one of"),
        (f"{PROBE} -o nowhere/out.csv", "does not exist"),
        ("probe feedback", "Name the documents"),
    ],
)
def test_wrong_usage_is_found_before_any_call(cli, sim, line, complaint):
    assert complaint in cli(line, status=2).stderr
    assert not sim.calls
