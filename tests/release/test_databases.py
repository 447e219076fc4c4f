"""Databases that a release wrote open whole, and nothing in them is paid for again."""

from collections import Counter
from pathlib import Path

import pytest

from tests.release.saved import kind_of, load_dump, part_like, read_json, restore_batch
from tests.release.scenario import INPUTS, User, add_review, note
from tests.support.helpers import column, sql


@pytest.fixture
def user(release, db_url, sim):
    load_dump(release, db_url)
    return User(db_url, sim)


@pytest.fixture
def saved(release, db_url):
    return read_json(release, kind_of(db_url))


def view_columns(db):
    query = """
        SELECT m.name, c.name FROM sqlite_master m, pragma_table_info(m.name) c
        WHERE m.name LIKE 'extracted%'
    """
    if kind_of(db) == "postgresql":
        query = """
            SELECT table_name, column_name FROM information_schema.columns
            WHERE table_name LIKE 'extracted%'
        """
    found = {}
    for view, name in sql(db, query):
        found.setdefault(view, []).append(name)
    return found


def contents(db, columns):
    quoted = {table: ", ".join(f'"{name}"' for name in names) for table, names in columns.items()}
    return {table: Counter(sql(db, f"SELECT {quoted[table]} FROM {table}")) for table in columns}


def test_every_documented_value_is_kept(release, user):
    columns = read_json(release, "surface")["columns"] | view_columns(user.db)
    before = contents(user.db, columns)
    assert all(rows for table, rows in before.items() if table != "extracted_batched")
    user.ask("migrate")
    assert contents(user.db, columns) == before


def test_the_reading_commands_say_what_they_said(user, saved):
    assert part_like(saved["readings"], user.readings()) == saved["readings"]


def test_the_same_inputs_cost_no_call_and_change_no_record(user, sim):
    columns = view_columns(user.db)
    before = contents(user.db, columns)
    summary = user.run("feedback", status=4)
    assert (summary["skipped"], summary["failed_earlier"]) == (len(INPUTS["feedback"]), 2)
    for job in ("news", "notes", "thanks"):
        assert user.run(job)["skipped"] == len(INPUTS[job])
    assert user.run("reviews")["enqueued"] == 0
    assert sim.calls == []
    assert not Path("outbox").exists()
    assert contents(user.db, columns) == before


def test_a_side_effect_is_not_run_again_when_the_model_asks_again(user, sim):
    assert user.run("thanks", "--redo")["succeeded"] == 1
    assert "Sent." in sim.calls[-1].tool_results[0]
    assert not Path("outbox").exists()


def test_the_cursor_is_honoured(user, sim):
    (last,) = column(user.db, "SELECT max(extracted_seq) FROM extracted_reviews")
    add_review("behind", 15_000)
    add_review("beyond", 30_000)
    assert user.run("reviews")["new"] == 1
    assert [call.document for call in sim.calls] == ["Review beyond."]
    fresh = f"SELECT document_id FROM extracted_reviews WHERE extracted_seq > {last}"
    assert column(user.db, fresh) == ["beyond"]


def test_the_pending_batch_is_collected_and_not_submitted_again(user, sim, saved):
    restore_batch(sim, saved["batch"])
    assert user.run("batched", "--batch")["succeeded"] == 3
    assert len(sim.batches) == 1
    assert [call.in_batch for call in sim.calls] == [True] * 3
    records = {line["id"]: line["record"] for line in user.export("batched")}
    assert records == {row["id"]: note(row["text"]) for row in INPUTS["batched"]}
    assert user.ask("status", "batched")["pending_batches"] == 0


def test_failures_can_be_replayed_and_the_resolved_record_holds(user, sim, saved):
    sim.respond = lambda call: saved["readings"]["export feedback"][0]["record"]
    assert user.ask("replay", "feedback", *user.model)["succeeded"] == 2
    assert sorted(call.document for call in sim.calls) == ["Refuse this.", "Wrong always."]
    user.run("feedback", "--redo")
    by_hand = "SELECT document_id, sentiment FROM extracted_feedback WHERE extracted_by = 'person'"
    assert sql(user.db, by_hand) == [("resolved", "neutral")]
