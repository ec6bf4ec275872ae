"""Solving parts of a problem on their own, where no merge below some height can join two."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from fastlinkage._agglomerative import footprints
from fastlinkage._agglomerative.merges import NO_MERGES, Merges, merges_with_firsts, up_to_height
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._agglomerative.stages import stages_of_parts
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.log import logger
from fastlinkage._util.types import Indices

# Planning and starting a route take about as long as this many operations.
_WORK_PER_CALL = 300_000


def parts_of(labels: Indices) -> list[Indices]:
    """The items under each label that has more than one."""
    members = labels.argsort(kind="stable")
    ends = pairwise([0, *np.bincount(labels).cumsum().tolist()])
    return [members[first:last] for first, last in ends if last - first > 1]


def spanning_merges(labels: Indices) -> Merges:
    """Merges at height zero that join each item to the first with its label."""
    lowest = np.full(len(labels), len(labels))
    np.minimum.at(lowest, labels, np.arange(len(labels)))
    return merges_with_firsts(lowest[labels])


def merges_in_components(
    problem: Problem, components: list[Indices], solve: Callable[[Problem, Job], Merges], job: Job
) -> Merges:
    """The merges up to the threshold, within components of the pairs at the link distance.

    A large component has all the threads to itself. The threads share out the small ones.
    """
    logger.debug("solving %d components below %g", len(components), problem.threshold)

    def solve_one(items: Indices, job: Job) -> Merges:
        merges = solve(problem.among(items), job)
        return up_to_height(merges, problem.method, problem.threshold).renamed(items)

    def solve_on_one_thread(first: int, last: int) -> list[Merges]:
        return [solve_one(items, job.alone(bytes_each)) for items in small[first:last]]

    max_small = min(tuning.current.max_size_for_one_thread, problem.space.size)
    bytes_each = footprints.heap_memory(max_small, max_small**2)
    bytes_each += 8 * footprints.copy_memory(problem.space, max_small)
    if not job.memory.allows(bytes_each):
        max_small = 0
    bundles = _bundled(problem, components)
    small = [items for items in bundles if len(items) <= max_small]
    large = [items for items in bundles if len(items) > max_small]
    with job.progress.expecting(stages_of_parts(problem, large, small)):
        found = [NO_MERGES, *(solve_one(items, job) for items in large)]
    work = sum(problem.space.cost * len(items) ** 2 + _WORK_PER_CALL / 6 for items in small)
    for batch in job.map(solve_on_one_thread, even_ranges(len(small), work), "parts", bytes_each):
        found += batch
    pairs, heights = map(np.concatenate, zip(*found, strict=True))
    if problem.method.is_reducible:
        return Merges(pairs, heights)
    # Heights can fall, so a merge takes its turn at the greatest height so far in its own part.
    turns = np.concatenate([np.maximum.accumulate(part.heights) for part in found])
    order = turns.argsort(kind="stable")
    return Merges(pairs[order], heights[order])


def _bundled(problem: Problem, components: list[Indices]) -> list[Indices]:
    """Put tiny components a few together, since a call costs more than their pairs do."""
    max_size = 1 if problem.is_callable else math.sqrt(_WORK_PER_CALL / problem.space.cost)
    max_size = min(max_size, tuning.current.min_size_to_plan - 1)
    bundles: list[list[Indices]] = []
    size = math.inf
    for items in sorted(components, key=len):
        if size + len(items) > max_size:
            bundles.append([])
            size = 0
        bundles[-1].append(items)
        size += len(items)
    return [np.concatenate(bundle) for bundle in bundles]
