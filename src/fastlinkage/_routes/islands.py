"""The route for points in groups that are far apart: each group first, and then what remains."""

from fastlinkage import _islands
from fastlinkage._job import Job
from fastlinkage._merges import NO_MERGES, Merges
from fastlinkage._plan import has_means
from fastlinkage._routes.levels import by_lists
from fastlinkage._routes.means import by_means
from fastlinkage._routes.parts import Solver, merges_in_parts, parts_of
from fastlinkage._sketches import is_sharp
from fastlinkage._tasks import Task

_MOST_PAIRS_PER_ITEM = 64


def by_islands(solve: Solver, task: Task, job: Job) -> Merges:
    with job.memory.holding(_islands.BYTES_PER_ITEM * task.space.size):
        merges = _within_islands(solve, task, job)
        n = task.space.size
        # A blunt sketch leaves the means route to measure every pair on its own.
        are_few = (n - len(merges.heights)) ** 2 <= _MOST_PAIRS_PER_ITEM * n
        uses_means = has_means(task) and (are_few or is_sharp(task.space, job))
        return (by_means if uses_means else by_lists)(task, job, merges)


def _within_islands(solve: Solver, task: Task, job: Job) -> Merges:
    labels, moats = _islands.find_islands(task.space, job)
    if labels.min() == labels.max():
        return NO_MERGES
    heights = (moats * task.least_height_per_distance()).clip(max=task.ceiling)
    parts = [(items, heights[labels[items[0]]]) for items in parts_of(labels)]
    return merges_in_parts(task, parts, solve, job)
