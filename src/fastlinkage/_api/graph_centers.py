"""The centres of the clusters of a graph."""

import math

import numpy as np

from fastlinkage._api.clustering import CenterFinder
from fastlinkage._input.arrays import tile_ranges
from fastlinkage._input.dataset import Dataset
from fastlinkage._input.graph import FilledMatrix, Graph
from fastlinkage._input.labels import members_of
from fastlinkage._runtime.job import Job
from fastlinkage._util.types import Floats, Indices


def center_finder(given: Dataset | Graph, job: Job) -> CenterFinder:
    if isinstance(given, Graph):
        return GraphCenterFinder(given)
    if isinstance(given, FilledMatrix) and given.threshold < math.inf:
        return FilledCenterFinder(given)
    return CenterFinder(given, job)


class GraphCenterFinder(CenterFinder):
    """Keeps the graph that was clustered. Its arrays are our own, so they need no checksum."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def centers(self, labels: Indices) -> Indices:
        """The rows whose farthest member is nearest.

        If every row lacks an edge to some member, only the rows that lack the fewest compete.
        """
        graph, numbers = self._graph, np.unique(labels, return_inverse=True)[1]
        is_inside = numbers[graph.edges[:, 0]] == numbers[graph.edges[:, 1]]
        ends, lengths = graph.edges[is_inside], graph.lengths[is_inside]
        reach = np.zeros(graph.size)
        for side in ends.T:
            np.maximum.at(reach, side, lengths)
        sizes = np.bincount(numbers)
        n_absent = sizes[numbers] - 1 - np.bincount(ends.ravel(), minlength=graph.size)
        if math.isinf(graph.missing):
            return _best_in_each(numbers, n_absent, reach)
        return _best_in_each(numbers, np.where(n_absent, graph.missing, reach))


class FilledCenterFinder(CenterFinder):
    """Keeps our copy of a matrix that held +inf, and finds the centres that its graph would."""

    def __init__(self, matrix: FilledMatrix) -> None:
        self._matrix = matrix

    def centers(self, labels: Indices) -> Indices:
        numbers = np.unique(labels, return_inverse=True)[1]
        reach, n_absent = np.zeros(len(labels)), np.zeros(len(labels), np.int64)
        for members in members_of(numbers):
            for first, last in tile_ranges(len(members), len(members)):
                band = members[first:last]
                lengths = self._matrix.space.distances(band, members)
                is_absent = lengths > self._matrix.threshold
                reach[band] = lengths.max(axis=1, initial=0, where=~is_absent)
                n_absent[band] = is_absent.sum(axis=1)
        return _best_in_each(numbers, n_absent, reach)


def _best_in_each(numbers: Indices, *keys: Indices | Floats) -> Indices:
    """Each cluster's row with the least keys, the first key deciding; the lowest on a tie."""
    sizes = np.bincount(numbers)
    rows: Indices = np.lexsort((*keys[::-1], numbers))[sizes.cumsum() - sizes]
    return rows
