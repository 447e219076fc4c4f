"""What the built-in news job's own code does to a model's reply."""

import json

import pytest

from pipeline import load_job
from pipeline.extraction.job.job import compiled_job
from pipeline.extraction.judge import judge
from pipeline.extraction.messages import Reply
from pipeline.extraction.prompts import prompt_for

NEWS = compiled_job(load_job("news"))


def verdict_on(text, names, summary="Short."):
    answer = {"entities": [{"name": name, "type": "person"} for name in names], "summary": summary}
    return judge(NEWS, text, Reply(json.dumps(answer)))


@pytest.mark.parametrize(
    ("text", "names", "summary", "language", "warnings"),
    [
        ("ann met Ann's team.", ["ann"], "word " * 30, "en", []),
        ("Ann spoke.", ["Ann"], "word " * 31, "en", ["long_summary"]),
        ("小林在 Acme 上班。", ["小林"], "字" * 50, "zh", []),
        ("小林来了。", ["小林"], "字" * 51, "zh", ["long_summary"]),
        ("Annual results.", ["Ann"], "Short.", "en", ["ungrounded", "no_entities"]),
    ],
)
def test_language_and_warnings(text, names, summary, language, warnings):
    verdict = verdict_on(text, names, summary)
    assert verdict.record["language"] == language
    assert [warning.code for warning in verdict.warnings] == warnings


def test_examples_show_no_defaults_that_their_author_left_out():
    answers = [turn.content for turn in prompt_for(NEWS, "native").examples[1::2]]
    assert any("Okwell" in answer for answer in answers)
    assert not any("aliases" in answer or "mentions" in answer for answer in answers)


@pytest.mark.parametrize(
    ("text", "name", "aliases", "kept"),
    [
        ("Apple rose. Apple fell.", "Apple Inc.", ["Apple"], [("Apple", [], 2)]),
        ("岚桥物流（岚桥）上市。", "岚桥集团", ["岚桥", "岚桥物流"], [("岚桥物流", ["岚桥"], 2)]),
        ("Pears rose.", "Apple Inc.", ["Apple"], []),
    ],
)
def test_an_entity_stays_under_the_name_that_the_text_has(text, name, aliases, kept):
    entity = {"name": name, "type": "organization", "aliases": aliases}
    verdict = judge(NEWS, text, Reply(json.dumps({"entities": [entity], "summary": "Short."})))
    assert [(e["name"], e["aliases"], e["mentions"]) for e in verdict.record["entities"]] == kept
    assert f'"{name}" is not in the text' in verdict.warnings[0].message
