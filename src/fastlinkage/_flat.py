"""The clusters at a height, found without the tree above it."""

from dataclasses import replace

import numpy as np

from fastlinkage import _plan
from fastlinkage._edges import threshold_components
from fastlinkage._hierarchy import without_copies
from fastlinkage._inputs import Dataset
from fastlinkage._job import Job
from fastlinkage._kernels.graph import component_labels
from fastlinkage._merges import Merges, up_to_height
from fastlinkage._methods import Method
from fastlinkage._routes import by_best_route, run_route
from fastlinkage._routes.parts import merges_in_parts, parts_of
from fastlinkage._sketches import screen_for
from fastlinkage._tasks import Task
from fastlinkage._types import Floats, Indices

# With fewer rows, one run is done sooner than a run for each component.
LEAST_TO_SPLIT = 3000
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
        if algorithm == "auto" and _splits_into_components(task, route):
            merges = _by_components(task, job)
        if merges is None:
            merges = up_to_height(run_route(route, task, job), method, limit)
    return component_labels(dataset.size, distinct.restored(merges).pairs)


def _splits_into_components(task: Task, route: str) -> bool:
    # A tree does no work above the ceiling as it is, and a callable would be asked twice.
    is_costly = route != "tree" and task.space.size >= LEAST_TO_SPLIT and not task.is_callable
    return is_costly and task.method.is_reducible


def component_reach(task: Task) -> float:
    """No merge below the ceiling joins two components of the graph of pairs this close."""
    return task.ceiling / task.least_height_per_distance() * (1 + 1e-11)


def _by_components(task: Task, job: Job) -> Merges | None:
    """Solve each component on its own. None if one of them holds nearly everything."""
    # Lower bounds can only make the components larger.
    labels = threshold_components(screen_for(task.space, job), component_reach(task), job)
    if np.bincount(labels).max() > _GIANT * len(labels):
        return None
    return merges_in_components(task, parts_of(labels), job)


def merges_in_components(task: Task, components: list[Indices], job: Job) -> Merges:
    parts = [(items, task.ceiling) for items in components]
    return merges_in_parts(task, parts, by_best_route, job)
