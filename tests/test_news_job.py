"""What the built-in news job's own code does to a model's reply."""

import json

import pytest

from pipeline import load_job
from pipeline.extraction.job import rules_of
from pipeline.extraction.judge import judge
from pipeline.extraction.messages import Reply


@pytest.mark.parametrize(
    ("name", "kind", "is_kept"),
    [
        ("the workers", "person", False),
        ("2019", "location", False),
        ("5月3日", "location", False),
        ("de Varenne", "person", True),
        ("10 Mill Street", "location", True),
        ("日本", "location", True),
        ("zephyr", "organization", True),
    ],
)
def test_common_words_and_dates_are_no_people_or_places(name, kind, is_kept):
    answer = {"entities": [{"name": name, "type": kind}], "summary": "Something happened."}
    verdict = judge(rules_of(load_job("news")), f"About {name}.", Reply(json.dumps(answer)))
    assert [entity["name"] for entity in verdict.record["entities"]] == ([name] if is_kept else [])
