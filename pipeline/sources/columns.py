"""Finding the id and text columns by their names."""

import logging
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from pipeline.errors import UsageError
from pipeline.options import ReadOptions
from pipeline.sources.rows import Origin

log = logging.getLogger("pipeline")

_ENGLISH = "(text|content|body|review|comment|message|feedback|article)s?"
_CHINESE = "(内容|內容|评论|評論|文本|正文|评价|評價|反馈|反饋|留言|评语|原文)"
# Best first. Two columns that match the same pattern are for the user to choose between.
_TEXT_NAMES = (
    re.compile("text"),
    re.compile(f"{_ENGLISH}( ?(text|content|body))?|{_CHINESE}{{1,2}}"),
    re.compile(f"(?!(is|has|n|num|no|number of|total) ).+ {_ENGLISH}|.+{_CHINESE}"),
    re.compile("description|document|transcript|sentence|tweet|.*描述|.*意见"),
)
_LIKELY_ID = re.compile(
    r"(.* )?(id|uuid|guid|key|no\.?|number|ref)|.*(编号|編號|序号|单号|[^a-z]id)"
)
_MAX_NAME_CHARS = 40
_MAX_LISTED = 20


@lru_cache(maxsize=1024)
def normal_name(name: str) -> str:
    """`ReviewText`, ` review_text` and `REVIEW TEXT` are one name."""
    name = unicodedata.normalize("NFKC", name).replace("\ufeff", "").strip()
    return re.sub(r"[\s_-]+|(?<=[a-z])(?=[A-Z])", " ", name).casefold()


def named(wanted: str, names: Iterable[str]) -> list[str]:
    """The names spelled as `wanted` or, if there is none, those that differ only in style."""
    similar = [name for name in names if normal_name(name) == normal_name(wanted)]
    return [name for name in similar if name == wanted] or similar


def familiarity(names: Sequence[str], options: ReadOptions, *, strict: bool = False) -> int:
    """How much these cells look like a header: a point for an id's name, one for a text's.

    `strict` leaves out the names that could as well be data, such as `Great content`.
    """
    asked = {normal_name(name) for name in (options.id_field, *options.text_field) if name}
    short = [normal_name(name) for name in names if len(name) <= _MAX_NAME_CHARS]
    patterns = _TEXT_NAMES[:2] if strict else _TEXT_NAMES
    has_text = any(pattern.fullmatch(name) for pattern in patterns for name in short)
    has_id = "id" in short or ((has_text or not strict) and any(map(_LIKELY_ID.fullmatch, short)))
    return has_id + has_text + 2 * len(asked.intersection(map(normal_name, names)))


def find_columns(origin: Origin, names: Sequence[str], options: ReadOptions) -> Origin:
    """The origin with its id and text columns filled in."""
    texts = tuple(_asked(origin, names, name, "--text-field") for name in options.text_field)
    texts = texts or (_text_column(origin, names),)
    id_name = options.id_field or ("id" if named("id", names) else None)
    id_column = _asked(origin, names, id_name, "--id-field") if id_name else None
    for flag, wanted in options.named_columns:
        _asked(origin, names, wanted, flag)
    return origin._replace(id_column=id_column, text_columns=texts)


def announce(origin: Origin, names: Sequence[str]) -> None:
    if origin.text_columns == (origin.id_column,):  # A returned sheet holds no documents.
        return
    texts = listed(origin.text_columns)
    if origin.id_column is not None:
        log.info("%s: the id is %r and the text is %s.", origin.name, origin.id_column, texts)
        return
    likely = [name for name in names if _LIKELY_ID.fullmatch(normal_name(name))]
    log.info(
        "%s: the text is %s. There is no id column, so each text's hash is its id%s.",
        origin.name,
        texts,
        f"; to use {likely[0]!r}, add --id-field {likely[0]!r}" if likely else "",
    )


def unique_names(names: Iterable[str]) -> list[str]:
    """Numbers the later of equal names, so that no column hides another."""
    given = list(names)
    unique: dict[str, None] = {}
    for name in given:
        candidate, count = name, 1
        while candidate in unique or (count > 1 and candidate in given):
            count += 1
            candidate = f"{name}_{count}"
        unique[candidate] = None
    return list(unique)


def quoted(name: str) -> str:
    """As a shell takes it. In a column's name, any run of white space is as good as another."""
    return "'{}'".format(re.sub(r"[^\S ]+", " ", name).replace("'", r"'\''"))


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:_MAX_NAME_CHARS]) for name in names[:_MAX_LISTED])
    return shown + ", …" if len(names) > _MAX_LISTED else shown or "none"


def _text_column(origin: Origin, names: Sequence[str]) -> str:
    short = [name for name in names if len(name) <= _MAX_NAME_CHARS]
    for pattern in _TEXT_NAMES:
        if matches := [name for name in short if pattern.fullmatch(normal_name(name))]:
            break
    else:
        headless = " (or, if there is no header, use --input-format lines)"
        raise UsageError(
            f"{origin.name} has no column with a usual name for text: choose among "
            f"{listed(names)} with --text-field"
            f"{headless if len(names) == 1 and origin.unit == 'line' else ''}."
        )
    if len(set(matches)) > 1:
        raise UsageError(
            f"{origin.name} has several columns that could be the text ({listed(matches)}): "
            "choose with --text-field, or repeat it to send several."
        )
    return _asked(origin, names, matches[0], "--text-field")


def _asked(origin: Origin, names: Sequence[str], wanted: str, flag: str) -> str:
    matches = named(wanted, names)
    if not matches:
        raise UsageError(
            f"{origin.name} has no column {wanted!r}: give {flag} one of {listed(names)}."
        )
    if len(matches) > 1:
        raise UsageError(
            f"{origin.name} has {len(matches)} columns named {wanted!r}: "
            f"rename all but one, or choose another with {flag}."
        )
    return matches[0]
