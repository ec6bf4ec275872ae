"""Splitting the clusters that are too large, without the tree of all the rows."""

import numpy as np

from fastlinkage._agglomerative.build import build_hierarchy
from fastlinkage._agglomerative.low_tree import hierarchy_up_to
from fastlinkage._agglomerative.methods import Method
from fastlinkage._dendrogram.dendrogram import Dendrogram
from fastlinkage._input.dataset import Dataset
from fastlinkage._input.labels import renumbered
from fastlinkage._runtime.job import Job
from fastlinkage._util.types import Floats, Indices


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
            members = dataset.among(rows, job)
            # Only single linkage chains together rows of which most pairs are beyond the limit.
            if method.is_single:
                branch = hierarchy_up_to(members, method, limit, job, weights[rows])
            else:
                branch = build_hierarchy(members, method, "auto", job, weights[rows])
        parts[rows] = Dendrogram._built(*branch).cut(max_size=max_size)
    return renumbered(labels * len(labels) + parts)
