"""Secrets are planted everywhere, every route is driven, and all that came out is searched."""

import json
import logging
import random
import re
from contextlib import suppress
from pathlib import Path

import pytest
from stdnum import luhn

from pipeline import Pipeline, UsageError, load_job
from pipeline.store.tables import metadata
from tests.support.helpers import sql, write_jsonl
from tests.support.processes import running
from tests.support.simulator import Error, Simulator

JOB = 'name = "{}"\n[[fields]]\nname = "said"\n[[fields]]\nname = "who"'
MASK = {"mask": "email,phone,card,national_id", "mask_field": "name"}
OWN_KEY, VENDOR_KEY, PASSWORD, NOTE = "own-key-4d1f", "vendor-key-9b7e", "pw-77c2", "note-51aa"


class People:
    """Makes rows, and keeps what must not be seen of each."""

    def __init__(self, seed):
        self.random, self.secrets, self.rows = random.Random(seed), {}, {}

    def word(self):
        return "".join(self.random.choices("bcdfghjklmnpqrstvwxz", k=7))

    def digits(self, count):
        return "".join(self.random.choices("23456789", k=count))

    def add(self, id=None):
        id, first, last = id or f"d{len(self.rows)}", self.word().title(), self.word().title()
        email, phone, social = f"{self.word()}@example.com", f"212{self.digits(7)}", self.digits(6)
        card = (body := f"4{self.digits(14)}") + luhn.calc_check_digit(body)
        text = (
            f"{last} here, about {self.word()}. My social is 536{social}, account number {card}. "
            f"See https://shop.example/?u={email.replace('@', '%40')} or {phone}. Thanks, {first}"
        )
        # Groups cut a value at 500 characters, which here is inside the card's number.
        text = text.replace(
            "account", "x" * (490 - text.index(card)) + "account", len(self.rows) % 2
        )
        row = {"id": id, "text": text, "name": f"{first} {last}", "email": email, "note": NOTE}
        self.rows[id] = row
        for secret in (first, last, email.split("@")[0], phone, social, card[:9]):
            self.secrets[secret] = id
        return row

    def more(self):
        return [self.add() for _ in range(self.random.randint(2, 3))]


def respond(call):
    if call.model == "down":
        return Error(503)
    if "Name the theme" in call.system:
        return {"name": "a theme"}
    if "numbers the options" in call.system:
        return {"option": None}
    who = re.search(r"\[NAME_\d+]|$", call.document)[0]
    return {"said": call.document, "who": who.lower()}


class Desk:
    """A masked job on a private server. Each route is a method that uses it once."""

    def __init__(self, pipeline, db, private, people):
        self.pipeline, self.db, self.private, self.people = pipeline, db, private, people
        for name in ("first", "second"):
            Path(f"{name}.toml").write_text(JOB.format(name))
        self.job, self.next_job = load_job("first.toml"), load_job("second.toml")
        address = private.base_url("openai").replace("://", f"://me:{PASSWORD}@")
        self.on = {"model": "openai:sim", "base_url": address, "api_key_env": "OWN_KEY"}
        self.shown = []

    async def run(self, rows, **options):
        await self.pipeline.run(self.job, rows, context_field="email", **self.on | options)

    async def live(self):
        await self.run(self.people.more(), **MASK)

    async def packed(self):
        await self.run(self.people.more(), pack=3)

    async def forgotten_flags(self):
        await self.run(self.people.more(), base_url=None, api_key_env=None)

    async def fallback(self):
        await self.run(self.people.more(), model=["openai:down", "openai:sim"], max_outage=0)

    async def batch_whose_row_is_corrected(self):
        row, self.private.hold_batches = self.people.add(), True
        await self.run([row], batch=True, no_wait=True)
        corrected = row | {"name": row["name"].split()[0]}
        await self.pipeline.enqueue(self.job, [corrected], context_field="email")
        self.private.hold_batches = False
        await self.run([], batch=True)
        await self.run([row])

    async def renamed_column(self):
        row = self.people.add()
        renamed = {"client" if name == "name" else name: value for name, value in row.items()}
        for send in (
            self.run,
            lambda rows: self.pipeline.probe(self.job, rows, trials=1, **self.on),
        ):
            with suppress(UsageError):
                await send([renamed])
        await self.run([row])

    async def experiments(self):
        rows = [row | {"expected": {"who": "nobody"}} for row in self.people.rows.values()][:2]
        await self.pipeline.probe(self.job, rows, trials=2, **self.on)
        await self.pipeline.evaluate(self.job, rows, **self.on)

    async def kill(self):
        await self.pipeline.enqueue(self.job, self.people.more(), context_field="email")
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in self.on.items()]
        self.private.hold()
        sent = len(self.private.calls)
        with running("work", "first.toml", "--db", self.db, "--lease-seconds=1", *flags) as process:
            self.private.wait_for_calls(sent + 1)
            process.kill()
            self.shown.append(process.log)
        self.private.release()
        await self.run([])

    async def group_after_a_replacement(self):
        await self.pipeline.enqueue(self.job, [self.people.add("d0")], context_field="email")
        await self.pipeline.group(self.job, "said", encoder="openai:encoder", groups=2, **self.on)
        await self.look()
        await self.run([])

    async def address_as_input(self):
        with pytest.raises(UsageError) as refusal:
            await self.run(f"postgresql://me:{PASSWORD}@127.0.0.1/shop")
        self.shown.append(str(refusal.value))

    async def chain(self):
        await self.pipeline.export(
            self.job, output=(file := self.people.random.choice(["a.jsonl", "a.csv"]))
        )
        await self.pipeline.run(self.next_job, file, id_prefix="b-", **self.on)

    async def look(self):
        await self.pipeline.report(self.job, output="report.html")
        self.shown += [
            Path("report.html").read_text(),
            str(await self.pipeline.top(self.job, "said")),
        ]

    async def forget(self):
        """Forget one person, run the night's commands again, and return that person's row."""
        row = self.people.random.choice(list(self.people.rows.values()))
        with suppress(UsageError):
            await self.pipeline.forget(self.job, where={"email": row["email"].upper()})
        await self.run(write_jsonl(Path("all.jsonl"), self.people.rows.values()))
        for file in Path().glob("a.*"):
            await self.pipeline.run(self.next_job, file, id_prefix="b-", **self.on)
        return row


