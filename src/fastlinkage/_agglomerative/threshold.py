"""The clusters at a height, found without the tree above it."""

from dataclasses import replace

import numpy as np

from fastlinkage._agglomerative import plan
from fastlinkage._agglomerative.build import without_copies
from fastlinkage._agglomerative.merges import Merges, up_to_height
from fastlinkage._agglomerative.methods import Method
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._agglomerative.routes import by_best_route, run_route
from fastlinkage._agglomerative.routes.parts import merges_in_parts, parts_of
from fastlinkage._input.dataset import Dataset
from fastlinkage._kernels.graph.graph import component_labels
from fastlinkage._neighbors.radius_graph import threshold_components
from fastlinkage._runtime.job import Job
from fastlinkage._util.types import Floats, Indices

# With fewer rows, one run is done sooner than a run for each component.
LEAST_TO_SPLIT = 3000
# Splitting off less than the rest of this share of the rows saves nothing.
_GIANT = 0.8


def labels_at_height(
    dataset: Dataset, method: Method, limit: float, algorithm: str, job: Job, weights: Floats
) -> Indices:
    """Label the rows after every merge that is no higher than `limit`."""
    distinct = without_copies(dataset, method, weights)
    problem = replace(distinct.problem, threshold=limit)
    with job.memory.holding(distinct.bytes_of_copies):
        route = plan.choose_route(problem, algorithm, job)
        if limit < 0:
            return np.arange(dataset.size)
        merges = None
        if algorithm == "auto" and _splits_into_components(problem, route):
            merges = _by_components(problem, job)
        if merges is None:
            merges = up_to_height(run_route(route, problem, job), method, limit)
    return component_labels(dataset.size, distinct.restored(merges).pairs)


def _splits_into_components(problem: Problem, route: str) -> bool:
    # A tree does no work above the threshold as it is, and a callable would be asked twice.
    is_costly = route != "tree" and problem.space.size >= LEAST_TO_SPLIT and not problem.is_callable
    return is_costly and problem.method.is_reducible


def component_reach(problem: Problem) -> float:
    """No merge below the threshold joins two components of the graph of pairs this close."""
    return problem.threshold / problem.least_height_per_distance() * (1 + 1e-11)


def _by_components(problem: Problem, job: Job) -> Merges | None:
    """Solve each component on its own. None if one of them holds nearly everything."""
    labels = threshold_components(problem.space, component_reach(problem), job)
    if np.bincount(labels).max() > _GIANT * len(labels):
        return None
    return merges_in_components(problem, parts_of(labels), job)


def merges_in_components(problem: Problem, components: list[Indices], job: Job) -> Merges:
    parts = [(items, problem.threshold) for items in components]
    return merges_in_parts(problem, parts, by_best_route, job)
