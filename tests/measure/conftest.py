import json
import logging

import pytest
from typer.testing import CliRunner

from pipeline.cli import app
from tests.support.simulator import Simulator


@pytest.fixture
def sim():
    with Simulator() as simulator:
        yield simulator


@pytest.fixture
def cli(tmp_path, monkeypatch, sim):
    """Runs a command line in an empty folder, where any `openai:` model is the simulator."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_BASE_URL", sim.base_url("openai"))
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    monkeypatch.setenv("PIPELINE_MODEL", "openai:sim")
    log = logging.getLogger("pipeline")
    before = log.handlers, log.level, log.propagate

    def run(line, status=0):
        result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in line else result

    yield run
    log.handlers, level, log.propagate = before
    log.setLevel(level)


@pytest.fixture
def write_rows(tmp_path):
    """Writes `in.jsonl` from texts, or from pairs of a text and its expected record."""

    def write(rows):
        cells = [
            {"text": r} if isinstance(r, str) else {"text": r[0], "expected": r[1]} for r in rows
        ]
        lines = [json.dumps({"id": f"d{n}"} | row) + "\n" for n, row in enumerate(cells)]
        (tmp_path / "in.jsonl").write_text("".join(lines))

    return write
