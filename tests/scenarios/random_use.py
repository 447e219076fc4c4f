"""Seeded random commands, as real processes that run side by side and are killed at random.

Commands are driven from outside, and only the tables and the provider's log are looked at.
The seed fixes the choices, and the machine's timing does the rest.
"""

import random
import re
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import count

from tests.scenarios.follower import Follower
from tests.scenarios.oracle import Oracle, Payment, Told
from tests.scenarios.tickets import QUERY, Tickets, cells
from tests.support.helpers import flags, sql, write_jsonl
from tests.support.processes import Process, wait_until
from tests.support.simulator import Disconnect, Error, Simulator

DOCUMENTS = 40
CONCURRENCY = 2
KILLED = -9
PROTOCOLS = ("openai", "openai-responses", "anthropic", "gemini")

JOB = """
import os, time
from pathlib import Path
import sqlalchemy
from pydantic import BaseModel
from pipeline import Job
from pipeline.worker.batch import collect

collect.SECONDS_BETWEEN_LOOKS = (0.05, 0.2)

class Echo(BaseModel, extra="forbid"):
    said: str

job = Job("echo", Echo, instructions="This is edition {version}.", column="shop", date_field="day")

# A command that is being stepped waits before each transaction, for as long as its file exists.
def pause(connection):
    (file := Path("paused")).touch()
    while file.exists():
        time.sleep(0.002)

if "stepped" in __file__:
    sqlalchemy.event.listen(sqlalchemy.Engine, "begin", pause)
"""


def play(folder, db, seed, rounds, most_kills, protocol=None):
    """Raises AssertionError at the first broken promise, and otherwise returns some counts.

    With a protocol, every round is one of its batches.
    """
    with Simulator(respond=_answer, latency_seconds=0.005) as sim:
        users = Users(folder, db, sim, random.Random(seed), most_kills)
        try:
            return users.play(rounds, protocol)
        finally:
            for process in users.processes:
                process.kill()


def _is_answerable(text):
    return "garbled" not in text


def _version_in(call):
    return re.search(r"edition (\w+)", call.system)[1]


def _payer_of(call):
    """A batch outlives its process, so no kill excuses paying for it again."""
    return "a batch" if call.in_batch else call.headers["x-process"]


def _answer(call):
    is_answerable = _is_answerable(call.document)
    return {"said": f"{_version_in(call)} {call.document}"} if is_answerable else "No."


