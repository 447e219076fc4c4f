"""Placing waiting values in themes, and creating themes from those that fit none."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from pipeline.groups import geometry
from pipeline.groups.classifier import Classifier, Fit, examples_of
from pipeline.groups.geometry import Vectors, unit
from pipeline.groups.values import Changes, State, Value

_LEAST_DOCUMENTS = 3
_CLUSTERED_AT_ONCE = 3000
_CORE_SHARE = 2 / 3
_TYPICAL = 0.5
"""A value whose cosine with its theme's centre is lower is in doubt."""
_HAN = re.compile("[\u3400-\u9fff]")


class Placement(NamedTuple):
    changes: Changes
    doubts: dict[Value, Fit]


def examples(state: State) -> dict[int, list[Value]]:
    members = state.members()
    return {group: examples_of(values, len(members)) for group, values in members.items()}


def plan(state: State, vectors: Vectors, count: int | None, *, can_ask: bool) -> Placement:
    """Place the waiting values in themes, and create new themes.

    With a `count`, that many themes are created, and no value is left to wait. With `can_ask`, a
    value whose theme is in doubt is set aside for a model. Without, it waits.
    """
    planner = _Planner(vectors, can_ask)
    known, waiting = examples(state), state.waiting()
    # A value that a model has refused for these themes may still help to start another.
    refused = [value for value in waiting if value.placed_by]
    left = planner.place([value for value in waiting if not value.placed_by], known) + refused

    if count and left:
        size = max(_CLUSTERED_AT_ONCE, count)
        sample = left[:: 1 + (len(left) - 1) // size] if count < size / 2 else left[:size]
        labels = geometry.by_count(vectors.of(sample), count)
        planner.create_themes(_clusters(sample, labels.tolist()), 1)
    else:
        cohesion = vectors.scaled(geometry.cohesion_for(max(1, len(state.values))))
        sameness = vectors.scaled(geometry.sameness_for(max(1, len(state.values))))
        unseen = left
        while unseen:
            batch, unseen = unseen[:_CLUSTERED_AT_ONCE], unseen[_CLUSTERED_AT_ONCE:]
            points = vectors.of(batch)
            labels = geometry.joined(points, geometry.by_cohesion(points, cohesion), sameness)
            clusters = planner.extend_themes(_clusters(batch, labels.tolist()), known, sameness)
            cores = [planner.core_of(cluster) for cluster in clusters]
            unseen = planner.place(unseen, planner.create_themes(cores, _LEAST_DOCUMENTS))
    if planner.created:
        left = [v for v in left if v not in planner.changes.placed and not v.placed_by]
        planner.place(left, known | planner.created, is_forced=bool(count))
    placed = planner.changes.placed
    return Placement(
        planner.changes, {v: fit for v, fit in planner.doubts.items() if v not in placed}
    )


class _Planner:
    def __init__(self, vectors: Vectors, can_ask: bool) -> None:
        self.changes = Changes()
        self.doubts: dict[Value, Fit] = {}
        self.created: dict[int, list[Value]] = {}
        self._vectors, self._can_ask = vectors, can_ask

    def place(
        self, values: list[Value], themes: Mapping[int, Sequence[Value]], *, is_forced: bool = False
    ) -> list[Value]:
        """Place values in themes, and return those that fit none."""
        if not (values and themes):
            return values
        unfit = []
        for value, fit in zip(values, Classifier(themes, self._vectors).fits(values), strict=True):
            if is_forced and fit.group is None:
                fit = fit._replace(group=fit.shortlist[0], is_near=True)
            if self._can_ask and fit.is_near and not (fit.is_sure or value.placed_by):
                self.doubts[value] = fit
            elif fit.group is not None and (is_forced or self._is_clear(fit)):
                self.changes.place(value, fit.group, "encoder", fit.typicality)
            if fit.group is None:
                unfit.append(value)
        return unfit

    def _is_clear(self, fit: Fit) -> bool:
        return fit.is_like_a_member or fit.typicality >= self._vectors.scaled(_TYPICAL)

    def core_of(self, cluster: list[Value]) -> list[Value]:
        """Leave out the values that are far from the centre of the others."""
        points = self._vectors.of(cluster)
        cosines = (points * unit(points.sum(axis=0) - points)).sum(axis=1)
        is_typical = cosines >= self._vectors.scaled(_TYPICAL)
        return list(compress(cluster, is_typical)) or [max(cluster, key=lambda v: v.documents)]

    def extend_themes(
        self, clusters: list[list[Value]], themes: Mapping[int, Sequence[Value]], sameness: float
    ) -> list[list[Value]]:
        """Add to a theme each cluster that says the same, and return the other clusters."""
        if not themes:
            return clusters
        centres = unit(np.array([self._vectors.of(each).sum(axis=0) for each in themes.values()]))
        others = []
        for cluster in clusters:
            points = self._vectors.of(cluster)
            cosines = centres @ unit(points.sum(axis=0))
            is_refused = any(value.placed_by for value in cluster)
            if len(cluster) == 1 or is_refused or self._can_ask or cosines.max() < sameness:
                others.append(cluster)
                continue
            best = int(cosines.argmax())
            for value, typicality in zip(cluster, points @ centres[best], strict=True):
                self.changes.place(value, list(themes)[best], "encoder", float(typicality))
        return others

    def create_themes(
        self, clusters: list[list[Value]], least_documents: int
    ) -> dict[int, list[Value]]:
        """Make a theme of each cluster that is large enough, named by its most typical value."""
        new = {}
        for cluster in sorted(clusters, key=lambda each: -_documents(each)):
            if _documents(cluster) < least_documents:
                break
            points = self._vectors.of(cluster)
            weights = np.sqrt([value.documents for value in cluster], dtype=np.float32)
            typicality = points @ unit(weights @ points)
            order = np.argsort(-typicality, kind="stable").tolist()
            if self._can_ask:  # The edge is placed afterwards, and asked about if in doubt.
                order = order[: max(_LEAST_DOCUMENTS, round(_CORE_SHARE * len(order)))]
            group = self.changes.create_group(_name_of([cluster[at] for at in order]))
            for at in order:
                self.changes.place(cluster[at], group, "encoder", float(typicality[at]))
            new[group] = [cluster[at] for at in order]
        self.created |= new
        return new


def _clusters(values: list[Value], labels: list[int]) -> list[list[Value]]:
    clusters: dict[int, list[Value]] = defaultdict(list)
    for value, label in zip(values, labels, strict=True):
        clusters[label].append(value)
    return list(clusters.values())


def _name_of(most_typical_first: list[Value]) -> str:
    """Choose a theme's name among its values.

    In the script of most of its documents, since the encoder finds Chinese the most typical.
    """
    scripts: dict[bool, list[Value]] = defaultdict(list)
    for value in most_typical_first:
        scripts[bool(_HAN.search(value.text))].append(value)
    return max(scripts.values(), key=_documents)[0].text


def _documents(values: list[Value]) -> int:
    return sum(value.documents for value in values)
