"""The most central member of a cluster, and each row's distance to it."""

import numpy as np

from fastlinkage._api.graph_centers import center_finder
from fastlinkage._input.graph import Graph
from fastlinkage._objectives.extents import most_central
from fastlinkage._util.types import Floats, Indices
from fastlinkage.cli._work import Work


def all_centers(work: Work, labels: Indices) -> Indices:
    """Of each cluster, the member whose farthest member is nearest."""
    k = int(labels.max()) + 1
    # Each row in no cluster is one of its own, after the real ones.
    apart = np.where(labels < 0, k + np.arange(len(labels)), labels)
    with work.job() as job:
        finder = center_finder(work.measured, job)
    return finder.centers(apart)[:k]


def some_centers(work: Work, labels: Indices, clusters: Indices) -> Indices:
    if isinstance(given := work.measured, Graph):
        return all_centers(work, labels)[clusters]
    with work.job() as job:
        found = [most_central(given.space, np.flatnonzero(labels == c), job) for c in clusters]
    return np.array([center.item for center in found], np.int64)


def distances_to_centers(work: Work, labels: Indices, centers: Indices) -> Floats:
    """In the user's unit; NaN for a row in no cluster, or a pair that the file lacks."""
    distances = np.full(len(labels), np.nan)
    if isinstance(given := work.measured, Graph):
        own = np.append(centers, -1)[labels]
        for rows, others in (given.edges.T, given.edges.T[::-1]):
            is_to_center = own[rows] == others
            distances[rows[is_to_center]] = given.lengths[is_to_center]
    else:
        order = labels.argsort(kind="stable")
        starts = labels[order].searchsorted(np.arange(len(centers) + 1))
        for cluster in np.flatnonzero(np.diff(starts) > 1).tolist():
            members = order[starts[cluster] : starts[cluster + 1]]
            distances[members] = given.space.distances(centers[cluster : cluster + 1], members)[0]
    distances[centers] = 0
    distances *= work.scale
    return distances
