"""Building kd-trees with a job's threads, and asking whether one would pay."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from fastlinkage._kernels.distance.candidates import Candidates
from fastlinkage._kernels.distance.space import Space, Subspace, rows_of, whole_of
from fastlinkage._kernels.graph.kd_queries import list_nearest
from fastlinkage._kernels.kdtree.kdtree import KdTree, kdtree_dimension
from fastlinkage._runtime.job import WORK_PER_TASK, Job, even_ranges
from fastlinkage._util.sampling import evenly_spaced

LEAF = 16
LEAST_SIZE = 300
_MOST_BRANCHES = 32
# With so few coordinates, a search scans about this many leaves on any data.
_LEAVES_BY_WIDTH = {1: 2.0, 2: 3.0, 3: 5.0}
_PROBE_POINTS, _PROBE_CELLS, _PROBE_LEAVES, _PROBE_NEIGHBORS = 8192, 1 << 18, 8, 2


class Price(NamedTuple):
    """How many rows there must be, for each leaf that a search scans, before a tree pays."""

    base: float
    per_coordinate: float = 0
    # Where a cluster is stood for by one point, ever more others are measured in vain.
    per_square_dimension: float = 0

    def rows(self, width: int, dimension: float) -> float:
        return self.base + self.per_coordinate * width + self.per_square_dimension * dimension**2


def kdtree_memory(space: Space) -> float:
    """The most that a tree and the clusters in it take."""
    return space.size * (260 + 48 * kdtree_dimension(whole_of(space)))


def kdtree_of(space: Space, job: Job) -> KdTree:
    tree = KdTree(whole_of(space), space.size)
    job.map(partial(tree.load, rows_of(space)), even_ranges(space.size, space.size * space.cost))
    return built(tree, job)


def built(tree: KdTree, job: Job) -> KdTree:
    """Build a tree whose points are loaded."""
    # A branch takes about 100 operations a point.
    forks, branches = tree.top(min(_MOST_BRANCHES, 100 * tree.size // WORK_PER_TASK))
    depth = len(branches).bit_length() - 1
    for level in range(depth):
        job.map(tree.split, [(*fork, level % 2) for fork in forks[2**level - 1 : 2 * 2**level - 1]])
    job.map(tree.build, [(*branch, depth % 2) for branch in branches])
    tree.finish(forks)
    return tree


def leaf_ranges(tree: KdTree, space: Space) -> list[tuple[int, int]]:
    """Split a search from every point into tasks."""
    return even_ranges(tree.n_leaves, 200 * tree.size * space.cost)


def tree_pays(space: Space, price: Price, job: Job) -> bool:
    """Whether a tree fits, and would be faster than a pass over all the pairs."""
    n, width = space.size, kdtree_dimension(whole_of(space))
    if n < LEAST_SIZE or width == 0 or not job.memory.allows(kdtree_memory(space)):
        return False
    if width in _LEAVES_BY_WIDTH:
        return n >= _LEAVES_BY_WIDTH[width] * price.rows(width, width)
    if n < max(2 * LEAST_SIZE, _LEAVES_BY_WIDTH[2] * price.rows(width, 2)):
        return False
    leaves, dimension = _probe(space, width, job)
    return n >= leaves * price.rows(width, dimension)


def _probe(space: Space, width: int, job: Job) -> tuple[float, float]:
    """About how many leaves a search for a point's neighbours scans, and the intrinsic dimension.

    Both are measured in a tree of evenly spaced rows.
    """
    most = min(space.size // 4, _PROBE_POINTS, _PROBE_CELLS // width)
    count = min(space.size, max(2 * LEAF**2, most))
    sample = Subspace(space, evenly_spaced(count, space.size))
    tree, lists = kdtree_of(sample, job), Candidates(sample, _PROBE_NEIGHBORS)
    homes = np.unique(evenly_spaced(_PROBE_LEAVES, count // LEAF))
    scans = list_nearest(tree, lists, homes) / (LEAF * len(homes))
    # The count grows as a power of the size: 1 where nothing is pruned, and 0 in a plane.
    power = max(0.0, math.log(scans / 3) / math.log(tree.n_leaves / 3)) if tree.n_leaves > 3 else 1
    leaves = scans * (space.size / count) ** (power * power)

    # In D dimensions, half the points have a second neighbour within 2 ** (1 / D) of the first.
    nearest, second = lists.arrays()[0][(LEAF * homes[:, None] + np.arange(LEAF)).ravel()].T
    ratios = np.sort(np.divide(nearest, second, out=np.ones(len(second)), where=second > 0))
    halvings = -math.log2(max(ratios[len(ratios) // 2], 1e-9)) / tree.rdist_power
    return leaves, 1 / max(halvings, 1 / width)
