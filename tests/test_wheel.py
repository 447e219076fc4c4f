import os
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support.helpers import flags, run_interpreter
from tests.support.simulator import FEEDBACK


def test_the_wheel_runs_outside_the_checkout(sim, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parent.parent, check=True, capture_output=True)
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    assert [path.name for path in site.iterdir() if path.suffix != ".dist-info"] == ["pipeline"]

    (tmp_path / "some.csv").write_text("id,text\n1,Late again.\n")
    sim.respond = lambda call: FEEDBACK
    where = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    result = run_interpreter("run", "feedback", "some.csv", *flags(sim), **where)
    assert result.returncode == 0, result.stderr
    (site / "pipeline/_data/jobs/feedback.py").unlink()
    assert str(site) in run_interpreter("run", "feedback", "some.csv", *flags(sim), **where).stderr
