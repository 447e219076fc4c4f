"""What a model is asked. Each question is a document of a small job, and so an ordinary call."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from pipeline.extraction.job.job import CompiledJob, Job, compiled_job
from pipeline.groups.values import Value
from pipeline.store import job_settings
from pipeline.store.engine.dialect import Tx
from pipeline.store.masked import MaskedDocuments
from pipeline.store.question_jobs import matching_job, naming_job

_VALUES_TO_NAME_BY, _VALUES_OF_AN_OPTION = 12, 4

_CONTEXT_CHARS = 120


class ThemeName(BaseModel):
    name: str = Field(min_length=1, max_length=80)


class Match(BaseModel):
    option: int | None = Field(description="The number of the option, or null for none of them")


class Question(NamedTuple):
    about: int
    """The id of the group to name, or of the value to place."""
    values: Sequence[Value]
    """All that it shows."""
    word: Callable[["Samples"], str]
    options: Sequence[Value] = ()
    """A value that stands for each of the numbered options."""
    shows_mentions: bool = False

    @property
    def links(self) -> dict[str, Any]:
        """What is stored beside its text, so that an answer and `forget` can be traced."""
        return {
            "values": [value.id for value in self.values],
            "options": [value.id for value in self.options],
            "documents": [v.sample for v in self.values if v.sample and self.shows_mentions],
        }


def naming(job: str) -> CompiledJob:
    instructions = (
        "The document lists values that form one theme. Name the theme in two to five words, in "
        "the language of most of the values. Say what they have in common, and add nothing."
    )
    return compiled_job(Job(naming_job(job), ThemeName, instructions=instructions))


def matching(job: str) -> CompiledJob:
    instructions = (
        "The document asks a question and numbers the options. Answer with an option's number "
        "only if it is clearly right, and otherwise with null. Languages and spellings may differ."
    )
    return compiled_job(Job(matching_job(job), Match, instructions=instructions))


class Samples:
    """One document for each of some values, which gives the mask and a mention."""

    def __init__(
        self, tx: Tx, job: str, values: Iterable[Value], *, with_mentions: bool = False
    ) -> None:
        is_needed = with_mentions or job_settings.load(tx, job, "mask").mask
        self._shown = MaskedDocuments(tx, job, [value.sample for value in values if is_needed])

    def text(self, value: Value) -> str:
        """Return the value under the job's mask, on one line."""
        return " ".join(self._shown.of_value(value.sample, value.text).split())

    def is_hidden(self, value: Value) -> bool:
        return self.text(value) != " ".join(value.text.split())

    def described(self, name: Value) -> str:
        """Return a name with its type and a mention."""
        type = f" ({name.type})" if name.type else ""
        context = f', as in "{mention}"' if (mention := self._mention(name)) else ""
        return f"{self.text(name)}{type}{context}"

    def _mention(self, value: Value) -> str:
        """The words around its first mention, or else the beginning of its document."""
        if not (value.sample and (text := self._shown.text(value.sample))):
            return ""
        found = re.search(re.escape(value.text), text, re.IGNORECASE)
        start, end = found.span() if found else (0, 0)
        start, end = max(0, start - _CONTEXT_CHARS), min(len(text), end + _CONTEXT_CHARS)
        return " ".join(self._shown.passage(value.sample, start, end).split())


def what_name(group: int, members: Sequence[Value]) -> Question:
    typical = members[: 3 * _VALUES_TO_NAME_BY]
    shown = typical[:: 1 + (len(typical) - 1) // _VALUES_TO_NAME_BY]
    return Question(group, shown, lambda samples: "\n".join(f"- {samples.text(v)}" for v in shown))


def name_in(answer: str) -> str:
    """Take a theme's name from the model's answer.

    Placeholders are left out: each stands for something only within its own document.
    """
    return " ".join(re.sub(r"[\[【][A-Z][A-Z_]*_\d+[\]】]", " ", answer).split())


def which_theme(value: Value, themes: Sequence[Sequence[Value]]) -> Question:
    options = [members[:_VALUES_OF_AN_OPTION] for members in themes]

    def word(samples: Samples) -> str:
        text = f"Value: {samples.text(value)}\n\nWhich of these themes does the value belong to?"
        return _with_options(text, [" | ".join(map(samples.text, option)) for option in options])

    return Question(value.id, [value, *chain(*options)], word, [option[0] for option in options])


def which_entity(value: Value, options: Sequence[Value]) -> Question:
    def word(samples: Samples) -> str:
        text = (
            f"Name: {samples.described(value)}\n\nWhich of these is the very same entity? "
            "A relative, a subsidiary or another of the same kind is not."
        )
        return _with_options(text, [*map(samples.described, options)])

    return Question(value.id, [value, *options], word, options, shows_mentions=True)


def _with_options(text: str, options: list[str]) -> str:
    return "\n".join([text, *(f"{number}. {each}" for number, each in enumerate(options, 1))])
