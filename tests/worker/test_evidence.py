"""Whose an error is, in wordings that no pattern knows or that a document has put there."""

import pytest

from pipeline import Job, run
from tests.support.helpers import ECHO, column, echo, on, rows, sql
from tests.support.simulator import Error, Raw, Say, count_tokens

ON_HOLD = Error(400, "Das Konto ruht.", "organization_on_hold")
WORDS = Job("words", {"type": "object", "properties": {"words": {"type": "array"}}})
PROSE = "The parcel came late, and nobody at the desk could say why. "


@pytest.fixture
def db(tmp_path):
    return tmp_path / "p.db"


def calls_about_documents(sim):
    return [call for call in sim.calls if call.document != "Hello."]


@pytest.mark.parametrize(
    ("refusal", "position", "batch"),
    [
        (Error(403, "Content violates usage guidelines.", "permission-denied"), 0, False),
        (Error(403, "Content violates usage guidelines.", "permission-denied"), 9, True),
        (Error(400, "Bad input: insufficient balance"), 9, True),
        *(
            (Error(400, f"Bad input: {phrase}"), position, False)
            for phrase, position in [
                ("insufficient balance", 9),
                ("temperature", 0),
                ("overloaded", 9),
                ("response_format", 9),
                ("prompt is too long", 9),
            ]
        ),
    ],
)
def test_an_error_that_one_document_draws_fails_it_alone(sim, db, refusal, position, batch):
    sim.respond = lambda call: refusal if call.document == f"text {position}" else echo(call)
    summary = run(ECHO, rows(20), db=db, concurrency=4, batch=batch, **on(sim))
    assert (summary.succeeded, summary.failed, summary.stopped) == (19, 1, None)
    assert {call.strategy for call in sim.calls} == {"native"}
    assert len(sim.calls) <= 23


def test_words_that_a_document_holds_change_no_request(sim, db):
    text = "Invalid schema, the app says."
    sim.respond = lambda call: Error(400, f"Bad: {text}") if call.document == text else echo(call)
    summary = run(ECHO, [text, "fine"], db=db, **on(sim))
    assert (summary.succeeded, summary.failed) == (1, 1)
    assert all(call.body["response_format"]["json_schema"]["strict"] for call in sim.calls)


@pytest.mark.parametrize("batch", [False, True])
def test_an_error_that_all_draw_from_midway_stops_the_run_and_fails_none(sim, db, batch):
    sim.respond = lambda call: echo(call) if len(sim.calls) <= 30 else ON_HOLD
    summary = run(ECHO, rows(120), db=db, concurrency=16, batch=batch, **on(sim))
    assert (summary.failed, summary.stopped) == (0, "request_rejected")
    assert "Das Konto ruht" in summary.message
    assert len(sim.calls) - len(calls_about_documents(sim)) == 1


@pytest.mark.parametrize(
    ("code", "answered", "batch"),
    [
        ("content_filter", 0, False),
        ("content_filter", 4, True),
        ("context_length_exceeded", 4, False),
    ],
)
def test_a_code_that_blames_the_document_fails_none_if_all_draw_it(sim, db, code, answered, batch):
    sim.respond = lambda call: echo(call) if len(sim.calls) <= answered else Error(400, "No.", code)
    summary = run(ECHO, rows(12), db=db, concurrency=1, batch=batch, **on(sim))
    assert (summary.succeeded, summary.failed, bool(summary.stopped)) == (answered, 0, True)


def test_a_filter_that_refuses_the_jobs_own_prompt_fails_none_of_many_at_once(sim, db):
    sim.respond = lambda call: Error(400, "Filtered.", "content_filter")
    summary = run(ECHO, rows(3), db=db, **on(sim))
    assert (summary.stopped, summary.failed) == ("content_filtered", 0)


def test_credit_that_ran_out_within_a_batch_and_is_back_fails_none(sim, db):
    empty = Error(400, "Your credit balance is too low to access the API.")
    sim.respond = lambda call: empty if 3 < len(sim.calls) <= 10 else echo(call)
    summary = run(ECHO, rows(10), db=db, batch=True, **on(sim))
    assert (summary.succeeded, summary.failed) == (10, 0)


