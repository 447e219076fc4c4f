"""A job's examples: reading them from a file, and knowing their texts again."""

import glob
import inspect
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from pipeline.contract.parsing.strict import loads_strict
from pipeline.contract.schema.walk import Json
from pipeline.errors import ParseError, UsageError
from pipeline.extraction.grounding.mentions import fold
from pipeline.extraction.masking.mask import KINDS
from pipeline.paths import user_path

PLACEHOLDER = re.compile(r"\[([A-Z][A-Z_]*)_[0-9]+\]")
_LONGEST_MASKED_VALUE = 80
_CALLERS_OF_JOB = ("pipeline.extraction.job.", "dataclasses", "typing")


class FiledExample(NamedTuple):
    text: str
    record: Json
    line: int


def beside_job_file(given: str | Path) -> Path:
    """Resolve a path against the Python file that is making a job. A notebook has none."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith(_CALLERS_OF_JOB):
        frame = frame.f_back
    file = frame.f_globals.get("__file__", "") if frame else ""
    return (Path(file).parent / user_path(given)).absolute()


def read_examples(path: Path, job: str) -> list[FiledExample]:
    """Read JSON Lines, each with a `text` and its `record`."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise UsageError(
            f"Cannot read {path}, the examples_file of the job {job} ({error.strerror}): check its "
            f"path, or write it with `pipeline export {job} --examples 20 -o {path}`."
        ) from None
    except UnicodeError:
        raise UsageError(f"The examples_file {path} must be JSON Lines in UTF-8.") from None

    def example(number: int, line: str) -> FiledExample:
        remedy = 'write each example on one line, as {"text": "…", "record": {…}}'
        try:
            found = loads_strict(line)
        except ParseError as error:
            raise UsageError(f"{path} line {number} is not JSON ({error}): {remedy}.") from None
        match found:
            case {"text": str(text), "record": record}:
                return FiledExample(text, record, number)
        raise UsageError(f"{path} line {number} lacks a text or a record: {remedy}.")

    return [example(number, line) for number, line in enumerate(lines, 1) if line.strip()]


class ExampleTexts:
    """Says whether a text is an example's, whatever its case and spacing, or is what one masks."""

    def __init__(self, texts: Iterable[str]) -> None:
        texts = set(texts)
        self._exact = set(map(fold, texts))
        self._masked = [
            (_pattern(text), len(text) + _LONGEST_MASKED_VALUE * len(PLACEHOLDER.findall(text)))
            for text in texts
            # Placeholders alone would match every text.
            if PLACEHOLDER.search(text) and re.search(r"\w", PLACEHOLDER.sub("", text))
        ]

    def __contains__(self, text: object) -> bool:
        folded = fold(str(text))
        return folded in self._exact or any(
            len(folded) <= longest and fnmatchcase(folded, pattern)
            for pattern, longest in self._masked
        )


def _pattern(masked: str) -> str:
    """Make a glob. An identifier has a digit, an @ or an [at], and a column's value is anything."""
    parts = PLACEHOLDER.split(masked)
    parts[::2] = (glob.escape(fold(words)) for words in parts[::2])
    parts[1::2] = ("*[0-9@([]*" if label.lower() in KINDS else "?*" for label in parts[1::2])
    return "".join(parts)
