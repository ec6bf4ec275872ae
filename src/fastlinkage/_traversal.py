"""Gonzalez's farthest-point traversal of a space."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fastlinkage._job import Job, even_ranges
from fastlinkage._kernels.farthest_point import approach, pick_farthest
from fastlinkage._kernels.space import Space
from fastlinkage._kernels.tree_traversal import TreeTraversal
from fastlinkage._sketches import screen_for
from fastlinkage._trees import Price, tree_of, tree_pays
from fastlinkage._types import Floats, Indices

SHORTLIST = 512
# With fewer centres than these, building a tree or a sketch costs more than it saves.
LEAST_FOR_TREE = 200
LEAST_FOR_SKETCH = 64
_MOST_LEAVES = 25
# A centre's distance while the traversal runs: below every other, so it is never picked again.
PICKED = -1.0


class Traversal(NamedTuple):
    centers: Indices
    labels: Indices
    distances: Floats
    radii: Floats


def traverse(space: Space, starts: Sequence[int], k: int, radius: float, job: Job) -> Traversal:
    """Pick centres until there are `k`, or until they cover everything within `radius`.

    The picks are those of the plain scan, on either route.
    """
    if k >= LEAST_FOR_TREE and tree_pays(space, Price(space.size / _MOST_LEAVES), job):
        return _traverse_tree(space, starts, k, radius, job)
    return _traverse_in_batches(space, starts, k, radius, job)


def _traverse_tree(
    space: Space, starts: Sequence[int], k: int, radius: float, job: Job
) -> Traversal:
    traversal = TreeTraversal(tree_of(space, job), k)
    job.progress.begin("picking centres", k, lambda: traversal.n_centers)
    traversal.run(starts, radius)
    return Traversal(*traversal.result())


def _traverse_in_batches(
    space: Space, starts: Sequence[int], k: int, radius: float, job: Job
) -> Traversal:
    """Pick among the farthest few items, for as long as no other item could be farther.

    One pass over the rest then serves many centres.
    """
    screen = _screen(space, k, job)
    distances = np.full(space.size, np.inf)
    labels = np.zeros(space.size, np.int64)
    centers: list[int] = []
    gaps: list[float] = []
    job.progress.begin("picking centres", k, centers.__len__)

    def add(picks: Indices) -> None:
        _approach(space, screen, picks, len(centers), distances, labels, job)
        distances[picks] = PICKED
        labels[picks] = np.arange(len(centers), len(centers) + len(picks))
        centers.extend(picks.tolist())

    for start in starts:
        gaps.append(distances.max())
        add(np.array([start], np.int64))
    while len(centers) < k:
        shortlist, rival = farthest_items(distances, min(SHORTLIST, 1 + space.size // 8))
        picks, pick_gaps = pick_farthest(
            space, shortlist, distances, distances[rival], rival, radius, k - len(centers)
        )
        if not len(picks):
            break
        gaps.extend(pick_gaps.tolist())
        add(picks)
    distances[centers] = 0
    return Traversal(np.array(centers), labels, distances, np.array([*gaps[1:], distances.max()]))


def assign_nearest(
    space: Space, centers: Indices, first_label: int, distances: Floats, labels: Indices, job: Job
) -> None:
    """Move the first `len(labels)` items to whichever of these centres is closer."""
    screen = _screen(space, len(centers), job)
    _approach(space, screen, centers, first_label, distances, labels, job)


def _screen(space: Space, k: int, job: Job) -> Space:
    return screen_for(space, job) if k >= LEAST_FOR_SKETCH else space


def _approach(
    space: Space,
    screen: Space,
    centers: Indices,
    first_label: int,
    distances: Floats,
    labels: Indices,
    job: Job,
) -> None:
    work = len(labels) * space.cost * (len(centers) + 4)
    task = partial(approach, space, screen, centers, first_label, distances, labels)
    job.map(task, even_ranges(len(labels), work))


def farthest_items(distances: Floats, count: int) -> tuple[Indices, int]:
    """The `count` farthest items, in ascending order, and the next. Lower items win ties."""
    cutoff = np.partition(distances, -count - 1)[-count - 1]
    above = np.flatnonzero(distances > cutoff)
    level = np.flatnonzero(distances == cutoff)[: count + 1 - len(above)]
    return np.sort(np.concatenate([above, level[:-1]])), int(level[-1])
