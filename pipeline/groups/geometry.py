"""Values as points: their vectors, how alike they are, and their clusters."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import cut_tree, fcluster, linkage
from scipy.spatial.distance import squareform

from pipeline.errors import UsageError
from pipeline.groups.values import Value

Matrix: TypeAlias = NDArray[np.floating]

_STORED = "<f2"
_CELLS_AT_ONCE = 4_000_000
_SAMPLE = 500
_HIGHEST_FLOOR = 0.75

_MOST_NEIGHBOURS = 6


def unit(rows: Matrix) -> Matrix:
    lengths: Matrix = np.linalg.norm(rows, axis=-1, keepdims=True)
    return rows / np.maximum(lengths, np.float32(1e-9))


def packed(vector: Sequence[float]) -> bytes:
    return unit(np.array(vector, np.float32)).astype(_STORED).tobytes()


def slices(start: int, stop: int, width: int) -> Iterator[slice]:
    """Runs of rows, each small enough to compare with `width` others at once."""
    step = max(1, min(2000, _CELLS_AT_ONCE // max(1, width)))
    return (slice(at, min(at + step, stop)) for at in range(start, stop, step))


class Vectors:
    """Unit vectors by value id, kept packed until they are asked for."""

    def __init__(self, stored: Mapping[int, bytes], *, is_embedded: bool) -> None:
        if len(set(map(len, stored.values()))) > 1:
            raise UsageError(
                "The encoder's vectors have changed their length: "
                "give it its earlier settings, or name another with --encoder."
            )
        self._stored, self._is_embedded = stored, is_embedded

    def of(self, values: Sequence[Value]) -> Matrix:
        return self._unpacked([value.id for value in values])

    def scaled(self, similarity: float) -> float:
        """A cosine of the embedded encoder's, as this encoder would give it."""
        return self._floor + (1 - self._floor) * similarity

    @cached_property
    def _floor(self) -> float:
        """The cosine of unrelated texts. For some encoders it is 0.7, and for the embedded, 0."""
        if self._is_embedded or len(self._stored) < 2:
            return 0
        sample = self._unpacked(sorted(self._stored)[:: 1 + len(self._stored) // _SAMPLE])
        cosines = (sample @ sample.T)[np.triu_indices(len(sample), 1)]
        return float(np.clip(np.percentile(cosines, 5), 0, _HIGHEST_FLOOR))

    def _unpacked(self, ids: Sequence[int]) -> Matrix:
        joined = np.frombuffer(b"".join(self._stored[id] for id in ids), _STORED)
        return joined.reshape(len(ids), -1).astype(np.float32)


def cohesion_for(values: int) -> float:
    """The mean cosine within a theme. Many values allow finer themes than a few do."""
    return float(np.interp(np.log10(values), [2, 3], [0.45, 0.55]))


def sameness_for(values: int) -> float:
    """The cosine of two themes' centres at which they say the same."""
    return float(np.interp(np.log10(values), [2, 3], [0.55, 0.92]))


def joined(points: Matrix, labels: NDArray[np.intp], least: float) -> NDArray[np.intp]:
    """Join clusters whose centres are alike, since a centre has less of any one wording.

    Single points have no such centre, and stay as they are.
    """
    names = [label for label in np.unique(labels) if (labels == label).sum() > 1]
    if len(names) < 2:
        return labels
    centres = unit(np.array([points[labels == name].sum(axis=0) for name in names]))
    result = labels.copy()
    for name, label in zip(names, by_cohesion(centres, least), strict=True):
        result[labels == name] = -1 - label
    return result


def by_cohesion(points: Matrix, least: float) -> NDArray[np.intp]:
    """A label for each point, joining clusters while their mean cosine is at least `least`."""
    if len(points) == 1:
        return np.zeros(1, np.intp)
    tree = linkage(_distances(points), "average")
    return np.asarray(fcluster(tree, 1 - least, "distance"), np.intp)


def by_count(points: Matrix, count: int) -> NDArray[np.intp]:
    """Ward's method, after moving each point to the mean of its neighbours to thin out noise."""
    if len(points) <= count:
        return np.arange(len(points))
    neighbours = min(_MOST_NEIGHBOURS, max(1, round(len(points) / count / 2.5)))
    cosines = points @ points.T
    nearest = np.argpartition(-cosines, neighbours - 1)[:, :neighbours]
    # A neighbour counts by its likeness, or a small theme would be pulled into its large neighbour.
    weights = np.take_along_axis(cosines, nearest, axis=1).clip(0) ** 2
    smoothed = unit(np.einsum("pn,pnd->pd", weights, points[nearest]))
    tree = linkage(np.sqrt(_distances(smoothed)), "ward")
    return np.asarray(cut_tree(tree, count)[:, 0], np.intp)


def _distances(points: Matrix) -> NDArray[np.float32]:
    return np.asarray(squareform(1 - points @ points.T, checks=False)).clip(0)
