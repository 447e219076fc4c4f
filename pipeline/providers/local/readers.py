"""Ways to read one field's value from a text. Each learns what it can from the field's lessons."""

import re
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from itertools import compress, groupby
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from pipeline.concurrency import in_daemon_thread
from pipeline.contract.schema.walk import Json
from pipeline.extraction.prompts import compact
from pipeline.providers.local.asking import FieldQuestion, Lesson
from pipeline.providers.local.regression import Regression
from pipeline.providers.local.segments import clauses, is_chinese, sentences, words
from pipeline.providers.local.small_models import SmallModels

Read: TypeAlias = Callable[[str], Awaitable[Json]]
Weigh: TypeAlias = Callable[[str], Awaitable[NDArray[np.float64]]]
Judge: TypeAlias = Callable[[Sequence[str]], Awaitable[NDArray[np.float64]]]
"""Gives each text a probability for each label."""

_LEAST_FOR_AN_OPTION = 3
_LEAST_QUOTES = 10
_LONGEST_READ_WHOLE = 250
_SURE, _PLAUSIBLE = 0.8, 0.25
_ALARMS = ("true", '"high"', '"urgent"', '"critical"')
"""Options that one sentence can settle, however calm the others are."""
_BENEFIT_OF_DOUBT, _SHARPNESS = 0.1, 20
_UNRELATED = 0.24
"""Below this cosine, a sentence counts against a statement, since the model leans towards yes."""
_LEAD_BONUS = 0.15
_ONE_WORD_PATTERN = re.compile(r"\^((?:\\[^sSDW]|[^\\.^$ ])+)\$")


async def choice(question: FieldQuestion, options: list[Json], *, is_optional: bool) -> Read:
    """Choose by a classifier if every option has enough examples, and else by their meanings."""
    keys = list(map(compact, options))
    lessons = [lesson for lesson in question.lessons if compact(lesson.value) in keys]
    labels = [keys.index(compact(lesson.value)) for lesson in lessons]
    fewest = min(map(labels.count, range(len(options))))
    if not fewest and keys == ["false", "true"]:
        weigh = await _by_statement(question)
    elif fewest < _LEAST_FOR_AN_OPTION:
        weigh = await _by_meaning(question, options, lessons, labels)
    else:
        weigh = await _by_classifier(question, options, lessons, labels)

    async def read(text: str) -> Json:
        chances = await weigh(text)
        return None if is_optional and chances.max() < 0.5 else options[chances.argmax()]

    return read


async def choices(question: FieldQuestion, options: list[Json]) -> Read:
    """Decide of each option by itself whether it belongs in the list."""
    reads = []
    for option in options:
        lessons = [Lesson(text, option in (values or ())) for text, values in question.lessons]
        about = f"Is about {option}".replace("_", " ")
        own = FieldQuestion(question.models, str(option), about, lessons)
        reads.append(await choice(own, [False, True], is_optional=False))

    async def read(text: str) -> list[Json]:
        return list(compress(options, [await read_one(text) for read_one in reads]))

    return read


async def _by_statement(question: FieldQuestion) -> Weigh:
    """Weigh a boolean by the language model, and by the sentence nearest to what the field says."""
    encode = question.models.encode
    meaning = (await encode([question.statement, question.label.lower()])).mean(axis=0)

    async def weigh(text: str) -> NDArray[np.float64]:
        nearness = (await encode(sentences(text) or [text]) @ meaning).max() - _UNRELATED
        return np.asarray(softmax([0, await question.truth(text) + _SHARPNESS / 2 * nearness]))

    return weigh


async def _by_meaning(
    question: FieldQuestion, options: list[Json], lessons: list[Lesson], labels: list[int]
) -> Weigh:
    """Weigh options by the language model, and by how near the text is to their names and examples.

    The language model knows a mood when it sees one, but among topics it does no better than
    chance, and is sure of itself. So it cannot overrule the encoder by much.
    """
    encode, anchors = question.models.encode, []
    if all(isinstance(option, str) for option in options):
        names = [f"{question.name}: {option}".replace("_", " ") for option in options]
        anchors.append(await encode(names))
    if len(set(labels)) == len(options):
        vectors = await question.models.encode_examples([lesson.text for lesson in lessons])
        own = np.array(labels)
        anchors.append(np.array([vectors[own == at].mean(axis=0) for at in range(len(options))]))

    async def weigh(text: str) -> NDArray[np.float64]:
        chances = await question.chances(text, options)
        if not anchors:
            return chances
        parts = sentences(text) if len(text) > _LONGEST_READ_WHOLE else []
        nearness = np.mean(anchors, axis=0) @ (await encode(parts or [text])).mean(axis=0)
        return np.asarray(softmax(np.log(chances + _BENEFIT_OF_DOUBT) + _SHARPNESS * nearness))

    return weigh


async def _by_classifier(
    question: FieldQuestion, options: list[Json], lessons: list[Lesson], labels: list[int]
) -> Weigh:
    judge = await _taught(question.models, [lesson.text for lesson in lessons], labels)
    alarms = [at for at, option in enumerate(options) if compact(option) in _ALARMS]

    async def weigh(text: str) -> NDArray[np.float64]:
        parts = await judge(sentences(text) or [text])
        for at in alarms:
            if parts[:, at].max() >= _SURE:
                return np.asarray(parts[parts[:, at].argmax()])
        if len(text) > _LONGEST_READ_WHOLE:
            return np.asarray(parts.mean(axis=0))
        chances = (parts if len(parts) == 1 else await judge([text]))[0]
        # The language model is a useful second opinion, except on what is urgent.
        if chances.max() < _SURE and not alarms:
            chances = chances * np.sqrt(await question.raw_chances(text, options))
        return np.asarray(chances / chances.sum())

    return weigh


