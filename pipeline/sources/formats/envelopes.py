"""Finding the rows inside an API's reply, such as {"count": 2, "data": [{…}, {…}]}."""

import logging
from collections.abc import Iterator

from pipeline.contract.schema.walk import Json
from pipeline.errors import UsageError
from pipeline.options import ReadOptions
from pipeline.sources.columns import flags_for, has_text_name
from pipeline.sources.names import listed, named, quoted
from pipeline.sources.paths import leaves, values_at
from pipeline.sources.rows import Unreadable
from pipeline.sources.samples import SAMPLE_ROWS, Sample

log = logging.getLogger("pipeline")


def rows_path(first: list[Json], name: str, options: ReadOptions) -> str | None:
    """Where the rows are, going by a file's first two values. None if those are rows themselves."""
    if not first or not isinstance(value := first[0], dict):
        return options.rows
    lists = {
        path: [row for row in rows[:SAMPLE_ROWS] if isinstance(row, dict) and row]
        for path, rows in leaves(value)
        if isinstance(rows, list) and rows and isinstance(rows[0], dict) and rows[0]
    }
    if options.rows:
        if any(isinstance(found, list | dict) for found in values_at(first, options.rows)):
            return options.rows
        raise _refusal(f"{name} has no rows at {quoted(options.rows)}", lists, options)
    texts = options.text_field or ["text"]
    if not lists or any([*values_at(value, text)] for text in texts):
        return None
    has_id = named(options.id_field or "id", value)
    if len(first) == 1 and not has_id and len(keys := [key for key in lists if key in value]) == 1:
        log.info("%s: the rows are those under %s.", name, quoted(keys[0]))
        return keys[0]
    own = [key for key in value if not isinstance(value[key], dict | list)]
    if first[1:] or has_text_name(own):
        return None
    raise _refusal(f"{name} keeps its rows inside an object", lists, options)


def rows_at(value: Json, path: str) -> Iterator[Json]:
    """A feed with one entry may give it without the list around it."""
    for found in [value] if isinstance(value, Unreadable) else values_at(value, path):
        if found is not None:
            yield from found if isinstance(found, list) else [found]


def _refusal(cause: str, lists: dict[str, list[Json]], options: ReadOptions) -> UsageError:
    if not lists:
        return UsageError(f"{cause}: remove --rows.")
    path = max(lists, key=lambda path: Sample(lists[path]).word_count)
    others = f" It has lists at {listed(list(lists))}." if len(lists) > 1 else ""
    flags = f"--rows {quoted(path)} {flags_for(lists[path], options)}"
    return UsageError(f"{cause}: give {flags}.{others}")