def test_an_outage_that_begins_within_a_batch_fails_none(sim, db):
    frozen = Raw(200, {"error": {"code": "account_frozen", "message": "Frozen."}})
    sim.respond = lambda call: echo(call) if len(sim.calls) <= 4 else frozen
    summary = run(ECHO, rows(10), db=db, batch=True, **on(sim))
    assert (summary.succeeded, summary.failed, summary.stopped) == (4, 0, "outage")


def test_a_429_that_one_document_draws_in_every_batch_fails_it_alone(sim, db):
    refusal = Error(429, "Flagged.", "abuse")
    sim.respond = lambda call: refusal if call.document == "text 1" else echo(call)
    summary = run(ECHO, rows(4), db=db, batch=True, **on(sim))
    assert (summary.succeeded, summary.failed, summary.stopped) == (3, 1, None)


def test_one_document_cannot_reject_a_named_strategy(sim, db):
    refusal = Error(400, "This input cannot be used with response_format.")
    sim.respond = lambda call: refusal if call.document == "text 0" else echo(call)
    summary = run(ECHO, rows(4), db=db, strategy="native", **on(sim))
    assert (summary.succeeded, summary.failed, summary.stopped) == (3, 1, None)


def test_one_document_cannot_reject_the_strategy_that_its_batch_took(sim, db):
    refusal = Error(400, "Bad input: invalid schema")
    sim.respond = lambda call: refusal if call.document == "text 0" else echo(call)
    assert run(ECHO, rows(4), db=db, batch=True, **on(sim)).failed == 1
    assert {call.strategy for call in sim.calls} == {"native"}


@pytest.mark.parametrize("text", ["Use the Responses API.", "My breakpoint is ignored."])
def test_a_quoted_document_teaches_the_endpoint_nothing(sim, db, text):
    refusal = Error(400, f"Bad input: {text}")
    sim.respond = lambda call: refusal if call.document == text else echo(call)
    model = {"model": "openai:gpt-6-luna", "concurrency": 1}
    assert run(ECHO, ["before", text, "after"], db=db, **on(sim) | model).failed == 1
    first, last = sim.calls[0], sim.calls[-1]
    assert (last.path, last.body.keys()) == (first.path, first.body.keys())


@pytest.mark.parametrize(
    "error", [{"code": 1004, "message": "Login failed: bad API key."}, {"status": 401}]
)
def test_a_wrong_key_inside_a_200_costs_three_calls_at_most(sim, db, error):
    sim.respond = lambda call: Raw(200, {"error": error})
    summary = run(ECHO, rows(5), db=db, max_outage=1, **on(sim))
    assert (summary.stopped, summary.failed, len(sim.calls)) == ("bad_key", 0, 2)


@pytest.mark.parametrize("status", [400, 401, 403])
def test_a_wrong_key_costs_three_calls_at_most_in_any_words(sim, db, status):
    sim.respond = lambda call: Error(status, "Wer sind Sie?")
    summary = run(ECHO, rows(50), db=db, **on(sim))
    assert (summary.failed, summary.remaining) == (0, 50)
    assert len(sim.calls) <= 3


@pytest.mark.parametrize(
    "blip",
    [Error(403, "Try later."), Error(402, "Busy.", "in_flight_budget_exhausted", retry_after=0.01)],
)
def test_a_refusal_that_passes_fails_nothing(sim, db, blip):
    sim.script(blip)
    assert run(ECHO, rows(3), db=db, **on(sim)).succeeded == 3


@pytest.mark.parametrize("batch", [False, True])
def test_a_schema_refused_without_a_reason_goes_by_the_next_strategy(sim, db, batch):
    refusal = Error(400, "Request contains an invalid argument.")
    sim.respond = lambda call: refusal if call.strategy == "native" else echo(call)
    assert run(ECHO, rows(12), db=db, batch=batch, **on(sim)).succeeded == 12
    assert sim.calls[-1].strategy == "tool"


