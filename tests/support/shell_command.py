"""A `pipeline` for shell scripts, which hands its arguments and streams to a forked process."""

import json
import os
import socket
import sys
from contextlib import contextmanager
from pathlib import Path
from socketserver import ThreadingUnixStreamServer
from tempfile import TemporaryDirectory
from threading import Thread

from tests.support.processes import be_the_command, forks

_CLIENT = """#!{python} -IS
import json, os, socket, sys
with socket.socket(socket.AF_UNIX) as server:
    server.connect(os.path.dirname(__file__) + "/socket")
    socket.send_fds(server, [b"."], [0, 1, 2])
    server.sendall(json.dumps([sys.argv[1:], os.getcwd(), dict(os.environ)]).encode() + b"\\n")
    sys.exit(int(server.recv(10)))
"""


@contextmanager
def forking_command():
    """Yield the folder to put on the PATH."""
    with (
        TemporaryDirectory() as folder,
        ThreadingUnixStreamServer(f"{folder}/socket", _serve) as server,
    ):
        (client := Path(folder, "pipeline")).write_text(_CLIENT.format(python=sys.executable))
        client.chmod(0o755)
        Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield folder
        finally:
            server.shutdown()


def _serve(client, *_):
    process = forks.Process(target=_take_over, args=[client])
    process.start()
    process.join()
    client.sendall(b"%d" % process.exitcode)


def _take_over(client):
    for descriptor, given in enumerate(socket.recv_fds(client, 1, 3)[1]):
        os.dup2(given, descriptor)
    sys.stdin, sys.stdout, sys.stderr = os.fdopen(0), os.fdopen(1, "w"), os.fdopen(2, "w", 1)
    be_the_command(*json.loads(client.makefile().readline()))
