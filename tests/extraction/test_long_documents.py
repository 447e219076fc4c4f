import json
import re
from typing import Annotated

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from pipeline import Computed, Grounded, Job, Mentions
from pipeline.extraction.attempts import History
from tests.extraction.driver import TOO_LONG, drive, policy, scripted


class Firm(BaseModel):
    name: Annotated[str, Grounded()]
    mentions: Annotated[int, Mentions()]


class Digest(BaseModel):
    firms: list[Firm]
    summary: str
    length: Annotated[int, Computed(len)]


class Ticket(BaseModel):
    ticket_id: Annotated[str, Grounded()]
    score: int


def digest_job(**settings):
    return Job("digest", Digest, **{"chunk_size": 300} | settings)


def article(sentences):
    return "".join(f"Firm{number} 宣布与 Acme 合作。" for number in range(sentences))


def read(call, summary="Deals."):
    names = re.findall(r"\b(?:Firm\d+|Acme)(?= )", call.text, re.ASCII)
    return {"firms": [{"name": name} for name in names], "summary": summary}


def disagree(call):
    """Each chunk's summary is its offset, and a merge call keeps the greatest."""
    if call.is_merge:
        return max(map(json.loads, call.text.splitlines()), key=lambda values: values["summary"])
    return read(call, f"{call.part.extent.start:040}")


def assert_complete(run, sentences=100):
    mentions = {firm["name"]: firm["mentions"] for firm in run.record["firms"]}
    assert len(run.record["firms"]) == len(mentions)
    assert mentions == {f"Firm{number}": 1 for number in range(sentences)} | {"Acme": sentences}


def extents(calls):
    return [call.part.extent for call in calls]


TEXT = article(100)


def test_lists_are_joined_and_spans_refer_to_the_whole_document():
    run = drive(digest_job(), TEXT, read)
    assert_complete(run)
    assert run.record["length"] == len(TEXT)
    assert len(run.end.verdict.spans) == 200
    for span in run.end.verdict.spans:
        firm = run.record["firms"][int(span["path"].split("/")[2])]
        assert TEXT[span["start"] : span["end"]] == firm["name"]
    assert all(len(call.text) <= 300 and not call.is_merge for call in run.calls)


def test_chunks_fit_the_models_window():
    job = digest_job(chunk_size=10_000)
    assert len(drive(job, TEXT, read).calls) == 1
    run = drive(job, TEXT, read, policy(context_window=1200))
    assert_complete(run)
    assert len(run.calls) > 1


def test_fields_that_disagree_are_settled_by_one_more_call():
    run = drive(digest_job(chunk_size=1000), TEXT, disagree)
    *chunks, merge = run.calls
    assert [call.is_merge for call in run.calls] == [False] * len(chunks) + [True]
    assert "Firm" not in merge.text
    assert int(run.record["summary"]) == chunks[-1].part.extent.start
    assert_complete(run)


def test_values_that_do_not_fit_one_call_are_merged_in_stages():
    run = drive(digest_job(chunk_size=150), TEXT, disagree)
    assert run.calls[-1].part.extent[:2] == (0, len(TEXT))
    assert run.calls[-1].part.extent.stage > 2
    assert all(len(call.text) <= 170 for call in run.calls)
    assert int(run.record["summary"]) == max(extent.start for extent in extents(run.calls))


def test_a_merge_call_that_is_too_long_is_halved():
    def respond(call):
        return TOO_LONG if call.is_merge and call.text.count("\n") > 1 else disagree(call)

    run = drive(digest_job(chunk_size=500), TEXT, respond)
    assert int(run.record["summary"]) == max(extent.start for extent in extents(run.calls))


def test_a_merge_function_gets_the_jobs_own_type_and_saves_the_call():
    def merge(digests):
        firms = [firm for digest in digests for firm in digest.firms]
        return digests[0].model_copy(update={"firms": firms})

    run = drive(digest_job(merge=merge), TEXT, disagree)
    assert_complete(run)
    assert not any(call.is_merge for call in run.calls)


