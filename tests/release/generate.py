"""Saves what a release writes and offers, in `data/VERSION`. It needs PostgreSQL's pg_dump.

    mkdir ../released && git archive COMMIT | tar -x -C ../released
    python -m tests.release.generate ../released

Run it once for each release. What it saved is never edited to make a test pass.
"""

import json
import re
import sqlite3
import subprocess
import sys
import tempfile
import tomllib
from contextlib import chdir, closing, contextmanager
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path

# The release must come before the working tree, and so before the imports below.
CHECKOUT = Path(sys.argv[1]).resolve()
sys.path.insert(0, str(CHECKOUT))

import pipeline  # noqa: E402
from tests.release import saved, surface  # noqa: E402
from tests.release.scenario import source_key  # noqa: E402
from tests.support.helpers import column, sql  # noqa: E402
from tests.support.postgres import find_binaries, temporary_postgres  # noqa: E402
from tests.support.simulator import Simulator  # noqa: E402

VERSION = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]
FOLDER = saved.DATA / VERSION
LONG_AGO = "2025-01-15"


@contextmanager
def new_user(db="pipeline.db"):
    with tempfile.TemporaryDirectory() as folder, chdir(folder), Simulator() as sim:
        yield saved.user_of(VERSION)(db, sim)


def dump(db):
    if saved.kind_of(db) == "sqlite":
        with closing(sqlite3.connect(db)) as connection:
            return "\n".join(connection.iterdump()) + "\n"
    command = [find_binaries() / "pg_dump", "--inserts", "--no-owner", "--no-privileges", db]
    script = subprocess.check_output(command, encoding="utf-8")
    # Comments, session settings and psql's own commands differ between versions of PostgreSQL.
    return re.sub(r"(?m)^(--\n-- .*\n--|-- Dumped .*|SET .*;|\\(un)?restrict .*)\n+", "", script)


def save_database(db, copy):
    kind = saved.kind_of(db)
    with new_user(db) as user:
        user.fill()
        assert source_key() in column(db, "SELECT source FROM pipeline_cursors")
        sql(db, "UPDATE pipeline_runs SET host = 'host', pid = 1, pid_space = NULL")
        script = dump(db).replace(source_key(), saved.SOURCE_KEY)
        script = script.replace(user.sim.base_url("openai"), saved.PROVIDER)
        # Every lease has then run out, whatever the clock of the machine that tests.
        script = script.replace(str(datetime.now(UTC).date()), LONG_AGO)
        assert str(Path.cwd()) not in script and "127.0.0.1" not in script
        (FOLDER / f"{kind}.sql").write_text(script, "utf-8")
        pending = {
            name: {"id": batch.id, "body": batch.body, "file": requests_of(batch, user.sim)}
            for name, batch in zip(("batch", "packed batch"), user.sim.batches, strict=True)
        }
    with new_user(copy) as user:
        saved.load_dump(VERSION, copy, user.sim)
        save_json(kind, pending | {"readings": user.readings()})


def requests_of(batch, sim):
    return sim.files[batch.body["input_file_id"]].content.decode()


def save_surface():
    with new_user() as user:
        keys, identities = surface.json_keys(user), surface.identities(user)
        summary = pipeline.run(pipeline.load_job("notes.py"), [], dry_run=True)
    described = {
        "commands": surface.commands(),
        "callables": {n: surface.parameters(each) for n, each in surface.callables().items()},
        "errors": surface.error_bases(),
        "summary": [field.name for field in fields(summary)],
        "json": keys,
        "columns": surface.documented_columns(CHECKOUT),
        "jobs": surface.job_versions(CHECKOUT),
        "identities": identities,
    }
    save_json("surface", described)


def save_json(name, value):
    (FOLDER / f"{name}.json").write_text(laid_out(value) + "\n", "utf-8")


def laid_out(value, indent=""):
    """JSON with each small value on one line."""
    line, inner = json.dumps(value, ensure_ascii=False), indent + " "
    if len(line) <= 200 or not isinstance(value, dict):
        return line
    items = (f"{inner}{laid_out(key)}: {laid_out(item, inner)}" for key, item in value.items())
    return "{\n" + ",\n".join(items) + f"\n{indent}}}"


if __name__ == "__main__":
    assert Path(pipeline.__file__).is_relative_to(CHECKOUT)
    FOLDER.mkdir(parents=True, exist_ok=True)
    save_database("pipeline.db", "copy.db")
    with temporary_postgres(durable=False) as server:
        save_database(server.create_database(), server.create_database())
    save_surface()
