"""Finding the id and text columns by their names, and checking each guess against its values."""

import logging
import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from pipeline.contract.schema.walk import Json
from pipeline.errors import UsageError
from pipeline.intake.columns.first_rows import FirstRows
from pipeline.intake.rows import Origin
from pipeline.options.sections import ReadOptions
from pipeline.store.cells import listed, named, normal_name, quoted, unique_names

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
_NO_ID = "none"
_BY_NUMBER = ("--id-field", "--text-field")


class NoTextColumn(UsageError):
    """The text's column is not among the names, which may be no names at all."""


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


def find_columns(
    origin: Origin, names: Sequence[str], rows: Iterable[dict[str, Json]], options: ReadOptions
) -> Origin:
    """The origin with its columns filled in, which is also logged. `rows` are its first few."""
    columns = _Columns(origin.name, names, FirstRows(rows), options)
    texts = columns.texts()
    id = columns.id(texts[0])
    for flag, wanted in options.required_columns:
        columns.asked(wanted, flag)
    likely_id = None if id or options.id_field else columns.likely_id(texts[0])
    if id is None:
        hint = f"; to keep the rows' own, add --id-field {quoted(likely_id)}" if likely_id else ""
        note = "%s: the text is %s. There is no id column, so ids are made from the texts%s."
        log.info(note, origin.name, listed(texts), hint)
    elif texts != (id,):  # A returned sheet holds no documents.
        log.info("%s: the id is %s and the text is %s.", origin.name, quoted(id), listed(texts))
    if len(texts) > 1:
        columns.suggest_context(texts)
    return origin._replace(id_column=id, text_columns=texts, likely_id=likely_id)


def flags_for(rows: Sequence[dict[str, Json]], options: ReadOptions) -> str:
    """The field options with which these rows could be read."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    return _Columns("", names, FirstRows(rows), options).flags()


def text_names(names: Iterable[str]) -> list[str]:
    """Return the names that are likeliest to be a text's column."""
    short = [name for name in names if len(name) <= _MAX_NAME_CHARS]
    ranks = ([name for name in short if rank.fullmatch(normal_name(name))] for rank in _TEXT_NAMES)
    return next(filter(None, ranks), [])


