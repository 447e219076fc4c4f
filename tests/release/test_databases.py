"""Databases that a release wrote open whole, and nothing in them is paid for again."""

import json
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest
from pydantic import BaseModel

import pipeline
from pipeline.extraction.hashing import text_hash
from tests.release.saved import kind_of, load_dump, part_like, read_json, restore_batch, user_of
from tests.release.scenario import INPUTS, add_review, note, write_lines
from tests.release.second_scenario import CASES, PACKED, case
from tests.support.helpers import assert_consistent, column, sql

pytestmark = pytest.mark.empty_database
PENDING = ("extracted_batched", "extracted_packed")
since_0_2 = pytest.mark.parametrize("release", ["0.2.0"])


@pytest.fixture
def user(release, db_url, sim):
    load_dump(release, db_url, sim)
    return user_of(release)(db_url, sim)


@pytest.fixture
def saved(release, db_url):
    return read_json(release, kind_of(db_url))


def view_columns(db):
    query = """
        SELECT m.name, c.name FROM sqlite_master m, pragma_table_info(m.name) c
        WHERE m.name LIKE 'extracted%' OR m.name LIKE 'grouped%'
    """
    if kind_of(db) == "postgresql":
        query = """
            SELECT table_name, column_name FROM information_schema.columns
            WHERE table_name LIKE 'extracted%' OR table_name LIKE 'grouped%'
        """
    found = {}
    for view, name in sql(db, query):
        found.setdefault(view, []).append(name)
    return found


def contents(db, columns):
    quoted = {table: ", ".join(f'"{name}"' for name in names) for table, names in columns.items()}
    return {name: Counter(sql(db, f'SELECT {quoted[name]} FROM "{name}"')) for name in columns}


def test_every_documented_value_is_kept(release, user):
    columns = read_json(release, "surface")["columns"] | view_columns(user.db)
    before = contents(user.db, columns)
    assert all(rows for table, rows in before.items() if not table.startswith(PENDING))
    user.ask("migrate")
    assert contents(user.db, columns) == before


def test_the_reading_commands_say_what_they_said(user, saved):
    said = saved["readings"]
    assert without_quotes(part_like(said, user.readings())) == without_quotes(said)


def without_quotes(readings):
    """A group's quote is now its most typical value, and its documents follow that order."""
    if not (top := readings.get("top issues")):
        return readings
    groups = [group | {"quote": None, "document_ids": None} for group in top["groups"]]
    return readings | {"top issues": top | {"groups": groups}}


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


def test_a_cursor_goes_on_and_finds_the_rows_that_it_missed(user, sim):
    (last,) = column(user.db, "SELECT max(extracted_seq) FROM extracted_reviews")
    add_review("behind", 15_000)
    add_review("beyond", 30_000)
    assert user.run("reviews")["new"] == 2
    assert sorted(call.document for call in sim.calls) == ["Review behind.", "Review beyond."]
    fresh = f"SELECT document_id FROM extracted_reviews WHERE extracted_seq > {last}"
    assert sorted(column(user.db, fresh)) == ["behind", "beyond"]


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


@since_0_2
def test_groups_labels_corrections_and_removals_hold_at_no_cost(user, sim):
    columns = view_columns(user.db) | {"pipeline_labels": ["document_id", "result_id"]}
    before = contents(user.db, columns)
    assert user.run_cases()["forgotten_rows"] == 1
    assert user.ask("group", "cases", "issues")["calls"] == 0
    assert sim.calls == []
    assert contents(user.db, columns) == before
    assert user.ask("eval", "cases.py", "--resolved", *user.model)["documents"] == 2


@since_0_2
def test_the_mask_and_the_groups_apply_to_a_new_document(user, sim):
    new = {"id": "new", "text": "late late1 bo@example.com; Bo Ek", "customer": "Bo Ek"}
    write_lines("cases.jsonl", [CASES[0] | new])
    assert user.run_cases()["succeeded"] == 1
    sent = json.dumps([call.body for call in sim.calls])
    assert "bo@example.com" not in sent and "Bo Ek" not in sent
    placed = "SELECT group_name FROM grouped_cases WHERE field = 'issues' AND document_id = 'new'"
    assert column(user.db, placed) == ["Late"]


@since_0_2
def test_rows_are_still_chosen_by_their_columns(user):
    chosen = user.ask("forget", "cases", "--where", "account.number=72", "--dry-run")
    assert chosen["ids"] == {"cases": ["c2"]}


