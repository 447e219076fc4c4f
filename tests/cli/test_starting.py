"""`init` and `prompt`."""

from pathlib import Path

import pytest
from typer.testing import CliRunner

from pipeline import load_job, run
from pipeline.cli import app
from tests.support.helpers import on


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
