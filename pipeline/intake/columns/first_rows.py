"""What an input's first rows show about its columns."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from pipeline.contract.schema.walk import Json
from pipeline.intake.columns.dotted_paths import leaves
from pipeline.intake.rows import T, take

# Enough that a bad first row does not decide the columns.
SAMPLE_ROWS = 50
# A table's header counts among its first rows.
_HEADER_ROWS = 3
_SAMPLE_CHARS = 2_000_000
_SEEN_CHARS = 500
# Scripts without spaces have about two characters to a word.
_SPACELESS = "\u0e00-\u0e7f\u3040-\u9fff"
_WORD = re.compile(rf"[{_SPACELESS}]{{1,2}}|[^\W\d_][^\s{_SPACELESS}]*")
_NO_WORDS = re.compile(
    r"(?i)true|false|yes|no|[yn是否]|https?://\S+|\d[\d/.:+ -]+(t[\d.:+z-]+|[ap]m)"
)
# An id, a file's name, a date in words or a rating in stars.
_CODE = re.compile(
    r"(?i)(?=.*\d)[!-~]+|[\d.]+ (out of \d+|stars?)( stars)?|[\d年月日: ]+"
    r"|(\d+\w* )?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*\.? (\d+\w*,? )?\d{4}"
)
_WORDS_IN_PROSE = 2.5
_WORDS_IN_CHOICE = 4
_MOST_CHOICES = 7
_OFFERED_ITEMS = 10


def first_rows(rows: Iterator[T]) -> list[T]:
    return take(rows, SAMPLE_ROWS, _SAMPLE_CHARS, lambda row: len(repr(row)))


def word_count(value: Json) -> int:
    """Count a value's words. A number, a flag, a date, an address or a nested value has none."""
    if not isinstance(value, str) or _NO_WORDS.fullmatch(start := value[:_SEEN_CHARS].strip()):
        return 0
    return len(_WORD.findall(start))


def _paths(row: dict[str, Json]) -> Iterator[tuple[str, Json]]:
    for path, value in leaves(row):
        if isinstance(value, list) and value and isinstance(value[0], dict):
            yield from leaves({f"{path}.{at}": v for at, v in enumerate(value[:_OFFERED_ITEMS])})
        else:
            yield path, value


class FirstRows:
    """The first rows of an input, from which its columns are guessed.

    Its columns are the rows' own and, in nested rows, the paths to their values.
    """

    def __init__(self, rows: Iterable[dict[str, Json]]) -> None:
        self._rows = [dict(_paths(row)) for row in rows]
        self._values: dict[str, list[str]] = defaultdict(list)
        self._words: dict[str, list[int]] = {}
        for row in self._rows:
            for name, value in row.items():
                if value is not None and str(value).strip():
                    self._values[name].append(str(value))
                    self._words.setdefault(name, []).append(word_count(value))

    @property
    def filled(self) -> list[str]:
        return list(self._words)

    @property
    def word_count(self) -> int:
        return sum(map(sum, self._words.values()))

    def wordiest(self, names: Iterable[str]) -> str | None:
        """Find the column with the most words.

        A repeated value counts once, so a product's long name cannot outweigh its reviews.
        """
        scores = {
            name: sum(dict(zip(self._values[name], self._words[name], strict=True)).values())
            for name in names
            if any(self._words.get(name, ()))
        }
        return max(scores, key=scores.__getitem__, default=None)

    def is_prose(self, name: str) -> bool:
        counts = self._words.get(name, [0])
        return sum(counts) >= _WORDS_IN_PROSE * len(counts)

    def is_free_text(self, name: str) -> bool:
        """Prose that differs from row to row, as a product's name does not."""
        values = self._values.get(name, ())
        return self.is_prose(name) and len(set(values)) * 2 > max(len(values), 2)

    def is_nested(self, name: str) -> bool:
        return name not in self._words and any(each.startswith(f"{name}.") for each in self._words)

    def is_wordless(self, name: str) -> bool:
        """A stray number in a column that is mostly empty proves nothing."""
        counts = self._words.get(name, ())
        return len(counts) > 1 and len(counts) * 2 >= len(self._rows) and not any(counts)

    def holds_labels(self, name: str) -> bool:
        """Single words that repeat, such as `positive` and `negative`."""
        values = self._values.get(name, ())
        return (
            len(values) * 2 >= len(self._rows)
            and len(set(values)) < min(len(values), _MOST_CHOICES + 1)
            and max(self._words[name]) <= 1
        )

    def holds_choices(self, name: str) -> bool:
        """A few short phrases over and over, such as `Very satisfied`."""
        values = self._values.get(name, ())
        distinct = len(set(values))
        return (
            0 < distinct <= min(len(values) / 2, _MOST_CHOICES)
            and max(self._words[name]) <= _WORDS_IN_CHOICE
        )

    def holds_codes(self, name: str) -> bool:
        values = [value[:_SEEN_CHARS].strip() for value in self._values.get(name, ())]
        return len(values) > 1 and all(map(_CODE.fullmatch, values))

    @property
    def is_whole(self) -> bool:
        return len(self._rows) < SAMPLE_ROWS - _HEADER_ROWS

    def has_gaps(self, name: str) -> bool:
        return len(self._values.get(name, ())) < len(self._rows)

    def identifies(self, name: str, text: str | None) -> bool:
        ids, pairs = self._ids(name, text)
        return not self.has_gaps(name) and not self.is_prose(name) and ids == pairs

    def groups(self, name: str, text: str | None) -> bool:
        """Whether a column groups rows and so is no id.

        Most of its values stand beside several texts, as a product's id does.
        """
        ids, pairs = self._ids(name, text)
        return pairs >= 5 and ids * 2 < pairs

    def _ids(self, name: str, text: str | None) -> tuple[int, int]:
        rows = [row for row in self._rows if row.get(name) not in (None, "")]
        pairs = {(str(row[name]), str(row.get(text or ""))[:_SEEN_CHARS]) for row in rows}
        return len({id for id, _ in pairs}), len(pairs)
