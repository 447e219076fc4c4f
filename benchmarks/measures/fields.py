"""What adding one boolean field to `feedback` costs, and whether any other value moves."""

import json
from itertools import count

from tests.support.simulator import FEEDBACK, Simulator

from ..harness.figures import Figure
from ..harness.processes import expect
from ..harness.product import JOB, pipeline

EDITED = """
from dataclasses import replace

from pydantic import Field

import pipeline

before = pipeline.load_job("feedback")


class Feedback(before.schema):
    wants_refund: bool = Field(description="Whether the customer asks for money back")


examples = [
    (text, Feedback(**dict(record), wants_refund="money back" in text))
    for text, record in before.examples
]
job = replace(before, schema=Feedback, examples=examples)
"""


def measure(bench):
    size, db = bench.sizes.fields, bench.product().db
    (edited := bench.folder / "edited.py").write_text(EDITED)
    numbers = count()

    def respond(call):
        """No answer is given twice, so a value that is asked again has moved."""
        answer = FEEDBACK | {"key_issues": [f"late {next(numbers)}"], "wants_refund": True}
        return {name: value for name, value in answer.items() if f'"{name}":' in call.system}

    def run(job):
        model = ["--model", "openai:sim", "--base-url", provider.base_url("openai")]
        ran = pipeline("run", job, bench.documents(size), "--db", db, *model, "--yes", "--json")
        summary = json.loads(ran.stdout)
        expect("records", summary["succeeded"], size)
        lines = pipeline("export", JOB, "--db", db, "--format", "jsonl").stdout.splitlines()
        records = {row["id"]: row["record"] for row in map(json.loads, lines)}
        return summary["input_tokens"] + summary["output_tokens"], records

    with Simulator(respond=respond, keep_calls=False) as provider:
        (whole, before), (added, after) = run(JOB), run(edited)
    moved = sum(after[id] != record | {"wants_refund": True} for id, record in before.items())
    yield Figure(f"Records of {size:,} with another value moved", f"{moved}")
    value = f"{added / size:,.0f} against {whole / size:,.0f}"
    yield Figure("Tokens a document for one added field", value, added / whole)
