"""What tests of the whole product share: a job, the command line, and a look into the tables."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

from pydantic import BaseModel

from pipeline import Job
from tests.support.postgres import fetch
from tests.support.processes import running


class Echo(BaseModel, extra="forbid"):
    said: str


ECHO = Job("echo", Echo)


def echo(call):
    """The answer that ties each record to its own document."""
    return {"said": call.document}


def on(sim, wire="openai"):
    """The Python API's options for calling a simulator."""
    return {"model": f"{wire}:sim", "base_url": sim.base_url(wire)}


def flags(sim, wire="openai"):
    return ["--model", f"{wire}:sim", "--base-url", sim.base_url(wire)]


def rows(count, start=0):
    return [{"id": f"d{n}", "text": f"text {n}"} for n in range(start, start + count)]


def write_jsonl(path, objects):
    path.write_text("".join(json.dumps(each) + "\n" for each in objects))
    return path


def command(*arguments):
    return [sys.executable, "-m", "pipeline", *map(str, arguments)]


def run_process(*arguments, cwd="."):
    with running(*arguments, cwd=cwd) as process:
        return subprocess.CompletedProcess(arguments, process.wait(), process.printed, process.log)


def run_interpreter(*arguments, **options):
    """Like `run_process`, but a second slower. It is for tests of how Python itself starts."""
    return subprocess.run(
        command(*arguments), capture_output=True, text=True, timeout=120, check=False, **options
    )


def sql(db, statement):
    if str(db).startswith("postgres"):
        return fetch(db, statement)
    with closing(sqlite3.connect(db, timeout=30)) as connection, connection:
        return connection.execute(statement).fetchall()


def column(db, statement):
    return [row[0] for row in sql(db, statement)]


def assert_consistent(db):
    """The counters match the rows, and each finished document has its record or its failure."""
    for job, *counters in sql(db, "SELECT name, documents, succeeded, failed FROM pipeline_jobs"):
        states = column(db, f"SELECT state FROM pipeline_document_states WHERE job = '{job}'")
        assert counters == [len(states), states.count("succeeded"), states.count("failed")]
    unexplained = """
        SELECT s.document_id FROM pipeline_document_states s
        LEFT JOIN pipeline_records p ON p.job = s.job AND p.document_id = s.document_id
        LEFT JOIN pipeline_results r ON r.id = p.result_id AND r.task_id = s.task_id
        WHERE (s.state = 'succeeded' AND r.id IS NULL) OR (s.state = 'failed' AND s.code IS NULL)
    """
    assert sql(db, unexplained) == []
    miscounted = """
        SELECT p.document_id FROM pipeline_records p JOIN pipeline_results r ON r.id = p.result_id
        WHERE coalesce(p.job_version, '') <> r.job_version
    """
    assert sql(db, miscounted) == []
    lost = "SELECT d.id FROM pipeline_documents d LEFT JOIN pipeline_tasks t ON t.id = d.task_id"
    assert sql(db, f"{lost} WHERE (t.id IS NULL AND d.task_id <> 0) OR t.state = 'parked'") == []
