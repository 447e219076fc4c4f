"""A proxy on loopback that puts a database some way off, freezes it or replaces it."""

import queue
import select
import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress

from sqlalchemy import make_url


@contextmanager
def far_away(url, round_trip_seconds):
    """Yields the proxy's URL. Bytes are late, and as many can be under way as on a real line."""
    url = make_url(url)

    def serve(client):
        with socket.create_connection((url.host, url.port)) as server:
            back = _started(_relay, server, client, round_trip_seconds / 2)
            _relay(client, server, round_trip_seconds / 2)
            back.join()

    with _listening(url, serve) as near:
        yield near


@contextmanager
def _listening(url, serve):
    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            serve(self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as proxy:
        proxy.daemon_threads = True
        _started(proxy.serve_forever, 0.05)
        try:
            near = make_url(url).set(host="127.0.0.1", port=proxy.server_address[1])
            yield near.render_as_string(hide_password=False)
        finally:
            proxy.shutdown()


def _relay(source, target, delay_seconds):
    under_way = queue.SimpleQueue()

    def deliver():
        with suppress(OSError):
            for due, data in iter(under_way.get, None):
                time.sleep(max(0, due - time.monotonic()))
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    delivering = _started(deliver)
    with suppress(OSError):
        while data := source.recv(1 << 16):
            under_way.put((time.monotonic() + delay_seconds, data))
    under_way.put(None)
    delivering.join()


def _started(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


class Switchboard:
    """One address for whichever server is current, as a pooler or a DNS name is."""

    def __init__(self, url):
        self.url = None
        self.target = url
        self.is_frozen = False
        """New connections hang too."""
        self._frozen, self._open = set(), set()

    def freeze_open_connections(self):
        self._frozen |= self._open

    def serve(self, client):
        target = make_url(self.target)
        self._open.add(client)
        with suppress(OSError), socket.create_connection((target.host, target.port)) as server:
            peer = {client: server, server: client}
            for each in peer:
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                for source in select.select(list(peer), [], [])[0]:
                    if not (data := source.recv(1 << 16)):
                        return
                    if not (self.is_frozen or client in self._frozen):
                        peer[source].sendall(data)


@contextmanager
def switchboard(url):
    board = Switchboard(url)
    with _listening(url, board.serve) as board.url:
        yield board