@pytest.mark.parametrize(
    ("merge", "code"), [(lambda _: 1 / 0, "job_crashed"), (lambda _: {}, "schema_violation")]
)
def test_a_faulty_merge_function_fails_the_document(merge, code):
    assert drive(digest_job(merge=merge), TEXT, read).code == code


def test_checks_see_the_whole_record_only():
    def count(digest, text):
        return f"{len(digest.firms)} in {len(text)}"

    run = drive(digest_job(warnings=[count]), TEXT, read)
    assert [str(warning) for warning in run.end.verdict.warnings] == [f"101 in {len(TEXT)}"]
    assert drive(digest_job(checks=[count]), TEXT, read).code == "check_failed"


def test_what_every_chunk_invents_is_one_warning():
    answer = {"firms": [{"name": "Globex"}], "summary": "Deals."}
    for mode in ("drop", "warn"):
        run = drive(digest_job(on_ungrounded=mode), TEXT, lambda call: answer)
        assert ["Globex" in warning.message for warning in run.end.verdict.warnings] == [True]


def test_a_value_that_one_chunk_holds_is_not_reported_as_dropped_from_the_others():
    answer = {"firms": [{"name": "Firm7"}], "summary": "Deals."}
    run = drive(digest_job(on_ungrounded="drop"), TEXT, lambda call: answer)
    assert (run.record["firms"], run.end.verdict.warnings) == (
        [{"name": "Firm7", "mentions": 1}],
        [],
    )


def read_ticket(call):
    return {"ticket_id": "TCK-7" if "TCK-7" in call.text else "TCK-0", "score": 1}


def test_a_single_quote_comes_from_the_chunk_that_holds_it():
    run = drive(Job("ticket", Ticket, chunk_size=300), f"{TEXT} TCK-7. {TEXT}", read_ticket)
    assert run.record == {"ticket_id": "TCK-7", "score": 1}
    assert {reason for _, reason in run.reasons} == {"first"}


def test_a_merge_function_gets_whole_records_from_chunks_without_the_quote():
    def merge(tickets):
        return Ticket(ticket_id=tickets[0].ticket_id, score=sum(t.score for t in tickets))

    job = Job("ticket", Ticket, chunk_size=300, merge=merge)
    run = drive(job, f"{TEXT} TCK-7.", read_ticket)
    assert run.record == {"ticket_id": "TCK-7", "score": len(run.calls)}


def test_a_quote_that_no_chunk_holds_is_a_failure():
    run = drive(Job("ticket", Ticket, chunk_size=300), TEXT, read_ticket)
    assert [issue.path for issue in run.end.error.issues] == ["/ticket_id"]


class Top(BaseModel):
    best: list[int] = Field(max_length=1)


class Empty(BaseModel):
    pass


@pytest.mark.parametrize(
    ("schema", "answers", "record"),
    [
        (list[int], [[1, 2], [2, 3]], [1, 2, 3]),
        (None, ["One.", "Two.", {"answer": "Both."}], "Both."),
        (Top, [{"best": [1]}, {"best": [2]}, {"best": [2]}], {"best": [2]}),
        (
            Top | Empty,
            [{"kind": "Empty"}, {"best": [1]}, {"answer": {"kind": "Top", "best": [1]}}],
            {"kind": "Top", "best": [1]},
        ),
        (
            {"properties": {"in": {"properties": {"a": {}, "b": {}}}}},
            [{"in": {"a": 1, "b": None}}, {"in": {"a": 2, "b": 5}}, {"in.a": 3}],
            {"in": {"a": 3, "b": 5}},
        ),
    ],
    ids=["list", "text", "bounded list", "union", "nested"],
)
def test_every_form_of_record_merges(schema, answers, record):
    run = drive(Job("job", schema, chunk_size=300), article(25), scripted(*answers))
    assert (run.record, len(run.calls)) == (record, len(answers))