@since_0_2
def test_a_frame_of_records_still_joins_to_its_input(user):
    frame = pipeline.frame("framed", db=user.db)
    assert sorted(frame["key"].tolist()) == [7, 8]


@since_0_2
def test_the_packed_and_masked_batch_is_collected_and_restored(user, sim, saved):
    restore_batch(sim, saved["packed batch"])
    assert user.run_packed()["succeeded"] == len(PACKED)
    assert (len(sim.batches), len(sim.calls)) == (1, 1)
    records = {line["id"]: line["record"] for line in user.export("packed")}
    assert records == {row["id"]: case(row["text"]) for row in PACKED}


@pytest.mark.parametrize("release", ["0.1.0"])
def test_decimals_and_big_integers_of_the_first_release_get_exact_columns(user):
    class Invoice(BaseModel):
        amount: Decimal | None
        size: float | str
        counts: list[int]

    schema = json.dumps(Invoice.model_json_schema()).replace("'", "''")
    record = json.dumps({"amount": "19.90", "size": 1.5, "counts": [1, 2**70]})
    sql(user.db, f"UPDATE pipeline_versions SET schema = '{schema}' WHERE job = 'thanks'")
    sql(user.db, f"UPDATE pipeline_results SET record = '{record}' WHERE job = 'thanks'")
    user.ask("migrate")
    [(amount, size)] = sql(user.db, "SELECT amount, size FROM extracted_thanks")
    assert (str(amount)[:4], float(size)) == ("19.9", 1.5)
    counts = column(user.db, "SELECT value FROM extracted_thanks__counts ORDER BY item_index")
    assert list(map(int, counts)) == [1, 2**70]


@pytest.mark.parametrize("release", ["0.1.0"])
def test_a_cursor_whose_key_is_lost_keeps_its_since(user, sim):
    """The first release keyed a PostgreSQL source in another way."""
    position = json.dumps({"reached": "20000", "since": "9000", "is_time": False, "reading": "-"})
    sql(user.db, f"UPDATE pipeline_cursors SET source = 'lost', position = '{position}'")
    add_review("before since", 5)
    assert user.run("reviews")["skipped"] == 2
    assert (user.run("reviews")["new"], sim.calls) == (0, [])


@pytest.mark.parametrize("db_url", ["sqlite"], indirect=True)
def test_a_broken_view_of_the_users_does_not_stop_the_upgrade(user):
    sql(user.db, "CREATE VIEW mine AS SELECT * FROM long_gone")
    assert user.ask("status", "feedback")["succeeded"] == 6


def test_the_job_still_knows_its_model(user):
    refused = user.ask("work", "feedback", status=2)
    assert "has run on openai:sim" in refused["message"]


@since_0_2
def test_rows_without_ids_are_neither_doubled_nor_lost(user):
    stored = {"Good ": "2026-03-02", "Good": "2026-03-02", "It leaks": "2026-03-09"}
    for text, day in stored.items():
        digest = text_hash(text)
        sql(
            user.db,
            "INSERT INTO pipeline_documents (job, id, task_id, text_hash, created_at, fields, "
            f"text, columns) SELECT job, '{digest}', task_id, '{digest}', created_at, fields, "
            f"""'{text}', '{{"document_date": "{day}"}}' FROM pipeline_documents """
            "WHERE job = 'notes' LIMIT 1",
        )
    rows = [("It leaks", "2026-03-02"), *stored.items(), ("Good", "2026-03-02")]
    given = [{"text": text, "day": day} for text, day in rows]
    Path("rows.json").write_text(json.dumps(given))
    done = user.ask("enqueue", "notes.py", "rows.json", "--date-field", "day")
    assert (done["documents"], done["new"], done["replaced"]) == (5, 2, 0)


@since_0_2
def test_a_label_holds_through_the_redo_of_another_document_with_its_text(user, sim):
    write_lines("cases.jsonl", [CASES[0] | {"id": "twin"}])
    sim.respond = lambda call: {"issues": [], "names": []}
    assert user.run_cases("--redo")["calls"] == 1
    names = {item["id"]: item["record"]["names"] for item in user.export("cases")}
    assert (names["c0"], names["twin"]) == (["Acme Inc"], [])
    labelled = "pipeline_labels JOIN pipeline_records USING (job, document_id, result_id)"
    assert column(user.db, f"SELECT document_id FROM {labelled}") == ["c0"]
    assert_consistent(user.db)
