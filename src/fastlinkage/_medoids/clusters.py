"""The medoids of all the clusters of a dataset or a graph.

Clusters are numbered from 0, with none empty, and -1 is in no cluster. Ties go to the lowest row.
"""

import math

import numpy as np

from fastlinkage._input.callables import limit_for_sums
from fastlinkage._input.copies import find_copies
from fastlinkage._input.dataset import Dataset
from fastlinkage._input.graph import Graph
from fastlinkage._input.labels import NO_CLUSTER
from fastlinkage._kernels.kcenter.distance_sums import PairSums
from fastlinkage._medoids.search import BYTES_PER_SEARCH, medoid_of
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.sampling import sample_of
from fastlinkage._util.types import Floats, Indices

# Up to this many operations, measuring all pairs of a cluster is quicker than ruling some out. That
# is about 750 members of two columns, or 200 of 384.
MAX_SMALL_WORK = 1.5e6
_SUM_COST = 4  # operations to add a distance to two sums
# However costly the distances, a search of fewer members than this would try most of them.
_MIN_SEARCHED = 12
# A search has all the threads to itself if it has over this share of the searches' members.
_MIN_SHARE_FOR_THREADS = 1 / 8
_BYTES_PER_ROW = 200
# A medoid that is only shown is that of a sample, of at most so many members and operations.
MAX_SAMPLE, _MAX_SAMPLE_WORK = 2000, 3e8
# Above this, a sum of distances times weights could overflow. It takes a power of two to mend that.
_MAX_UNSCALED, _SCALE = 1e250, 2.0**-100


def medoids(given: Dataset | Graph, labels: Indices, weights: Floats, job: Job) -> Indices:
    """Each cluster's row with the least weighted sum of distances to the others."""
    n_bytes = _BYTES_PER_ROW * given.size + min(BYTES_PER_SEARCH, given.size**2)
    job.memory.require(n_bytes, "Finding medoids", given.size, 1)
    if isinstance(given, Graph):
        return _in_graph(given, labels, weights)
    # Equal rows would all tie, so the first of them stands for the rest.
    copies = find_copies(given).split_by(labels)
    is_member = labels[copies.distinct] != NO_CLUSTER
    rows, weights = copies.distinct[is_member], np.bincount(copies.places, weights)[is_member]
    with job.memory.holding(n_bytes):
        return _among(given, rows, labels[rows], weights, job)


def shown_medoids(given: Dataset | Graph, labels: Indices, job: Job) -> Indices:
    """A typical row of each cluster, in bounded work: its medoid, or that of a sample of it.

    The labels may have gaps. The rows come in ascending order of label.
    """
    rows = np.flatnonzero(labels != NO_CLUSTER)
    numbers = np.full(len(labels), NO_CLUSTER)
    _, numbers[rows], sizes = np.unique(labels[rows], return_inverse=True, return_counts=True)
    if not len(rows):
        return rows
    if isinstance(given, Graph):
        return _in_graph(given, numbers, np.ones(given.size))
    n_sampled = min(MAX_SAMPLE, 3 + math.isqrt(int(_MAX_SAMPLE_WORK / given.space.cost)))
    rows, starts = rows[numbers[rows].argsort(kind="stable")], sizes.cumsum() - sizes
    is_kept = (sizes <= n_sampled).repeat(sizes)
    for cluster in np.flatnonzero(sizes > n_sampled):
        is_kept[starts[cluster] + sample_of(n_sampled, int(sizes[cluster]))] = True
    rows = rows[is_kept]
    return _among(given, rows, numbers[rows], np.ones(len(rows)), job)


def _among(dataset: Dataset, rows: Indices, labels: Indices, weights: Floats, job: Job) -> Indices:
    """The medoids, if only these rows are members. Those of each cluster must be ascending."""
    limit_for_sums(dataset.space)
    space, order, sizes = dataset.space, labels.argsort(kind="stable"), np.bincount(labels)
    members, weights = rows[order], weights[order] * _scale_for(space.magnitude)
    ends = sizes.cumsum()
    starts = ends - sizes

    cost = space.cost + _SUM_COST
    is_small = sizes <= max(_MIN_SEARCHED - 1, math.sqrt(2 * MAX_SMALL_WORK / cost))
    blocks = np.column_stack([starts, ends, starts, ends])[is_small & (sizes > 1)]
    ranges = even_ranges(len(blocks), cost * np.square(sizes[is_small] + 8).sum())
    pair_sums = PairSums(space, members, weights)
    job.map(pair_sums.add_blocks, [(blocks[first:last],) for first, last in ranges], "medoids")
    sums = pair_sums.rounded()
    least = np.flatnonzero(sums == np.minimum.reduceat(sums, starts).repeat(sizes))
    found: Indices = members[least[least.searchsorted(starts)]]

    def search(cluster: int, job: Job) -> int:
        own = slice(starts[cluster], ends[cluster])
        return medoid_of(dataset, members[own], weights[own], job)

    is_huge = ~is_small & (sizes > _MIN_SHARE_FOR_THREADS * sizes[~is_small].sum())
    found[is_huge] = [search(cluster, job) for cluster in np.flatnonzero(is_huge).tolist()]
    if len(others := np.flatnonzero(~is_small & ~is_huge)):
        others = others[np.argsort(-sizes[others], kind="stable")]
        room = job.memory.room() / 2
        tasks = [(cluster, job.alone(room / job.n_threads)) for cluster in others.tolist()]
        found[others] = job.map(search, tasks, "medoids", BYTES_PER_SEARCH + room / job.n_threads)
    return found


def _in_graph(graph: Graph, labels: Indices, weights: Floats) -> Indices:
    """If every member lacks an edge to some other, only those that lack the fewest compete."""
    rows = np.flatnonzero(labels != NO_CLUSTER)
    ends = labels[graph.edges]
    inside = np.flatnonzero((ends[:, 0] == ends[:, 1]) & (ends[:, 0] != NO_CLUSTER))
    # Lengths are added from the shortest up, so that two rows with the same lengths tie.
    inside = inside[graph.lengths[inside].argsort(kind="stable")]
    owners, others = graph.edges[inside].ravel(), graph.edges[inside, ::-1].ravel()
    has_finite_gaps = graph.missing < math.inf
    weights = weights * _scale_for(graph.missing if has_finite_gaps else graph.longest)
    terms = graph.lengths[inside].repeat(2) * weights[others]
    sums, numbers = np.bincount(owners, terms, graph.size)[rows], labels[rows]
    sizes = np.bincount(numbers)
    n_absent = sizes[numbers] - 1 - np.bincount(owners, minlength=graph.size)[rows]
    if has_finite_gaps:
        present = weights[rows] + np.bincount(owners, weights[others], graph.size)[rows]
        absent = np.where(n_absent > 0, np.bincount(numbers, weights[rows])[numbers] - present, 0)
        order = np.lexsort((sums + graph.missing * absent, numbers))
    else:
        order = np.lexsort((sums, n_absent, numbers))
    found: Indices = rows[order[sizes.cumsum() - sizes]]
    return found


def _scale_for(magnitude: float) -> float:
    return _SCALE if magnitude > _MAX_UNSCALED else 1.0
