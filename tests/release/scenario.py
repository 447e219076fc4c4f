"""What a user of a release did, in the current folder. Saved databases depend on every value."""

import hashlib
import json
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.release.commands import answer, printed
from tests.support.simulator import FEEDBACK, CallTools, Refusal

JOBS = ("feedback", "news", "notes", "thanks", "reviews", "batched")
QUERY = "SELECT id, text, changed FROM reviews"
SOURCE = ("--source", "source.db", "--query", QUERY, "--cursor", "changed")

_JOB = """
from datetime import date
from pydantic import BaseModel
from pipeline import Job, SideEffect

class Note(BaseModel, extra="forbid"):
    said: str
    length: int
    share: float
    day: date

def send(to: str) -> str:
    with open("outbox", "a") as outbox:
        print(to, file=outbox)
    if to == "nobody":
        raise OSError("No such address.")
    return "Sent."

job = Job("{name}", Note, {options})
"""
_OPTIONS = {
    "notes": "chunk_size=100",
    "thanks": "tools=[SideEffect(send)]",
    "reviews": "",
    "batched": "",
}
INPUTS = {
    "feedback": [
        {"id": "007", "text": "It's late.\nAgain.", "shop": "北京", "stars": 2},
        {"id": "twin", "text": "It's late.\nAgain."},
        {"id": "中文", "text": "送货很快。🙂"},
        {"id": "repaired", "text": "Wrong once."},
        {"id": "invalid", "text": "Wrong always."},
        {"id": "refused", "text": "Refuse this."},
        {"id": "resolved", "text": "Wrong until a person looks."},
        {"text": "This row has no id."},
    ],
    "news": [
        {"id": "n1", "text": "🙂 林知远 left Quillon, and Quillon fell."},
        {"id": "n2", "text": "Nothing happened."},
    ],
    "notes": [
        {"id": "short", "text": "A short note."},
        {"id": "long", "text": " ".join(f"This is sentence {n} of many." for n in range(9))},
    ],
    "thanks": [{"id": "t1", "text": "ann"}],
    "batched": [{"id": f"b{n}", "text": f"Batched text {n}."} for n in range(3)],
}


def note(text):
    return {"said": text[:20], "length": len(text), "share": 0.25, "day": "2024-02-29"}


def respond(call):
    text, asked = call.document or "Merged.", json.dumps(call.body)
    if "key_issues" in asked:
        if text.startswith("Refuse"):
            return Refusal()
        is_repair = text not in call.last_user_text
        if text.startswith("Wrong") and not (text == "Wrong once." and is_repair):
            return FEEDBACK | {"sentiment": "puzzled"}
        return FEEDBACK | {"key_issues": ["late delivery", "包装"]}
    if "entities" in asked:
        types = {"林知远": "person", "Quillon": "organization"}
        found = [{"name": n, "type": t, "aliases": []} for n, t in types.items() if n in text]
        return {"entities": found, "summary": "Some news."}
    if "send" in call.tool_names and not call.tool_results:
        return CallTools(("send", {"to": text}))
    return note(text)


def write_lines(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def add_review(id, changed):
    with closing(sqlite3.connect("source.db")) as source, source:
        source.execute("CREATE TABLE IF NOT EXISTS reviews (id TEXT, text TEXT, changed INTEGER)")
        source.execute("INSERT INTO reviews VALUES (?, ?, ?)", (id, f"Review {id}.", changed))


def source_key():
    """How the first release keyed a cursor. It holds the source's path, so no dump can keep it."""
    parts = [str(Path("source.db").resolve()), QUERY, "changed"]
    text = json.dumps(parts, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:32]


class User:
    def __init__(self, db, sim):
        self.db, self.sim = db, sim
        self.model = ["--model", "openai:sim", "--base-url", sim.base_url("openai")]
        self.model += ["--price", "1,2"]
        sim.respond = respond
        for name, options in _OPTIONS.items():
            Path(f"{name}.py").write_text(_JOB.format(name=name, options=options))
        for name, rows in INPUTS.items():
            write_lines(f"{name}.jsonl", rows)
        Path("record.json").write_text(json.dumps(FEEDBACK | {"sentiment": "neutral"}))
        add_review("r1", 10_000)
        add_review("r2", 20_000)

    def ask(self, *arguments, status=0):
        return answer(*arguments, "--db", self.db, status=status)

    def run(self, job, *options, status=0):
        file = f"{job}.py" if job in _OPTIONS else job
        given = SOURCE if job == "reviews" else [f"{job}.jsonl"]
        return self.ask("run", file, *given, *self.model, *options, status=status)

    def export(self, job):
        return [json.loads(line) for line in printed("export", job, "--db", self.db).splitlines()]

    def fill(self):
        """Leaves records, failures, a resolved record, a cursor, a side effect and a batch."""
        self.run("feedback", status=4)
        self.ask("resolve", "feedback", "resolved", "record.json")
        for job in ("news", "notes", "thanks", "reviews"):
            self.run(job)
        self.sim.hold_batches = True
        self.run("batched", "--batch", "--no-wait", status=3)

    def readings(self):
        """What the commands that only read say, without what depends on the time of asking."""
        found = {}
        for job in JOBS:
            found[f"status {job}"] = self.ask("status", job)
            del found[f"status {job}"]["oldest_waiting_seconds"]
            found[f"failures {job}"] = self.ask("failures", job)
            found[f"export {job}"] = self.export(job)
        for shown in _SHOWN:
            found[f"show {shown}"] = self.ask("show", *shown.split())
        return found


_SHOWN = (
    "feedback repaired",
    "feedback invalid",
    "feedback resolved",
    "news n1",
    "notes long",
    "thanks t1",
    "batched b0",
)
