import asyncio
import json
import os
import re
import shutil
import subprocess
from datetime import date, timedelta
from html import unescape
from pathlib import Path

import pytest

from pipeline import Pipeline
from pipeline.clock import SYSTEM_CLOCK
from pipeline.measure.describing import Piece, highlighted
from pipeline.measure.report import history
from pipeline.measure.report.contents import gather
from pipeline.measure.report.distributions import DatedRecord, distributions, periods_of
from pipeline.options.methods import ReportOptions
from pipeline.store.database import Database
from tests.conftest import unavailable
from tests.support.simulator import FEEDBACK, Refusal

MARKUP = '</pre></script><script>document.title="ran"</script><img src=x onerror=alert(1)>{{7*7}}'

# Uses the page as a reader would, from a frame around it, and prints what it sees.
READER = """<!doctype html><pre id="seen"></pre><iframe src="news-report.html"></iframe><script>
onload = () => {
  const page = frames[0].document;
  const texts = (selector) => [...page.querySelectorAll(selector)].map((e) => e.textContent);
  const choose = (id, value, event) => {
    page.getElementById(id).value = value;
    page.getElementById(id).dispatchEvent(new Event(event));
    return texts(".document:not([hidden]) summary .note");
  };
  seen.textContent = JSON.stringify({
    title: page.title,
    foreign: texts("img, script").length,
    fetched: frames[0].performance.getEntriesByType("resource").length,
    texts: texts(".text"),
    marks: texts(".text mark"),
    replies: texts(".tree pre"),
    repairs: texts(".tree .tree > li > b"),
    found: choose("query", "ＬＥＥＤＳ ada", "input"),
    all: choose("query", "", "input"),
    group: (page.querySelector(".group").click(), texts(".document:not([hidden]) summary .note")),
    groups: texts(".group bdi"),
    afterwards: (page.getElementById("group").click(), texts(".document:not([hidden])").length),
    failed: choose("state", "failed", "change"),
  });
};
</script>"""


@pytest.fixture
def chromium(tmp_path):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        unavailable("No Chromium: install it to test the report in a browser.")
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--allow-file-access-from-files",
        "--dump-dom",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")

    def load(path):
        command = [program, *flags, f"--user-data-dir={tmp_path / 'profile'}", path.as_uri()]
        return subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()

    return load


def read(db_url, work, *arguments):
    async def run():
        async with Database(db_url, create=False) as database:
            return await database.read(work, *arguments)

    return asyncio.run(run())


def tops(counted):
    return {each.field: [value[:2] for value in each.top] for each in counted}


def count(records, schema, *, with_texts=True, days=None, **options):
    dated = [DatedRecord(str(n), r, days and days[n]) for n, r in enumerate(records)]
    periods = periods_of(dated, ReportOptions(**options), date(2026, 6, 1))
    return periods, distributions(dated, schema, periods, with_texts=with_texts)


def test_the_figures_add_up(cli, sim, write_rows, db_url):
    def respond(call):
        is_first = call.document in call.last_user_text
        if call.document == "refused":
            return Refusal()
        if call.model == "small" and (
            call.document == "hard" or (call.document == "odd" and is_first)
        ):
            return {}
        return FEEDBACK

    sim.respond = respond
    write_rows(["easy", "easy", "plain", "odd", "hard", "refused"])
    models = "--model openai:small --price 1,2 --model openai:large"
    cli(f"run feedback in.jsonl {models} --db {db_url}", status=4)
    Path("record.json").write_text(json.dumps(FEEDBACK | {"sentiment": "neutral"}))
    cli(f"resolve feedback d2 record.json --db {db_url}")

    contents = read(db_url, gather, "feedback", ReportOptions(), SYSTEM_CLOCK.now())
    rates = [
        (r.model, r.first_try.hits, r.after_repair.hits, r.first_try.total) for r in contents.rates
    ]
    assert rates == [("openai:large", 1, 1, 2), ("openai:small", 2, 3, 5)]
    _, succeeded, failed, calls, _, cost = zip(*contents.timeline.periods, strict=True)
    assert (sum(succeeded), sum(failed), sum(calls)) == (4, 1, len(sim.calls))
    assert sum(cost) == pytest.approx(contents.status.cost)
    assert [(cause.code, cause.count) for cause in contents.causes] == [("refused", 1)]
    assert tops(contents.distributions)["sentiment"] == [("negative", 4), ("neutral", 1)]
    assert [each.state for each in contents.documents] == [
        *("succeeded", "succeeded", "resolved", "repaired", "repaired", "failed")
    ]


def test_a_sample_is_bounded_even_and_includes_the_failures(cli, sim, write_rows, db_url):
    def respond(call):
        sentiment = ("positive", "negative")[int(call.document) % 2]
        return Refusal() if call.document == "299" else FEEDBACK | {"sentiment": sentiment}

    sim.respond = respond
    write_rows(map(str, range(300)))
    cli(f"run feedback in.jsonl --concurrency 8 --db {db_url}", status=4)
    records, out_of = read(db_url, history.sample_records, "feedback", 100)
    assert (len(records), out_of) == (pytest.approx(100, abs=3), 299)
    assert 30 < sum(each.record["sentiment"] == "positive" for each in records) < 70

    cli(f"report feedback --documents 10 -o out.html --db {db_url}")
    page = Path("out.html").read_text(encoding="utf-8")
    assert (page.count("<details"), page.count('data-state="failed"')) == (10, 1)
    assert "A sample of 10 of the 300" in page


