"""The part of a tree below a height. Where few pairs are that close, it is quick to build."""

import math

from fastlinkage._agglomerative.build import Hierarchy, build_hierarchy, without_copies
from fastlinkage._agglomerative.graph_hierarchy import completed_tree
from fastlinkage._agglomerative.merges import Merges
from fastlinkage._agglomerative.methods import Method
from fastlinkage._agglomerative.threshold import merges_at_height
from fastlinkage._input.dataset import Dataset
from fastlinkage._kernels.graph.spanning_forest import spanning_forest
from fastlinkage._neighbors.radius_graph import expected_edges, threshold_edges
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job
from fastlinkage._util.types import Floats

# So many edges for each row take about as much memory as the lists of a whole tree.
_MAX_EDGES_PER_ROW = 8


def hierarchy_up_to(
    dataset: Dataset, method: Method, limit: float, job: Job, weights: Floats
) -> Hierarchy:
    """A tree that is right up to `limit`. Any merge above that may be at infinite height."""
    if dataset.size > tuning.current.max_size_for_heap:
        if not method.is_single:
            merges = merges_at_height(dataset, method, limit, "auto", job, weights)
            return completed_tree(dataset.size, merges, method, math.inf)
        # The pairs within the limit are found by an index, far sooner than each row's nearest are.
        distinct = without_copies(dataset, method, weights)
        space = distinct.problem.space
        if space.size > 1 and expected_edges(space, limit) <= _MAX_EDGES_PER_ROW * space.size:
            edges, lengths = threshold_edges(space, limit, job)
            chosen = spanning_forest(space.size, edges, lengths)
            merges = distinct.with_copies(Merges(edges[chosen], lengths[chosen]))
            return completed_tree(dataset.size, merges, method, math.inf)
    return build_hierarchy(dataset, method, "auto", job, weights)
