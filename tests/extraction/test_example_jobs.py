import datetime

import pytest

from pipeline import load_job
from pipeline.extraction.job.job import compiled_job
from pipeline.extraction.messages import STRATEGIES
from pipeline.extraction.prompts import prompt_for
from pipeline.paths import JOBS
from tests.extraction.driver import problems, verdict_on


@pytest.mark.parametrize(
    "name", sorted(p.name for p in JOBS.iterdir() if p.suffix in (".py", ".toml"))
)
def test_every_shipped_job_accepts_the_answers_that_its_prompts_show(name):
    job = load_job(JOBS / name)
    for strategy in STRATEGIES:
        answers = prompt_for(compiled_job(job), strategy).examples[1::2]
        for (text, _), answer in zip(job.examples, answers, strict=True):
            verdict = verdict_on(job, answer.content, text)
            assert (verdict.outcome, verdict.mends) == ("ok", ())


def test_the_union_gives_an_event_as_its_own_class():
    job = load_job(JOBS / "contact_or_event.py")
    record = verdict_on(job, {"kind": "Event", "title": "Fair", "date": "2027-03-14"}).record
    event = compiled_job(job).contract.load(record)
    assert (type(event).__name__, event.date) == ("Event", datetime.date(2027, 3, 14))
    assert verdict_on(job, {"kind": "Neither"}).record == {"kind": "Neither"}


def test_the_code_must_parse_and_define_its_function():
    job = load_job(JOBS / "python_function.py")
    code = "def double(n):\n    return 2 * n"
    assert verdict_on(job, {"name": "double", "code": f"```\n{code}\n```"}).record["code"] == code
    assert verdict_on(job, {"name": "triple", "code": code}).error.code == "check_failed"
    assert verdict_on(job, {"name": "double", "code": "def double("}).error.code == "syntax_error"


def test_the_toml_job_grounds_its_products():
    answer = {"urgency": "normal", "items": [{"product": "lamps", "quantity": 2}]}
    job = load_job(JOBS / "orders.toml")
    assert verdict_on(job, answer, "Two lamps.").record["order_number"] is None
    assert problems(verdict_on(job, answer, "Two rugs.")) == [("/items/0/product", "ungrounded")]
