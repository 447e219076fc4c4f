"""The product, driven only through its command line."""

import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .peers import SCRIPTS
from .processes import RunError, expect, run

EXECUTABLE = Path(sys.executable).with_name("pipeline")
JOB = "feedback"
CONCURRENCY = 256


class Product:
    def __init__(self, db):
        self.db = db

    def run(self, documents, provider, concurrency=CONCURRENCY, **limits):
        return self._command("run", documents, *_model_options(provider, concurrency), **limits)

    def count(self, documents, provider):
        """Run on SQLite under a profiler, and return what that counted."""
        command = [sys.executable, SCRIPTS / "counting.py", "run", JOB, documents, "--db", self.db]
        finished = run([*command, *_model_options(provider, CONCURRENCY)])
        return json.loads(finished.stdout.splitlines()[-1])

    def enqueue(self, documents):
        return self._command("enqueue", documents, "--json")

    def work(self, provider, *options, processes=1, concurrency=CONCURRENCY):
        arguments = ["work", *_model_options(provider, concurrency), *options]
        with ThreadPoolExecutor(processes) as threads:
            return list(threads.map(lambda _: self._command(*arguments), range(processes)))

    def export(self, path):
        return self._command("export", "-o", path)

    def status(self):
        return self._command("status", "--json")

    def counts(self):
        return json.loads(self.status().stdout)

    def expect_records(self, size):
        """Trust neither the exit status nor the counters alone: read the records back."""
        expect("finished documents", self.counts()["succeeded"], size)
        with tempfile.TemporaryDirectory() as folder:
            exported = Path(folder, "records.jsonl")
            self.export(exported)
            with exported.open(encoding="utf-8") as lines:
                records = sum("sentiment" in json.loads(line)["record"] for line in lines)
        expect("records", records, size)

    def _command(self, name, *arguments, **limits):
        return pipeline(name, JOB, *arguments, "--db", self.db, **limits)


def pipeline(*arguments, **settings):
    if not EXECUTABLE.exists():
        raise RunError(f"There is no {EXECUTABLE}: install the project in this environment.")
    return run([EXECUTABLE, *arguments], **settings)


def _model_options(provider, concurrency):
    model = ["--model", "openai:sim", "--base-url", provider.base_url, "--price", "1,2"]
    return [*model, *(["--concurrency", concurrency] if concurrency else []), "--json"]
