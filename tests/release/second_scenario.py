"""What a user of 0.2.0 did besides `scenario`. Saved databases depend on every value."""

import csv
import json
from pathlib import Path

import pandas

import pipeline
from tests.groups.desk import embed
from tests.release import scenario
from tests.release.commands import printed
from tests.release.scenario import write_lines

_JOB = """
from pydantic import BaseModel

from pipeline import Job


class Case(BaseModel, extra="forbid"):
    issues: list[str]
    names: list[str]


job = Job("{name}", Case)
"""
_TEXTS = [
    *(f"late late{n}; Acme Inc" for n in range(4)),
    *(f"torn torn{n}; ACME" for n in range(4)),
    "late for ann@example.com; Ann Lee",
    "torn and gone; Gone Ltd",
]
CASES = [
    {"id": f"c{n}", "text": text, "shop": "北京" if n % 2 else "Oslo", "stars": n % 5}
    | {"day": f"2024-03-{n + 1:02}", "customer": "Ann Lee", "account": {"Number": 70 + n}}
    for n, text in enumerate(_TEXTS)
]
PACKED = [{"id": f"p{n}", "text": f"late {n} for p{n}@example.com; Acme"} for n in range(4)]
READING = ("--context-field", "shop", "--column", "stars", "--date-field", "day")
MASKING = ("--mask", "email", "--mask-field", "customer")


def case(text):
    issue, name = text.split("; ")
    return {"issues": [issue], "names": [name]}


def respond(call):
    if "form one theme" in call.system:
        return {"name": call.document.split()[1].title()}
    if "numbers the options" in call.system:
        return {"option": 1}
    return case(call.document) if '"issues"' in call.system else scenario.respond(call)


def edit_sheet(name, changes):
    """`changes` maps a row's id or value to its new cells."""
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | changes.get(row.get("id") or row["value"], {}) for row in rows)


class User(scenario.User):
    def __init__(self, db, sim):
        super().__init__(db, sim)
        sim.respond, sim.embed = respond, embed
        for name in ("cases", "packed", "framed"):
            Path(f"{name}.py").write_text(_JOB.format(name=name))
        write_lines("cases.jsonl", CASES)
        write_lines("packed.jsonl", PACKED)

    def run_cases(self, *options):
        return self.ask("run", "cases.py", "cases.jsonl", *READING, *self.model, *options)

    def run_packed(self, *options, status=0):
        given = ("packed.py", "packed.jsonl", "--batch", "--pack", "4")
        return self.ask("run", *given, *self.model, *options, status=status)

    def fill(self):
        """Adds a mask, packs, groups, a label, a correction, a removal and a packed batch."""
        self.run_cases(*MASKING, "--pack", "4")
        self.ask("group", "cases", "issues", "--encoder", "openai:vectors", *self.model)
        self.ask("group", "cases", "names")
        self.ask("group", "cases", "issues", "-o", "themes.csv")
        edit_sheet("themes.csv", {"torn torn3": {"group": "包装"}})
        self.ask("group", "cases", "issues", "--from", "themes.csv")
        self.ask("review", "cases", "-o", "review.csv")
        edit_sheet("review.csv", {"c0": {"verdict": "right"}, "c1": {"names": '["Acme"]'}})
        self.ask("resolve", "cases.py", "--from", "review.csv")
        self.ask("forget", "cases", "c9", "--for-good")
        self.run_cases()
        frame = pandas.DataFrame({"key": [7, 8], "text": _TEXTS[:2]})
        model = {"model": "openai:sim", "base_url": self.sim.base_url("openai")}
        pipeline.run(pipeline.load_job("framed.py"), frame, id_field="key", db=self.db, **model)
        super().fill()
        self.run_packed("--mask", "email", "--no-wait", status=3)

    def readings(self):
        found = super().readings()
        status = self.ask("status", "cases")
        removed = printed("export", "cases", "--removed", "--db", self.db)
        return found | {
            "status cases": status | {"oldest_waiting_seconds": None},
            "export cases": self.export("cases"),
            "removed cases": list(map(json.loads, removed.splitlines())),
            "show cases c1": self.ask("show", "cases", "c1"),
            "show cases c8": self.ask("show", "cases", "c8"),
            "top issues": self.ask("top", "cases", "issues", "--by", "shop"),
            "top names": self.ask("top", "cases", "names", "--where", "stars=1"),
        }
