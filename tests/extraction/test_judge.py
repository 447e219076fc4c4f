import json
from typing import Literal

import pytest
from pydantic import BaseModel, field_validator

from pipeline import ContractError, Job, MultipleOutputsError, ParseError
from pipeline.extraction.attempts import restore_error
from pipeline.extraction.messages import Reply
from tests.contract.replies import DATA, SCHEMAS
from tests.extraction.driver import calling, problems, verdict_on

CASES = [json.loads(line) for line in (DATA / "replies.jsonl").read_bytes().splitlines()]


class Mood(BaseModel, extra="forbid"):
    mood: Literal["good", "bad"]
    score: int = 0


class Place(BaseModel):
    town: str


MOOD = Job("mood", Mood)
GOOD = {"mood": "good", "score": 0}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_hard_replies_give_their_record_or_a_failure(case):
    reply = Reply(case["reply"], finish=case["finish_reason"])
    verdict = verdict_on(Job("job", SCHEMAS[case["schema"]]), reply)
    assert verdict.record == case["expect"]
    assert verdict.outcome != "aborted"
    assert (verdict.error is None) == (case["expect"] is not None)


@pytest.mark.parametrize(
    ("answer", "outcome", "code", "kind"),
    [
        ("It is good.", "parse_error", "no_json", ParseError),
        ('{"mood": "go', "parse_error", "cut_off", ParseError),
        (Reply(finish="malformed"), "parse_error", "malformed_json", ParseError),
        (Reply('{"mood": "good"}', finish="length"), "truncated", "output_cut_off", ParseError),
        ({"mood": "fine"}, "contract_error", "schema_violation", ContractError),
        (
            '{"mood":"good"} {"mood":"bad"}',
            "contract_error",
            "multiple_outputs",
            MultipleOutputsError,
        ),
    ],
)
def test_the_gates_are_recorded_apart_and_errors_keep_their_type(answer, outcome, code, kind):
    verdict = verdict_on(MOOD, answer)
    error = verdict.error
    assert (verdict.outcome, error.code, type(error)) == (outcome, code, kind)
    restored = restore_error(outcome, code, str(error), list(error.issues))
    assert (type(restored), restored.code, str(restored)) == (kind, code, str(error))


def test_mends_are_listed_and_can_be_switched_off():
    sloppy = '```json\n{"mood": "GOOD",}\n```'
    verdict = verdict_on(MOOD, sloppy)
    assert (verdict.record, verdict.mends) == (GOOD, ("fence", "trailing_comma", "enum_case"))
    assert verdict_on(Job("mood", Mood, mend=False), sloppy).outcome == "parse_error"


def test_a_null_that_the_dialect_asked_for_is_no_mend():
    reply = Reply('{"mood": "good", "score": null}', null_means_absent=True)
    verdict = verdict_on(Job("mood", Mood, mend=False), reply)
    assert (verdict.record, verdict.mends) == (GOOD, ())


@pytest.mark.parametrize("answer", [{"items": [{"mood": "good"}]}, [{"mood": "good"}]])
def test_a_list_may_come_with_or_without_its_envelope(answer):
    verdict = verdict_on(Job("moods", list[Mood]), answer)
    assert (verdict.record, verdict.mends) == ([GOOD], ())


def test_nothing_found_is_a_record_but_an_empty_reply_is_not():
    job = Job("moods", list[Mood])
    assert verdict_on(job, {"items": []}).record == []
    assert verdict_on(job, "").outcome == "parse_error"


def test_plain_text_is_the_record_without_the_reasoning_before_it():
    job = Job("summary")
    assert verdict_on(job, "<think>Hm.</think> A {short} one.\n").record == "A {short} one."
    assert verdict_on(job, "<think>Hm.").error.code == "empty_reply"


def test_answer_calls_must_agree():
    good, bad = ("Mood", {"mood": "good"}), ("Mood", {"mood": "bad"})
    assert verdict_on(MOOD, calling(good, good)).record == GOOD
    assert verdict_on(MOOD, calling(good, bad)).error.code == "multiple_outputs"
    assert verdict_on(MOOD, calling(good, ("Mood", {}))).error.code == "multiple_outputs"


def test_the_called_tool_picks_a_unions_member():
    lax = {"title": "Note", "properties": {"text": {"type": "string"}}}
    job = Job("either", [Mood, lax])
    assert verdict_on(job, calling(("Mood", GOOD))).record == {"kind": "Mood"} | GOOD
    record = verdict_on(job, calling(("Note", {"kind": "Mood", "text": "x"}))).record
    assert record == {"kind": "Note", "text": "x"}
    assert verdict_on(job, calling(("Mood", GOOD), ("Note", {}))).error.code == "multiple_outputs"


def in_text(place, text):
    return None if place.town in text else f"{place.town} is not named."


def is_short(place, text):
    """The town's name is too long."""
    return len(place.town) < 6


def test_checks_are_errors_and_say_all_that_is_wrong():
    job = Job("place", Place, checks=[in_text, is_short])
    assert verdict_on(job, {"town": "Leeds"}, "In Leeds.").outcome == "ok"
    verdict = verdict_on(job, {"town": "Salzburg"}, "In Leeds.")
    assert (verdict.outcome, verdict.error.code) == ("contract_error", "check_failed")
    assert str(verdict.error) == "Salzburg is not named.\nThe town's name is too long."
    assert problems(verdict) == [("", "in_text"), ("", "is_short")]


def test_warnings_stay_with_the_record():
    verdict = verdict_on(Job("place", Place, warnings=[in_text]), {"town": "York"})
    assert verdict.record == {"town": "York"}
    assert [str(warning) for warning in verdict.warnings] == ["York is not named."]


def test_a_check_cannot_change_the_record():
    job = Job("place", Place.model_json_schema(), checks=[lambda record, text: record.clear()])
    assert verdict_on(job, {"town": "York"}).record == {"town": "York"}


@pytest.mark.parametrize("setting", ["checks", "warnings"])
def test_a_check_that_crashes_fails_the_document(setting):
    job = Job("place", Place, **{setting: [lambda place, text: 1 / 0]})
    verdict = verdict_on(job, {"town": "York"})
    assert (verdict.outcome, verdict.error.code) == ("aborted", "check_crashed")
    assert "ZeroDivisionError" in str(verdict.error)


def test_a_validator_that_crashes_fails_the_document():
    class Known(Place):
        @field_validator("town")
        @classmethod
        def look_up(cls, town):
            return {}[town]

    verdict = verdict_on(Job("place", Known), {"town": "York"})
    assert (verdict.outcome, verdict.error.code) == ("aborted", "job_crashed")