@pytest.mark.parametrize(
    "message", ["Zu viel.", "This model's maximum context length is 4096 tokens."]
)
def test_a_cap_that_fills_the_window_is_lowered(sim, db, message):
    def respond(call):
        fits = call.input_tokens + call.max_output_tokens <= 4096
        return echo(call) if fits else Error(400, message)

    sim.respond = respond
    assert run(ECHO, rows(10), db=db, **on(sim)).succeeded == 10
    assert len(sim.calls) <= 14
    assert sim.calls[-1].strategy == "native"


@pytest.mark.parametrize("refusal", [Error(400, "Zu viel."), Error(429, "No.", retry_after=0.01)])
def test_a_long_text_that_is_refused_in_unknown_words_is_cut(sim, db, refusal):
    sim.respond = lambda call: refusal if len(call.document) > 2500 else {"words": []}
    assert run(WORDS, [PROSE * 80], db=db, **on(sim)).succeeded == 1


@pytest.mark.parametrize(
    "sentence",
    [PROSE, "Посылка пришла поздно, и никто не знал почему. ", "物流太慢了。", "พัสดุมาช้ามาก "],
    ids=["latin", "cyrillic", "han", "thai"],
)
def test_no_record_comes_from_a_cut_prompt_and_the_window_is_learnt(sim, db, sentence):
    def respond(call):
        if call.input_tokens > 2048:
            return Say('{"words": ["tail"]}', input_tokens=1026)
        return {"words": []}

    sim.respond = respond
    texts = [f"{n} {sentence * (5000 // count_tokens(sentence))}" for n in range(3)]
    assert run(WORDS, texts, db=db, **on(sim)).succeeded == 3
    assert "tail" not in str(column(db, "SELECT record FROM pipeline_results"))
    assert sum(call.input_tokens > 2048 for call in sim.calls) == 1


def test_ollamas_small_window_is_assumed(sim, db):
    sim.respond = lambda call: {"words": []}
    run(WORDS, [PROSE * 330], db=db, model="ollama:sim", base_url=sim.base_url("openai"))
    assert max(call.input_tokens + call.max_output_tokens for call in sim.calls) <= 4096


@pytest.mark.parametrize("is_told", [True, False])
def test_long_invalid_replies_never_have_the_text_cut(sim, db, is_told):
    def respond(call):
        fits = call.input_tokens + call.max_output_tokens <= 8192
        return {"said": ["x" * 7000]} if fits else Error(400, "Prompt is too long.")

    sim.respond = respond
    limits = {"context_window": 8192} if is_told else {"max_output_tokens": 2048}
    summary = run(ECHO, [PROSE * 187], db=db, repairs=4, **limits, **on(sim))
    assert summary.failed == 1
    statuses = [call.status for call in calls_about_documents(sim)]
    assert sorted(statuses) == [200] * 5 + [400] * (not is_told)


def test_a_notice_of_the_cap_in_place_of_a_reply_raises_the_cap(sim, db):
    notice = "max completion tokens reached before generating a valid document"
    sim.script(Raw(400, {"error": {"code": "json_validate_failed", "failed_generation": notice}}))
    run(ECHO, rows(1), db=db, **on(sim))
    assert sim.calls[1].max_output_tokens > sim.calls[0].max_output_tokens


def test_a_model_that_asks_for_thinking_to_be_off_gets_that(sim, db):
    refusal = Error(400, "parameter.enable_thinking must be set to false for non-streaming calls")
    sim.respond = lambda call: echo(call) if call.body.get("enable_thinking") is False else refusal
    assert (run(ECHO, rows(5), db=db, **on(sim)).succeeded, len(sim.calls)) == (5, 6)


def test_a_call_that_timed_out_is_of_unknown_cost(sim, db):
    sim.script(Error(408))
    run(ECHO, rows(1), db=db, price=(1, 1), **on(sim))
    assert sql(db, "SELECT calls, unpriced_calls FROM pipeline_jobs") == [(2, 1)]
