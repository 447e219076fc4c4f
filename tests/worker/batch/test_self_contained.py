"""A batch is read as it was sent, and in full, whatever has happened since."""

import re

import pytest
from pydantic import BaseModel, create_model

from pipeline import Job, run
from tests.support.helpers import Echo, on, rows, sql
from tests.support.simulator import Error
from tests.worker.batch.user import User

PRICE = (100, 100)
MASKED = Job("echo", Echo, mask_field="name")


@pytest.fixture(params=["openai", "anthropic", "gemini"])
def each(request, sim, tmp_path):
    return User(sim, request.param, str(tmp_path / "pipeline.db"))


def assert_all_is_counted(user):
    paid = [call for call in user.sim.calls if call.usage]
    assert user.status().cost == pytest.approx(sum(sum(c.usage) for c in paid) * 50 / 1e6, 0.01)
    assert user.status().calls >= len(paid)


@pytest.mark.parametrize("polls", [1, 6])
def test_results_that_come_late_are_waited_for(each, polls):
    batch = each.submit(3, price=PRICE)
    batch.late_polls = polls
    stops = [each.work(price=PRICE).stopped for _ in range(3)]
    assert (stops[0], stops[-1]) == ("not_found" if polls > 1 else None, None)
    assert (each.sizes, batch.deleted) == ([3], each.wire != "openai")
    each.assert_done_once(3)
    assert_all_is_counted(each)


def test_cancel_waits_for_late_results_too(openai):
    batch = openai.submit(3)
    batch.late_polls = 1
    batch.finish()
    assert openai.work(cancel=True).succeeded == 3


def test_a_lost_error_file_costs_no_reply(openai):
    openai.submit(3).loses_error_file = True
    openai.sim.script(Error(500))
    assert openai.work().stopped is None
    assert openai.sizes == [3, 1]
    openai.assert_done_once(3)


@pytest.mark.parametrize("each", ["openai", "gemini"], indirect=True)
def test_a_batch_that_fails_halfway_keeps_its_replies(each):
    each.submit(5, price=PRICE).fail("Internal error.", after=3)
    assert each.work(price=PRICE).stopped is None
    assert each.sizes == [5, 2]
    each.assert_done_once(5)
    assert_all_is_counted(each)


