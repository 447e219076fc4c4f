"""Stopping early: whatever is only waiting gives up at once, and calls in flight may finish."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakSet

import anyio

from pipeline.errors import Stopped

DRAIN_SECONDS = 8
"""Calls in flight get this long after a signal or a deadline."""
STORAGE_CODES = ("disk_full", "database")
_URGENT_CODES = ("signal", "deadline")


class Stop:
    """A request to end early. It interrupts only the waits inside `with stop.scope():`."""

    def __init__(self) -> None:
        self.reason: Stopped | None = None
        self.is_handled = False
        """A session is under way, and so a request will be acted on."""
        self.is_urgent = False
        """Someone is waiting for the process to end."""
        self.is_only_deadline = True
        """No other reason has been given, so calls in flight have until the deadline at least."""
        self._scopes: set[anyio.CancelScope] = set()
        self._branches: WeakSet[Stop] = WeakSet()

    def request(self, reason: Stopped) -> None:
        """Ask for a stop.

        The first reason stands, unless it turns out that finished work cannot be stored.
        """
        self.is_urgent |= reason.code in _URGENT_CODES
        self.is_only_deadline &= reason.code == "deadline"
        if self.reason is None or reason.code in STORAGE_CODES:
            self.reason = reason
        while self._scopes:
            self._scopes.pop().cancel()
        for branch in self._branches:
            branch.request(reason)

    def check(self) -> None:
        if self.reason:
            raise Stopped(self.reason.code, str(self.reason))

    def branch(self) -> "Stop":
        """A stop that follows this one, but can also be requested alone."""
        branch = Stop()
        branch.reason = self.reason
        self._branches.add(branch)
        return branch

    @contextmanager
    def scope(self) -> Iterator[None]:
        """A request cancels the block, and its reason is raised in the block's place."""
        self.check()
        with anyio.CancelScope() as scope:
            self._scopes.add(scope)
            try:
                yield
            except Stopped as reason:
                self.request(reason)
                raise
            finally:
                self._scopes.discard(scope)
        if scope.cancelled_caught:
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
