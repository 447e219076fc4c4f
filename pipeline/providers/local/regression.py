"""Logistic regression on the encoder's vectors and on words, for a few hundred examples."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from pipeline.providers.local.segments import words

_PENALTY = 0.05
_WEIGHT_OF_WORDS = 0.8


class Regression:
    """Labels count from 0. Each weighs the same, however many examples it has."""

    def __init__(
        self, texts: Sequence[str], vectors: NDArray[np.float32], labels: Sequence[int]
    ) -> None:
        known = dict.fromkeys(word for text in texts for word in words(text))
        self._columns = {word: at for at, word in enumerate(known)}
        # The weights lie in the span of the examples, whose basis is far smaller than the words.
        left, scales, basis = np.linalg.svd(self._features(texts, vectors), full_matrices=False)
        points, wanted = left * scales, np.eye(max(labels) + 1)[list(labels)]
        wanted *= wanted.sum() / wanted.shape[1] / wanted.sum(axis=0)

        def loss(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            logs = log_softmax(points @ flat.reshape(len(scales), -1), axis=1)
            slope = points.T @ (np.exp(logs) * wanted.sum(axis=1, keepdims=True) - wanted)
            return _PENALTY / 2 * flat @ flat - (
                wanted * logs
            ).sum(), slope.ravel() + _PENALTY * flat

        best = minimize(loss, np.zeros(len(scales) * wanted.shape[1]), jac=True, method="L-BFGS-B")
        self._weights = basis.T @ best.x.reshape(len(scales), -1)

    def chances(self, texts: Sequence[str], vectors: NDArray[np.float32]) -> NDArray[np.float64]:
        """A row for each text, with the probability of each label."""
        return np.asarray(softmax(self._features(texts, vectors) @ self._weights, axis=1))

    def _features(self, texts: Sequence[str], vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        present = np.zeros((len(texts), len(self._columns)), np.float32)
        for row, text in zip(present, texts, strict=True):
            if found := set(words(text)):
                columns = [self._columns[word] for word in found if word in self._columns]
                row[columns] = _WEIGHT_OF_WORDS / len(found) ** 0.5
        return np.hstack([vectors, present, np.ones((len(texts), 1), np.float32)])