class _Columns:
    """Chooses an input's id and text columns.

    A doubtful guess is refused, never replaced: the ids and texts must not hang on a sample.
    """

    def __init__(
        self, source: str, names: Sequence[str], sample: FirstRows, options: ReadOptions
    ) -> None:
        self._source = source
        self._names = names
        self._sample = sample
        self._options = options
        own = [name for name in unique_names(names) if not sample.is_nested(name)]
        self._offered = list(dict.fromkeys([*own, *sample.filled]))

    def texts(self) -> tuple[str, ...]:
        if self._options.text_field:
            return tuple(self.asked(name, "--text-field") for name in self._options.text_field)
        if not (matches := text_names(self._names)):
            raise NoTextColumn(
                f"{self._source} has no column with a usual name for text: choose among "
                f"{listed(self._offered)} with --text-field, as in {self.flags()}."
            )
        if not (sound := [name for name in matches if not self._why_not_text(name)]):
            raise UsageError(
                f"{self._source} has a column {quoted(matches[0])}, but it holds "
                f"{self._why_not_text(matches[0])}: name the text's column, as in {self.flags()}."
            )
        if len(set(sound)) > 1:
            raise UsageError(
                f"{self._source} has several columns that could be the text ({listed(sound)}): "
                f"choose one, as in {self.flags(sound)}, or repeat that flag to send several."
            )
        if rivals := self._rivals_of_empty(sound[0]):
            raise UsageError(
                f"{self._source} has a column {quoted(sound[0])}, but it is empty in the first "
                f"rows: name the text's column, as in {self.flags(rivals)}."
            )
        return (self.asked(sound[0], "--text-field"),)

    def id(self, text: str) -> str | None:
        wanted = self._options.id_field
        if wanted in (None, "", _NO_ID) and not named(wanted or "id", self._names):
            return None
        id = self.asked(wanted or "id", "--id-field", text)
        if not wanted and (reason := self._why_not_id(id, text)):
            raise UsageError(
                f"{self._source} has a column {quoted(id)}, but {reason}: "
                f"give {self._id_flag(text)}."
            )
        return id

    def likely_id(self, text: str | None) -> str | None:
        def rank(name: str) -> int:
            steps = [normal_name(step) for step in (name, *name.split("."))]
            return 2 if "id" in steps[:2] else any(map(_LIKELY_ID.fullmatch, steps))

        likely = sorted(filter(rank, self._offered), key=rank, reverse=True)
        return next((name for name in likely if self._sample.identifies(name, text)), None)

    def asked(self, wanted: str, flag: str, text: str | None = None) -> str:
        matches = named(wanted, self._names)
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise UsageError(
                f"{self._source} has {len(matches)} columns named {quoted(wanted)}: rename all but "
                f"one, or choose by number, as in {flag} {self._names.index(matches[0]) + 1}."
            )
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self._names) and flag in _BY_NUMBER:
            return unique_names(self._names)[int(wanted) - 1]
        missing = f"{self._source} has no column {quoted(wanted)}"
        columns = f"Its columns are {listed(self._offered)}."
        if flag == "--text-field":
            raise NoTextColumn(f"{missing}: give {self.flags()}, or another. {columns}")
        close = get_close_matches(wanted, self._offered, 1, 0) or [wanted]
        remedy = self._id_flag(text) if flag == "--id-field" else f"{flag} {quoted(close[0])}"
        raise UsageError(f"{missing}: give {remedy}, or another. {columns}")

    def flags(self, among: Sequence[str] = ()) -> str:
        """The likeliest text and, if the guess would then be refused, another id."""
        among = among or self._offered
        prose = [name for name in among if self._sample.is_prose(name)]
        text = self._sample.wordiest(prose or among) or among[0]
        flags = f"--text-field {quoted(text)}"
        ids = [] if self._options.id_field else named("id", self._names)
        is_refused = ids and self._why_not_id(ids[0], text)
        return f"{flags} {self._id_flag(text)}" if is_refused else flags

    def suggest_context(self, texts: Sequence[str]) -> None:
        main = next(iter(text_names(texts)), None) or self._sample.wordiest(texts)
        others = [name for name in texts if name != main]
        if not (main and self._sample.has_gaps(main)):
            others = [name for name in others if not self._sample.is_prose(name)]
        if others:
            log.warning(
                "%s: several text columns make one text, which is paid for even where it is only "
                "%s. To show the model such a value beside the text, give %s instead.",
                self._source,
                listed(others),
                " ".join(f"--context-field {quoted(name)}" for name in others),
            )

    def _why_not_text(self, name: str) -> str | None:
        sample, is_plain = self._sample, normal_name(name) == "text"
        has_rival = any(sample.is_prose(other) for other in sample.filled if other != name)
        if sample.is_nested(name):
            return "objects"
        if sample.is_wordless(name) and (has_rival or not is_plain):
            return "no words"
        if is_plain or not has_rival:
            return None
        if sample.holds_labels(name) or (self._free_texts(name) and sample.holds_choices(name)):
            return "labels"
        return "codes or dates" if self._free_texts(name) and sample.holds_codes(name) else None

    def _rivals_of_empty(self, name: str) -> list[str]:
        """Find the columns that may hold the text instead of an empty one.

        In a long file the words may come later, so a rival there needs a text's name too.
        """
        if named(name, self._sample.filled) or normal_name(name) == "text":
            return []
        rivals = self._free_texts(name)
        is_all_bad = self._sample.is_whole and not self._options.skip_empty
        return rivals if is_all_bad else text_names(rivals)

    def _free_texts(self, besides: str) -> list[str]:
        sample = self._sample
        return [name for name in sample.filled if name != besides and sample.is_free_text(name)]

    def _why_not_id(self, name: str, text: str) -> str | None:
        if self._sample.is_nested(name):
            return "it holds objects"
        return "many texts share each value" if self._sample.groups(name, text) else None

    def _id_flag(self, text: str | None) -> str:
        likely = self.likely_id(text)
        return f"--id-field {quoted(likely) if likely else _NO_ID}"
