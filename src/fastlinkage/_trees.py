"""Building kd-trees with a job's threads, and asking whether one would pay."""

import math
from functools import partial

import numpy as np

from fastlinkage._job import WORK_PER_TASK, Job, even_ranges
from fastlinkage._kernels.candidates import Candidates
from fastlinkage._kernels.kdtree import KdTree, tree_dimension
from fastlinkage._kernels.space import Space, Subspace, rows_of, whole_of
from fastlinkage._kernels.tree_queries import list_nearest

LEAF = 16
_MOST_BRANCHES = 32
# Up to here a tree pays on any data, and a search scans about this many leaves.
_LEAVES_BY_DIMENSION = {1: 2.0, 2: 3.0, 3: 5.0}
_PROBE_POINTS, _PROBE_CELLS, _PROBE_LEAVES, _PROBE_NEIGHBORS = 8192, 1 << 18, 8, 2


def tree_memory(space: Space) -> float:
    """The most that a tree and the clusters in it take."""
    return space.size * (260 + 48 * tree_dimension(whole_of(space)))


def tree_of(space: Space, job: Job) -> KdTree:
    tree = KdTree(whole_of(space), space.size)
    job.map(partial(tree.load, rows_of(space)), even_ranges(space.size, space.size * space.cost))
    return built(tree, job)


def built(tree: KdTree, job: Job) -> KdTree:
    """Build a tree whose points are loaded."""
    forks, branches = [], [(0, 0, tree.n_leaves, 0)]
    # A branch takes about 100 operations a point.
    n_branches = min(_MOST_BRANCHES, tree.n_leaves // 2, 100 * tree.size / WORK_PER_TASK)
    while 2 * len(branches) <= n_branches:
        forks += branches
        branches = [child for pair in job.map(tree.split, branches) for child in pair]
    job.map(tree.build, branches)
    tree.finish(forks)
    return tree


def leaf_ranges(tree: KdTree, space: Space) -> list[tuple[int, int]]:
    """Split a search from every point into tasks."""
    return even_ranges(tree.n_leaves, 200 * tree.size * space.cost)


def tree_pays(space: Space, most_leaves: float, job: Job) -> bool:
    """Whether a tree fits, and a search in it would scan at most this many leaves."""
    return (
        most_leaves >= 2
        and job.memory.allows(tree_memory(space))
        and _leaves_scanned(space, job) <= most_leaves
    )


def _leaves_scanned(space: Space, job: Job) -> float:
    """About how many leaves a search for a point's nearest neighbours would scan.

    It depends on the intrinsic dimension, so it is measured, in a tree of evenly spaced rows.
    """
    dimension = tree_dimension(whole_of(space))
    if dimension == 0:
        return math.inf
    if dimension in _LEAVES_BY_DIMENSION:
        return _LEAVES_BY_DIMENSION[dimension]
    count = min(
        space.size, max(2 * LEAF**2, min(space.size // 4, _PROBE_POINTS, _PROBE_CELLS // dimension))
    )
    sample = Subspace(space, np.arange(count) * space.size // count)
    if count < 2 * LEAF:
        return math.inf
    tree = tree_of(sample, job)
    homes = np.unique(np.arange(_PROBE_LEAVES) * (count // LEAF) // _PROBE_LEAVES)
    scans = list_nearest(tree, Candidates(sample, _PROBE_NEIGHBORS), homes) / (LEAF * len(homes))
    # The count grows as a power of the size: 1 where nothing is pruned, and 0 in a plane.
    power = max(0.0, math.log(scans / 3) / math.log(tree.n_leaves / 3)) if tree.n_leaves > 3 else 1
    return float(scans * (space.size / count) ** (power * power))
