import inspect
import logging
import subprocess
import sys

import pytest

from pipeline import Pipeline, UsageError, extract, run
from tests.support.helpers import ECHO, on


@pytest.mark.parametrize(
    ("option", "complaint"),
    [
        ({"concurrency": "8"}, "concurrency must be of type int, not the text '8'"),
        ({"concurrency": 1.5}, "--concurrency must be a valid integer"),
        ({"concurrency": 0}, "--concurrency must be greater than 0, not 0"),
        ({"redo": "no"}, "redo must be of type bool"),
        ({"rpm": float("nan")}, "--rpm must be a finite number"),
        ({"max_cost": [1]}, "max_cost must be a valid number"),
        ({"concurency": 3}, "no option concurency: use concurrency"),
        ({"strategy": "guess"}, "--strategy must be one of 'auto', 'native'"),
        ({"model": 4}, "model must be"),
        ({"headers": "Authorization: secret"}, r"headers must be [^:]*$"),
    ],
)
def test_a_wrong_option_is_named_before_anything_is_made(tmp_path, option, complaint):
    with pytest.raises(UsageError, match=complaint):
        run(ECHO, ["a"], db=tmp_path / "p.db", **option)
    assert not (tmp_path / "p.db").exists()


async def test_an_option_that_does_nothing_draws_a_warning(sim, tmp_path, caplog):
    async with Pipeline(tmp_path / "p.db") as pipeline:
        await pipeline.run(ECHO, ["a"], concurrency=3, **on(sim))
        assert not caplog.messages
        await pipeline.run(ECHO, ["b"], batch_size=5, sheet="x", **on(sim))
        await pipeline.enqueue(ECHO, ["c"], rpm=5)
        await extract(ECHO, "d", limit=1, **on(sim))
    assert caplog.messages == [
        "--batch-size does nothing without --batch.",
        "--sheet does nothing for rows that are not in a file.",
        "--rpm does nothing in enqueue without --dry-run.",
        "--limit does nothing in extract(), which has no queue.",
    ]


def test_reaching_ones_own_limit_is_no_error(sim, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    assert run(ECHO, ["a", "b"], db=tmp_path / "p.db", limit=1, **on(sim)).stopped == "limit"
    assert "--limit of 1 is reached" in caplog.text
    assert {record.levelname for record in caplog.records} == {"INFO"}


def test_notebooks_and_editors_see_the_keywords(tmp_path):
    assert {"job", "rows", "rpm", "id_field"} <= inspect.signature(Pipeline.run).parameters.keys()
    program = "import pipeline\npipeline.run(pipeline.load_job('news'), [], rpm=6, timeout='8')"
    (path := tmp_path / "program.py").write_text(program)
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", path], capture_output=True, text=True, check=False
    )
    assert '"timeout"' in checked.stdout and "Found 1 error" in checked.stdout
