"""The farthest pair and the most central item of a set, without measuring every pair.

An item's eccentricity is its distance from the farthest item of the set. The diameter is the
greatest eccentricity, and the discrete radius is the least.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastlinkage._input.arrays import tile_ranges
from fastlinkage._input.copies import first_equals_among
from fastlinkage._input.dataset import Dataset
from fastlinkage._input.triangle import metric_power
from fastlinkage._kernels.distance.space import Space, Subspace, rows_of, whole_of
from fastlinkage._kernels.kcenter.eccentricity import FarPairs, squares_about
from fastlinkage._kernels.kdtree.farthest_neighbor import FarthestNeighbors
from fastlinkage._kernels.merge.quantized_means import key_above
from fastlinkage._neighbors import filters
from fastlinkage._neighbors.all_pairs import farthest_of_all_pairs
from fastlinkage._neighbors.eccentricities import (
    TRIANGLE_MARGIN,
    farthest_distances,
    farthest_partners,
)
from fastlinkage._neighbors.farthest_first import traverse
from fastlinkage._neighbors.kdtree import kdtree_of
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.types import Indices, Mask

# With no more items than this, measuring all pairs is quicker than ruling some out.
FEW_ITEMS = 400
# The search for a centre hands over to a kd-tree after it has tried this many candidates.
PROBES_BEFORE_TREE = 32
_AT_MOST_ONE = ("hamming", "jaccard", "jaro_winkler", "normalized_indel", "normalized_levenshtein")
# These depend only on the gaps in the columns, which they all treat alike.
_SUMS_OF_GAPS = ("cityblock", "cosine", "euclidean", "sqeuclidean")
_N_HOPS = 4
_MAX_CELLS = 128
# The rows that are measured together: in general, and in the search of a cell.
_BAND, _CELL_BAND = 96, 192
_MIN_ROWS_PER_TASK = 960
_TREE_QUERY_COST = 3000
_TREE_BYTES_PER_ITEM = 260
# The filter for far pairs is a copy of the rows. For fewer rows than this it saves only about half
# of the time, so it is then made only if it is small.
_MIN_ROWS_FOR_LARGE_FILTER, _SMALL_FILTER_BYTES = 1000, 8 << 20


class Pair(NamedTuple):
    distance: float
    first: int
    second: int


class Center(NamedTuple):
    radius: float
    item: int


def farthest_pair(
    dataset: Dataset, items: Indices, job: Job, above: float = 0.0, in_part: Mask | None = None
) -> Pair:
    """The farthest two of these ascending items; or any two, if no distance is over `above`.

    `in_part` may mark, among all the rows, a part of the items. The caller then knows that any two
    which are more than `above` apart are one from that part and one from the rest.
    """
    space, power = dataset.space, metric_power(dataset)
    if power is None and len(items) > FEW_ITEMS and _is_at_most_one(dataset):
        best, _ = _hop_to_the_farthest(space, items, job)
        if best.distance == 1:
            return best
    if power is None and in_part is not None:
        return _across(space, items[in_part[items]], items[~in_part[items]], job)
    if power is None or len(items) <= FEW_ITEMS:
        return _among_all_pairs(space, items, job)
    assert dataset.metric is not None
    if dataset.metric.name == "chebyshev" and dataset.metric.is_plain:
        assert dataset.rows is not None
        # The farthest pair is at the two ends of some column. Many pairs tie with it, so the
        # bounds below would rule out few.
        columns = (column[items] for column in dataset.rows.T)
        ends = [items[[column.argmin(), column.argmax()]] for column in columns]
        return _among_all_pairs(space, np.unique(ends), job)

    best, pivot = _hop_to_the_farthest(space, items, job)
    if (best.distance == 1 and _is_at_most_one(dataset)) or _has_most_bits(best, dataset, items):
        return best
    # Two items are no farther apart than the sum of their lengths from the pivot. So one of a
    # farther pair has half of the path, and the other has what the longest length leaves.
    lengths = farthest_distances(space, np.array([pivot]), items, job) ** power
    min_path = _min_path(max(best.distance, above), power)
    outer, items = items[lengths >= min_path / 2], items[lengths >= min_path - lengths.max()]
    if len(outer) <= _BAND:
        return max(best, _across(space, items, outer, job)) if len(outer) else best
    if len(items) > FEW_ITEMS:
        items = items.compress(first_equals_among(dataset, items) == np.arange(len(items)))
    if len(items) <= FEW_ITEMS:
        return max(best, _among_all_pairs(space, items, job))
    if not _suits_kdtree(space, items, job):
        # The filter is freed before the next cluster is searched.
        with job.memory.holding(0):
            return _among_cells(space, items, in_part, power, best, above, job)
    search = FarthestNeighbors(kdtree_of(Subspace(space, items), job))
    _, first, second = max(job.map(search.farthest_pair, _tree_ranges(items), "diameter"))
    return max(best, _among_all_pairs(space, items[[first, second]], job))


def _is_at_most_one(dataset: Dataset) -> bool:
    metric = dataset.metric
    return metric is not None and metric.function is None and metric.name in _AT_MOST_ONE


def _has_most_bits(pair: Pair, dataset: Dataset, items: Indices) -> bool:
    """Whether the rows are zeros and ones, and no two can differ in more columns than the pair.

    In one-hot rows most pairs tie with the farthest, so no bound would rule them out.
    """
    rows, metric = dataset.rows, dataset.metric
    if rows is None or metric is None or not metric.is_plain or metric.name not in _SUMS_OF_GAPS:
        return False
    n_differing = np.count_nonzero(rows[pair.first] != rows[pair.second])
    for first, last in tile_ranges(len(items), rows.shape[1]):
        tile = rows[items[first:last]]
        counts = np.count_nonzero(tile, axis=1)
        if 2 * counts.max() > n_differing or counts.sum() != np.count_nonzero(tile == 1):
            return False
        # Rows with other counts are scaled otherwise, so their angles round otherwise.
        if metric.name == "cosine" and 2 * counts.min() < n_differing:
            return False
    return True


def _hop_to_the_farthest(space: Space, items: Indices, job: Job) -> tuple[Pair, int]:
    """Go from an item to the farthest from it, a few times.

    Returns the longest hop, and a central item: the one whose farthest stop is nearest.
    """
    stop, to_stops = int(items[0]), np.zeros(len(items))
    best = Pair(0.0, stop, stop)
    for _ in range(_N_HOPS):
        distances = farthest_distances(space, np.array([stop]), items, job)
        hop = Pair(float(distances.max()), stop, int(items[distances.argmax()]))
        best, stop = max(best, hop), hop.second
        np.maximum(to_stops, distances, out=to_stops)
    return best, int(items[to_stops.argmin()])


def _min_path(distance: float, power: float) -> float:
    """Two items can be `distance` apart only if every path between them is at least this long.

    The length of a step is its distance to the `power` that obeys the triangle inequality.
    """
    return math.pow(distance, power) * (1 - TRIANGLE_MARGIN)


def _among_all_pairs(space: Space, items: Indices, job: Job) -> Pair:
    part = space if len(items) == space.size else Subspace(space, items)
    distance, first, second = farthest_of_all_pairs(part, job)
    return Pair(distance, int(items[first]), int(items[second]))


def _across(space: Space, rows: Indices, columns: Indices, job: Job) -> Pair:
    """The farthest pair of one of these rows and one of these columns."""
    rows, columns = sorted((rows, columns), key=len)
    distances, partners = farthest_partners(space, rows, columns, job)
    place = distances.argmax()
    return Pair(float(distances[place]), int(rows[place]), int(partners[place]))


def _among_cells(
    space: Space,
    items: Indices,
    in_part: Mask | None,
    power: float,
    best: Pair,
    above: float,
    job: Job,
) -> Pair:
    """Split the items into cells, each around a pivot from Gonzalez's traversal.

    A row of a cell is measured against another item only if their path through that cell's pivot is
    long enough for them to be the farthest pair.
    """
    space, rows, others = Subspace(space, items), np.arange(len(items)), None
    n_pairs = len(items) ** 2 / 2
    if in_part is not None:
        rows, others = sorted((rows[in_part[items]], rows[~in_part[items]]), key=len)
        n_pairs = len(rows) * len(others)
    if not n_pairs:
        return best
    far_pairs = _far_pairs(space, n_pairs, max(best.distance, above), job)
    n_cells = min(_MAX_CELLS, 1 + math.isqrt(len(rows)) // 8)
    cells = traverse(Subspace(space, rows), [0], n_cells, 0.0, job)
    order = np.lexsort((-cells.distances, cells.labels))
    pivots, rows, row_lengths = rows[cells.centers], rows[order], cells.distances[order] ** power
    starts = np.searchsorted(cells.labels[order], np.arange(len(pivots) + 1))

    def search(cell: int, first: int, last: int) -> Pair:
        found, columns = best, rows[first:] if others is None else others
        column_lengths = space.distances(pivots[cell : cell + 1], columns)[0] ** power
        for top in range(first, last, _CELL_BAND):
            # A cell's rows come outermost first, so a column that one band rules out stays out.
            to_beat = max(found.distance, above)
            is_kept = column_lengths >= _min_path(to_beat, power) - row_lengths[top]
            columns, column_lengths = columns[is_kept], column_lengths[is_kept]
            if not len(columns):
                break
            band = rows[top : min(top + _CELL_BAND, last)]
            distance, a, b = far_pairs.farthest(band, columns, to_beat)
            if a >= 0:
                found = Pair(distance, int(items[a]), int(items[b]))
        return found

    max_rows = max(_MIN_ROWS_PER_TASK, len(rows) // _MAX_CELLS)
    tasks = [
        (cell, first, min(first + max_rows, end))
        for cell, (start, end) in enumerate(pairwise(starts))
        for first in range(start, end, max_rows)
    ]
    return max(job.map(search, tasks, "diameter"))


def _far_pairs(space: Space, n_pairs: float, above: float, job: Job) -> FarPairs:
    """A search for the pairs that are more than `above` apart, behind a filter if that pays.

    The docstring of `FarPairs` derives the filter.
    """
    points, rows = whole_of(space), rows_of(space)
    dimension, n_bytes = space.euclidean_width, 4 * filters.quantized_memory(space)
    if (
        dimension < tuning.current.min_width_to_quantize
        or n_pairs * space.cost
        < tuning.current.min_filter_return * space.size * (200 + 12 * dimension)
        or (space.size < _MIN_ROWS_FOR_LARGE_FILTER and n_bytes > _SMALL_FILTER_BYTES)
        or not job.memory.allows(n_bytes)
    ):
        return FarPairs(space)
    frame = filters.Frame.of(space)
    ranges = even_ranges(space.size, 12 * space.cost * space.size)
    squares = np.concatenate(
        job.map(squares_about, [(points, frame.center, rows[a:b]) for a, b in ranges])
    )
    total = 4 * squares.max()
    quantized = filters.quantize(space, job, total / 2 - 2 * squares, frame, in_rdists=True)
    mirrored = quantized.followed_by(quantized)
    mirrored.words[space.size :].view(np.int16)[:] *= -1
    query = filters.Query(n_pairs, total - key_above(quantized, above))
    return FarPairs(space, filters.filtered(mirrored, query, job), points, total)


def most_central(space: Space, items: Indices, job: Job, enough: float = -1.0) -> Center:
    """The first of these ascending items with the least eccentricity, or any with `enough` or less.

    An item's distance from any other is a lower bound on its eccentricity, in any matrix. So the
    items with the lowest bounds are tried first, and what is farthest from each of those serves as
    a probe, which raises the bounds of the rest.
    """
    best = Center(math.inf, -1)
    candidates, bounds, n_tried = items, np.zeros(len(items)), 0
    job.progress.begin("centre", len(items), lambda: len(items) - len(candidates))
    while len(candidates) and best.radius > enough:
        is_slow = n_tried >= PROBES_BEFORE_TREE and len(candidates) > FEW_ITEMS
        if is_slow and _suits_kdtree(space, items, job):
            # On a sphere each probe rules out only the few items opposite it.
            search = FarthestNeighbors(kdtree_of(Subspace(space, items), job))
            _, place = min(job.map(search.most_central, _tree_ranges(items), "centre"))
            radii, _ = farthest_partners(space, items[[place]], items, job)
            return Center(float(radii[0]), int(items[place]))
        count = min(1 + n_tried // 4, _BAND, len(candidates))
        places = np.argpartition(bounds, count - 1)[:count] if count > 1 else [bounds.argmin()]
        tried = candidates[places]
        radii, probes = farthest_partners(space, tried, items, job)
        best = min(best, *map(Center, radii.tolist(), tried.tolist()))
        n_tried += count
        to_probes = farthest_distances(space, np.unique(probes), candidates, job)
        np.maximum(bounds, to_probes, out=bounds)
        may_win = (bounds < best.radius) | ((bounds == best.radius) & (candidates < best.item))
        may_win[places] = False
        candidates, bounds = candidates[may_win], bounds[may_win]
    return best


def _suits_kdtree(space: Space, items: Indices, job: Job) -> bool:
    return FarthestNeighbors.serves(space) and job.memory.allows(_TREE_BYTES_PER_ITEM * len(items))


def _tree_ranges(items: Indices) -> list[tuple[int, int]]:
    return even_ranges(len(items), _TREE_QUERY_COST * len(items))
