import json
import sys
from typing import Annotated

import pytest
from pydantic import BaseModel

from pipeline import Grounded, Job, Mentions, Model, UsageError, load_job
from pipeline.extraction.job.job import compiled_job
from tests.extraction.driver import problems, verdict_on

FIELD = '[[fields]]\nname = "town"\n'


class Place(BaseModel):
    town: Annotated[str, Grounded()]
    people: int = 0


class Uncounted(BaseModel):
    mentions: Annotated[int, Mentions()]


async def awaited(record, text):
    pass


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def load(name, source):
        (tmp_path / name).write_bytes(source if isinstance(source, bytes) else source.encode())
        return load_job(tmp_path / name)

    return load


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": "a/b"}, "cannot be a job's name"),
        ({"instructions": ["Read."]}, "instructions must be text"),
        ({"checks": len}, "checks must be a list"),
        ({"checks": [lambda record: None]}, r"functions of \(record, text\)"),
        ({"warnings": [awaited]}, "plain functions"),
        ({"on_invalid": 3}, "on_invalid must be"),
        ({"on_invalid": ""}, "on_invalid must be"),
        ({"on_invalid": int}, "on_invalid must be"),
        ({"on_invalid": [int]}, "on_invalid must be"),
        ({"on_ungrounded": "ignore"}, "repair, drop or warn"),
        ({"chunk_size": "large"}, "chunk_size must be"),
        ({"max_tool_steps": 0}, "must be above 0"),
        ({"merge": lambda: None}, "merge must be"),
        ({"models": "local"}, "models must be a list"),
        ({"grounded": "town"}, "grounded must be a list"),
        ({"grounded": ["city"]}, "in place of city, name one of town, people"),
        ({"grounded": ["people"]}, "must lead to text"),
        ({"schema": Uncounted}, "mark a field beside it as grounded"),
        ({"examples": [{"town": "York"}]}, r"a pair \(text, record\)"),
        ({"examples": [("York", {})]}, "example 1 of the job places: /town: Field required"),
        ({"examples": [("York", Place(town="Hull"))]}, '"Hull" is not in the text'),
    ],
)
def test_a_mistake_in_a_job_is_found_on_creation(settings, message):
    with pytest.raises(UsageError, match=message):
        Job(**{"name": "places", "schema": Place} | settings)


def test_a_python_job_may_import_its_neighbours_and_postpone_annotations(load, tmp_path):
    (tmp_path / "wording_of_places.py").write_text("INSTRUCTIONS = 'Find the town.'")
    source = """from __future__ import annotations
from dataclasses import dataclass
from typing import Literal
from pipeline import Job
from wording_of_places import INSTRUCTIONS

@dataclass
class Place:
    town: Literal["York"]

job = Job("places", Place, instructions=INSTRUCTIONS)
"""
    job = load("job.py", source)
    assert (job.name, job.instructions) == ("places", "Find the town.")
    assert verdict_on(job, {"town": "Hull"}).outcome == "contract_error"


def test_a_json_schema_is_a_job_named_after_its_file(load):
    job = load("places.json", "\ufeff" + json.dumps(Place.model_json_schema()))
    assert (job.name, job.version) == ("places", Job("places", Place).version)


def test_toml_fields_become_a_closed_schema(load):
    source = """
fields = [
    { name = "code", pattern = "^[A-Z]+$", min_length = 2 },
    { name = "stars", choices = [1, 2, 3] },
    { name = "price", type = "number", maximum = 9.5 },
    { name = "day", type = "date", optional = true },
    { name = "tags", many = true, optional = true },
]"""
    job = load("offers.toml", source)
    good = {"code": "AB", "stars": 1, "price": 2}
    assert verdict_on(job, good).record == good | {"day": None, "tags": []}
    bad = {"code": "A", "stars": 4, "price": 10, "day": "soon", "tags": [1], "other": 1}
    paths = {path for path, _ in problems(verdict_on(job, bad))}
    assert paths == {"/code", "/stars", "/price", "/day", "/tags/0", "/other"}


def test_toml_grounds_counts_and_names_models(load):
    source = """
grounded = ["town"]
models = ["local", { name = "openai:sim", price = [1, 2] }]
fields = [{ name = "town" }, { name = "mentions", type = "mentions" }]
"""
    job = load("places.toml", source)
    assert verdict_on(job, {"town": "York"}, "York, York").record["mentions"] == 2
    assert compiled_job(job).models == [Model("local"), Model("openai:sim", price=(1, 2))]


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("a.yaml", "", "name one of feedback, news, ticket"),
        ("a.py", "x = 1", "defines no job"),
        ("a.py", "x = 1\n1 / 0", "at line 2 ZeroDivisionError"),
        ("a.py", "def (", "SyntaxError.*line 1"),
        ("a.json", "{", "not valid JSON"),
        ("a.json", '{"town": "York"}', "not a JSON Schema"),
        ("a.json", '{"type": "text"}', "JSON Schema is not valid"),
        ("a.toml", "名".encode("gbk"), "not UTF-8"),
        ("a.toml", "name =", "not valid TOML"),
        ("a.toml", "", "fields: Field required"),
        ("a.toml", FIELD * 2, "a name of its own"),
        ("a.toml", FIELD + 'type = "string"', "fields #1 type: Input should be 'text', 'integer'"),
        ("a.toml", FIELD + 'instructions = "x"', "fields #1 instructions is not a known setting"),
        ("a.toml", FIELD + "minimum = 1", 'town has a minimum: give it type = "number"'),
        ("a.toml", FIELD + '[[models]]\nname = "local"\nkey = "x"', "models #1 key is not a known"),
    ],
)
def test_a_faulty_job_file_gets_one_line_with_the_remedy(load, name, source, message):
    with pytest.raises(UsageError, match=message) as caught:
        load(name, source)
    assert "\n" not in str(caught.value)


def test_a_missing_job_file_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"absent\.toml.*check its path"):
        load_job(tmp_path / "absent.toml")
