"""A live bar on a terminal, and a plain line now and then anywhere else."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from pipeline.display import duration

if TYPE_CHECKING:
    from pipeline.api.results import Progress

log = logging.getLogger("pipeline")

_FIRST_LINE_SECONDS = 2
_LONGEST_GAP_SECONDS = 60


@contextmanager
def showing_progress(log_format: str) -> Iterator[Callable[["Progress"], None]]:
    if log_format == "json" or not sys.stderr.isatty():
        yield _Lines()
        return
    from rich.console import Console
    from rich.progress import BarColumn, TextColumn
    from rich.progress import Progress as Display

    columns = BarColumn(bar_width=24), TextColumn("{task.description}")
    display = Display(*columns, console=Console(stderr=True), transient=True)
    bar = display.add_task("")
    with ExitStack() as shown:

        def show(now: "Progress") -> None:
            if not display.live.is_started:  # Most commands have no progress to show.
                shown.enter_context(display)
            ended = now.succeeded + now.failed
            display.update(
                bar, completed=ended, total=ended + now.remaining, description=_words(now)
            )

        yield show


class _Lines:
    """The lines come ever further apart, so that a long run leaves a short log."""

    def __init__(self) -> None:
        self._gap = _FIRST_LINE_SECONDS
        self._due = time.monotonic() + self._gap

    def __call__(self, now: "Progress") -> None:
        if time.monotonic() >= self._due and (now.remaining or now.per_second):
            self._gap = min(_LONGEST_GAP_SECONDS, 2 * self._gap)
            self._due = time.monotonic() + self._gap
            log.info("%s", _words(now), extra={"data": {"event": "progress", **now._asdict()}})


def _words(now: "Progress") -> str:
    words = f"{now.succeeded} done, {now.failed} failed, {now.remaining} to go"
    if not now.per_second:
        return words
    return f"{words}, {now.per_second:.1f}/s, {duration(now.remaining / now.per_second)} left"
