"""Which existing theme a value belongs to, learnt from the values that are already placed."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pipeline.groups.geometry import Matrix, Vectors, slices, unit
from pipeline.groups.values import Value

SHORTLIST = 5
# Cosines with a theme's nearest value: enough to join it, to be worth a question, to need none.
_FITS, _MAY_FIT, _CERTAIN = 0.5, 0.35, 0.9
_CLOSE = 0.65
_CLEAR_LEAD = 0.05
_FAR_OFF = 0.1
_SHRINKAGE = 0.5
_EXAMPLES_IN_ALL, _LEAST_EXAMPLES_EACH = 10_000, 20


class Fit(NamedTuple):
    group: int | None
    """The best of the themes that it fits, if any."""
    is_sure: bool
    shortlist: list[int]
    """Never empty. The best come first."""
    is_near: bool
    """Some theme is near enough to be worth asking about."""
    typicality: float
    is_like_a_member: bool
    """It is close to one of the theme's values, or nearest to one that a person placed there."""


def examples_of(members: Sequence[Value], themes: int) -> list[Value]:
    """A theme's values to learn from: people's, and others from its centre to its edge."""
    most = max(_LEAST_EXAMPLES_EACH, _EXAMPLES_IN_ALL // themes)
    by_people = [value for value in members if value.placed_by == "person"]
    others = [value for value in members if value.placed_by != "person"]
    return [value for part in (by_people, others) for value in part[:: 1 + len(part) // most]]


class Classifier:
    """Scores a theme by its centre and by its nearest example, in equal parts.

    Both are measured after shrinking the directions in which one theme's values differ, as linear
    discriminant analysis does, so that wording counts for less and subject for more.
    """

    def __init__(self, examples: Mapping[int, Sequence[Value]], vectors: Vectors) -> None:
        self._groups, self._vectors = list(examples), vectors
        listed = [value for values in examples.values() for value in values]
        sizes = np.array([len(values) for values in examples.values()])
        self._starts = np.cumsum(sizes) - sizes
        self._owners = np.repeat(np.arange(len(sizes)), sizes)
        self._is_by_person = np.array([value.placed_by == "person" for value in listed])
        self._examples = vectors.of(listed)

        means = np.add.reduceat(self._examples, self._starts) / sizes[:, None].astype(np.float32)
        self._plain_centres = unit(means)
        residuals = self._examples - means[self._owners]
        variances, axes = np.linalg.eigh(residuals.T @ residuals / len(listed))
        self._whitening = axes / np.sqrt(variances.clip(0) + _SHRINKAGE * variances.mean() + 1e-6)
        self._origin = self._examples.mean(axis=0)
        self._whitened = self._whiten(self._examples)
        self._centres = unit(np.add.reduceat(self._whitened, self._starts))

    def fits(self, values: Sequence[Value]) -> Iterator[Fit]:
        for part in slices(0, len(values), len(self._examples)):
            points = self._vectors.of(values[part])
            cosines, whitened = points @ self._examples.T, self._whiten(points)
            nearest = np.maximum.reduceat(whitened @ self._whitened.T, self._starts, axis=1)
            yield from map(self._fit, points, cosines, (nearest + whitened @ self._centres.T) / 2)

    def _fit(self, point: Matrix, cosines: Matrix, scores: Matrix) -> Fit:
        scaled = self._vectors.scaled
        closeness = np.maximum.reduceat(cosines, self._starts)
        # Scores lie between -1 and 1, so a theme that fits outranks all that do not.
        ranks = scores + 2 * (closeness >= scaled(_FITS)) + 2 * (closeness >= scaled(_MAY_FIT))
        order = np.argsort(-ranks)[:SHORTLIST].tolist()
        best, nearest = order[0], int(cosines.argmax())
        is_sure = len(order) == 1 or ranks[best] - ranks[order[1]] >= _CLEAR_LEAD
        is_sure |= self._owners[nearest] == best and cosines[nearest] >= scaled(_CERTAIN)
        if self._follows_a_person(cosines, nearest, best):
            best, is_sure = self._owners[nearest], True
        does_fit = closeness[best] >= scaled(_FITS)
        is_near = closeness >= scaled(_MAY_FIT)
        return Fit(
            self._groups[best] if does_fit else None,
            bool(does_fit and is_sure),
            [self._groups[at] for at in order if is_near[at] or at == order[0]],
            bool(is_near.any()),
            float(point @ self._plain_centres[best]),
            bool(closeness[best] >= scaled(_CLOSE) or self._is_by_person[nearest]),
        )

    def _follows_a_person(self, cosines: Matrix, nearest: int, best: int) -> bool:
        """Whether a value is placed by a person's example.

        Where a person put the nearest value counts most, unless they put a near one here.
        """
        if not self._is_by_person[nearest] or self._owners[nearest] == best:
            return False
        rival = np.where(self._owners == best, cosines, -1).argmax()
        return bool(not self._is_by_person[rival] or cosines[nearest] - cosines[rival] > _FAR_OFF)

    def _whiten(self, points: Matrix) -> Matrix:
        return unit((points - self._origin) @ self._whitening)