def test_long_texts_and_replies_are_cut(cli, sim, write_rows):
    write_rows(["word " * 50_000])
    sim.respond = lambda call: "reply " * 5000
    cli("run feedback in.jsonl --strategy prompt", status=4)
    assert cli("report feedback --json")["bytes"] < 40_000


def test_a_job_that_has_not_run_has_a_report(cli, write_rows):
    write_rows(["waiting"])
    cli("enqueue feedback in.jsonl")
    assert "no job news" in cli("report news", status=2).stderr
    cli("report feedback")
    assert "No model has finished a text yet" in Path("feedback-report.html").read_text("utf-8")


async def group_names():
    async with Pipeline() as pipeline:
        await pipeline.group("news", "entities.name", as_="names")


def test_in_a_browser(cli, sim, write_rows, tmp_path, chromium):
    def respond(call):
        if call.document == MARKUP:
            return MARKUP
        names = [name for name in ("Ada", "Leeds") if name in call.document]
        return {"entities": [{"name": n, "type": "other"} for n in names], "summary": MARKUP}

    sim.respond = respond
    texts = ["😀 Ada <b>left</b> Leeds.", "Ada stayed.", MARKUP]
    write_rows(texts)
    cli("run news in.jsonl --strategy prompt", status=4)
    asyncio.run(group_names())
    cli("report news")
    (tmp_path / "reader.html").write_text(READER, encoding="utf-8")
    dom = chromium(tmp_path / "reader.html")
    seen = json.loads(unescape(re.search(r'<pre id="seen">(.*?)</pre>', dom, re.DOTALL)[1]))

    assert (seen["title"], seen["foreign"], seen["fetched"]) == ("news · extraction report", 1, 0)
    assert (seen["texts"], seen["marks"]) == (texts, ["Ada", "Leeds", "Ada"])
    assert (seen["replies"][-1], seen["repairs"]) == (MARKUP, ["repair"])
    assert (seen["found"], seen["all"], seen["failed"]) == (["d0"], ["d0", "d1", "d2"], ["d2"])
    assert (seen["groups"], seen["group"], seen["afterwards"]) == (
        ["Ada", "Leeds"],
        ["d0", "d1"],
        3,
    )


def test_of_overlapping_mentions_the_longest_is_marked():
    spans = [{"path": path, "start": 0, "end": end} for path, end in (("/a", 3), ("/b", 8))]
    beyond = {"path": "/c", "start": 10, "end": 99}
    assert highlighted("New York is", [*spans, beyond]) == [Piece("New York", "/b"), Piece(" is")]


def test_labels_and_names_are_counted_but_not_free_text():
    text, names = {"type": "string"}, {"type": "array", "items": {"type": "string"}}
    schema = {"properties": {"urgent": {"type": "boolean"}, "summary": text, "names": names}}
    records = [{"urgent": n == 0, "summary": str(n), "names": ["Ada", "Ada"]} for n in range(3)]
    assert tops(count(records, schema)[1]) == {
        "urgent": [("false", 2), ("true", 1)],
        "names": [("Ada", 3)],
    }


def test_free_text_in_a_field_of_labels_stays_private():
    either = {"anyOf": [{"enum": ["late"]}, {"type": "string"}]}
    schema = {"properties": {"topic": either, "was_text": {"enum": ["a"]}}}
    records = [{"topic": "late", "was_text": "Ann Lee"}, {"topic": "Ann Lee"}]
    assert tops(count(records, schema, with_texts=False)[1]) == {"topic": [("late", 1)]}


def test_a_trend_leaves_out_stray_dates_and_marks_a_rise():
    schema = {"properties": {"urgent": {"type": "boolean"}}}
    days = [date(2026, 3, 2) + timedelta(weeks=n // 50) for n in range(300)]
    days[:3] = date(1970, 1, 1), date(2099, 1, 1), None
    records = [{"urgent": n % 10 == 9 or n >= 270} for n in range(300)]
    periods, [urgent] = count(records, schema, days=days)
    assert (periods.unit, periods.starts[0]) == ("week", date(2026, 3, 2))
    assert [(v.text, v.history, v.is_rising) for v in urgent.top] == [
        ("false", [42, 45, 45, 45, 45, 18], False),
        ("true", [5, 5, 5, 5, 5, 32], True),
    ]
    months, _ = count(records, schema, days=days, period="month", since="2026-03-09")
    assert [len(ids) for ids in months.ids] == [200, 50]


def test_the_page_leads_with_answers_and_ends_with_throughput(cli, db_url):
    Path("in.csv").write_text("text,day\nlate,2026-03-01\nslow,2026-03-03\nundated,\n")
    cli(f"run feedback in.csv --date-field day --db {db_url}")
    cli(f"report feedback --db {db_url}")
    page = Path("feedback-report.html").read_text(encoding="utf-8")
    headings = re.findall("<h2>(.*)</h2>", page)
    assert headings[:2] + headings[-2:] == ["Accuracy", "Trends", "Throughput", "Spend"]
    assert "pipeline review feedback --sample" in page and "2026-03-03: 100% of 1" in page
