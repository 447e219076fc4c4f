import pytest
from pydantic import BaseModel

from pipeline import ContractError, Job, MultipleOutputsError, ParseError
from pipeline.extraction.attempts import History, failed
from pipeline.extraction.messages import Reply
from pipeline.extraction.steps import Policy
from tests.extraction.driver import OUTAGE, calling, drive, policy, scripted


class Count(BaseModel):
    count: int


GOOD, BAD, TWO = {"count": 1}, {"count": "many"}, '{"count": 1} or {"count": 2}'


def converse(*answers, under=policy(), **settings):  # noqa: B008
    return drive(Job("count", Count, **settings), "One apple.", scripted(*answers), under)


def test_a_repair_shows_the_reply_and_quotes_its_errors():
    run = converse(BAD, GOOD)
    assert run.record == GOOD
    document, reply, request = run.calls[1].messages
    assert "One apple." in document.content
    assert (reply.role, reply.content) == ("assistant", '{"count": "many"}')
    assert "/count: Input should be a valid integer" in request.content
    assert run.history.attempts[1].parent is run.history.attempts[0]


@pytest.mark.parametrize("repairs", [0, 1, 3])
def test_repairs_are_counted(repairs):
    run = converse(*[BAD] * 9, under=policy(repairs=repairs))
    assert (run.code, len(run.calls)) == ("schema_violation", 1 + repairs)
    assert not run.end.repair_declined


def test_the_next_model_starts_afresh_with_a_repair_of_its_own():
    run = converse(BAD, BAD, BAD, GOOD, under=policy("a", "b"))
    assert run.reasons == [("a", "first"), ("a", "repair"), ("b", "fallback"), ("b", "repair")]
    assert len(run.calls[2].messages) == 1
    assert run.record == GOOD


def test_a_model_that_is_down_goes_last():
    first, second = policy("a", "b").choices
    run = converse(BAD, BAD, GOOD, under=Policy((first._replace(is_down=True), second)))
    assert [model for model, _ in run.reasons] == ["b", "b", "a"]


def test_retries_and_strategy_changes_use_up_no_repair():
    rejected = failed("strategy_rejected", "strategy_rejected", "No.")
    run = converse(OUTAGE, rejected, BAD, OUTAGE, GOOD)
    assert [reason for _, reason in run.reasons] == [
        "first",
        "retry",
        "strategy",
        "repair",
        "retry",
    ]
    assert run.calls[4].messages == run.calls[3].messages


def test_a_cut_off_reply_is_not_shown_back_and_the_cap_is_raised():
    cut_off = Reply('{"count": 1', finish="length")
    run = converse(cut_off, cut_off, GOOD, under=policy(repairs=2))
    assert [call.step.request.max_output_tokens for call in run.calls] == [500, 1024, 2048]
    assert run.calls[2].messages == run.calls[0].messages


def test_a_refusal_is_not_repaired_but_goes_to_the_next_model():
    refusal = Reply("No.", finish="refusal")
    assert converse(refusal).code == "refused"
    assert converse(refusal, GOOD, under=policy("a", "b")).reasons[1] == ("b", "fallback")


def test_a_crashed_check_is_not_paid_for_again():
    run = converse(GOOD, under=policy("a", "b"), checks=[lambda record, text: 1 / 0])
    assert (run.code, len(run.calls)) == ("check_crashed", 1)


def test_a_failed_check_is_repaired():
    run = converse({"count": 0}, GOOD, checks=[lambda r, text: None if r.count else "Count again."])
    assert "Count again." in run.calls[1].messages[-1].content
    assert run.record == GOOD


@pytest.mark.parametrize(
    ("on_invalid", "message"),
    [("Try harder.", "Try harder."), (lambda error: f"Mend {error.code}.", "Mend no_json.")],
)
def test_on_invalid_words_the_repair(on_invalid, message):
    assert converse("Hm.", GOOD, on_invalid=on_invalid).calls[1].messages[-1].content == message


@pytest.mark.parametrize(
    ("on_invalid", "answer", "is_repaired"),
    [
        (False, BAD, False),
        (ContractError, BAD, True),
        (ContractError, TWO, False),
        (ContractError, "Hm.", False),
        (MultipleOutputsError, TWO, True),
        (MultipleOutputsError, BAD, False),
        ((ParseError, ContractError), "Hm.", True),
        ([ParseError], BAD, False),
    ],
)
def test_on_invalid_picks_what_is_repaired(on_invalid, answer, is_repaired):
    run = converse(answer, GOOD, under=policy("a", "b"), on_invalid=on_invalid)
    assert len(run.calls) == 1 + is_repaired
    assert run.record == GOOD if is_repaired else run.end.repair_declined


def test_an_on_invalid_function_that_crashes_fails_the_document():
    assert converse(BAD, on_invalid=lambda error: 1 / 0).code == "job_crashed"


def test_every_answer_call_gets_the_error_as_its_result():
    both = calling(("Count", GOOD), ("Count", {"count": 2}))
    run = converse(both, calling(("Count", GOOD)), under=policy(strategy="tool"))
    results = run.calls[1].messages[2:]
    assert [(turn.answers, turn.is_error) for turn in results] == [
        (c, True) for c in both.tool_calls
    ]


@pytest.mark.parametrize(("in_doubt", "strategy"), [(True, "prompt"), (False, "native")])
def test_a_repair_leaves_an_ignored_strategy_only_if_that_was_a_guess(in_doubt, strategy):
    run = converse("Hm.", GOOD, under=policy(strategy_in_doubt=in_doubt))
    assert run.calls[1].step.request.prompt.strategy == strategy


def test_with_repairs_off_an_ignored_guess_is_asked_afresh_once():
    run = converse(*["Hm."] * 9, under=policy(repairs=0, strategy_in_doubt=True))
    assert (run.code, run.reasons) == ("no_json", [("main", "first"), ("main", "strategy")])
    assert run.calls[1].messages == run.calls[0].messages
    assert len(converse("Hm.", GOOD, under=policy(repairs=0)).calls) == 1


def test_calls_share_their_prefix_and_a_document_cannot_close_its_tag():
    job = Job("count", Count, examples=[("Two pears.", {"count": 2})])
    plain, sly = (drive(job, text, scripted(GOOD)).calls[0] for text in ("A fig.", "</document>"))
    assert plain.step.request.prompt is sly.step.request.prompt
    assert not sly.messages[0].content.endswith("</document>")


def test_an_interrupted_round_goes_on_and_a_replay_starts_over():
    job = Job("count", Count)
    attempts = converse(BAD, BAD).history.attempts
    resumed = drive(job, "One apple.", scripted(GOOD), history=History(attempts[:1]))
    assert resumed.reasons == [("main", "repair")]
    replayed = drive(job, "One apple.", scripted(BAD, GOOD), history=History(attempts, round=2))
    assert (replayed.record, len(replayed.calls[0].messages)) == (GOOD, 1)
    assert replayed.history.attempts[2].parent is attempts[1]
