"""The texts to be sent, however many, as a sample that is small enough to plan call by call."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from random import Random
from typing import NamedTuple

from pipeline.extraction.attempts import Attempt
from pipeline.extraction.tokens import estimate_tokens

_CLASSES_TO_DOUBLE = 3
_MOST_OF_A_CLASS = 200
_FEWEST_OF_A_CLASS = 3
_TOKENS_OF_A_CLASS = 200_000


class Text(NamedTuple):
    text: str
    context: Mapping[str, str] | None = None


class Past(NamedTuple):
    """Texts that the job has sent, each with the calls that were answered."""

    documents: Sequence[tuple[Text, Sequence[Attempt]]] = ()
    is_same_request: bool = True
    """They went to the same model with the same prompt."""
    sets_price: bool = False
    """What they cost counts for more than the price list."""


class Texts:
    """Each class of length is sampled by itself, so that a few long texts are never missed."""

    def __init__(self) -> None:
        self.companies: Counter[str | int] = Counter()
        """How many texts have each value of `--pack-by`."""
        self._counts: Counter[int] = Counter()
        self._samples: dict[int, list[Text]] = {}
        self._random = Random(0)

    def __len__(self) -> int:
        return self._counts.total()

    def add(self, text: str, context: Mapping[str, str] | None = None) -> None:
        tokens = estimate_tokens(text) + (estimate_tokens(str(context)) if context else 0)
        size = int(_CLASSES_TO_DOUBLE * math.log2(tokens))
        sample = self._samples.setdefault(size, [])
        self._counts[size] = count = self._counts[size] + 1
        if count <= _FEWEST_OF_A_CLASS or count <= _room(size):
            sample.append(Text(text, context))
        elif (place := int(self._random.random() * count)) < len(sample):
            sample[place] = Text(text, context)

    def note_company(self, value: str | None) -> None:
        """Of the text that was last added. With no value, it is a company of its own."""
        self.companies[len(self.companies) if value is None else value] += 1

    def weighted(self) -> Iterator[tuple[Text, float]]:
        """Each sampled text, with the number of texts that it stands for."""
        for size, sample in self._samples.items():
            for text in sample:
                yield text, self._counts[size] / len(sample)


def _room(size: int) -> float:
    return min(_MOST_OF_A_CLASS, _TOKENS_OF_A_CLASS / math.exp2(size / _CLASSES_TO_DOUBLE))