@settings(max_examples=20)
@given(st.integers(1, 120), st.integers(200, 3000), st.integers(200, 900))
def test_too_long_cuts_smaller_until_all_of_the_text_is_read(sentences, chunk_size, limit):
    def respond(call):
        return TOO_LONG if len(call.text) > limit else read(call)

    run = drive(digest_job(chunk_size=chunk_size), article(sentences), respond)
    assert_complete(run, sentences)
    assert len(set(extents(run.calls))) == len(run.calls)


def test_only_the_chunk_that_was_too_long_is_cut_again():
    def respond(call):
        return TOO_LONG if "Firm57 " in call.text and len(call.text) > 250 else read(call)

    run = drive(digest_job(), TEXT, respond)
    assert_complete(run)
    [refused] = run.history.too_long
    smaller = run.history.attempts[len(drive(digest_job(), TEXT, read).calls) :]
    assert 2 <= len(smaller) <= 3
    assert all(attempt.parent is refused for attempt in smaller)


def test_a_text_that_is_too_long_at_any_size_fails():
    assert drive(digest_job(), article(30), lambda call: TOO_LONG).code == "too_long"


def test_a_fallback_model_is_tried_before_the_text_is_cut():
    def respond(call):
        return TOO_LONG if call.step.choice.model == "small" else read(call)

    run = drive(digest_job(chunk_size=10_000), TEXT, respond, policy("small", "large"))
    assert_complete(run)
    assert run.reasons == [("small", "first"), ("large", "fallback")]


def test_what_a_fallback_model_has_read_is_not_cut_again():
    def respond(call):
        return TOO_LONG if call.step.choice.model == "small" else read(call)

    run = drive(digest_job(chunk_size=300), TEXT, respond, policy("small", "large"))
    assert_complete(run)
    chunks = [call for call in run.calls if not call.is_merge]
    read_by_large = [call.part.extent for call in chunks if call.step.choice.model == "large"]
    assert read_by_large
    for extent in read_by_large:
        within = [
            call.step.choice.model
            for call in chunks
            if (part := call.part.extent) and extent.start <= part.start and part.end <= extent.end
        ]
        assert within == ["small", "large"]


def test_too_long_cuts_smaller_even_if_the_fallback_model_fails():
    def respond(call):
        if call.step.choice.model == "weak":
            return "Hm."
        return TOO_LONG if len(call.text) > 1500 else read(call)

    assert_complete(drive(digest_job(chunk_size=10_000), TEXT, respond, policy("small", "weak")))


def stumble(call):
    return "Hm." if "Firm57 " in call.text else read(call)


def test_a_failed_chunk_fails_the_document_and_a_replay_calls_only_for_it():
    first = drive(digest_job(), TEXT, stumble)
    assert first.code == "no_json"
    history = History(first.history.attempts, round=2, first_round=1)
    replay = drive(digest_job(chunk_size=500), TEXT, read, history=history)
    assert extents(replay.calls) == [first.end.attempt.extent]
    assert_complete(replay)


def test_a_replay_after_a_failed_merge_calls_only_for_the_merge():
    job = digest_job(chunk_size=1000)
    first = drive(job, TEXT, lambda call: "Hm." if call.is_merge else disagree(call))
    replay = drive(job, TEXT, disagree, history=History(first.history.attempts, round=2))
    assert [call.is_merge for call in replay.calls] == [True]


def test_a_redo_reads_every_chunk_again():
    first = drive(digest_job(), TEXT, read)
    history = History(first.history.attempts, round=2, first_round=2)
    assert extents(drive(digest_job(), TEXT, read, history=history).calls) == extents(first.calls)


@settings(max_examples=20)
@given(st.sets(st.integers(0, 6), min_size=1), st.integers(200, 5000))
def test_an_interrupted_document_fills_its_gaps_whatever_the_chunk_size_now_is(kept, chunk_size):
    attempts = drive(digest_job(), TEXT, read).history.attempts
    finished = [attempts[number] for number in sorted(kept)]
    run = drive(digest_job(chunk_size=chunk_size), TEXT, read, history=History(finished))
    assert_complete(run)
    assert not set(extents(run.calls)) & {attempt.extent for attempt in finished}
