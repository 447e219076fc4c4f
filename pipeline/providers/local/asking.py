"""One short question about one field, put to the language model with a few worked examples."""

import json
import math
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

# With no example at all the model answers at random, so it is shown these, about other fields.
_STATEMENTS = (
    ("Is about travel", "The train was cancelled and I missed the wedding.", "yes"),
    ("Whether the writer is angry", "I bought two shirts and both fit well.", "no"),
    ("Mentions food", "今天下了一整天的雨。", "no"),
    ("The writer wants to leave", "Please close my account today.", "yes"),
    ("Whether the writer is pleased", "这家店的面条很好吃。", "yes"),
    ("True for sports news", "The council approved the new bridge.", "no"),
    ("Whether the writer wants information", "请告诉我你们的营业时间。", "yes"),
    ("Mentions a price", "The zip broke on the first day.", "no"),
)
_QUOTATIONS = (
    ("City", "We landed in Lisbon late at night.", "Lisbon"),
    ("Animal", "The museum is closed on Mondays.", _NO_ANSWER),
    ("Vehicle", "自行车的刹车有点松，需要修一下。", "自行车"),
    (
        "Complaints",
        "The room was dirty and the lift was broken.",
        "room was dirty | lift was broken",
    ),
    ("Person", "会议改到下周三了。", _NO_ANSWER),
    ("Problems", "Everything went smoothly, thank you.", _NO_ANSWER),
    ("Dish", "The lamb curry was too salty for me.", "lamb curry"),
)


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
    is_described: bool = True
    """The description is the field's own, and not the job's instructions."""
    _bias: NDArray[np.float64] | None = None

    @property
    def label(self) -> str:
        return self.name.replace("_", " ").capitalize()

    @property
    def statement(self) -> str:
        return self.description if self.is_described else self.label

    async def quote(self, text: str, *, is_optional: bool) -> str | None:
        """Ask for a piece of the text. The grammar allows nothing else."""
        grammar = quotation_grammar(text, _NO_ANSWER if is_optional else None)
        answer = (await self.models.write(self._quoting_prompt(text), grammar)).strip()
        return None if answer == _NO_ANSWER else answer.strip(" .,;。，；") or None

    async def quotes(self, text: str) -> list[str]:
        grammar = quotation_grammar(text, _NO_ANSWER, is_list=True)
        answer = (await self.models.write(self._quoting_prompt(text), grammar)).strip()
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

    async def truth(self, text: str) -> float:
        """The odds that the field's description is true of the text, as their logarithm."""
        cases = [*_STATEMENTS, (self.statement, " ".join(text.split()), "")]
        shown = (f"Statement: {said}\nText: {text}\nTrue: {answer}" for said, text, answer in cases)
        task = "Read each text, and say whether the statement is true of it."
        chances = await self.models.next_tokens("\n\n".join([task, *shown]).rstrip())
        yes, no = (chances.get(word, _LEAST_PROBABILITY) for word in (" yes", " no"))
        return math.log(yes / no)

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

    def _quoting_prompt(self, text: str) -> str:
        if self.lessons:
            return self._prompt(text)
        cases = [*_QUOTATIONS, (self.label, " ".join(text.split()), "")]
        shown = (f"Text: {text}\n{label}: {answer}" for label, text, answer in cases)
        meaning = f" {self.label}: {self.description}" if self.is_described else ""
        return "\n\n".join([f"Copy from each text what is asked for.{meaning}", *shown]).rstrip()

    def _prompt(self, text: str, rule: str = "", *, as_json: bool = False) -> str:
        label = self.label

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