async def quote(question: FieldQuestion, *, is_optional: bool) -> Read:
    """Nominate pieces of the text, and take the one that is most like the examples' values.

    The language model hardly reads Chinese, so there the tagger's nouns are the nominees.
    """
    models, lessons = question.models, question.lessons
    values = [lesson.value for lesson in lessons if lesson.value]
    if len(values) < _LEAST_QUOTES:
        return lambda text: question.quote(text, is_optional=is_optional)
    others, are_nouns = [], []
    for text, value in lessons:
        pieces = await _nouns(models, text) if is_chinese(text) else words(text)
        others += [piece for piece in pieces if not (value and _overlap(piece, value.lower()))]
        if value and is_chinese(text):
            are_nouns.append(any(_overlap(piece, value) for piece in pieces))
    by_nouns = sum(are_nouns) > len(are_nouns) * 2 / 3
    others = [piece for piece in dict.fromkeys(others) if piece not in values]
    judge = await _taught(models, values + others, [1] * len(values) + [0] * len(others))

    async def read(text: str) -> str | None:
        nominees = await _nouns(models, text) if by_nouns and is_chinese(text) else []
        if not (nominees or (by_nouns and is_chinese(text) and is_optional)):
            nominees = list(filter(None, [await question.quote(text, is_optional=False)]))
        if not nominees:
            return None
        chances = (await judge(nominees))[:, 1]
        # The examples' other pieces are single words, so a phrase is also judged by its words.
        by_word = (await judge(nominees[chances.argmax()].split()))[:, 1]
        if is_optional and min(chances.max(), by_word.max()) < _PLAUSIBLE:
            return None
        # A text names its subject before that subject's parts.
        return next(compress(nominees, chances >= min(chances.max(), _SURE)))

    return read


async def quotes(question: FieldQuestion) -> Read:
    """Keep the clauses that are like those which the examples quote, if they quote clauses."""
    texts, labels, covered = [], [], 0
    for text, values in question.lessons:
        for clause in clauses(text):
            quoted = [value for value in values or () if _overlap(clause, value)]
            texts.append(clause)
            labels.append(int(bool(quoted)))
            covered += 2 * sum(map(len, quoted)) > len(clause)
    if min(sum(labels), labels.count(0)) < _LEAST_QUOTES or covered < sum(labels) * 2 / 3:
        return question.quotes
    judge = await _taught(question.models, texts, labels)

    async def read(text: str) -> list[str]:
        found = list(dict.fromkeys(clauses(text)))
        chances = (await judge(found))[:, 1].tolist() if found else []
        return [clause for clause, chance in zip(found, chances, strict=True) if chance > 0.5]

    return read


def code(question: FieldQuestion, pattern: str, *, is_optional: bool) -> Read | None:
    """Choose among the pieces of the text that fit a pattern, such as that of an order's number.

    Returns None if the pattern is not of one whole word, or misses a value of the examples.
    """
    if not (whole := _ONE_WORD_PATTERN.fullmatch(pattern)):
        return None
    try:
        pieces = re.compile(rf"(?<![A-Za-z0-9])(?:{whole[1]})(?![A-Za-z0-9])")
    except re.error:  # JSON Schema has patterns that Python lacks.
        return None

    def nominees(text: str) -> list[Json]:
        return list(dict.fromkeys(found[0] for found in pieces.finditer(text) if found[0]))

    lessons = [(nominees(text), value) for text, value in question.lessons]
    if any(value and value not in found for found, value in lessons):
        return None
    matched = [value for found, value in lessons if found]
    may_decline = is_optional and not (matched and all(matched))

    async def read(text: str) -> Json:
        options = nominees(text) + [None] * may_decline
        if len(options) > 1:
            return options[(await question.raw_chances(text, options)).argmax()]
        return options[0] if options else None

    return read


def gist(models: SmallModels) -> Read:
    """Take the sentence that is nearest to all the others. The first has a head start."""

    async def read(text: str) -> str:
        if len(found := sentences(text) or [text]) == 1:
            return found[0]
        vectors = await models.encode(found)
        closeness = vectors @ vectors.mean(axis=0)
        closeness[0] += _LEAD_BONUS
        return found[int(closeness.argmax())]

    return read


def is_gist(lessons: Sequence[Lesson]) -> bool:
    """Whether the values are sentences that mostly repeat their texts' words."""
    values = [(text, value) for text, value in lessons if value]
    shared = Counter(word in words(text) for text, value in values for word in words(value))
    return shared[True] > shared[False] and all(re.search("[.。]$", v) for _, v in values)


async def _taught(models: SmallModels, texts: list[str], labels: list[int]) -> Judge:
    vectors = await models.encode_examples(texts)
    regression = await in_daemon_thread(lambda: Regression(texts, vectors, labels))

    async def judge(asked: Sequence[str]) -> NDArray[np.float64]:
        return regression.chances(asked, await models.encode(asked))

    return judge


async def _nouns(models: SmallModels, text: str) -> list[str]:
    runs = groupby(await models.tag(text), key=lambda word: word.kind == "noun")
    nouns = ("".join(word.text for word in run) for is_noun, run in runs if is_noun)
    return [noun for noun in nouns if noun in text]


def _overlap(one: str, other: str) -> bool:
    return one in other or other in one
