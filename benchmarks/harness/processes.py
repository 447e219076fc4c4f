"""Runs a program to its end, and reports what it cost."""

import os
import resource
import shlex
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

TIMEOUT_SECONDS = 3600


class RunError(Exception):
    """A program did not do its work, so its timing means nothing."""


@dataclass(frozen=True)
class Run:
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float  # Linux starts a child's peak at its parent's size, so we must stay small
    stdout: str
    stderr: str


def run(command, *, variables=None, open_files=None):
    """`open_files` is a soft and a hard limit."""
    command = [str(part) for part in command]
    limit = open_files and partial(resource.setrlimit, resource.RLIMIT_NOFILE, open_files)
    with tempfile.TemporaryDirectory() as home:
        stdout, stderr = Path(home, "stdout"), Path(home, "stderr")
        started = time.monotonic()
        with stdout.open("w") as out, stderr.open("w") as err:
            process = subprocess.Popen(
                command,
                cwd=home,
                env=_clean_environment(home) | (variables or {}),
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                preexec_fn=limit,
            )
        usage = _wait(process)
        if process.returncode:
            ending = f"ended with status {process.returncode}"
            raise RunError(f"{shlex.join(command)} {ending}:\n{stderr.read_text()[-2000:]}")
        return Run(
            cpu_seconds=usage.ru_utime + usage.ru_stime,
            wall_seconds=time.monotonic() - started,
            peak_megabytes=usage.ru_maxrss * 1024 / 1e6,
            stdout=stdout.read_text(),
            stderr=stderr.read_text(),
        )


def expect(what, actual, wanted):
    if actual != wanted:
        raise RunError(f"Expected {wanted:,} {what}, but found {actual:,}.")


def _clean_environment(home):
    """No real key, proxy, setting or cache of the user's reaches a contender."""
    return {"PATH": os.environ["PATH"], "HOME": home, "LANG": "C.UTF-8", "OPENAI_API_KEY": "none"}


def _wait(process):
    watchdog = threading.Timer(TIMEOUT_SECONDS, process.kill)
    watchdog.start()
    try:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        return usage
    finally:
        watchdog.cancel()
        process.kill()  # does nothing unless we were interrupted
