"""Solving parts of a task on their own, where no merge below some height can join two of them."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from fastlinkage import _plan
from fastlinkage._job import Job, even_ranges
from fastlinkage._merges import NO_MERGES, Merges, up_to_height
from fastlinkage._tasks import Task
from fastlinkage._types import Indices

Solver = Callable[[Task, Job], Merges]

# A larger part has all the threads to itself.
MOST_FOR_ONE_THREAD = 1000


def parts_of(labels: Indices) -> list[Indices]:
    """The items under each label that has more than one."""
    members = labels.argsort(kind="stable")
    ends = pairwise([0, *np.bincount(labels).cumsum().tolist()])
    return [members[first:last] for first, last in ends if last - first > 1]


def merges_in_parts(
    task: Task, parts: list[tuple[Indices, float]], solve: Solver, job: Job
) -> Merges:
    """The merges among the items of each part, up to that part's height."""

    def solve_one(items: Indices, height: float, job: Job) -> Merges:
        pairs, heights = up_to_height(solve(task.among(items), job), task.method, height)
        return Merges(items[pairs], heights)

    def solve_alone(first: int, last: int) -> list[Merges]:
        return [solve_one(*part, job.alone(most_bytes)) for part in small[first:last]]

    most = min(MOST_FOR_ONE_THREAD, task.space.size)
    most_bytes = _plan.heap_memory(most, most**2) + 8 * _plan.copy_memory(task.space, most)
    if not job.memory.allows(most_bytes):
        most = 0
    small = [part for part in parts if len(part[0]) <= most]
    work = sum(task.space.cost * len(items) ** 2 + 50_000 for items, _ in small)
    found = [NO_MERGES, *(solve_one(*part, job) for part in parts if len(part[0]) > most)]
    for batch in job.map(solve_alone, even_ranges(len(small), work), "parts", most_bytes):
        found += batch
    return Merges(*map(np.concatenate, zip(*found, strict=True)))
