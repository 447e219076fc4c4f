"""From people's records to a job's examples."""

import json
from dataclasses import replace
from typing import Annotated, Literal

import pytest
from pydantic import AfterValidator, BaseModel, Field, computed_field

from pipeline import Grounded, Job, UsageError, load_job
from pipeline.extraction.job.example_files import ExampleTexts
from tests.support.helpers import on

LINE = '{"text": "Fine.", "record": {"mood": "glad"}}\n'
TOML = """
examples_file = "kept/examples.jsonl"
[[fields]]
name = "mood"
choices = ["glad", "sad"]
"""
PYTHON = """
from pipeline import Job
job = Job("notes", {"type": "object"}, examples_file="kept/examples.jsonl")
"""


class Quoted(BaseModel, extra="forbid"):
    quote: Annotated[str, Grounded()]
    number: int | None = None


async def confirm(desk, *ids, job=None):
    await desk.give_back({id: {"id": id, "verdict": "right"} for id in ids}, job)


async def exported(desk, count, job="notes", **options):
    path = desk.path.with_name("examples.jsonl")
    done = await desk.pipe.export(job, examples=count, output=path, **options)
    lines = list(map(json.loads, path.read_text().splitlines()))
    assert done.records == len(lines)
    return path, {line["text"]: line["record"] for line in lines}


async def test_examples_are_varied_and_only_from_people(either_desk):
    desk = either_desk
    alike = [(f"d{n}", f"The parcel came on day {n}.") for n in range(8)]
    await desk.run([*alike, ("other", "Lovely!"), ("sad", "The parcel is lost."), ("unseen", "Hm")])
    with pytest.raises(UsageError, match="start with `pipeline review`"):
        await exported(desk, 3)
    await confirm(desk, "other", *dict(alike))
    await desk.pipe.resolve(desk.job, "sad", {"mood": "sad"})

    _, found = await exported(desk, 3)
    assert found["The parcel is lost."]["mood"] == "sad"
    assert "Lovely!" in found
    assert list(found) == list((await exported(desk, 3))[1])
    assert len((await exported(desk, 50))[1]) == 10
    assert list((await exported(desk, 5, where={"mood": "sad"}))[1]) == ["The parcel is lost."]


async def test_masked_values_never_reach_the_provider_as_examples(desk, caplog):
    job = Job("notes", Quoted, mask_field="customer")
    answers = {
        "Ann Lee: write to a@example.com, not b@example.com.": {"quote": "not b@example.com"},
        "Ann Lee is glad.": {"quote": "Ann Lee is"},
        "Cut c.d@example.com short.": {"quote": "Cut c.d@example"},
        "Call 13812345678.": {"quote": "Call", "number": 13812345678},
    }
    rows = [{"id": f"d{n}", "text": text, "customer": "Ann Lee"} for n, text in enumerate(answers)]
    desk.sim.respond = lambda call: {"quote": "."}
    await desk.run(rows, job)
    for row in rows:
        await desk.pipe.resolve(job, row["id"], answers[row["text"]])

    # The job's file has gained a mask that no run has stored yet.
    path, found = await exported(desk, 9, replace(job, mask=["email", "phone"]))
    assert {text: record["quote"] for text, record in found.items()} == {
        "[CUSTOMER_1]: write to [EMAIL_1], not [EMAIL_2].": "not [EMAIL_2]",
        "[CUSTOMER_1] is glad.": "[CUSTOMER_1] is",
    }
    assert "Left out 2 reviewed records: no longer valid or true to the text" in caplog.text
    await desk.run([rows[0] | {"text": "New."}], replace(job, examples_file=path))
    sent = json.dumps(desk.sim.calls[-1].body)
    assert "not [EMAIL_2]" in sent
    assert not any(secret in sent for secret in ("Ann", "example.com", "1381"))


async def test_examples_follow_the_schema(desk, caplog):
    class Before(BaseModel, extra="forbid"):
        mood: Literal["glad", "sad"] = Field(serialization_alias="feeling")
        gone: int

    class After(BaseModel, extra="forbid"):
        mood: Literal["glad", "cross"] = Field(serialization_alias="feeling")
        new: int

    before, after = Job("notes", Before), Job("notes", After)
    desk.sim.respond = lambda call: {"mood": call.document, "gone": 1}
    await desk.run(given := [("a", "glad"), ("b", "sad")], before)
    await confirm(desk, "a", "b", job=before)
    desk.sim.respond = lambda call: {"new": 2}
    await desk.run(given, after)

    path, found = await exported(desk, 5)
    assert found == {"glad": {"feeling": "glad", "new": 2}}
    assert "Left out 1 reviewed record: not valid under" in caplog.text
    inline = replace(after, examples=[("glad", {"mood": "glad", "new": 2})])
    assert replace(after, examples_file=path).version == inline.version


