"""The route for points in groups that are far apart: each group first, and then what remains."""

from fastlinkage import _islands
from fastlinkage._job import Job
from fastlinkage._merges import NO_MERGES, Merges
from fastlinkage._plan import has_means
from fastlinkage._routes.levels import by_lists
from fastlinkage._routes.means import by_means
from fastlinkage._routes.parts import Solver, merges_in_parts, parts_of
from fastlinkage._tasks import Task


def by_islands(solve: Solver, task: Task, job: Job) -> Merges:
    with job.memory.holding(_islands.BYTES_PER_ITEM * task.space.size):
        merges = _within_islands(solve, task, job)
        return (by_means if has_means(task) else by_lists)(task, job, merges)


def _within_islands(solve: Solver, task: Task, job: Job) -> Merges:
    labels, moats = _islands.find_islands(task.space, job)
    if labels.min() == labels.max():
        return NO_MERGES
    heights = (moats * task.least_height_per_distance()).clip(max=task.ceiling)
    parts = [(items, heights[labels[items[0]]]) for items in parts_of(labels)]
    return merges_in_parts(task, parts, solve, job)