class Users:
    def __init__(self, folder, db, sim, chance, most_kills):
        self.folder, self.db, self.sim, self.chance = folder, db, sim, chance
        self.most_kills = most_kills
        self.oracle = Oracle(db)
        self.processes, self.killed, self.numbers = [], set(), count()
        self.texts, self.edited = [], set()
        self.submitter = None
        self.follower = Follower(folder, self.start)
        source = db if db.startswith("postgres") else str(folder / "source.db")
        self.tickets = Tickets(source, chance, self.new_text)
        self.edit_job()

    def play(self, rounds, protocol):
        self.enqueue([f"d{number}" for number in range(DOCUMENTS)], may_die=False)
        self.read_tickets()
        kinds = [self.backfill_beside_edits, self.work_beside_edits, self.redo, self.maintain]
        kinds += [self.follow_the_source]
        kinds = [partial(self.work_in_batches, protocol), *([] if protocol else kinds)]
        for _ in range(0, rounds, len(kinds)):
            for round in self.chance.sample(kinds, len(kinds)):
                self.edited.clear()
                round()
                self.check()
            if len(self.killed) >= self.most_kills:
                break
        self.until_done(lambda: self.start("backfill", self.job))
        self.until_done(self.start_worker)
        if sql(self.db, "SELECT 1 FROM pipeline_document_states WHERE code = 'worker_crashed'"):
            self.start_worker("replay", "--code", "worker_crashed").wait()
        repeated = self.check()
        self.oracle.check_records(self.version, _is_answerable)
        commands, calls = len(self.processes), len(self.sim.calls)
        counts = Counter(kills=len(self.killed), commands=commands, calls=calls, repeated=repeated)
        return counts + Counter(removals=self.follower.removals)

    def check(self):
        payments = [
            Payment(_payer_of(call), _version_in(call), call.document)
            for call in self.sim.calls
            if call.status == 200 or not call.in_batch
        ]
        self.oracle.check_documents(payments, withdrawable=self.tickets.texts)
        self.tickets.check(self.db)
        self.follower.check(self.db)
        return self.oracle.check_payments(payments, self.killed, 2 * CONCURRENCY)

    # The kinds of round.

    def backfill_beside_edits(self):
        """A worker with the old job file may be overtaken meanwhile."""
        old = self.start_worker() if self.chance.random() < 0.5 else None
        self.edit_job()

        def correct():
            self.edit(self.chance.choice(["enqueue", "forget"]), may_die=False)

        while self.step_beside_edits(self.start("backfill", self.stepped_job), correct) == KILLED:
            pass
        if old:
            self.outcome(old)

    def work_beside_edits(self):
        other = self.start_worker()
        self.edit()
        self.until_done(self.start_worker)
        self.outcome(other)

    def work_in_batches(self, protocol):
        """Batches go wrong in each way that loses no reply, while their documents are edited."""
        wire, sim = protocol or self.chance.choice(PROTOCOLS), self.sim
        self.enqueue([f"new{next(self.numbers)}" for _ in range(12)], may_die=False)
        sim.on_batch_step = partial(self.disturb_batches, random.Random(self.chance.random()), [])
        options = ["--batch", "--batch-size", 15, "--header", "Authorization:any"]
        more = ["--no-wait"]
        for _ in range(40):
            process = self.submitter = self.start_worker("work", *options, *more, wire=wire)
            if self.outcome(process) in (0, 4):
                break
            if "--no-wait" in more:
                self.edit(may_die=False)
            doubted = re.findall(r"It could be (msgbatch_\w+)", process.log)
            more = ["--adopt", doubted[0]] if doubted else []
        else:
            raise AssertionError(f"The batches do not end: {process.log}")
        sim.on_batch_step = None
        assert not sql(self.db, "SELECT 1 FROM pipeline_batches WHERE state <> 'closed'")
        assert not sql(self.db, "SELECT 1 FROM pipeline_batch_requests")
        kept = [batch for batch in sim.batches if batch.wire != "openai" and not batch.deleted]
        assert not kept + [file for file in sim.files.values() if file.purpose != "batch"]
        [(counted,)] = sql(self.db, "SELECT coalesce(sum(output_tokens), 0) FROM pipeline_batches")
        billed = sum(call.usage.output_tokens for call in sim.calls if call.in_batch and call.usage)
        assert counted == billed, f"Batches were billed {billed} tokens, and {counted} are counted."

    def disturb_batches(self, chance, disturbed, step):
        if step == "create" and len(disturbed) < 4:
            disturbed.append(batch := self.sim.batches[-1])
            batch.late_polls = chance.choice([0, 1, 5])
            batch.loses_error_file = chance.random() < 0.5
            some = chance.randint(1, len(batch.items))
            endings = [batch.finish, partial(batch.expire, some), partial(batch.cancel, some)]
            if batch.wire != "anthropic":  # There the other items would be refused, and so fail.
                endings.append(partial(batch.fail, "Internal error.", after=some))
            chance.choice(endings)()
        if self.may_kill and chance.random() < 0.3:
            with suppress(ProcessLookupError):
                self.submitter.send(-KILLED)
        return chance.choice([Disconnect(), Error(503)]) if chance.random() < 0.05 else None

    def follow_the_source(self):
        """The table changes, and is read beside a worker and a consumer of the feed."""
        for _ in range(2):
            self.until_done(self.start_worker)
            self.follower.catch_up()
            self.tickets.change()
            self.read_tickets()
            worker = self.start_worker()
            self.tickets.change()
            self.follower.catch_up()
            self.read_tickets()
            self.outcome(worker)
            self.check()

    def redo(self):
        documents = self.documents_of_files
        given = {id: documents[id].text for id in self.chance.sample(sorted(documents), 12)}
        wanted = {text for id, text in given.items() if not documents[id].resolved}
        file, limit = self.write_rows(given), self.chance.randint(6, 9)
        self.until_done(lambda: self.start_worker("run", file))
        self.oracle.ask_again(self.version, wanted)
        before, stops = len(self.sim.calls), 0
        while (status := self.outcome(self.start_redo(file, limit), may_die=True)) in (3, KILLED):
            stops += status == 3
            assert stops <= 2, f"Paid again: a redo of 12, {limit} at a time, does not end."
            # One that was killed on its way out has ended, and would be followed by a new redo.
            if status == KILLED and self.is_redo_over(wanted, before):
                break
        assert wanted <= {call.document for call in self.sim.calls[before:]}

    def maintain(self):
        command = self.chance.choice([["replay"], ["revalidate", "--successes"]])
        status = self.step_beside_edits(
            self.start(command[0], self.stepped_job, *command[1:]), self.edit
        )
        if command == ["replay"] and status != 2:
            failing = [text for text in self.texts if not _is_answerable(text)]
            self.oracle.ask_again(self.version, failing)

    # What users are told.

    @property
    def documents_of_files(self):
        tickets = self.tickets.texts
        return {id: told for id, told in self.oracle.documents.items() if id not in tickets}

    def new_text(self, kind):
        self.texts.append(f"{kind} {next(self.numbers)}")
        return self.texts[-1]

    def read_tickets(self):
        """Whatever was killed before, one whole reading makes the job say what the table says."""
        source = ["--source", self.tickets.db, "--query", QUERY, "--cursor", "updated"]
        self.until_done(lambda: self.start("enqueue", self.job, *source, "--sync", "--yes"))
        self.oracle.acknowledge({id: t and Told(t) for id, t in self.tickets.texts.items()})

    def edit(self, kind=None, may_die=True):
        documents = self.documents_of_files
        # A second edit in one round could hide that the first was undone.
        fresh = sorted(documents.keys() - self.edited)
        ids = self.chance.sample(fresh if len(fresh) > 1 else sorted(documents), 2)
        kind = kind or self.chance.choice(["enqueue", "forget", "resolve", "resolve"])
        if kind == "forget" and len(documents) > DOCUMENTS / 2:
            self.tell(self.start("forget", "echo", *ids), dict.fromkeys(ids), may_die)
        elif kind == "resolve":
            said, file = f"a person's {next(self.numbers)}", self.folder / "record.json"
            write_jsonl(file, [{"said": said}])
            changes = {ids[0]: documents[ids[0]]._replace(resolved=said)}
            self.tell(self.start("resolve", self.job, ids[0], file), changes, may_die)
        else:
            self.enqueue([*ids, f"new{next(self.numbers)}"], may_die)

    def enqueue(self, ids, may_die=True):
        kinds = self.chance.choices(["text", "garbled"], [9, 1], k=len(ids))
        texts = dict(zip(ids, map(self.new_text, kinds), strict=True))
        process = self.start("enqueue", self.job, self.write_rows(texts), "--yes")
        self.tell(process, {id: Told(text) for id, text in texts.items()}, may_die)

    def tell(self, process, changes, may_die=True):
        self.edited.update(changes)
        status = self.outcome(process, may_die and self.chance.random() < 0.5)
        if status == KILLED:
            self.oracle.doubt(changes)
        elif status == 0:
            self.oracle.acknowledge(changes)

    # Processes.

    def edit_job(self):
        self.version = f"v{next(self.numbers)}"
        self.job, self.stepped_job = f"{self.version}.py", f"{self.version}_stepped.py"
        for name in (self.job, self.stepped_job):
            (self.folder / name).write_text(JOB.format(version=self.version))

    def write_rows(self, texts):
        rows = [{"id": id, "text": text} | cells(self.chance) for id, text in texts.items()]
        return write_jsonl(self.folder / f"rows{next(self.numbers)}.jsonl", rows)

    def start(self, *arguments):
        name = str(len(self.processes))
        self.processes.append(Process([*arguments, "--db", self.db, "--json"], self.folder, name))
        return self.processes[-1]

    def start_worker(self, command="work", *arguments, wire="openai"):
        options = ["--concurrency", CONCURRENCY, "--repairs", 0, "--strategy", "native"]
        header = f"x-process:{len(self.processes)}"
        return self.start(
            command, self.job, *arguments, *flags(self.sim, wire), *options, "--header", header
        )

    def start_redo(self, file, limit):
        return self.start_worker("run", file, "--redo", "--limit", limit)

    def is_redo_over(self, wanted, before):
        states = {state for (state,) in sql(self.db, "SELECT state FROM pipeline_document_states")}
        sent = {call.document for call in self.sim.calls[before:]}
        is_done = wanted <= sent and states <= {"succeeded", "failed"}
        return is_done and not sql(self.db, "SELECT 1 FROM pipeline_redos WHERE NOT is_closed")

    def until_done(self, start):
        while (status := self.outcome(start(), may_die=True)) == KILLED:
            pass
        assert status in (0, 4), self.processes[-1].log

    def step_beside_edits(self, process, edit):
        """Put an edit into each gap between a command's transactions."""
        paused = self.folder / "paused"
        while wait_until(lambda: paused.exists() or not process.is_alive) and process.is_alive:
            edit()
            if self.may_kill and self.chance.random() < 0.04:
                process.kill()
            paused.unlink()
        return self.outcome(process)

    def outcome(self, process, may_die=False):
        """Wait for a process, or kill it: after a while, or just after some of its calls."""
        if may_die and self.may_kill and self.chance.random() < 0.7:
            last_call = len(self.sim.calls) + self.chance.randint(1, 8)
            until = time.monotonic() + self.chance.choice([self.chance.uniform(0.05, 0.8), 5])
            wait_until(
                lambda: (
                    not process.is_alive
                    or len(self.sim.calls) >= last_call
                    or time.monotonic() > until
                )
            )
            process.kill()
        status = process.wait()
        assert status in (KILLED, 0, 3, 4) or "is at version" in process.log, process.log
        assert "Traceback" not in process.log, process.log
        if status == KILLED:
            self.killed.add(str(self.processes.index(process)))
        return status

    @property
    def may_kill(self):
        return len(self.killed) < self.most_kills
