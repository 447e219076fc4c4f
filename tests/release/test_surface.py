"""All that a release offered is still offered. Additions are fine."""

import inspect
from pathlib import Path

import pytest

import pipeline
from tests.release import surface
from tests.release.saved import WITHDRAWN_KEYWORDS, part_like, read_json
from tests.release.scenario import User
from tests.support.helpers import sql

ROOT = Path(__file__).parents[2]
LINE_FLAGS = ("--header", "--param", "--text-field")


@pytest.fixture
def released(release):
    return read_json(release, "surface")


@pytest.fixture
def user(sim):
    return User("pipeline.db", sim)


def test_commands_keep_their_arguments_and_flags(released):
    commands = surface.commands()
    for name, old in released["commands"].items():
        arguments, flags = commands[name]["arguments"], commands[name]["flags"]
        assert len(arguments) >= len(old["arguments"]), name
        assert old["flags"].keys() - flags.keys() == set(), name
        pairs = [(flag, facts, flags[flag]) for flag, facts in old["flags"].items()]
        pairs += [(n, facts, arguments[n]) for n, facts in enumerate(old["arguments"])]
        for which, before, now in pairs:
            assert now["required"] <= before["required"], (name, which)
            assert now["many"] >= before["many"], (name, which)
            # An action such as --redo has no variable, and must not gain one.
            for fact in before.keys() - {"required", "many"}:
                is_read_by_hand = fact == "variable" and which in LINE_FLAGS
                assert is_read_by_hand or now[fact] == before[fact], (name, which, fact)
        added = [facts for flag, facts in flags.items() if flag not in old["flags"]]
        assert not any(each["required"] for each in added + arguments[len(old["arguments"]) :])


def test_variables_that_take_a_line_for_each_value(user, sim, monkeypatch):
    monkeypatch.setenv("PIPELINE_HEADER", "X-One: a b\nX-Two: c")
    monkeypatch.setenv("PIPELINE_PARAM", "seed=7\nuser=a b")
    monkeypatch.setenv("PIPELINE_TEXT_FIELD", "the title\nbody")
    Path("in.csv").write_text("the title,body\nKettle,It leaks.\n")
    user.ask("run", "notes.py", "in.csv", *user.model)
    (call,) = sim.calls
    assert (call.headers["X-One"], call.headers["X-Two"]) == ("a b", "c")
    assert (call.body["seed"], call.body["user"]) == (7, "a b")
    assert "Kettle" in call.document and "It leaks." in call.document


def test_public_names_keep_their_parameters(released):
    callables = surface.callables()
    for name, old in released["callables"].items():
        now = surface.parameters(callables[name])
        for parameter, before in old.items():
            if parameter in WITHDRAWN_KEYWORDS.get(name, ()):
                continue
            if parameter not in now and "position" not in before:
                # It may have moved among the keyword options, which test_options.py passes.
                declared = inspect.signature(callables[name]).parameters.values()
                assert any(each.kind is each.VAR_KEYWORD for each in declared), (name, parameter)
                continue
            kept = {fact: value for fact, value in before.items() if fact != "required"}
            assert part_like(kept, now[parameter]) == kept, (name, parameter)
            assert now[parameter]["required"] <= before["required"], (name, parameter)
        assert not any(now[added]["required"] for added in now.keys() - old.keys()), name


def test_errors_are_caught_by_the_same_clauses(released):
    now = surface.error_bases()
    for name, bases in released["errors"].items():
        assert set(bases) <= set(now[name]), name


async def test_results_keep_their_attributes(released, user, sim):
    def lacking(result, names):
        return [name for name in names if "." not in name and not hasattr(result, name)]

    job, keys = pipeline.load_job("feedback"), released["json"]
    model = {"model": "openai:sim", "base_url": sim.base_url("openai")}
    async with pipeline.Pipeline("pipeline.db") as opened:
        for summary in (
            await opened.enqueue(job, "feedback.jsonl"),
            await opened.work(job, **model),
            await opened.run(job, "feedback.jsonl", **model),
            await opened.backfill(job),
        ):
            assert lacking(summary, released["summary"]) == []
        assert lacking(await opened.status(job), keys["status JOB"]) == []
        items = [item async for item in opened.records(job, after=1)]
        assert lacking(items[0], keys["an exported line"]) == []
        assert (items[0].seq, items[0].record.sentiment) == (2, "negative")
        group = (await opened.failures(job))[0]
        assert lacking(group, ["code", "field", "count", "sample_id", "sample_message"]) == []
        assert lacking(await opened.replay(job), released["summary"]) == []
    outcome = await pipeline.extract(job, "Fine.", **model)
    assert lacking(outcome, released["callables"]["Outcome"]) == []
    names = ["reason", "outcome", "model", "strategy", "input_tokens", "output_tokens", "cost"]
    assert lacking(outcome.attempts[0], names) == []


def test_json_output_keeps_its_keys(released, user):
    now = surface.json_keys(user)
    for command, keys in released["json"].items():
        assert set(keys) - set(now[command]) == set(), command


def test_a_new_database_has_the_documented_columns(released, db_url, sim):
    User(db_url, sim).ask("migrate")
    documented = surface.documented_columns(ROOT)
    for table, names in released["columns"].items():
        assert sql(db_url, f"SELECT {', '.join(names)} FROM {table}") == []
        assert set(names) <= set(documented[table]), table


def test_shipped_jobs_keep_their_versions(released):
    assert part_like(released["jobs"], surface.job_versions(ROOT)) == released["jobs"]


def test_documents_keep_their_identities(released, user):
    now = surface.identities(user)
    for given, then in released["identities"].items():
        assert hashes_in(now[given]) == hashes_in(then), given
        # A new id leaves out line ends and trailing space, which two rows of this file have.
        assert len(set(then) - set(now[given])) == 2 * given.startswith("plain.csv"), given


def hashes_in(identities):
    return sorted(identity.split()[-1] for identity in identities)
