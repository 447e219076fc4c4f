"""The tutorial is followed as a reader would, and must print what its page shows."""

import re
import shlex
from pathlib import Path

from typer.testing import CliRunner

from pipeline.cli import app
from tests.support.helpers import sql
from tests.support.simulator import FEEDBACK
from tests.test_recipes import shows

PAGE = Path(__file__).parent.parent / "docs/tutorial.md"
BLOCK = re.compile(r"(?:Save this as `(\S+)`:\n\n)?^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def respond(call):
    """A model that makes up an order number for as long as the job requires one."""
    if '"order":' not in call.system:
        return FEEDBACK
    text, may_be_null = call.document, '"null"' in call.system
    topic = "product" if "leaks" in text else "billing" if "charged" in text else "delivery"
    [order] = re.findall(r"A-\d+", text) or [None if may_be_null else "A-2008"]
    record = {"topic": topic, "order": order}
    return {name: value for name, value in record.items() if f'"{name}":' in call.system}


def add_line(path, diff):
    before, added = (line[1:] for line in diff.splitlines(keepends=True))
    path.write_text(path.read_text("utf-8").replace(before, before + added), "utf-8")


def test_the_tutorial_prints_what_it_shows(sim, tmp_path, monkeypatch):
    sim.respond = respond
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PIPELINE_MODEL", "openai:gpt-6-luna")
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    monkeypatch.setenv("OPENAI_BASE_URL", sim.base_url("openai"))
    output, statuses = "", []
    for name, language, source in BLOCK.findall(PAGE.read_text("utf-8")):
        if name:
            Path(name).write_text(source, "utf-8")
        elif language == "diff":
            add_line(Path("complaints.toml"), source)
        elif language == "sh":
            result = CliRunner().invoke(app, shlex.split(source)[1:], catch_exceptions=False)
            output = result.output
            statuses.append(result.exit_code)
        elif language == "sql":
            output = "\n".join("|".join(map(str, row)) for row in sql("pipeline.db", source))
        elif language == "text":
            assert shows(output, source), f"The page shows\n{source}\nand not\n{output}"
    assert [status for status in statuses if status] == [4]
    assert "key_issues" in Path("records.csv").read_text("utf-8")
    assert Path("complaints.xlsx").exists()
