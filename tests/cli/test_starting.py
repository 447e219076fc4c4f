"""`init` and `prompt`."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from pipeline import load_job, run
from pipeline.cli import app
from tests.support.helpers import flags, on, write_jsonl

JOB = """
context_field = ["stars"]
mask_field = ["name"]
chunk_size = 120
[[fields]]
name = "issues"
many = true
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cli(*arguments, status=0, **options):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


@pytest.mark.parametrize("file", ["my job.py", "jobs/my-job.toml"])
def test_init_writes_a_job_that_runs_and_replaces_nothing(file, sim):
    cli("init", file)
    assert not Path("pipeline.db").exists()
    job = load_job(file)
    sim.respond = lambda call: {"sentiment": "negative", "product": "lid", "problems": ["loose"]}
    assert (job.name, run(job, ["The lid is loose."], **on(sim)).succeeded) == ("my_job", 1)
    Path(file).write_text("mine")
    assert "exists already" in cli("init", file, status=2).stderr
    assert Path(file).read_text() == "mine"
    assert ".toml" in cli("init", "job.txt", status=2).stderr


def test_init_writes_no_file_that_would_hide_the_package():
    assert "import pipeline" in cli("init", "pipeline.py", status=2).stderr
    assert not Path("pipeline.py").exists()
    cli("init", "pipeline.toml")


@pytest.mark.parametrize("wire", ["openai", "anthropic", "gemini"])
def test_prompt_shows_what_a_run_sends_masked_and_with_context(sim, wire, monkeypatch):
    monkeypatch.setenv(f"{wire.upper()}_API_KEY", "key")
    text = "Ann Lee wrote: " + "The lid broke. " * 6 + "Mail ann@example.com. " + "It leaks. " * 6
    Path("job.toml").write_text(JOB)
    write_jsonl(Path("in.jsonl"), [{"id": "a", "text": text, "stars": 1, "name": "Ann Lee"}])
    sim.respond = lambda call: {"issues": []}
    cli("run", "job.toml", "in.jsonl", "--mask", "email", *flags(sim, wire))
    by_id = json.loads(cli("prompt", "job.toml", "--id", "a", "--json", *flags(sim, wire)).stdout)
    row = ["--context", "name=Ann Lee", "--context", "stars=1"]
    by_text = json.loads(cli("prompt", "job.toml", text, *row, "--json", *flags(sim, wire)).stdout)
    assert by_id == by_text and len(by_id["requests"]) > 1
    assert all(body in [call.body for call in sim.calls] for body in by_id["requests"])
    assert "stars" in str(by_id) and "Ann Lee" not in str(by_id) and "ann@" not in str(by_id)


def test_prompt_needs_no_key_and_shows_none(monkeypatch):
    line = ["prompt", "feedback", "-", "--model", "openai:gpt-6-luna", "--price", "1,2"]
    preview = json.loads(cli(*line, "--json", input="Late.").stdout)
    cost = (preview["input_tokens"] + 2 * preview["output_tokens"]) / 1e6
    assert preview["cost"] == pytest.approx(cost) and not Path("pipeline.db").exists()
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    printed = cli(*line, input='Said "no"\x1b[2J').stdout
    assert 'Said "no"\\u001b[2J' in printed and "sk-secret" not in printed
