"""Logs and output. Whatever came from a document or a model is shown as plain text."""

import io
import json
import logging
import os
import sys
from contextlib import suppress
from dataclasses import asdict, is_dataclass
from datetime import UTC, datetime
from enum import IntEnum
from typing import Any

from pipeline.display import printable
from pipeline.errors import PipelineError
from pipeline.options.sections import CommonFlags

log = logging.getLogger("pipeline")


def print_text(text: str) -> None:
    print(printable(text))


def print_json(value: Any) -> None:
    print(_as_json(value))


def print_result(common: CommonFlags, words: str, result: Any) -> None:
    if common.as_json:
        print_json(result)
    else:
        print_text(words)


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
    if log_format == "json":  # A library's warning must then be JSON too.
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
    """Discard output that could not be written.

    Python would otherwise fail on it again while exiting, and replace the status with 120.
    """
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _as_json(value: Any) -> str:
    def fallback(item: Any) -> Any:
        if isinstance(item, datetime):
            return item.isoformat()
        return asdict(item) if is_dataclass(item) and not isinstance(item, type) else str(item)

    is_utf8 = (sys.stdout.encoding or "").lower().startswith("utf")
    return printable(json.dumps(value, ensure_ascii=not is_utf8, default=fallback))


class Exit(IntEnum):
    DONE = 0
    USAGE = 2
    STOPPED = 3
    FAILURES = 4