@pytest.mark.parametrize("pack", [1, 2])
def test_a_missing_reply_holds_only_its_documents_until_it_is_given_up(each, pack):
    batch = each.submit(4, price=PRICE, pack=pack)
    batch.withheld.add(next(iter(batch.items)))
    summary = each.work(price=PRICE)
    assert (summary.stopped, summary.succeeded, len(each.sizes)) == ("not_found", 4 - pack, 1)
    assert "--cancel" in summary.message

    assert each.work(cancel=True, price=PRICE).stopped is None
    assert (each.status().queued, each.status().calls) == (pack, 4 // pack)
    assert not batch.deleted
    if each.wire == "openai":  # Only this protocol states a batch's tokens.
        assert batch.file_ids["output"] in each.sim.files
        assert_all_is_counted(each)


class Words(BaseModel):
    words: list[str]


@pytest.mark.parametrize(("then", "now"), [(400, 700), (400, 12_000), (12_000, 400)])
def test_replies_are_read_as_their_texts_were_cut(openai, then, now):
    words = [f"word{n}." for n in range(200)]
    openai.sim.respond = lambda call: {"words": call.document.split()}
    openai.submit([("long", " ".join(words))], Job("words", Words, chunk_size=then))
    assert openai.work(Job("words", Words, chunk_size=now)).stopped is None
    assert set(openai.records("words")["long"]["words"]) == set(words)
    assert len(openai.sizes) == 1


class Noted(BaseModel):
    note: str = "none"


def test_a_null_is_read_as_the_request_meant_it(openai):
    job = Job("noted", Noted, mend=False)
    openai.sim.respond = lambda call: {"note": None}
    openai.submit(1, job)
    assert openai.work(job, strict=False).stopped is None
    assert (openai.records("noted"), openai.sizes) == ({"d0": {"note": "none"}}, [1])


def said_by(name, id="a"):
    return {"id": id, "text": "Quinlan thanked Zephyrine.", "name": name}


@pytest.mark.parametrize("pack", [1, 2])
@pytest.mark.parametrize("since", [said_by("Quinlan"), said_by("Quinlan", "twin"), said_by("")])
def test_a_reply_is_restored_with_what_was_sent(openai, since, pack):
    openai.submit([said_by("Zephyrine"), *rows(1)], MASKED, pack=pack)
    openai.do(lambda pipeline: pipeline.enqueue(MASKED, [since]))
    assert openai.work(MASKED).stopped is None
    assert openai.records()["a"] == {"said": "Quinlan thanked Zephyrine."}
    assert openai.sizes == [2 // pack]
    assert not any(re.search("Zephyrine", call.last_user_text) for call in openai.sim.calls)


def kept(user):
    return str(user.sql("SELECT CAST(placeholders AS text) FROM pipeline_batch_requests"))


def test_forget_takes_what_a_pending_batch_holds_of_a_document(anyone):
    anyone.submit([said_by("Zephyrine"), *rows(1)], MASKED, pack=2)
    assert "Zephyrine" in kept(anyone)
    anyone.do(lambda pipeline: pipeline.forget("echo", ["a"]))
    assert "Zephyrine" not in kept(anyone)
    assert anyone.work(MASKED).stopped is None
    assert anyone.records() == {"d0": {"said": "text 0"}}


def test_prune_takes_what_an_open_batch_no_longer_needs(anyone):
    other = {"id": "b", "text": "Marisol left.", "name": "Marisol"}
    batch = anyone.submit([said_by("Zephyrine"), other], MASKED)
    batch.withheld.update(id for id, call in batch.items.items() if "left" in call.document)
    assert anyone.work(MASKED).stopped == "not_found"
    anyone.do(lambda pipeline: pipeline.prune(older_than="1d"))
    assert ("Zephyrine" in kept(anyone), "Marisol" in kept(anyone)) == (False, True)


def test_a_reply_that_is_too_long_to_read_is_asked_again_and_still_counted(openai, monkeypatch):
    monkeypatch.setattr("pipeline.providers.batch.protocol.MAX_BODY_BYTES", 5000)
    openai.sim.script({"said": "long " * 2000})
    assert openai.run(3, price=PRICE).stopped is None
    assert (openai.sizes, openai.status().calls) == ([3, 1], 4)
    assert_all_is_counted(openai)


@pytest.mark.parametrize("pack", [1, 3])
def test_a_request_for_one_new_field_is_read_as_such(openai, pack):
    openai.run(3)
    rated = Job("echo", create_model("Echo", __base__=Echo, stars=(int, ...)))
    openai.do(lambda pipeline: pipeline.backfill(rated))
    openai.sim.respond = lambda call: {"stars": int(call.document[-1])}
    assert openai.work_by_cron(rated, pack=pack).stopped is None
    assert openai.records() == {f"d{n}": {"said": f"text {n}", "stars": n} for n in range(3)}
    assert openai.sizes == [3, 3 // pack]


@pytest.mark.parametrize("pack", [1, 2])
def test_a_batch_with_no_stored_placeholders_is_never_restored_by_a_guess(sim, tmp_path, pack):
    """Release 0.2.0 stored none, and numbered only the addresses that it found."""
    db, job = tmp_path / "pipeline.db", Job("echo", Echo, mask="email")
    texts = ["Ask ann@example.com now", "Ask bo@example.com or cy@example.com"]
    options = {"db": db, "batch": True, "pack": pack, **on(sim)}
    run(job, texts, no_wait=True, **options)
    sql(db, "DELETE FROM pipeline_batch_requests")
    assert run(job, texts, **options).succeeded == 2
    said = sql(db, "SELECT said FROM extracted_echo ORDER BY said")
    assert said == [(text,) for text in texts]
    assert "bo@" not in str([call.body for call in sim.calls])
    assert len(sim.calls) == 2 // pack + 1
