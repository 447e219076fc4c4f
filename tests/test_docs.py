"""The manual's examples run, its options exist, and its table reference is the real schema."""

import re
import runpy
import shlex
from dataclasses import fields
from itertools import chain
from pathlib import Path
from typing import get_args

import pytest
import typer
from typer.testing import CliRunner

import pipeline
from pipeline import Pipeline, load_job, run
from pipeline.cli import app
from pipeline.extraction.attempts import AttemptOutcome, Reason
from pipeline.worker.summary import Summary
from tests.support.helpers import on, sql
from tests.support.simulator import FEEDBACK
from tools import flags_page

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
by_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture
def desk(sim, tmp_path, monkeypatch):
    """A folder like a clone's, where OpenAI's address leads to the simulator."""
    sim.respond = lambda call: FEEDBACK
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    monkeypatch.setenv("OPENAI_BASE_URL", sim.base_url("openai"))
    Path("jobs").symlink_to(ROOT / "jobs")


def test_the_readme_and_the_pages_on_commands_run_as_written(desk, sim):
    ran = []
    names = ("commands", "costs", "backfill", "exports", "failures", "report")
    pages = [PAGES[0], *(ROOT / f"docs/{name}.md" for name in names)]
    for language, source in chain.from_iterable(map(blocks, pages)):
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
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_command_reference_is_complete():
    page = (ROOT / "docs/commands.md").read_text()
    commands, _, rest = page.partition("## Python")
    python, _, summary = rest.partition("## The summary")
    methods = [name for name in vars(Pipeline) if not name.startswith("_")]
    for section, names in (
        (commands, typer.main.get_command(app).commands),
        (python, [*methods, *pipeline.__all__]),
        (summary, [field.name for field in fields(Summary)]),
    ):
        assert set(names) <= set(re.findall(r"`(?:await )?(\w+)", section))


def test_the_page_of_flags_is_current():
    is_current = flags_page.PAGE.read_text("utf-8") == flags_page.render()
    assert is_current, "docs/flags.md is stale: run `make flags`, and commit the page."


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\|.*?\]\((.*?)\)", PAGES[0].read_text(), re.MULTILINE)
    assert {ROOT / target for target in listed} == set(PAGES[1:])


def test_the_table_reference_holds(sim, db_url):
    sim.respond = lambda call: FEEDBACK
    run(load_job("feedback"), ["Late."], db=db_url, **on(sim))
    page = ROOT / "docs/tables.md"
    sections = re.findall(r"^### (\w+)\n(.*?)(?=^###|\Z)", page.read_text(), re.DOTALL | re.M)
    assert len(sections) == 12
    for table, section in sections:
        cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
        sql(db_url, f"SELECT {', '.join(cells).replace('`', '')} FROM {table}")
    assert all(
        f"`{value}`" in page.read_text() for value in get_args(Reason) + get_args(AttemptOutcome)
    )
    assert sql(db_url, blocks(page)[0][1]) == [("late delivery", 1)]
