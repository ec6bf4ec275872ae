"""Solving parts of a problem on their own, where no merge below some height can join two."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from fastlinkage._agglomerative import footprints
from fastlinkage._agglomerative.merges import NO_MERGES, Merges, up_to_height
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.types import Indices

Solver = Callable[[Problem, Job], Merges]

_WORK_PER_CALL = 300_000


def parts_of(labels: Indices) -> list[Indices]:
    """The items under each label that has more than one."""
    members = labels.argsort(kind="stable")
    ends = pairwise([0, *np.bincount(labels).cumsum().tolist()])
    return [members[first:last] for first, last in ends if last - first > 1]


def merges_in_components(
    problem: Problem, components: list[Indices], solve: Solver, job: Job
) -> Merges:
    """The merges up to the threshold, in components of the pairs within its reach.

    Small components are solved a few together, since a call costs more than their pairs do.
    """
    most = 1 if problem.is_callable else math.sqrt(_WORK_PER_CALL / problem.space.cost)
    most = min(most, tuning.current.least_to_plan - 1)
    bundles: list[list[Indices]] = []
    count = math.inf
    for items in sorted(components, key=len):
        if count + len(items) > most:
            bundles.append([])
            count = 0
        bundles[-1].append(items)
        count += len(items)
    parts = [(np.concatenate(bundle), problem.threshold) for bundle in bundles]
    return merges_in_parts(problem, parts, solve, job)


def merges_in_parts(
    problem: Problem, parts: list[tuple[Indices, float]], solve: Solver, job: Job
) -> Merges:
    """The merges among the items of each part, up to that part's height."""

    def solve_one(items: Indices, height: float, job: Job) -> Merges:
        pairs, heights = up_to_height(solve(problem.among(items), job), problem.method, height)
        return Merges(items[pairs], heights)

    def solve_alone(first: int, last: int) -> list[Merges]:
        return [solve_one(*part, job.alone(most_bytes)) for part in small[first:last]]

    most = min(tuning.current.most_for_one_thread, problem.space.size)
    most_bytes = footprints.heap_memory(most, most**2) + 8 * footprints.copy_memory(
        problem.space, most
    )
    if not job.memory.allows(most_bytes):
        most = 0
    small = [part for part in parts if len(part[0]) <= most]
    work = sum(problem.space.cost * len(items) ** 2 + 50_000 for items, _ in small)
    found = [NO_MERGES, *(solve_one(*part, job) for part in parts if len(part[0]) > most)]
    for batch in job.map(solve_alone, even_ranges(len(small), work), "parts", most_bytes):
        found += batch
    return Merges(*map(np.concatenate, zip(*found, strict=True)))
