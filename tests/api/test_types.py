"""What mypy makes of users' programs. One run checks the manual's examples and some mistakes."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
# An example need not annotate its functions, and may be a part of one that is async.
LENIENT = '# mypy: allow-untyped-defs, allow-untyped-calls, disable-error-code="top-level-await"\n'

MISTAKES = """\
from typing import Any, assert_type
from pydantic import BaseModel
from pipeline import Job, Pipeline, ScriptedModel, extract, load_job, run

class Review(BaseModel):
    sentiment: str

class Spam(BaseModel):
    sender: str

job = Job("reviews", Review)
Job("reviews", Review, checks=[lambda record, text: record.sentimnet])  # wrong
run(job, [], rpm=6, model=ScriptedModel([{"sentiment": "good"}]))
run(job, [], timeout="8")  # wrong
assert_type(Job("a", list[Review]), Job[list[Review]])
assert_type(Job("a", {"type": "object"}), Job[Any])
assert_type(Job("a", [Review, Spam]), Job[Any])
assert_type(load_job("news"), Job[Any])

async def main(pipeline: Pipeline) -> None:
    async for item in pipeline.records(job):
        print(item.record.sentiment)
        print(item.record.sentimnet)  # wrong
    async for plain in pipeline.records("reviews"):
        print(plain.record["sentiment"])
    outcome = await extract(job, "Good.", model="local")
    print(outcome.record.sentiment)
    print(outcome.record.sentimnet)  # wrong
    either = (await extract(Job("a", Review | Spam), "Good.")).record
    print(either.sender if isinstance(either, Spam) else either.sentiment)
    await pipeline.forget(job, where={"shop": 1})
    print((await pipeline.resolve(job, from_="review.csv")).accuracy)
    await pipeline.work([job, Job("spam", Spam)])
"""


def programs_in(page):
    """A page's Python examples. One that imports nothing goes on from the one before it."""
    programs = []
    for source in re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE):
        if re.search(r"^(from|import) ", source, re.MULTILINE) or not programs:
            programs.append(LENIENT)
        programs[-1] += source
    return programs


def test_the_manuals_examples_pass_mypy_and_mistakes_do_not(tmp_path):
    (tmp_path / "mistakes.py").write_text(MISTAKES)
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        name = re.sub(r"\W", "_", str(page.relative_to(ROOT)))
        for number, program in enumerate(programs_in(page), start=1):
            (tmp_path / f"{name}_{number}.py").write_text(program)
    files = list(tmp_path.iterdir())
    assert len(files) > 10

    command = [sys.executable, "-m", "mypy", *files]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stdout
    wrong = [str(n) for n, line in enumerate(MISTAKES.splitlines(), 1) if line.endswith("# wrong")]
    found = re.findall(r"(\w+)\.py:(\d+): error", said)
    assert found == [("mistakes", number) for number in wrong], said
