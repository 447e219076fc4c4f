"""Finding new themes among values that have none."""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import cut_tree, fcluster, linkage
from scipy.spatial.distance import squareform

from pipeline.groups.geometry import Matrix, unit

_MOST_NEIGHBOURS = 6


def cohesion_for(values: int) -> float:
    """The mean cosine within a theme. Many values bear finer themes than a few do."""
    return float(np.interp(np.log10(values), [2, 3], [0.45, 0.55]))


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
