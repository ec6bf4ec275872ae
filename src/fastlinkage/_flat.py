"""The clusters at a height, found without the tree above it."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from fastlinkage import _plan
from fastlinkage._edges import threshold_components
from fastlinkage._hierarchy import run_route, without_copies
from fastlinkage._inputs import Dataset
from fastlinkage._job import Job, even_ranges
from fastlinkage._kernels.graph import component_labels
from fastlinkage._merges import NO_MERGES, Merges, in_height_order
from fastlinkage._methods import Method
from fastlinkage._sketches import screen_for
from fastlinkage._tasks import Task
from fastlinkage._types import Floats, Indices

# With fewer rows, one run is done sooner than a run for each component.
LEAST_TO_SPLIT = 3000
# A larger component has all the threads to itself.
MOST_FOR_ONE_THREAD = 1000
# Splitting off less than the rest of this share of the rows saves nothing.
_GIANT = 0.8


def labels_at_height(
    dataset: Dataset, method: Method, limit: float, algorithm: str, job: Job, weights: Floats
) -> Indices:
    """Label the rows after every merge that is no higher than `limit`."""
    distinct = without_copies(dataset, method, weights)
    task = replace(distinct.task, ceiling=limit)
    with job.memory.holding(distinct.bytes_of_copies):
        route = _plan.choose_route(task, algorithm, job)
        if limit < 0:
            return np.arange(dataset.size)
        merges = None
        if algorithm == "auto" and splits_into_components(task, route):
            merges = _by_components(task, job)
        if merges is None:
            merges = merges_below(task, route, job)
    return component_labels(dataset.size, distinct.restored(merges).pairs)


def splits_into_components(task: Task, route: str) -> bool:
    # A tree does no work above the ceiling as it is, and a callable would be asked twice.
    is_costly = route != "tree" and task.space.size >= LEAST_TO_SPLIT and not task.is_callable
    return is_costly and task.method.is_reducible


def merges_below(task: Task, route: str, job: Job) -> Merges:
    """The merges up to the first that is above the task's ceiling."""
    pairs, heights = in_height_order(run_route(route, task, job), task.method)
    count = np.append(heights > task.ceiling, True).argmax()
    return Merges(pairs[:count], heights[:count])


def component_reach(task: Task) -> float:
    """No merge below the ceiling joins two components of the graph of pairs this close."""
    # Ward's distance between light points is less than their gap.
    lightest = min(1.0, task.sizes.min()) if task.method.name == "ward" else 1.0
    return task.ceiling / math.sqrt(lightest) * (1 + 1e-11)


def _by_components(task: Task, job: Job) -> Merges | None:
    """Solve each component on its own. None if one of them holds nearly everything."""
    # Lower bounds can only make the components larger.
    labels = threshold_components(screen_for(task.space, job), component_reach(task), job)
    if np.bincount(labels).max() > _GIANT * len(labels):
        return None
    return merges_in_components(task, components_of(labels), job)


def components_of(labels: Indices) -> list[Indices]:
    """The items under each label that has more than one."""
    members = labels.argsort(kind="stable")
    ends = pairwise([0, *np.bincount(labels).cumsum().tolist()])
    return [members[first:last] for first, last in ends if last - first > 1]


def merges_in_components(task: Task, components: list[Indices], job: Job) -> Merges:
    def solve(items: Indices, job: Job) -> Merges:
        part = task.among(items)
        pairs, heights = merges_below(part, _plan.choose_route(part, "auto", job), job)
        return Merges(items[pairs], heights)

    def solve_alone(first: int, last: int) -> list[Merges]:
        return [solve(items, job.alone(most_bytes)) for items in small[first:last]]

    most = MOST_FOR_ONE_THREAD
    most_bytes = _plan.heap_memory(most, most**2) + 8 * 48 * task.space.cost * most
    if not job.memory.allows(most_bytes):
        most = 0
    small = [items for items in components if len(items) <= most]
    work = sum(task.space.cost * len(items) ** 2 + 50_000 for items in small)
    parts = [NO_MERGES, *(solve(items, job) for items in components if len(items) > most)]
    for batch in job.map(solve_alone, even_ranges(len(small), work), "components", most_bytes):
        parts += batch
    return Merges(*map(np.concatenate, zip(*parts, strict=True)))
