"""The route for points in groups that are far apart: each group first, and then what remains."""

from fastlinkage._agglomerative import separated_groups
from fastlinkage._agglomerative.merges import NO_MERGES, Merges
from fastlinkage._agglomerative.plan import has_means
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._agglomerative.routes.levels import by_lists
from fastlinkage._agglomerative.routes.means import by_means
from fastlinkage._agglomerative.routes.parts import Solver, merges_in_parts, parts_of
from fastlinkage._neighbors.filters import has_tight_bounds
from fastlinkage._runtime.job import Job

_MOST_PAIRS_PER_ITEM = 64


def by_islands(solve: Solver, problem: Problem, job: Job) -> Merges:
    with job.memory.holding(separated_groups.BYTES_PER_ITEM * problem.space.size):
        merges = _within_islands(solve, problem, job)
        n = problem.space.size
        # A loose quantized leaves the means route to measure every pair on its own.
        are_few = (n - len(merges.heights)) ** 2 <= _MOST_PAIRS_PER_ITEM * n
        uses_means = has_means(problem) and (are_few or has_tight_bounds(problem.space, job))
        return (by_means if uses_means else by_lists)(problem, job, merges)


def _within_islands(solve: Solver, problem: Problem, job: Job) -> Merges:
    labels, separations = separated_groups.find_islands(problem.space, job)
    if labels.min() == labels.max():
        return NO_MERGES
    heights = (separations * problem.least_height_per_distance()).clip(max=problem.threshold)
    parts = [(items, heights[labels[items[0]]]) for items in parts_of(labels)]
    return merges_in_parts(problem, parts, solve, job)
