"""Each recipe is followed as a reader would, and must print what its page shows."""

import io
import os
import re
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import openpyxl
import pytest
import yaml

from tests.conftest import unavailable
from tests.support import recipe_model
from tests.support.helpers import sql
from tests.support.shell_command import forking_command

ROOT = Path(__file__).parent.parent
RECIPES = sorted(page for page in ROOT.glob("docs/recipes/*.md") if page.name != "README.md")
SCHEDULERS = ("cron", "py")
"""Blocks in these languages only start a script that the page also runs."""


@pytest.fixture
def folder(page, sim, tmp_path, monkeypatch):
    """The recipes' setup, where OpenAI's address leads to the simulator."""
    sim.respond, sim.embed = recipe_model.respond, recipe_model.embed
    shutil.copytree(ROOT / "jobs/samples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    monkeypatch.setenv("PIPELINE_MODEL", "openai:gpt-6-luna")
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    monkeypatch.setenv("OPENAI_BASE_URL", sim.base_url("openai"))
    monkeypatch.setenv("COLUMNS", "200")
    with forking_command() as quick:
        # The installed command takes a second to start, so only one page is run with that.
        if page.stem != "companies":
            monkeypatch.setenv("PATH", quick, prepend=":")
        yield


def shell(source):
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", source],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, f"{source}\n{done.stdout}"
    return done.stdout


def cell(source, notebook):
    with redirect_stdout(io.StringIO()) as printed:
        exec(source, notebook)
    return printed.getvalue()


def shows(output, shown):
    """Whatever the spacing, and with anything in place of an ellipsis."""
    parts = (re.escape("".join(part.split())) for part in shown.split("…"))
    return re.search(".*?".join(parts), "".join(output.split()))


def fill_in(path):
    """What the page on quality control asks of a person."""
    book = openpyxl.load_workbook(path)
    header, *rows = book.active.rows
    for row in rows:
        cells = {name.value: each for name, each in zip(header, row, strict=True)}
        if recipe_model.problem_in(cells["text"].value)[0] == "box":
            cells["topic"].value = "delivery"
        else:
            cells["verdict"].value = "right"
    book.save(path)


def check_alerts(path):
    if not shutil.which("promtool"):
        unavailable("No promtool: install Prometheus.")
    shell(f"promtool check rules {path}")
    for metric in re.findall(r"pipeline_\w+", path.read_text()):
        assert f"\n{metric}{{" in Path("pipeline.prom").read_text()


def check_dbt_sources(path, db):
    [source] = yaml.safe_load(path.read_text())["sources"]
    for table in source["tables"]:
        columns = ", ".join(column["name"] for column in table["columns"])
        assert sql(db, f"SELECT {columns} FROM {source['schema']}.{table['name']}")


@pytest.mark.parametrize("page", RECIPES, ids=lambda page: page.stem)
async def test_a_recipe_ends_in_the_answer_that_it_shows(page, folder, request, monkeypatch):
    """It is asynchronous so that cells run inside an event loop, as a notebook's do."""
    if "DATABASE_URL" in page.read_text():
        monkeypatch.setenv("DATABASE_URL", request.getfixturevalue("postgres_url"))
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    notebook, output = {}, ""
    for language, source in blocks:
        if file := re.match(r"# (\S*\.\w+)\n", source):
            Path(file[1]).parent.mkdir(exist_ok=True)
            Path(file[1]).write_text(source)
        elif language == "sh":
            if sheet := re.search(r"--from (\S+)", source):
                fill_in(sheet[1])
            output = shell(source)
        elif language == "python":
            output = cell(source, notebook)
        elif language == "text":
            assert shows(output, source), f"The page shows\n{source}\nand not\n{output}"
        else:
            assert language in SCHEDULERS
    assert blocks[-1][0] == "text"
    for rules in Path().glob("*.yml"):
        check_alerts(rules)
    for sources in Path().glob("models/*.yml"):
        check_dbt_sources(sources, os.environ["DATABASE_URL"])
