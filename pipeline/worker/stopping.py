"""Stopping early: whatever is only waiting gives up at once, and calls in flight may finish."""

import asyncio
from collections import deque
from typing import Any

from pipeline.errors import Stopped

STORAGE_CODES = ("disk_full", "database")
_URGENT_CODES = ("signal", "deadline")


class Stop:
    """`with stop.scope():` marks a wait that a stop interrupts, by raising its reason there."""

    def __init__(self) -> None:
        self.reason: Stopped | None = None
        self.is_heeded = False
        """A session is under way, and so a request will be acted on."""
        self.is_urgent = False
        """Someone is waiting for the process to end."""
        self._waiting: set[asyncio.Task[Any] | None] = set()
        self._interrupted: set[asyncio.Task[Any] | None] = set()

    def request(self, reason: Stopped) -> None:
        """The first reason stands, unless it turns out that finished work cannot be stored."""
        self.is_urgent |= reason.code in _URGENT_CODES
        if self.reason is None:
            self.reason = reason
            self._interrupted = self._waiting - {asyncio.current_task()}
            for task in filter(None, self._interrupted):
                task.cancel()
        elif reason.code in STORAGE_CODES:
            self.reason = reason

    def check(self) -> None:
        if self.reason:
            raise Stopped(self.reason.code, str(self.reason))

    def scope(self) -> "Stop":
        return self

    def __enter__(self) -> None:
        self.check()
        self._waiting.add(asyncio.current_task())

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        task = asyncio.current_task()
        self._waiting.discard(task)
        if isinstance(error, Stopped):
            self.request(error)
        elif task in self._interrupted and task and kind is asyncio.CancelledError:
            self._interrupted.discard(task)
            if not task.uncancel():
                self.check()


class FailureAlarm:
    """Goes off when over half of the last 200 documents have failed."""

    WINDOW = 200

    def __init__(self) -> None:
        self._recent: deque[bool] = deque([False] * self.WINDOW)
        self._failures = 0

    def note(self, has_failed: bool) -> Stopped | None:
        self._recent.append(has_failed)
        self._failures += has_failed - self._recent.popleft()
        if self._failures <= self.WINDOW / 2:
            return None
        return Stopped(
            "too_many_failures",
            f"Over half of the last {self.WINDOW} documents failed: see why with "
            "`pipeline failures`, or add --keep-going.",
        )
