"""The simulator in a process of its own, so that its CPU is charged to nobody."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

ROOT = Path(__file__).parents[2]


class Provider:
    def __init__(self, url):
        self._url = url
        self.base_url = f"{url}/v1"

    def stats(self):
        with build_opener(ProxyHandler({})).open(f"{self._url}/stats", timeout=60) as response:
            return json.load(response)


@contextmanager
def simulated_provider(*options, latency_seconds=0.05):
    command = [
        sys.executable,
        "-m",
        "tests.support.simulator",
        "--latency",
        latency_seconds,
        *options,
    ]
    with subprocess.Popen(map(str, command), cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield Provider(server.stdout.readline().strip())
        finally:
            server.terminate()