ROUTES = """
    packed forgotten_flags fallback batch_whose_row_is_corrected renamed_column experiments kill
    group_after_a_replacement address_as_input
"""


async def test_no_secret_goes_where_it_was_not_sent(db_url, tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG, "pipeline")
    monkeypatch.chdir(tmp_path)
    people = People(seed=db_url.startswith("postgres"))
    with Simulator(respond=respond) as private, Simulator(respond=respond) as elsewhere:
        private.embed = elsewhere.embed = lambda text: [1, len(text) % 7, len(text) % 3]
        monkeypatch.setenv("OPENAI_BASE_URL", elsewhere.base_url("openai"))
        monkeypatch.setenv("OPENAI_API_KEY", VENDOR_KEY)
        monkeypatch.setenv("OWN_KEY", OWN_KEY)
        async with Pipeline(db_url) as pipeline:
            desk, routes = Desk(pipeline, db_url, private, people), ROUTES.split()
            for route in ["live", *people.random.sample(routes, len(routes)), "chain", "look"]:
                await getattr(desk, route)()
            records = {item.id: item.record async for item in pipeline.records("first")}
            gone = await desk.forget()
            await pipeline.report(desk.job, documents=0, output="bare.html")

    def among(haystack, *secrets):
        return [secret for secret in secrets if secret.lower() in haystack.lower()]

    requests = json.dumps([[call.body for call in private.calls], private.encoded])
    shown = "\n".join([*desk.shown, caplog.text])
    stored = str([sql(db_url, f"SELECT * FROM {table}") for table in metadata.tables])
    keys = OWN_KEY, VENDOR_KEY, PASSWORD
    leaks = {
        "sent elsewhere": len(elsewhere.calls) + len(elsewhere.encoded),
        "in requests": among(requests, *people.secrets, NOTE, *keys),
        "in headers": among(str([dict(call.headers) for call in private.calls]), VENDOR_KEY),
        "in logs and reports": among(shown, *people.secrets, NOTE, *keys),
        "in a report without documents": among(Path("bare.html").read_text(), "<q ", "Thanks"),
        "stored": among(
            stored, *keys, *(s for s, id in people.secrets.items() if id == gone["id"])
        ),
        "wrongly restored": [
            id
            for id, row in people.rows.items()
            if records.get(id) != {"said": row["text"], "who": row["name"].split()[1]}
        ],
    }
    assert {where: found for where, found in leaks.items() if found} == {}
    assert private.encoded
    assert any(call.in_batch for call in private.calls)
    assert any(call.pack for call in private.calls)
