"""The queue's transitions, on both databases, by an injected clock."""

import asyncio
import random

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from pipeline import Job
from pipeline.errors import ExtractionError
from pipeline.extraction.attempts import Attempt, Verdict
from pipeline.extraction.hashing import text_hash
from pipeline.extraction.job.job import compiled_job
from pipeline.extraction.messages import Reply
from pipeline.extraction.steps import Fail, Succeed
from pipeline.intake import enqueue
from pipeline.intake.enqueue import Document
from pipeline.measure.status import status
from pipeline.options.methods import ReplayOptions
from pipeline.paths import MIGRATIONS
from pipeline.review import decisions
from pipeline.rework import redos, stored
from pipeline.rework.redos import Redo
from pipeline.store import jobs, reads, tables
from pipeline.store.database import Database
from pipeline.store.migrate import HEAD, VERSION_TABLE
from pipeline.store.queue import deleting, effects, runs, transitions
from pipeline.store.queue.commit import Commit, commit
from pipeline.store.tables import Priority
from tests.support.clocks import VirtualClock
from tests.support.helpers import ECHO, Echo, assert_consistent, column, sql

V1, V2 = compiled_job(ECHO), compiled_job(Job("echo", Echo, instructions="Edited."))


def text_of(claim):
    return claim.subject and claim.subject.text


class Clerk:
    """Plays a worker's part by hand."""

    def __init__(self, database, run_id):
        self.database, self.run_id, self.commits = database, run_id, 0

    async def add(self, texts, job=V1, priority=Priority.FRESH, redo=False):
        await self.database.write(jobs.make_current, job)
        redo_id = await self.database.write(redos.begin, job, Redo("enqueue")) if redo else 0
        given = [Document(id, text_hash(text), "{}", text) for id, text in texts.items()]
        return (await self.database.write(enqueue.enqueue, job, given, priority, redo_id)).tally

    async def claim(self, count=100, job=V1):
        def take(tx):
            holder = transitions.leased_to(tx, self.run_id, 30)
            expired = transitions.claim_expired(tx, job, count, holder, ())
            return expired + transitions.claim_queued(tx, job, count - len(expired), holder)

        return await self.database.write(take)

    def group(self, claims, fail=False):
        group = Commit()
        for claim in claims:
            carried = claim.history.carried
            verdict = Verdict("ok", carried.values if carried else {"said": text_of(claim)})
            attempt = Attempt("first", verdict, "m", reply=Reply("{}"), cost=1.0)
            group.attempts.append((claim, attempt))
            ending = (
                Fail(ExtractionError("no", "No."), attempt) if fail else Succeed(verdict, attempt)
            )
            group.endings.append((claim, ending))
        return group

    async def finish(self, claims, fail=False):
        self.commits += 1
        await self.database.write(commit, self.run_id, self.commits, self.group(claims, fail))

    async def records(self):
        items = await self.database.read(reads.items_after, "echo", None, 0)
        return {item.id: item.record["said"] for item in items}


async def clerk_on(database):
    return Clerk(database, await database.write(runs.start, "work", "echo", "m", 30))


@pytest.fixture
async def database(db_url):
    async with Database(db_url, clock=VirtualClock()) as opened:
        yield opened
    assert_consistent(db_url)


@pytest.fixture
async def clerk(database):
    return await clerk_on(database)


@pytest.mark.filterwarnings("ignore:Computed default")
async def test_the_migrations_give_the_declared_schema(database):
    def differences(tx):
        options = {
            "version_table": VERSION_TABLE,
            "compare_server_default": not tx.is_sqlite,
        }
        return compare_metadata(
            MigrationContext.configure(tx.connection, opts=options), tables.metadata
        )

    assert await database.read(differences) == []
    assert ScriptDirectory(str(MIGRATIONS)).get_current_head() == HEAD


async def test_fresh_work_goes_before_backfill_and_in_order(clerk):
    await clerk.add({"a": "old 1", "b": "old 2"}, priority=Priority.BACKFILL)
    await clerk.add({"c": "new 1", "d": "new 2"})
    assert [text_of(claim) for claim in await clerk.claim(3)] == ["new 1", "new 2", "old 1"]


async def test_workers_never_claim_one_task_together(clerk, db_url):
    await clerk.add({str(n): f"text {n}" for n in range(200)})

    async def claim_all():
        async with Database(db_url, clock=VirtualClock()) as own:
            other, texts = await clerk_on(own), []
            while claims := await other.claim(7):
                texts += [text_of(claim) for claim in claims]
            return texts

    claimed = [
        text for texts in await asyncio.gather(*(claim_all() for _ in range(4))) for text in texts
    ]
    assert len(claimed) == len(set(claimed)) == 200


async def test_a_lease_holds_while_it_is_renewed(clerk, database):
    await clerk.add({"a": "text"})
    [claim], other = await clerk.claim(), await clerk_on(database)
    await database.clock.sleep(20)
    kept = await database.write(transitions.renew_if_held, clerk.run_id, [claim.task_id], 30)
    assert kept() == [(claim.task_id,)]
    await database.clock.sleep(20)
    assert await other.claim() == []
    await database.clock.sleep(11)
    [taken] = await other.claim()
    assert (taken.token, taken.crashes) == (claim.token + 1, 1)
    kept = await database.write(transitions.renew_if_held, clerk.run_id, [claim.task_id], 30)
    assert kept() == []


