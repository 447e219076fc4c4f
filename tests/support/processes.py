"""Real `pipeline` processes, forked from a server that has already done the slow imports."""

import json
import multiprocessing
import os
import signal
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.cli import main

PATIENCE_SECONDS = 60

forks = multiprocessing.get_context("forkserver")
forks.set_forkserver_preload(["tests.support.preloaded"])


def wait_until(condition):
    give_up_at = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        if time.monotonic() > give_up_at:
            raise TimeoutError("The condition never came true.")
        time.sleep(0.01)
    return result


class Process:
    """A command that runs in `folder`, and prints to the files `logs`.out and `logs`.err."""

    def __init__(self, arguments, folder, logs):
        self._out, self._err = folder / f"{logs}.out", folder / f"{logs}.err"
        self._out.touch()
        self._err.touch()
        setting = (list(map(str, arguments)), folder, dict(os.environ), self._out, self._err)
        self._process = forks.Process(target=_log_to_files, args=setting)
        self._process.start()
        self.pid = self._process.pid

    @property
    def is_alive(self):
        return self._process.is_alive()

    @property
    def log(self):
        return self._err.read_text()

    @property
    def printed(self):
        return self._out.read_text()

    @property
    def output(self):
        return json.loads(self.printed)

    def send(self, number):
        os.kill(self.pid, number)

    def kill(self):
        self._process.kill()
        self.wait()

    def wait(self):
        self._process.join(PATIENCE_SECONDS)
        assert not self.is_alive, self.log
        return self._process.exitcode

    def ends_with(self, status):
        """Returns what the command printed."""
        assert self.wait() == status, self.log
        assert "Traceback" not in self.log, self.log
        return self.output

    def wait_for_log(self, words):
        wait_until(lambda: words in self.log or not self.is_alive)
        assert words in self.log


@contextmanager
def running(*arguments, cwd="."):
    """Start a command, and kill it at the end of the block."""
    with TemporaryDirectory() as logs:
        process = Process(arguments, Path(cwd).resolve(), Path(logs, "command"))
        try:
            yield process
        finally:
            process.kill()


def _log_to_files(arguments, folder, environment, out, err):
    for path, descriptor in ((out, 1), (err, 2)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), descriptor)
    be_the_command(arguments, folder, environment)


def be_the_command(arguments, folder, environment):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv = ["pipeline", *arguments]
    main()
