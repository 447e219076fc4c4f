"""Finding the rows inside an API's reply, such as {"count": 2, "data": [{…}, {…}]}."""

import logging
from collections.abc import Iterator

from pipeline.contract.schema.walk import Json
from pipeline.errors import UsageError
from pipeline.options import ReadOptions
from pipeline.sources.columns.detection import flags_for, text_names
from pipeline.sources.columns.dotted_paths import leaves, values_at
from pipeline.sources.columns.first_rows import SAMPLE_ROWS, FirstRows, word_count
from pipeline.sources.columns.names import listed, named, quoted
from pipeline.sources.rows import Unreadable

log = logging.getLogger("pipeline")

_WORDS_IN_STATUS = 2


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
    if not options.text_field and not first[1:] and _is_keyed(value):
        raise UsageError(
            f"{name} keeps its rows under keys: save them as an array, which in pandas is "
            'to_json(orient="records").'
        )
    texts = options.text_field or ["text"]
    if not lists or any([*values_at(value, text)] for text in texts):
        return None
    has_id = named(options.id_field or "id", value)
    if len(first) == 1 and not has_id and len(keys := [key for key in lists if key in value]) == 1:
        log.info("%s: the rows are those under %s.", name, quoted(keys[0]))
        return keys[0]
    if _are_rows(first, lists, bool(has_id)):
        return None
    raise _refusal(f"{name} keeps its rows inside an object", lists, options)


def _is_keyed(value: dict[str, Json]) -> bool:
    """Objects of one shape, such as rows under their ids or columns of numbered cells."""
    shapes = {tuple(each) if isinstance(each, dict) else () for each in value.values()}
    if len(shapes) != 1 or len(value) < 2 or not (keys := shapes.pop()):
        return False
    return all(map(str.isdecimal, keys)) or (bool(text_names(keys)) and not text_names(value))


def _are_rows(first: list[Json], lists: dict[str, list[Json]], has_id: bool) -> bool:
    """A wrapper may have a text's name too, for a status such as `ok` or a feed's description."""
    own = text_names(key for key, value in first[0].items() if not isinstance(value, dict | list))
    if not own:
        return len(first) > 1
    samples = map(FirstRows, lists.values())
    if not any(sample.is_prose(name) for sample in samples for name in sample.filled):
        return True
    said = first[0][own[0]]
    is_status = word_count(said) <= _WORDS_IN_STATUS
    if first[1:]:
        is_repeated = isinstance(first[1], dict) and first[1].get(own[0]) == said
        return has_id or not (is_status and is_repeated)
    return not is_status and (has_id or own != ["description"])


def rows_at(value: Json, path: str) -> Iterator[Json]:
    """A feed with one entry may give it without the list around it."""
    for found in [value] if isinstance(value, Unreadable) else values_at(value, path):
        if found is not None:
            yield from found if isinstance(found, list) else [found]


def _refusal(cause: str, lists: dict[str, list[Json]], options: ReadOptions) -> UsageError:
    if not lists:
        return UsageError(f"{cause}: remove --rows.")
    path = max(lists, key=lambda path: FirstRows(lists[path]).word_count)
    others = f" It has lists at {listed(list(lists))}." if len(lists) > 1 else ""
    flags = f"--rows {quoted(path)} {flags_for(lists[path], options)}"
    return UsageError(f"{cause}: give {flags}.{others}")