async def test_a_late_reply_is_an_attempt_and_a_cost_but_no_result(clerk, database, db_url):
    await clerk.add({"a": "text"})
    late = await clerk.claim()
    await database.clock.sleep(31)
    successor = await clerk_on(database)
    taken = await successor.claim()
    await clerk.finish(late)
    assert await clerk.records() == {}
    await successor.finish(taken)
    assert column(db_url, "SELECT late FROM pipeline_attempts ORDER BY id") == [True, False]
    assert column(db_url, "SELECT attempt_id FROM pipeline_results") == [2]
    assert (await database.read(status, "echo")).cost == 2


async def test_a_commit_that_is_repeated_is_made_once(clerk, database, db_url):
    await clerk.add({"a": "text"})
    group = clerk.group(await clerk.claim())
    for _ in range(2):
        await database.write(commit, clerk.run_id, 1, group)
    assert column(db_url, "SELECT count(*) FROM pipeline_attempts") == [1]


async def test_a_result_goes_only_to_documents_that_still_want_it(clerk):
    await clerk.add({"a": "before", "b": "before"})
    held = await clerk.claim()
    await clerk.add({"a": "after"})
    await clerk.finish(held)
    assert await clerk.records() == {"b": "before"}


async def test_a_replaced_text_is_not_paid_for_unless_it_comes_back(clerk):
    await clerk.add({"a": "one"})
    await clerk.add({"a": "two"})
    assert [text_of(claim) for claim in await clerk.claim()] == ["two"]
    await clerk.add({"a": "one"})
    assert [text_of(claim) for claim in await clerk.claim()] == ["one"]


async def test_another_versions_tasks_are_parked(clerk, database):
    await clerk.add({"a": "one"})
    await clerk.add({"b": "two"}, V2)
    assert await clerk.claim(job=V1) == []
    assert (await database.read(status, "echo")).parked == 1
    await clerk.add({}, V1)
    assert [text_of(claim) for claim in await clerk.claim(job=V1)] == ["one"]


async def test_a_document_forgotten_in_flight_leaves_nothing(clerk, database, db_url):
    await clerk.add({"a": "secret"})
    held = await clerk.claim()
    await database.write(deleting.delete_documents, "echo", ["a"])
    await clerk.add({"b": "other"})
    await clerk.finish(held)
    assert (
        sql(db_url, "SELECT id FROM pipeline_attempts UNION SELECT id FROM pipeline_results") == []
    )


async def test_a_side_effect_that_raised_runs_again_only_on_a_persons_word(clerk, database):
    await clerk.add({"a": "text"})
    [claim] = await clerk.claim()
    intent = claim, effects.EffectKey("echo", "a", "send", "k"), "{}"
    await database.write(effects.begin, *intent)
    await database.write(effects.end, *intent, effects.Effect("OSError", True))
    assert await database.write(effects.begin, *intent) == ("OSError", True)
    await database.write(effects.settle, "echo", "a", happened=False)
    assert await database.write(effects.begin, *intent) is None


@pytest.mark.parametrize("seed", range(3))
async def test_any_mix_of_operations_keeps_every_document_right(clerk, database, db_url, seed):
    chance, texts, resolved, held = random.Random(seed), {}, set(), []
    await clerk.add({})
    for _ in range(70):
        job, id = chance.choice([V1, V1, V2]), chance.choice("abcde")
        match chance.randrange(8):
            case 0 | 1 | 2:
                given = {key: chance.choice("xyz") for key in chance.sample("abcde", 2)}
                texts |= given
                await clerk.add(given, job, redo=chance.random() < 0.3)
            case 3:
                held += await clerk.claim(2, job)
            case 4:
                await clerk.finish(held, fail=chance.random() < 0.3)
                held = []
            case 5:
                await clerk.add({}, job)
                await stored.replay(database, job, ReplayOptions(), None)
            case 6 if id in texts:
                await clerk.add({}, job)
                await database.write(
                    decisions.store_record, job, id, Verdict("ok", {"said": "by hand"})
                )
                resolved.add((id, texts[id]))
            case 7 if id in texts:
                await database.write(deleting.delete_documents, "echo", [id])
                del texts[id]
                resolved = {each for each in resolved if each[0] != id}
        assert_consistent(db_url)
    await clerk.finish(held)
    await clerk.add(texts)
    await stored.replay(database, V1, ReplayOptions(), None)
    await clerk.finish([claim for claim in await clerk.claim() if text_of(claim)])
    by_hand = {id: "by hand" for id, _ in resolved & texts.items()}
    assert await clerk.records() == texts | by_hand


async def test_a_worker_hears_of_the_busy_others_on_its_quota(database):
    paced, unpaced, idle, elsewhere, own = [(await clerk_on(database)).run_id for _ in range(5)]
    await database.write(runs.share_quota, paced, "q", True, 12.5, 0)
    await database.write(runs.share_quota, unpaced, "q", True, None, 0)
    await database.write(runs.share_quota, idle, "q", False, 99, 2)
    await database.write(runs.share_quota, elsewhere, "other", True, 99, 9)
    assert await database.write(runs.share_quota, own, "q", True, 1, 0) == (2, [12.5], 2)
    await database.clock.sleep(4)
    assert (await database.write(runs.share_quota, own, "q", True, 1, 0))[:2] == (0, [])


async def test_claims_and_pages_end_with_the_text_that_fills_them(clerk, database):
    await clerk.add({id: id * 3_000_000 for id in "abcde"} | {"twin": "a" * 3_000_000})
    assert len(await database.read(stored.Stored(database, V2).next_page, 0, "")) == 3
    first = await database.write(
        lambda tx: transitions.claim_queued(
            tx, V1, 100, transitions.leased_to(tx, clerk.run_id, 30)
        )
    )
    assert [text_of(claim)[0] for claim in first] == ["a", "b", "c"]
    await clerk.finish(first)
    assert len(await database.read(reads.items_after, "echo", None, 0)) == 3
