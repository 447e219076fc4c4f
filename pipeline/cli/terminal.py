"""Logs, output and signals. Whatever came from a document or a model is shown as plain text."""

import io
import json
import logging
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, is_dataclass
from datetime import UTC, datetime
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from pipeline.display import printable
from pipeline.errors import PipelineError, Stopped

if TYPE_CHECKING:
    from pipeline.worker.stopping import Stop

log = logging.getLogger("pipeline")

_ECHO_SECONDS = 0.02
"""`timeout` signals its child and then its whole group, which is still one request."""


def say(text: str) -> None:
    print(printable(text))


def print_json(value: Any) -> None:
    print(_as_json(value))


class _Handler(logging.Handler):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self.as_json = as_json

    def emit(self, record: logging.LogRecord) -> None:
        message = self.format(record)
        if self.as_json:
            when = datetime.fromtimestamp(record.created, UTC)
            entry = {"time": when, "level": record.levelname.lower(), "message": message}
            line = _as_json(entry | getattr(record, "data", {}))
        else:
            level = f"{record.levelname.title()}: " if record.levelno > logging.INFO else ""
            line = printable(level + message)
        # A log that cannot be written, on a full disk say, must not end the work.
        with suppress(OSError):
            print(line, file=sys.stderr, flush=True)


def start_logging(log_format: str) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # Cron's locale may have no Chinese.
    log.handlers = [_Handler(as_json=log_format == "json")]
    log.setLevel(logging.INFO)
    log.propagate = False
    if log_format == "json":  # Then a library's warning must be JSON too.
        logging.basicConfig(handlers=log.handlers, format="%(message)s")
        logging.captureWarnings(True)
    # It logs a traceback for each connection that a restarting server drops.
    logging.getLogger("sqlalchemy.pool").setLevel(logging.CRITICAL)


def report_error(error: PipelineError, *, as_json: bool) -> None:
    code = getattr(error, "code", "usage")
    log.error("%s", error, extra={"data": {"event": "stopped", "code": code}})
    if as_json:
        with suppress(OSError):
            print_json({"stopped": code, "message": str(error)})


def drop_unwritable_output() -> None:
    """Or Python would fail on it again while exiting, and replace the status with 120."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def interrupted() -> Stopped:
    return Stopped("signal", "Interrupted by a signal.")


@cache
def stop() -> "Stop":
    """This process's stop, which a signal requests."""
    from pipeline.worker.stopping import Stop

    return Stop()


@contextmanager
def signals_stop_work() -> Iterator[None]:
    """The first signal lets work wind down; the second ends the process at once."""
    import asyncio

    def on_first(*_: object) -> None:
        for number in before:
            signal.signal(number, partial(on_second, time.monotonic()))
        if not stop().is_heeded:
            stop().request(interrupted())  # In case a finaliser swallows the exception.
            raise KeyboardInterrupt
        loop, notice = asyncio.get_running_loop(), "Stopping; a second signal exits at once."
        loop.call_soon_threadsafe(stop().request, interrupted())
        loop.call_soon_threadsafe(loop.call_later, _ECHO_SECONDS, log.info, notice)

    def on_second(first_at: float, *_: object) -> None:
        if time.monotonic() - first_at >= _ECHO_SECONDS:
            os._exit(3)

    stop.cache_clear()
    stop()
    before = {number: signal.signal(number, on_first) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _as_json(value: Any) -> str:
    def fallback(item: Any) -> Any:
        if isinstance(item, datetime):
            return item.isoformat()
        return asdict(item) if is_dataclass(item) and not isinstance(item, type) else str(item)

    is_utf8 = (sys.stdout.encoding or "").lower().startswith("utf")
    return printable(json.dumps(value, ensure_ascii=not is_utf8, default=fallback))
