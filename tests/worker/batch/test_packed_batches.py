"""Packs in a provider's batches, collected by commands that know nothing of --pack."""

import pytest

from tests.support.helpers import ECHO, echo, rows
from tests.support.simulator import Error, Refusal


def test_a_later_command_collects_packs(anyone):
    anyone.submit(9, pack=4, price=(2, 2))
    summary = anyone.work(price=(2, 2))
    assert (anyone.sizes, summary.calls) == ([3], 3)
    anyone.assert_done_once(9)
    tokens = sum(sum(call.usage) for call in anyone.sim.calls)
    [(calls, cost)] = anyone.sql("SELECT count(DISTINCT call_id), sum(cost) FROM pipeline_attempts")
    assert (calls, cost, summary.cost) == (3, pytest.approx(tokens / 1e6), pytest.approx(cost))
    assert anyone.sql("SELECT * FROM pipeline_packs") == []


def test_swapped_items_go_alone_in_the_next_batch(openai):
    def swap(items):
        items[0]["id"], items[1]["id"] = items[1]["id"], items[0]["id"]
        return {"items": items}

    openai.sim.edit_pack = swap
    openai.submit(8, pack=8)
    openai.work_by_cron(pack=8, repairs=0)
    assert openai.sizes == [1, 2]
    openai.assert_done_once(8)


def test_an_expired_or_missing_pack_is_packed_again(openai):
    batch = openai.submit(12, pack=4)
    batch.drop(next(iter(batch.items)))
    batch.expire(after=2)
    openai.work(pack=4)
    assert openai.sizes == [3, 2]
    openai.assert_done_once(12)


@pytest.mark.parametrize("answer", [Refusal(), Error(400, "No"), Error(500)])
def test_what_one_document_draws_fails_that_one_alone(openai, answer):
    openai.sim.respond = lambda call: answer if call.document == "text 2" else echo(call)
    summary = openai.run(4, pack=4)
    assert (summary.succeeded, summary.failed, summary.stopped) == (3, 1, None)


def test_the_limit_counts_documents_and_the_batch_size_requests(openai):
    summary = openai.run(30, pack=4, limit=14, batch_size=3)
    assert (summary.succeeded, summary.stopped, openai.sizes) == (14, "limit", [3, 1])


def test_a_document_forgotten_meanwhile_leaves_the_others_their_records(openai):
    documents = [row | {"text": f"{row['text']} of {row['id']}@example.com"} for row in rows(4)]
    openai.submit(documents, pack=4, mask="email")
    openai.do(lambda pipeline: pipeline.forget(ECHO, "d0"))
    summary = openai.work()
    assert openai.records() == {row["id"]: {"said": row["text"]} for row in documents[1:]}
    assert "text 0" not in str(openai.sql("SELECT * FROM pipeline_attempts"))
    assert (summary.calls, summary.input_tokens) == (1, openai.sim.calls[0].usage.input_tokens)


def test_tenants_are_kept_apart(openai):
    openai.run([row | {"shop": n % 2} for n, row in enumerate(rows(6))], pack=6, pack_by="shop")
    shops = [{int(text[-1]) % 2 for text in call.pack.values()} for call in openai.sim.calls]
    assert sorted(map(list, shops)) == [[0], [1]]