async def test_an_example_has_excluded_fields_and_no_computed_ones(desk):
    class Reasoned(BaseModel, extra="forbid"):
        why: str = Field(exclude=True)

        @computed_field
        def length(self) -> int:
            return len(self.why)

    job, desk.sim.respond = Job("notes", Reasoned), lambda call: {"why": "So."}
    await desk.run([("a", "A.")], job)
    await confirm(desk, "a", job=job)
    path, _ = await exported(desk, 1)
    inline = replace(job, examples=[("A.", {"why": "So."})])
    assert replace(job, examples_file=path).version == inline.version


def test_a_stored_value_that_a_validator_would_change_again_is_refused(tmp_path):
    class Priced(BaseModel):
        cents: Annotated[int, AfterValidator(lambda dollars: dollars * 100)]

    (path := tmp_path / "examples.jsonl").write_text('{"text": "$4", "record": {"cents": 400}}')
    with pytest.raises(UsageError, match="line 1 would teach wrong values"):
        Job("notes", Priced, examples_file=path)


async def test_a_job_that_is_cut_to_a_field_shows_each_example_once(desk, tmp_path):
    (path := tmp_path / "examples.jsonl").write_text(LINE)
    job = replace(desk.job, examples_file=path)
    await desk.run([("a", "A.")], job)
    await desk.pipe.backfill(job, only="mood", redo=True)
    await desk.pipe.work(job, **on(desk.sim))
    assert [json.dumps(call.body).count("Fine.") for call in desk.sim.calls] == [1, 1]


@pytest.mark.parametrize(("name", "source"), [("notes.toml", TOML), ("notes.py", PYTHON)])
def test_the_version_follows_the_contents_of_the_file_beside_the_job(tmp_path, name, source):
    def version(folder, lines):
        (tmp_path / folder / "kept").mkdir(parents=True)
        (tmp_path / folder / "kept/examples.jsonl").write_text(lines)
        (tmp_path / folder / name).write_text(source)
        job = load_job(tmp_path / folder / name)
        assert replace(job, notes="Copied elsewhere.").version == job.version
        return job.version

    assert version("one", LINE) == version("two", f"\ufeff\n{LINE}\r\n") != version("three", "")


@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        (None, "Cannot read .*examples.jsonl.*pipeline export notes --examples"),
        (LINE + "{oops\n", "examples.jsonl line 2 is not JSON"),
        ('{"text": "A."}', "line 1 lacks a text or a record"),
        ("\n" + LINE.replace("glad", "cross"), "Correct .*examples.jsonl line 2: /mood"),
    ],
)
async def test_a_bad_file_is_explained(desk, tmp_path, lines, problem):
    if lines:
        (tmp_path / "examples.jsonl").write_text(lines)
    with pytest.raises(UsageError, match=problem):
        replace(desk.job, examples_file=tmp_path / "examples.jsonl")


@pytest.mark.parametrize(
    ("options", "problem"),
    [({"no_text": True}, "leave out --no-text"), ({"output": "a.csv"}, "end the name a.csv in")],
)
async def test_options_that_make_no_examples_are_refused(desk, options, problem):
    with pytest.raises(UsageError, match=problem):
        await desk.pipe.export("notes", examples=3, **options)


def test_a_text_is_known_again_in_its_masked_form():
    known = ExampleTexts(["Fine [sic]*.", "[CUSTOMER_1] wants a call on [PHONE_1].", "[EMAIL_1]"])
    assert " fine  [SIC]*." in known
    assert "Ann Lee wants a call on +44 20 7946 0958." in known
    assert "Ann Lee wants a call on Monday." not in known
    assert "At 5" not in known


async def test_examples_from_before_a_mask_are_not_sent_under_it(desk):
    await desk.run([("mail", "Write to ann@example.com.")])
    await confirm(desk, "mail")
    path, _ = await exported(desk, 1)
    taught, calls = replace(desk.job, examples_file=path), len(desk.sim.calls)
    with pytest.raises(UsageError, match="line 1 holds a value that the mask"):
        await desk.run([("new", "Fine.")], taught, mask="email")
    with pytest.raises(UsageError, match="line 1 holds a value that the mask"):
        await desk.pipe.probe(taught, ["Fine."], **on(desk.sim))
    assert len(desk.sim.calls) == calls

    await exported(desk, 1)
    done = await desk.run([("new", "Fine.")], replace(desk.job, examples_file=path))
    assert done.succeeded == 1


async def test_no_output_replaces_an_edited_sheet(desk):
    await desk.run([("one", "Fine.")])
    await desk.review()
    written = desk.path.read_bytes()
    desk.path.write_bytes(written + b"\n")
    with pytest.raises(UsageError, match="a person's edits"):
        await desk.pipe.export("notes", output=desk.path)
    desk.path.write_bytes(written)
    for _ in range(2):
        assert (await desk.pipe.export("notes", output=desk.path)).records == 1
