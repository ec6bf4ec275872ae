"""Whether a kd-tree finds neighbours sooner than passes over all the pairs do.

A kd-tree wins where the data's intrinsic dimension is low, whatever the number of columns. That
shows in how many leaves a search scans, which is counted on a seeded sample. Times are in
nanoseconds, as measured on real data with two threads. Only their ratios matter, and both ways
share their work among all the threads, so the rule holds for any number of them.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastlinkage._kernels.distance.candidates import Candidates
from fastlinkage._kernels.distance.space import Space, Subspace
from fastlinkage._kernels.graph.kd_queries import list_nearest
from fastlinkage._neighbors.kdtree import LEAF, kdtree_memory, kdtree_of
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job
from fastlinkage._util.log import logger
from fastlinkage._util.sampling import sample_of

# With so few columns, a search scans about this many leaves on any data.
_LEAVES_BY_WIDTH = {1: 2.0, 2: 3.0, 3: 5.0}
_MAX_SAMPLE, _MAX_SAMPLE_CELLS, _LEAVES_TO_SEARCH_FROM = 8192, 1 << 18, 8
# A larger tree prunes more, but on real data only a little more. With this, the count for up to
# 250,000 images, in 8 to 50 principal components, is within about a third of the true one.
_DAMPING = 1.25
# Building a tree of wider rows takes as long as a filtered pass, unless the rows are very many.
_MAX_WIDTH, _MIN_ROWS_PER_COLUMN = 64, 1000
# The sample may be measured in vain, so it may take only this share of the time without a tree.
_MAX_SHARE_FOR_SAMPLE = 1 / 6
# With cells, an item takes as long as this many pairs for each root of n, and at least the second.
_PAIRS_PER_ROOT, _MIN_PAIRS_FOR_CELLS = 64, 15_000


class Effort(NamedTuple):
    """What a job takes each way: searches of the tree for each item, or passes over the pairs."""

    searches: float
    passes: float
    has_cells: bool = False  # whether cells can serve all those passes


# Finding close pairs keeps no lists, so both ways take less than these say. Only the ratio counts.
CLOSE_PAIRS = Effort(searches=2, passes=4, has_cells=True)


def prefers_kdtree(space: Space, effort: Effort, job: Job, n_pairs: float | None = None) -> bool:
    """Without a tree, the job would measure `n_pairs` pairs in a pass. The default is all."""
    return kdtree_is_faster(
        space,
        lambda leaves: effort.searches * space.size * leaves * leaf_time(space),
        passes_time(space, effort, n_pairs),
        job,
    )


def leaf_time(space: Space) -> float:
    """The time to reach a leaf and measure its points."""
    return 64 + 8 * space.cost


def passes_time(space: Space, effort: Effort, n_pairs: float | None = None) -> float:
    n = space.size
    # Keeping lists and merging take a time for each item. Few items use a matrix, and take less.
    item_time = min(3200, 1.6 * n)
    # Filters spare Euclidean distances five sixths of their operations.
    pair_time = 0.2 + space.cost / (75 if space.euclidean_width else 12.5)
    n_pairs = n * n / 2 if n_pairs is None else n_pairs
    n_pairs = pairs_with_cells(space, n_pairs) if effort.has_cells else n_pairs
    return n * item_time + effort.passes * n_pairs * pair_time


def pairs_with_cells(space: Space, n_pairs: float) -> float:
    """How many pairs a pass is worth, on rows where a kd-tree prunes, and so cells do too."""
    if not space.euclidean_width:
        return n_pairs
    per_item = _PAIRS_PER_ROOT * math.sqrt(2 * n_pairs / space.size)
    return min(n_pairs, space.size * max(per_item, _MIN_PAIRS_FOR_CELLS))


def kdtree_is_faster(
    space: Space, time_with_tree: Callable[[float], float], time_without: float, job: Job
) -> bool:
    """`time_with_tree` is a function of the number of leaves that a search scans."""
    n, width = space.size, space.kdtree_width
    if not width or n < tuning.current.min_size_to_plan or time_with_tree(2) > time_without:
        return False
    is_too_wide = width > _MAX_WIDTH and n < _MIN_ROWS_PER_COLUMN * width
    if is_too_wide or not job.memory.allows(kdtree_memory(space)):
        return False
    if width in _LEAVES_BY_WIDTH:
        return time_with_tree(_LEAVES_BY_WIDTH[width]) < time_without
    count = min(n, max(2 * LEAF**2, min(n // 4, _MAX_SAMPLE, _MAX_SAMPLE_CELLS // width)))
    sample_time = 100_000 + count * (60 + 30 * width)
    if count < 4 * LEAF or sample_time > _MAX_SHARE_FOR_SAMPLE * time_without:
        return False
    leaves = _leaves_per_search(space, count, job)
    logger.debug("a search of a kd-tree would scan about %.1f leaves", leaves)
    return time_with_tree(leaves) < time_without


def _leaves_per_search(space: Space, count: int, job: Job) -> float:
    """Count them in a tree of a sample, and extrapolate to the whole."""
    sample = Subspace(space, sample_of(count, space.size))
    tree, lists = kdtree_of(sample, job), Candidates(sample, 2)
    starts = np.sort(sample_of(min(_LEAVES_TO_SEARCH_FROM, count // LEAF), count // LEAF))
    leaves = list_nearest(tree, lists, starts) / (LEAF * len(starts))
    # So far the count has grown as this power of the size: 0 in a plane, where it stays at 3, and
    # 1 where nothing is pruned.
    power = max(0.0, math.log(leaves / 3) / math.log(tree.n_leaves / 3))
    return float(leaves * (space.size / count) ** (power**_DAMPING))
