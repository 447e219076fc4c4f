"""The manual's examples run, its options exist, and its table reference is the real schema."""

import re
import runpy
import shlex
from pathlib import Path
from typing import get_args

import pytest
import typer
from typer.testing import CliRunner

from pipeline import load_job, run
from pipeline.cli import app
from pipeline.extraction.attempts import AttemptOutcome, Reason
from tests.support.helpers import on, sql
from tests.support.simulator import FEEDBACK

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
by_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def desk(sim, tmp_path, monkeypatch):
    """A folder like a clone's, where OpenAI's address leads to the simulator."""
    sim.respond = lambda call: FEEDBACK
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    monkeypatch.setenv("OPENAI_BASE_URL", sim.base_url("openai"))
    Path("jobs").symlink_to(ROOT / "jobs")


def test_the_readme_and_the_command_page_run_as_written(desk, sim):
    ran = []
    for language, source in blocks(PAGES[0]) + blocks(ROOT / "docs/commands.md"):
        if language == "sh":
            for line in source.splitlines():
                result = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
                assert result.exit_code == 0, f"{line}\n{result.output}"
        elif language == "python":
            calls_before = len(sim.calls)
            Path("example.py").write_text(source)
            runpy.run_path("example.py", run_name="__main__")
            assert len(sim.calls) == calls_before + 2
        elif language == "sql":
            assert sql("pipeline.db", source)
        ran.append(language)
    assert {"sh", "python", "sql"} <= set(ran)


def test_the_examples_on_writing_a_job_run(desk):
    examples = [
        source for language, source in blocks(ROOT / "docs/jobs.md") if language == "python"
    ]
    assert examples
    for source in examples:
        Path("example.py").write_text(source)
        runpy.run_path("example.py")


@by_page
def test_commands_and_options_exist(page):
    commands = typer.main.get_command(app).commands
    options = {
        name: {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
        for name, command in commands.items()
    }
    text = page.read_text().replace("\\\n", " ")
    for name, rest in re.findall(rf"\bpipeline ({'|'.join(commands)})\b([^`\n|;&]*)", text):
        assert set(re.findall(r"(?<!\S)--[a-z-]+", rest)) <= options[name], f"{name}{rest}"


@by_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\|.*?\]\((.*?)\)", PAGES[0].read_text(), re.MULTILINE)
    assert {ROOT / target for target in listed} == set(PAGES[1:])


def test_the_table_reference_holds(sim, db_url):
    sim.respond = lambda call: FEEDBACK
    run(load_job("feedback"), ["Late."], db=db_url, **on(sim))
    page = ROOT / "docs/tables.md"
    sections = re.findall(r"^### (\w+)\n(.*?)(?=^###|\Z)", page.read_text(), re.DOTALL | re.M)
    assert len(sections) == 11
    for table, section in sections:
        cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
        sql(db_url, f"SELECT {', '.join(cells).replace('`', '')} FROM {table}")
    assert all(
        f"`{value}`" in page.read_text() for value in get_args(Reason) + get_args(AttemptOutcome)
    )
    assert sql(db_url, blocks(page)[0][1]) == [("late delivery", 1)]
