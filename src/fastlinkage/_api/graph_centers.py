"""The centres of the clusters of a graph."""

import math

import numpy as np

from fastlinkage._api.clustering import CenterFinder
from fastlinkage._input.graph import Graph
from fastlinkage._util.types import Indices


class GraphCenterFinder(CenterFinder):
    """The graph that was clustered. Its arrays are our own, so they need no checksum."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def centers(self, labels: Indices) -> Indices:
        """The rows whose farthest member is nearest.

        Where that would be infinitely far, those with edges to the most members are compared.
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
            order = np.lexsort((reach, n_absent, numbers))
        else:
            order = np.lexsort((np.where(n_absent, graph.missing, reach), numbers))
        centers: Indices = order[sizes.cumsum() - sizes]
        return centers
