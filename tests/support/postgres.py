"""A throwaway PostgreSQL server, started from the machine's own binaries."""

import asyncio
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import uuid
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import asyncpg
from sqlalchemy import make_url

_idle = {}
"""The connections that wait for another statement, by the addresses that keep theirs."""


def find_binaries():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = shutil.which("initdb") or (debian[-1] if debian else None)
    return Path(initdb).resolve().parent if initdb else None


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def server_user():
    """PostgreSQL refuses to run as root."""
    return "postgres" if os.geteuid() == 0 else None


def fetch(url, statement):
    """Run one statement, from synchronous code or from inside an event loop."""
    return _in_background(_fetch(url, statement))


@contextmanager
def keeping_connections(url):
    """Have `fetch` use its connections to `url` again: a new one costs more than most queries."""
    _idle[url] = []
    try:
        yield url
    finally:
        for connection in _idle.pop(url):
            _in_background(connection.close())


async def _fetch(url, statement):
    connection = _idle[url].pop() if _idle.get(url) else None
    if connection is None or connection.is_closed():
        connection = await asyncpg.connect(url, statement_cache_size=0)
    try:
        return [tuple(row) for row in await connection.fetch(statement)]
    finally:
        if url in _idle:
            _idle[url].append(connection)
        else:
            await connection.close()


def _in_background(coroutine):
    return asyncio.run_coroutine_threadsafe(coroutine, _background_loop()).result()


@cache
def _background_loop():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


class Server:
    def __init__(self, url):
        self.url = url

    def create_database(self, like=None):
        name = f"test_{uuid.uuid4().hex}"
        template = make_url(like).database if like else "template1"
        [(version,)] = fetch(self.url, "SHOW server_version_num")
        # Version 15 began to copy page by page, which takes half as long again.
        strategy = "STRATEGY FILE_COPY" if int(version) >= 150_000 else ""
        fetch(self.url, f"CREATE DATABASE {name} TEMPLATE {template} {strategy}")
        return make_url(self.url).set(database=name).render_as_string(hide_password=False)

    def drop_database(self, url):
        fetch(self.url, f"DROP DATABASE {make_url(url).database} WITH (FORCE)")


class OwnServer(Server):
    def __init__(self, folder, durable, standby_of=None):
        self.port = free_port()
        super().__init__(f"postgresql://postgres@127.0.0.1:{self.port}/postgres")
        self._folder = folder
        self._options = f"-p {self.port} -h 127.0.0.1 -k {folder} {'' if durable else '-F'}"
        if standby_of:
            self._run("pg_basebackup", "-d", standby_of.url, "-R", "-N", "--checkpoint=fast")
        else:
            self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")

    @property
    def pid(self):
        return int((self._folder / "data" / "postmaster.pid").read_text().split()[0])

    def start(self):
        self._run("pg_ctl", "start", "-w", "-o", self._options, "-l", self._folder / "log")

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "-w", "-m", mode)

    def promote(self):
        self._run("pg_ctl", "promote", "-w")

    def restart(self):
        self.stop()
        self.start()

    def _run(self, program, *arguments):
        subprocess.run(
            [find_binaries() / program, "-D", self._folder / "data", *arguments],
            user=server_user(),
            cwd=self._folder,
            check=True,
            stdout=subprocess.DEVNULL,
        )


@contextmanager
def temporary_postgres(durable=True, standby_of=None):
    with tempfile.TemporaryDirectory(prefix="pg") as folder:
        if user := server_user():
            shutil.chown(folder, user)
        server = OwnServer(Path(folder), durable, standby_of)
        server.start()
        try:
            yield server
        finally:
            server.stop("immediate")
