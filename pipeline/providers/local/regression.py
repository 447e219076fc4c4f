"""Logistic regression on the encoder's vectors and on words, for up to some thousand examples."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import log_softmax, softmax

from pipeline.providers.local.segments import words

_PENALTY = 0.05
_WEIGHT_OF_WORDS = 0.8
_MOST_WORD_WEIGHTS = 400_000
"""Each word has a weight for each label. Beyond so many, the rarest words are left out."""
_FOLDS = 5
_WEIGHT_OF_TRUSTED = 3
_LEAST_SKILL = 0.15


class Regression:
    """Labels count from 0. Each weighs the same, however many examples it has.

    `importance` makes some examples count for more than the others of their label.
    """

    def __init__(
        self,
        texts: Sequence[str],
        vectors: NDArray[np.float32],
        labels: Sequence[int],
        importance: Sequence[float] | None = None,
    ) -> None:
        count, width = max(labels) + 1, vectors.shape[1]
        seen = Counter(word for text in texts for word in dict.fromkeys(words(text)))
        known = seen.most_common(_MOST_WORD_WEIGHTS // count)
        self._columns = {word: at for at, (word, _) in enumerate(known)}
        dense, sparse = vectors.astype(np.float64), self._words(texts)
        wanted = np.eye(count)[list(labels)] * np.reshape(importance or 1, (-1, 1))
        wanted *= len(labels) / count / wanted.sum(axis=0).clip(1)

        def loss(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            weights = flat.reshape(-1, count)
            logs = log_softmax(dense @ weights[:width] + sparse @ weights[width:], axis=1)
            errors = np.exp(logs) * wanted.sum(axis=1, keepdims=True) - wanted
            slope = np.vstack([dense.T @ errors, sparse.T @ errors]).ravel()
            return _PENALTY / 2 * flat @ flat - (wanted * logs).sum(), slope + _PENALTY * flat

        start = np.zeros((width + sparse.shape[1]) * count)
        best = minimize(loss, start, jac=True, method="L-BFGS-B")
        self._of_vectors, self._of_words = np.split(best.x.reshape(-1, count), [width])

    def chances(self, texts: Sequence[str], vectors: NDArray[np.float32]) -> NDArray[np.float64]:
        """A row for each text, with the probability of each label."""
        scores = vectors @ self._of_vectors + self._words(texts) @ self._of_words
        return np.asarray(softmax(scores, axis=1))

    def _words(self, texts: Sequence[str]) -> csr_array:
        """A row for each text, with a column for each known word and a last one for the bias."""
        bias = len(self._columns)
        cells = [(row, bias, 1.0) for row in range(len(texts))]
        for row, text in enumerate(texts):
            found = set(words(text))
            columns = sorted(self._columns[word] for word in found if word in self._columns)
            cells += ((row, column, _WEIGHT_OF_WORDS / len(found) ** 0.5) for column in columns)
        rows, places, values = zip(*cells, strict=True)
        return csr_array((values, (rows, places)), shape=(len(texts), bias + 1))


class Suggestion(NamedTuple):
    example: int
    likelier: str
    strength: float
    """From 0 to 1: the likelier label's lead, scaled by how well the labels can be learnt."""


def suggestions(
    texts: Sequence[str],
    vectors: Sequence[Sequence[float]],
    labels: Sequence[str],
    is_trusted: Sequence[bool],
) -> list[Suggestion]:
    """Find, by cross-validation, the examples for which the others suggest another label.

    Trusted examples are never doubted. They teach every fold, and count for more.
    """
    names, given = np.unique(labels, return_inverse=True)
    written, points = np.array(texts, object), np.array(vectors, np.float32)
    importance = np.where(is_trusted, _WEIGHT_OF_TRUSTED, 1)
    # In the order of their labels, the examples of each label are spread over the folds.
    doubted = np.array([at for at in np.argsort(given, stable=True) if not is_trusted[at]], int)
    chances = np.eye(len(names))[given]
    for fold in range(min(_FOLDS, len(doubted))):
        held = doubted[fold::_FOLDS]
        rest = np.setdiff1d(np.arange(len(given)), held)
        taught = Regression(
            list(written[rest]), points[rest], list(given[rest]), list(importance[rest])
        )
        chances[held] = taught.chances(list(written[held]), points[held])

    likeliest = chances.argmax(axis=1)
    recall = np.bincount(given, likeliest == given) / np.bincount(given)
    # This is 0 for guessing, as when the texts say nothing about the labels, and 1 for no miss.
    skill = (recall.sum() - 1) / (len(names) - 1)
    lead = chances.max(axis=1) - chances[np.arange(len(given)), given]
    return [
        Suggestion(int(at), str(names[likeliest[at]]), float(lead[at] * skill))
        for at in (np.flatnonzero(lead) if skill >= _LEAST_SKILL else ())
    ]
