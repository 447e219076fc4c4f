"""A redo or a replay that was cut short goes on, and one that has ended begins anew."""

from collections import Counter

import pytest

from pipeline import SqlSource
from pipeline.intake import enqueue, spool
from tests.support.helpers import ECHO, on, rows, sql


@pytest.fixture
async def done(pipe, sim):
    await pipe.run(ECHO, rows(10), **on(sim))
    sim.calls.clear()


def times_sent(sim):
    return Counter(Counter(call.document for call in sim.calls).values())


@pytest.mark.usefixtures("done")
@pytest.mark.parametrize("kind", ["rows", "source"])
async def test_a_limited_redo_pays_once_for_each(pipe, sim, tmp_path, kind):
    given = rows(10)
    if kind == "source":
        values = ", ".join(f"('d{n}', 'text {n}', {n})" for n in range(10))
        sql(tmp_path / "shop.db", "CREATE TABLE reviews (id, text, edit)")
        sql(tmp_path / "shop.db", f"INSERT INTO reviews VALUES {values}")
        given = SqlSource(str(tmp_path / "shop.db"), "SELECT * FROM reviews", "edit", look_back=0)
    runs = [await pipe.run(ECHO, given, **on(sim), redo=True, limit=4) for _ in range(3)]
    assert [(run.calls, run.stopped, run.redo) for run in runs] == [
        (4, "limit", "begun"),
        (4, "limit", "resumed"),
        (2, None, "resumed"),
    ]
    assert times_sent(sim) == {1: 10}
    assert (await pipe.run(ECHO, given, **on(sim), redo=True)).calls == 10


@pytest.mark.usefixtures("done")
async def test_other_documents_or_another_model_make_another_redo(pipe, sim):
    await pipe.run(ECHO, rows(10), **on(sim), redo=True, limit=4)
    assert (await pipe.enqueue(ECHO, rows(10), redo=True, dry_run=True)).enqueued == 6
    assert (await pipe.enqueue(ECHO, rows(2), redo=True, dry_run=True)).enqueued == 2
    other = on(sim) | {"model": "openai:other"}
    assert (await pipe.run(ECHO, rows(10), **other, redo=True)).calls == 10


@pytest.mark.usefixtures("done")
async def test_a_redo_that_died_while_queueing_queues_the_rest(pipe, sim, monkeypatch):
    monkeypatch.setattr(spool, "_BLOCK_ROWS", 5)
    monkeypatch.setattr(spool, "PAGE_ROWS", 5)
    write = enqueue.enqueue
    with monkeypatch.context() as patch:
        patch.setattr(enqueue, "enqueue", lambda *a: write(*a) if a[2][0].id == "d0" else 1 / 0)
        with pytest.raises(ZeroDivisionError):
            await pipe.enqueue(ECHO, rows(10), redo=True)
    assert (await pipe.work(ECHO, **on(sim))).calls == 5
    await pipe.run(ECHO, rows(10), **on(sim), redo=True)
    assert times_sent(sim) == {1: 10}


@pytest.mark.usefixtures("done")
async def test_a_limited_backfill_redoes_the_next_documents(pipe, sim):
    for expected in (4, 4, 2):
        assert (await pipe.backfill(ECHO, redo=True, limit=4)).enqueued == expected
        await pipe.work(ECHO, **on(sim))
    assert times_sent(sim) == {1: 10}
    assert (await pipe.backfill(ECHO, redo=True)).enqueued == 10


async def test_a_limited_replay_tries_each_failure_once(pipe, sim):
    sim.respond = lambda call: "No."
    await pipe.run(ECHO, rows(5), **on(sim), repairs=0)
    runs = [await pipe.replay(ECHO, **on(sim), repairs=0, limit=3) for _ in range(3)]
    assert [(run.failed, run.stopped) for run in runs] == [(3, "limit"), (2, None), (3, "limit")]
