"""A partition of a dataset, and what it costs."""

import math
from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from fastlinkage._agglomerative.build import find_merges
from fastlinkage._agglomerative.merges import Merges
from fastlinkage._agglomerative.methods import METHODS
from fastlinkage._input.dataset import Dataset
from fastlinkage._input.labels import checked_labels
from fastlinkage._kernels.distance.space import Space, Subspace
from fastlinkage._kernels.kcenter.eccentricity import reach_in_groups
from fastlinkage._neighbors.all_pairs import nearest_lists
from fastlinkage._neighbors.filters import Query, filtered
from fastlinkage._neighbors.radius_graph import searches_by_tree
from fastlinkage._objectives import extents
from fastlinkage._objectives.balls import enclosing_ball, is_half_diameter
from fastlinkage._objectives.extents import Center, Pair, farthest_pair, most_central
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.sampling import sample_of
from fastlinkage._util.types import Data, Floats, Indices

OBJECTIVES = ("diameter", "radius", "discrete_radius", "spacing")
_BYTES_PER_ROW = 160
_ROWS_PER_SAMPLED = 16


def labelled_partition(dataset: Dataset, labels: Data, job: Job) -> tuple["Partition", Indices]:
    """The partition of the rows that are in a cluster, and those rows."""
    rows, numbers, _ = checked_labels(labels, dataset.size)
    if len(rows) < dataset.size:
        dataset = dataset.among(rows, job)
    return Partition(dataset, numbers, job), rows


def spanning_edges(dataset: Dataset, algorithm: str, job: Job) -> Merges:
    """A minimum spanning tree: its edges i < j, lightest first."""
    return lightest_first(find_merges(dataset, METHODS["single"], algorithm, job)[0])


def lightest_first(tree: Merges) -> Merges:
    edges, weights = np.sort(tree.pairs, axis=1), tree.heights
    order = np.lexsort((edges[:, 1], edges[:, 0], weights))
    return Merges(edges[order], weights[order])


def spacing(tree: Merges, labels: Indices) -> float:
    """The lightest edge across any cut is as light as a spanning tree's lightest across it."""
    ends = labels[tree.pairs]
    return float(tree.heights[ends[:, 0] != ends[:, 1]].min(initial=math.inf))


def _least_across(space: Space, labels: Indices, limit: float, job: Job) -> float:
    """The least distance between two items with different labels, or `limit` if that is less."""
    space = filtered(space, Query.nearest(space.size, 1, limit), job)
    return float(nearest_lists(space, 1, job, labels, limit).arrays()[0].min())


class Partition:
    """Clusters numbered from 0, none empty. Small ones are measured together, in one pass."""

    def __init__(self, dataset: Dataset, labels: Indices, job: Job) -> None:
        job.memory.require(_BYTES_PER_ROW * dataset.size, "Measuring clusters", dataset.size, 1)
        self.dataset, self.labels, self.job = dataset, labels, job
        sizes = np.bincount(labels)
        self.k = len(sizes)
        self._members = labels.argsort(kind="stable")
        self._starts = np.concatenate([[0], sizes.cumsum()])
        # The one pass measures each pair twice, which only costly distances notice.
        self._is_small = sizes <= max(1, extents.FEW_ITEMS / math.sqrt(4 * dataset.space.cost))
        self._large: list[int] = np.flatnonzero(~self._is_small).tolist()

    def members(self, cluster: int) -> Indices:
        return self._members[self._starts[cluster] : self._starts[cluster + 1]]

    def cost(self, objective: str) -> float:
        if objective == "spacing":
            return math.inf if self.k == 1 else self._spacing()
        if objective == "radius":
            return self._diameter() / 2 if is_half_diameter(self.dataset) else self._radius()
        return self._diameter() if objective == "diameter" else self._discrete_radius()

    def centers(self) -> Indices:
        centers = self._members[self._first_places(np.minimum)]
        for cluster in self._large:
            centers[cluster] = self._center(cluster, -1.0).item
        return centers

    def discrete_radii(self) -> Floats:
        radii = self._small_reach[0][self._first_places(np.minimum)]
        radii[self._large] = [self._center(cluster, -1.0).radius for cluster in self._large]
        return radii

    def pairs_beyond(self, limit: float) -> Iterator[Pair]:
        """The farthest pair of each cluster that is wider than `limit`."""
        reach, partners = self._small_reach
        places = self._first_places(np.maximum)
        for place in places[reach[places] > limit]:
            yield Pair(float(reach[place]), int(self._members[place]), int(partners[place]))
        for cluster in self._large:
            pair = farthest_pair(self.dataset, self.members(cluster), self.job, limit)
            if pair.distance > limit:
                yield pair

    @cached_property
    def _small_reach(self) -> tuple[Floats, Indices]:
        """Each member's distance to the farthest of its cluster, and that item; -1 if large."""
        space = self.dataset.space
        reach, partners = np.full(space.size, -1.0), np.empty(space.size, np.int64)
        (small,) = self._is_small.nonzero()
        work = space.cost * np.square(np.diff(self._starts)[small] + 8).sum()
        task = partial(reach_in_groups, space, self._members, self._starts, reach, partners)
        self.job.map(task, [(small[first:last],) for first, last in even_ranges(len(small), work)])
        return reach, partners

    def _first_places(self, extreme: np.ufunc) -> Indices:
        """Where each cluster's least or greatest reach is first found, among the members."""
        reach, starts = self._small_reach[0], self._starts[:-1]
        extremes = extreme.reduceat(reach, starts).repeat(np.diff(self._starts))
        places = np.flatnonzero(reach == extremes)
        return places.take(places.searchsorted(starts))

    def _center(self, cluster: int, floor: float) -> Center:
        return most_central(self.dataset.space, self.members(cluster), self.job, floor)

    def _spacing(self) -> float:
        space, job, n = self.dataset.space, self.job, self.dataset.size
        if searches_by_tree(space, n * n / 2, job):
            return spacing(spanning_edges(self.dataset, "auto", job), self.labels)
        # A sample's spacing is a limit that lets the filter rule out nearly every pair.
        limit = math.inf
        if n >= _ROWS_PER_SAMPLED**2:
            sample = sample_of(n // _ROWS_PER_SAMPLED, n)
            limit = _least_across(Subspace(space, sample), self.labels[sample], limit, job)
        return _least_across(space, self.labels, limit, job) if limit else 0.0

    def _diameter(self) -> float:
        worst = float(self._small_reach[0].max(initial=0))
        for cluster in self._large:
            pair = farthest_pair(self.dataset, self.members(cluster), self.job, worst)
            worst = max(worst, pair.distance)
        return worst

    def _discrete_radius(self) -> float:
        worst = float(self._small_reach[0][self._first_places(np.minimum)].max(initial=0))
        for cluster in self._large:
            worst = max(worst, self._center(cluster, worst).radius)
        return worst

    def _radius(self) -> float:
        # A small cluster's radius is at most its discrete radius, and a pair's is half of that.
        reach = self._small_reach[0][self._first_places(np.minimum)]
        reach[np.diff(self._starts) == 2] /= 2
        thresholds = np.where(self._is_small, reach, np.inf)
        worst = 0.0
        for cluster in np.argsort(-thresholds, kind="stable"):
            if thresholds[cluster] <= worst:
                break
            worst = max(worst, enclosing_ball(self.dataset, self.members(cluster), self.job).radius)
        return worst
