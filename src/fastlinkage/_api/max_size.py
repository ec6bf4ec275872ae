"""Splitting the clusters that are too large, without the tree of all the rows."""

import numpy as np

from fastlinkage._agglomerative.build import Hierarchy, build_hierarchy, without_copies
from fastlinkage._agglomerative.graph_hierarchy import ROUTE, graph_spanning_edges
from fastlinkage._agglomerative.merges import to_linkage_matrix
from fastlinkage._agglomerative.methods import Method
from fastlinkage._dendrogram.dendrogram import Dendrogram
from fastlinkage._input.dataset import Dataset
from fastlinkage._input.graph import Graph
from fastlinkage._input.labels import renumbered
from fastlinkage._neighbors.radius_graph import expected_edges, threshold_edges
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job
from fastlinkage._util.types import Floats, Indices

# So many edges for each row take about as much memory as the lists of a whole tree.
_MAX_EDGES_PER_ROW = 8


def split_large(
    dataset: Dataset,
    labels: Indices,
    limit: float,
    max_size: int,
    method: Method,
    job: Job,
    weights: Floats,
) -> Indices:
    """Split each cluster of a cut at `limit` that has over `max_size` rows, by its own tree.

    A merge inside a cluster joined the closest pair of all, and so the closest in that cluster.
    Therefore the tree of the cluster's rows alone is its branch of the whole tree.
    """
    sizes = np.bincount(labels)
    if sizes.max() <= max_size:
        return labels
    order, ends = labels.argsort(kind="stable"), sizes.cumsum()
    parts = np.zeros_like(labels)
    for cluster in np.flatnonzero(sizes > max_size):
        rows = order[ends[cluster] - sizes[cluster] : ends[cluster]]
        with job.memory.holding(0):  # until the cluster's rows and tree are dropped
            branch = _branch(dataset.among(rows, job), limit, method, job, weights[rows])
        parts[rows] = Dendrogram._built(*branch).cut(max_size=max_size)
    return renumbered(labels * len(labels) + parts)


def _branch(members: Dataset, limit: float, method: Method, job: Job, weights: Floats) -> Hierarchy:
    """The tree of one cluster.

    Single linkage can chain most of the rows together. The pairs within the limit span them, and
    an index finds those far sooner than it finds each row's nearest.
    """
    if method.is_single and members.size > tuning.current.max_size_for_heap:
        distinct = without_copies(members, method, weights)
        space = distinct.problem.space
        if space.size > 1 and expected_edges(space, limit) <= _MAX_EDGES_PER_ROW * space.size:
            graph = Graph(space.size, *threshold_edges(space, limit, job))
            merges = distinct.with_copies(graph_spanning_edges(graph, "auto", job))
            return Hierarchy(to_linkage_matrix(merges, method), ROUTE)
    return build_hierarchy(members, method, "auto", job, weights)
