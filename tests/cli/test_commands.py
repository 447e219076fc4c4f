import csv
import json
import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from typer.testing import CliRunner

from pipeline.cli import app
from tests.support.helpers import (
    assert_consistent,
    column,
    echo,
    flags,
    rows,
    run_interpreter,
    run_process,
    write_jsonl,
)

JOB = """
from pipeline import Job

def short(record, text):
    return "Too long." if len(record["said"]) > {limit} else None

schema = {{"type": "object", "properties": {{"said": {{"type": "string"}}}}, "required": ["said"]}}
job = Job("echo", schema, checks=[short])
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("echo.py").write_text(JOB.format(limit=50))
    write_jsonl(Path("in.jsonl"), rows(3))


def cli(*arguments, status=0, **options):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def as_json(*arguments, status=0):
    return json.loads(cli(*arguments, "--json", status=status).stdout)


def exported(*arguments):
    return [json.loads(line) for line in cli("export", "echo", *arguments).stdout.splitlines()]


@pytest.fixture
def db(db_url, monkeypatch):
    monkeypatch.setenv("PIPELINE_DB", db_url)
    yield db_url
    assert_consistent(db_url)


@pytest.mark.empty_database
def test_enqueue_work_status_export(sim, db):
    assert "Created " in cli("enqueue", "echo.py", "in.jsonl").stderr
    assert as_json("status", "echo")["queued"] == 3
    assert as_json("work", "echo.py", *flags(sim))["succeeded"] == 3
    status = as_json("status", "echo.py")
    assert (status["documents"], status["succeeded"], status["calls"], status["cost"]) == (
        3,
        3,
        3,
        None,
    )
    assert {line["id"]: line["record"]["said"] for line in exported()} == {
        row["id"]: row["text"] for row in rows(3)
    }
    assert [line["seq"] for line in exported("--after", 2)] == [3]
    assert "--redo" in cli("run", "echo.py", "in.jsonl", *flags(sim)).stdout


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ("run nothing in.jsonl", "feedback, news, ticket"),
        ("run echo.py missing.csv --model ollama:x", "missing.csv"),
        ("run echo.py in.jsonl --model openai:x", "OPENAI_API_KEY"),
        ("run echo.py in.jsonl --model nobody:x", "anthropic"),
        ("run echo.py in.jsonl --model ollama:x --text-field body", "--text-field"),
        ("run bad.json in.jsonl", "not valid"),
        ("run echo.py in.jsonl --model ollama:x --concurrency 0", "--concurrency"),
        ("run echo.py in.jsonl --model ollama:x --max-failed some", "--max-failed"),
        ("run echo.py in.jsonl --model ollama:x --price 1", "--price"),
        ("run echo.py in.jsonl --model ollama:x --max-cost 1", "--price"),
        ("run echo.py in.jsonl --model ollama:x -o out.doc", "--format"),
        ("run echo.py in.jsonl --model ollama:x --db no/such/folder.db", "--db"),
        ("enqueue echo.py in.jsonl --db in.jsonl", "--db"),
        ("run echo.py in.jsonl --model ollama:x -o ./in.jsonl", "another file"),
        ("export echo -o pipeline.db --format csv", "another file"),
        ("report echo -o pipeline.db", "another file"),
        ("probe echo.py in.jsonl --model ollama:x -o in.jsonl", "another file"),
        ("enqueue echo.py", "name a file"),
        ("status echo", "--db"),
    ],
)
def test_wrong_usage_is_one_sentence_and_leaves_nothing(arguments, remedy):
    Path("bad.json").write_text('{"type": "wrong"}')
    result = cli(*arguments.split(), status=2)
    assert remedy in result.stderr.splitlines()[-1]
    assert not Path("pipeline.db").exists()


def test_a_database_password_is_never_shown(postgres_url):
    url = postgres_url.replace("@", ":hunter2@") + "_missing"
    assert "hunter2" not in cli("status", "--db", url, status=2).output


def test_exit_status_counts_only_this_commands_documents(sim):
    sim.respond = lambda call: "prose" if call.document == "text 1" else echo(call)
    run = ["run", "echo.py", *flags(sim)]
    cli(*run, "in.jsonl", status=4)
    assert as_json(*run, "in.jsonl", status=4)["calls"] == 0
    cli(*run, "in.jsonl", "--max-failed", "1")
    cli(*run, "in.jsonl", "--max-failed", "30%", status=4)
    cli(*run, write_jsonl(Path("other.jsonl"), rows(2, start=5)))


def test_the_table_comes_back_whole_and_in_order(sim):
    Path("in.csv").write_text("id,评论,said\n007,=SUM(1),a\n2,,b\n3,fails,c\n007,=SUM(1),d\n")
    sim.respond = lambda call: "prose" if call.document == "fails" else echo(call)
    cli("run", "echo.py", "in.csv", "-o", "out.csv", *flags(sim), status=4)
    header, *table = csv.reader(Path("out.csv").read_text(encoding="utf-8-sig").splitlines())
    assert header == ["id", "评论", "said", "said_2", "error"]
    assert [(row[0], row[2], row[3], row[4].partition(":")[0]) for row in table] == [
        ("007", "a", "'=SUM(1)", ""),
        ("2", "b", "", "bad_row"),
        ("3", "c", "", "no_json"),
        ("007", "d", "'=SUM(1)", ""),
    ]


@pytest.mark.parametrize("format", ["csv", "xlsx", "parquet"])
def test_an_export_reads_back_with_the_rows_other_fields(sim, format):
    write_jsonl(Path("in.jsonl"), [{"id": "007", "text": "很好", "shop": "north"}])
    cli("run", "echo.py", "in.jsonl", *flags(sim))
    cli("export", "echo", "-o", f"out.{format}")
    cli("run", "echo.py", f"out.{format}", "--db", "second.db", *flags(sim))
    [line] = exported("--db", "second.db")
    assert (line["id"], line["fields"]["said"], line["fields"]["shop"]) == ("007", "很好", "north")


def test_standard_input_is_read_and_can_come_back_as_a_table(sim):
    cli("run", "echo.py", "-", "-o", "out.jsonl", *flags(sim), input="id,text\n1,hello\n")
    back = json.loads(Path("out.jsonl").read_text())
    assert back == {"id": "1", "text": "hello", "said": "hello", "error": None}


def test_a_dry_run_changes_nothing(sim):
    summary = as_json("run", "echo.py", "in.jsonl", "--dry-run", "--model", "openai:gpt-4o-mini")
    assert summary["calls"] == 3 and summary["cost"] > 0
    assert not Path("pipeline.db").exists()


def test_revalidate_follows_todays_checks_without_a_call(sim, db):
    Path("echo.py").write_text(JOB.format(limit=2))
    cli("run", "echo.py", "in.jsonl", *flags(sim), status=4)
    assert as_json("failures", "echo")["groups"][0]["code"] == "check_failed"
    assert as_json("revalidate", "echo.py")["unchanged"] == 3
    Path("echo.py").write_text(JOB.format(limit=50))
    assert as_json("revalidate", "echo.py")["recovered"] == len(exported()) == 3
    assert as_json("revalidate", "echo.py", "--successes")["unchanged"] == 3
    Path("echo.py").write_text(JOB.format(limit=2))
    assert as_json("revalidate", "echo.py", "--successes")["now_failed"] == 3
    assert (exported(), len(sim.calls)) == ([], 6)


@pytest.mark.parametrize("how", ["pruned", "redo failed"])
def test_an_invalid_record_is_withdrawn_even_without_its_reply(sim, db, how):
    cli("run", "echo.py", "in.jsonl", *flags(sim))
    Path("echo.py").write_text(JOB.format(limit=2))
    if how == "pruned":
        cli("prune", "--older-than", "0s")
    else:
        cli("run", "echo.py", "in.jsonl", "--redo", *flags(sim), status=4)
    assert as_json("revalidate", "echo.py", "--successes")["now_failed"] == 3
    assert exported() == []
    assert as_json("revalidate", "echo.py", "--successes")["unchanged"] == 3


def test_a_check_that_prints_and_exits_spoils_neither_the_run_nor_its_output(sim):
    crash = "print('noise'); raise SystemExit(1)  #"
    Path("echo.py").write_text(JOB.format(limit=0).replace('return "Too', crash))
    assert as_json("run", "echo.py", "in.jsonl", *flags(sim), status=4)["failed"] == 3


def test_a_persons_record_holds_until_the_text_changes(sim, db):
    write_jsonl(Path("in.jsonl"), [{"id": "a", "text": "same"}, {"id": "b", "text": "same"}])
    run = ["run", "echo.py", "in.jsonl", *flags(sim)]
    cli(*run)
    assert "/said" in cli("resolve", "echo.py", "a", "-", input='{"said": 1}', status=2).stderr
    cli("resolve", "echo.py", "a", "-", input='{"said": "mine"}')
    cli(*run, "--redo")
    assert {line["id"]: line["model"] for line in exported()} == {"a": "person", "b": "openai:sim"}
    write_jsonl(Path("in.jsonl"), [{"id": "a", "text": "changed"}])
    cli(*run)
    assert exported()[-1]["record"] == {"said": "changed"}


def test_forget_removes_all_but_what_another_document_uses(sim, db):
    for text in ("first-secret", "shared", "last-secret"):
        write_jsonl(Path("in.jsonl"), [{"id": "a", "text": text}, {"id": "b", "text": "shared"}])
        cli("run", "echo.py", "in.jsonl", *flags(sim))
    cli("forget", "echo", "a", "nobody", status=2)
    cli("forget", "echo", "a")
    assert [line["id"] for line in exported()] == ["b"]
    assert column(db, "SELECT reply FROM pipeline_attempts") == ['{"said": "shared"}']
    assert column(db, "SELECT text FROM pipeline_earlier_texts") == []
    assert not any(b"-secret" in file.read_bytes() for file in Path().glob("pipeline.db*"))


def test_prune_drops_replies_and_keeps_the_lineage(sim, db):
    cli("run", "echo.py", "in.jsonl", *flags(sim))
    assert as_json("prune", "--older-than", "1d")["pruned"] == 0
    assert as_json("prune", "--older-than", "0s")["pruned"] == 3
    assert column(db, "SELECT reply FROM pipeline_attempts") == [None] * 3
    assert len(exported()) == 3


def test_show_marks_mentions_and_lets_no_text_steer_the_terminal(sim):
    write_jsonl(Path("in.jsonl"), [{"id": "a", "text": "[red]Acme\x1b[2J rose."}])
    sim.script("\x1b[31m", {"entities": [{"name": "Acme", "type": "other"}], "summary": "Up."})
    cli("run", "news", "in.jsonl", *flags(sim))
    shown = cli("show", "news", "a").stdout
    assert "[red]⟦Acme⟧\\u001b[2J rose." in shown
    assert shown.index("first: parse_error") < shown.index("repair: ok")
    assert "\x1b" not in shown


def test_settings_come_from_dotenv_and_the_flag_wins_but_actions_never(sim):
    Path(".env").write_text(
        f"PIPELINE_MODEL=openai:sim\nPIPELINE_BASE_URL={sim.base_url('openai')}\n"
        "PIPELINE_DB=env.db\nPIPELINE_REDO=1\nPIPELINE_HEADER='X-Team: data science'\n",
        encoding="utf-16",
    )
    for _ in range(2):
        assert run_process("run", "echo.py", "in.jsonl", "--db", "flag.db").returncode == 0
    assert [path.name for path in Path().glob("*.db")] == ["flag.db"]
    assert [call.headers["x-team"] for call in sim.calls] == ["data science"] * 3


def test_dotenv_is_utf8_whatever_the_locale():
    Path(".env").write_text("PIPELINE_TEXT_FIELD=réponse\n", encoding="utf-8")
    Path("in.csv").write_text("id,réponse\n1,Très bien\n", encoding="utf-8")
    locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = run_interpreter("enqueue", "echo.py", "in.csv", env=locale)
    assert result.returncode == 0, result.stderr
    assert column("pipeline.db", "SELECT text FROM pipeline_documents") == ["Très bien"]


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "pipeline", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "typer" in result.stderr
    assert not any(name in result.stderr for name in ("sqlalchemy", "aiohttp", "pydantic"))


def test_help_has_headings_and_examples_and_there_is_a_version():
    assert "\nMaintaining:\n  revalidate" in cli("--help").stdout
    shown = cli("run", "--help").stdout
    assert shown.index("Pace and cost:") < shown.index("--rpm") < shown.index("Working:")
    assert "Examples:" in shown
    assert cli("--version").stdout.split() == ["pipeline", metadata.version("extraction-pipeline")]


def test_a_variable_that_a_command_does_not_use_draws_no_warning(monkeypatch):
    assert "does nothing" in cli("enqueue", "echo.py", "in.jsonl", "--model", "a:b").stderr
    monkeypatch.setenv("PIPELINE_MODEL", "a:b")
    assert "does nothing" not in cli("enqueue", "echo.py", "in.jsonl").stderr


def test_only_an_old_job_file_outside_a_backfill_may_be_an_oversight(sim):
    Path("new.py").write_text(
        JOB.format(limit=50).replace("checks=", "instructions='Hi.', checks=")
    )
    cli("run", "echo.py", "in.jsonl", *flags(sim))
    cli("run", "new.py", "in.jsonl", *flags(sim))
    assert "out of date" in cli("run", "echo.py", "in.jsonl", "--dry-run", *flags(sim)).stderr
    rollback = cli("backfill", "echo.py")
    assert "3 switched to this version's stored result" in rollback.stdout
    assert "Warning" not in rollback.stderr


@pytest.mark.empty_database
def test_a_review_says_that_taking_its_sheet_back_needs_the_job_file(sim, db_url):
    made = cli("run", "echo.py", "in.jsonl", "--db", db_url, *flags(sim)).stderr
    assert ("Created the tables in" in made) == db_url.startswith("postgres")
    for given, needed in ("echo.py", "echo.py"), ("echo", "JOB_FILE"):
        said = cli("review", given, "-o", f"{given}.csv", "--db", db_url).stdout
        assert f"`pipeline resolve {needed} --from {given}.csv`" in said
    refused = cli("resolve", "echo", "--from", "echo.csv", "--db", db_url, status=2)
    assert "A stored job's name is not enough" in refused.stderr
