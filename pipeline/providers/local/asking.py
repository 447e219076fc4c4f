"""One short question about one field, put to the language model with a few worked examples."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.contract.schema.walk import Json, Schema
from pipeline.extraction.prompts import compact
from pipeline.providers.local.grammar import RanOn, grammar_for, quotation_grammar, ran_on
from pipeline.providers.local.segments import is_chinese
from pipeline.providers.local.small_models import SmallModels

_MOST_SHOWN = 12
_NO_ANSWER = "none"
_LEAST_PROBABILITY = 1e-6


class Lesson(NamedTuple):
    """An example's text, and the value that it gives one field."""

    text: str
    value: Json


@dataclass
class FieldQuestion:
    models: SmallModels
    name: str
    description: str
    lessons: Sequence[Lesson]
    _bias: NDArray[np.float64] | None = None

    async def quote(self, text: str, *, is_optional: bool) -> str | None:
        """Ask for a piece of the text. The grammar allows nothing else."""
        grammar = quotation_grammar(text, _NO_ANSWER if is_optional else None)
        answer = (await self.models.write(self._prompt(text), grammar)).strip()
        return None if answer == _NO_ANSWER else answer.strip(" .,;。，；") or None

    async def quotes(self, text: str) -> list[str]:
        grammar = quotation_grammar(text, _NO_ANSWER, is_list=True)
        answer = (await self.models.write(self._prompt(text), grammar)).strip()
        pieces = (piece.strip() for piece in answer.split(" | "))
        return [] if answer == _NO_ANSWER else list(dict.fromkeys(filter(None, pieces)))

    async def value(self, text: str, schema: Schema) -> Json:
        """Ask for any JSON value. `schema` is of an object with this field, so a number ends."""
        prompt = self._prompt(text, as_json=True)
        value = json.loads(await self.models.write(prompt, grammar_for(schema, text)))
        if ran_on(value, schema, text):
            raise RanOn
        return value[self.name]

    async def chances(self, text: str, options: Sequence[Json]) -> NDArray[np.float64]:
        """Each option's probability, less the model's leaning when there is no text to read."""
        if self._bias is None:
            self._bias = await self.raw_chances("N/A", options)
        # Dividing by all of the leaning would overcorrect for an option that suits an empty text.
        chances = await self.raw_chances(text, options) / np.sqrt(self._bias)
        return np.asarray(chances / chances.sum())

    async def raw_chances(self, text: str, options: Sequence[Json]) -> NDArray[np.float64]:
        """Each option's probability, by the token that the model would begin its answer with."""
        labels = [f" {_spelled(option)}".lower() for option in options]
        prompt = self._prompt(text, f" Answer with one of:{','.join(labels)}.")
        chances = np.full(len(options), _LEAST_PROBABILITY)
        for token, chance in (await self.models.next_tokens(prompt)).items():
            if token.strip():
                chances += [chance * label.startswith(token.lower()) for label in labels]
        if (chances == chances.max()).sum() > 1:  # The first token does not tell them apart.
            grammar = f"%llguidance {{}}\nstart: {' | '.join(map(compact, labels))}"
            chances[labels.index(await self.models.write(prompt, grammar))] += 1
        return np.asarray(chances / chances.sum())

    def _prompt(self, text: str, rule: str = "", *, as_json: bool = False) -> str:
        label = self.name.replace("_", " ").capitalize()

        def answer(value: Json) -> str:
            return compact({self.name: value}) if as_json else f" {_spelled(value)}"

        shown = (
            f"Text: {' '.join(lesson.text.split())}\n{label}:{answer(lesson.value)}"
            for lesson in self._shown(is_chinese(text))
        )
        question = f"Give the {label.lower()} of each text. {self.description}".strip() + rule
        return "\n\n".join([question, *shown, f"Text: {' '.join(text.split())}\n{label}:"])

    def _shown(self, in_chinese: bool) -> list[Lesson]:
        """A few lessons in the text's language, whose kinds of answer take turns."""
        alike = [lesson for lesson in self.lessons if is_chinese(lesson.text) == in_chinese]
        kinds: dict[str, list[Lesson]] = {}
        for lesson in alike or self.lessons:
            kinds.setdefault(compact(lesson.value), []).append(lesson)
        if len(kinds) > _MOST_SHOWN:  # The answers are open, so take them from all over.
            return list(alike or self.lessons)[:: -(-len(alike or self.lessons) // _MOST_SHOWN)]
        return list(filter(None, chain(*zip_longest(*kinds.values()))))[:_MOST_SHOWN]


def _spelled(value: Json) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or value == []:
        return _NO_ANSWER
    return " | ".join(value) if isinstance(value, list) else str(value)
