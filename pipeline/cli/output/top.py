"""A field's largest groups, as a terminal shows them."""

from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING

from rich.console import Group

from pipeline.cli.output.tables import plain, print_view, table
from pipeline.display import clipped, counted, percent

if TYPE_CHECKING:
    from pipeline.groups.top import Top, TopGroup

_MOST_PARTS = 4


def print_top(top: "Top") -> None:
    has_past = any(group.previous is not None for group in top.groups)
    columns: dict[str, Callable[[TopGroup], str]] = {
        "Group" if top.is_grouped else "Value": lambda group: clipped(group.name, 40),
        "Documents": lambda group: f"{group.documents:,}",
        "Share": lambda group: percent(group.share),
        **({"Change": _change} if has_past else {}),
        **({f"By {top.split_by}": _parts} if top.split_by else {}),
        "Quote": lambda group: clipped(group.quote, 70),
    }
    rows = [[cell(group) for cell in columns.values()] for group in top.groups]
    heading = f"{top.job} {top.field}: {counted(top.documents, 'document')}{_days(top)}"
    body = table(rows, list(columns)) if rows else plain("None has a value in a group.")
    print_view(Group(plain(heading, "bold"), body, *(plain(note) for note in _notes(top))))


def _days(top: "Top") -> str:
    last = top.until and top.until - timedelta(days=1)
    if top.since and top.since == last:
        return f" on {last}"
    return f" from {top.since}" * bool(top.since) + f" to {last}" * bool(last)


def _change(group: "TopGroup") -> str:
    return f"{group.change:+,} (was {group.previous:,})" + " rising" * group.rising


def _parts(group: "TopGroup") -> str:
    parts = [f"{clipped(part, 20) or 'none'} {count:,}" for part, count in group.by.items()]
    return ", ".join(parts[:_MOST_PARTS]) + ", …" * (len(parts) > _MOST_PARTS)


def _notes(top: "Top") -> list[str]:
    more, has_days = top.all_groups - len(top.groups), top.since or top.until
    like_days = "day" if top.compared_days == 1 else f"{top.compared_days} days"
    notes = {
        f"Not counted: {top.failed:,} failed and {top.waiting:,} are waiting.": (
            top.failed or top.waiting
        ),
        f"The period is unfinished, so it is compared with the first {like_days} of the last.": (
            top.compared_days
        ),
        f"Left out for a date in the future: {counted(top.future, 'document')}.": top.future,
        f"{more:,} more are smaller: --limit shows them.": more,
        f"In {counted(top.ungrouped, 'document')}, a value has no group yet.": top.ungrouped,
        f"`pipeline group {top.job} {top.field}` joins values that mean the same.": (
            not top.is_grouped and top.all_groups > 10
        ),
        f"Left out for want of a date: {counted(top.undated, 'document')}.": top.undated,
        "Counted on the day on which they were enqueued, for want of a date: "
        f"{counted(top.dated_by_enqueueing, 'document')}.": top.dated_by_enqueueing,
        "The days are those of enqueueing: --date-field gives documents their own.": (
            has_days and top.dated_by == "enqueued"
        ),
    }
    return [note for note, applies in notes.items() if applies]
