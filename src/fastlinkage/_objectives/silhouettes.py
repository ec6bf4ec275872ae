"""The silhouettes of a partition, and of those that merging its clusters makes."""

import math
from functools import partial

import numpy as np

from fastlinkage._input.callables import limit_for_sums
from fastlinkage._input.copies import find_copies
from fastlinkage._input.dataset import Dataset
from fastlinkage._input.labels import NO_CLUSTER
from fastlinkage._kernels.distance.silhouette import ClusterTotals
from fastlinkage._kernels.distance.space import Space, Subspace
from fastlinkage._neighbors.all_pairs import block_rounds
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.types import Floats, Indices

# With more clusters, the totals are kept for a band of rows at a time, and each pair is measured
# twice.
MAX_CLUSTERS_AT_ONCE = 128
_BAND_CELLS, _MIN_BAND, _MAX_BAND = 1 << 20, 32, 512
_BYTES_PER_ROW = 128


def silhouettes(
    dataset: Dataset, rows: Indices, labels: Indices, merges: Indices, job: Job
) -> tuple[Floats, Floats]:
    """Each row's silhouette, or NaN if it is not in `rows`; and the mean after 0, 1, ... merges."""
    limit_for_sums(dataset.space)
    row_labels = np.full(dataset.size, NO_CLUSTER)
    row_labels[rows] = labels
    copies = find_copies(dataset).split_by(row_labels)
    weights, labels = copies.sizes.astype(np.float64), row_labels[copies.distinct]
    (sets,) = (labels != NO_CLUSTER).nonzero()
    space = dataset.space
    # A stored matrix is read in its own order.
    if not space.is_matrix:
        sets = sets[np.lexsort((weights[sets], labels[sets]))]
    if not space.is_matrix or len(sets) < space.size:
        space = Subspace(space, copies.distinct[sets])
    values = np.full(len(labels), np.nan)
    values[sets], sums = _of_weighted_items(space, labels[sets], weights[sets], merges, job)
    return values[copies.places], sums / len(rows)


def _of_weighted_items(
    space: Space, labels: Indices, weights: Floats, merges: Indices, job: Job
) -> tuple[Floats, Floats]:
    """Each item's silhouette, and the weighted sum of those after 0, 1, ... merges."""
    n, sizes = space.size, np.bincount(labels, weights).astype(np.float64)
    k = len(sizes)
    ends = np.append(np.flatnonzero((np.diff(labels) != 0) | (np.diff(weights) != 0)) + 1, n)
    run_ends = ends.repeat(np.diff(ends, prepend=0))
    # A power of two keeps the sums of huge distances from overflowing.
    scale = 2.0**-64 if space.magnitude > 1e280 else 1.0
    new_totals = partial(ClusterTotals, space, labels, run_ends, weights, sizes, scale)
    values = np.empty(n)

    def of_band(first: int, last: int) -> Floats:
        totals = new_totals(first, last)
        totals.add(0, first, first, last)
        totals.add(first, last, first, n)
        return totals.silhouettes(merges, values, first, last)

    band = n if k <= MAX_CLUSTERS_AT_ONCE else min(max(_BAND_CELLS // k, _MIN_BAND), _MAX_BAND)
    job.memory.require(_BYTES_PER_ROW * n + 8 * k * band, "Finding silhouettes", n, 1)
    if band < n:
        bands = [(first, min(first + band, n)) for first in range(0, n, band)]
        with job.memory.holding(_BYTES_PER_ROW * n):
            sums = job.map(of_band, bands, "distances", 8 * k * band)
    else:
        totals, rounds, done = new_totals(0, n), block_rounds(n, space.cost), 0
        job.progress.begin("distances", len(rounds), lambda: done)
        for blocks in rounds:
            job.map(totals.add, blocks)
            done += 1
        sums = job.map(partial(totals.silhouettes, merges, values), even_ranges(n, 20 * n * k))
    return values, np.array([math.fsum(parts) for parts in zip(*sums, strict=True)])
