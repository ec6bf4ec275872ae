"""The route of single linkage for any distance: Borůvka's rounds over lists of neighbours."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from fastlinkage._agglomerative.merges import Merges
from fastlinkage._agglomerative.plan import Plan
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._kernels.distance.candidates import Candidates
from fastlinkage._kernels.distance.groups import GroupSpace
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.graph.boruvka import Forest
from fastlinkage._kernels.graph.prim import locate_edges, prim
from fastlinkage._neighbors.all_pairs import materialize, nearest_lists, renew_lists
from fastlinkage._neighbors.filters import Query, filtered
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util.types import Indices


def by_boruvka(problem: Problem, plan: Plan, job: Job) -> Merges:
    """The lists are renewed only where they fall short."""
    n, length = problem.space.size, plan.list_length
    threshold = math.nextafter(problem.threshold, math.inf)
    space = filtered(problem.space, Query.nearest(n, length, threshold), job)
    lists = nearest_lists(space, length, job, None, threshold, problem.is_shuffled)
    return span_from_lists(problem, space, lists, space.is_stored, job)


def span_from_lists(
    problem: Problem, space: Space, lists: Candidates, is_stored: bool, job: Job
) -> Merges:
    """Run the rounds from the first lists. `space` is the problem's, perhaps behind a filter.

    When the lists prove no more edges, a few items are searched again on their own. Many get a new
    pass over the pairs, unless so few trees are left that their matrix is small.
    """
    n, length = space.size, lists.length
    threshold = math.nextafter(problem.threshold, math.inf)
    forest = Forest(n, threshold)
    forest.use_lists(lists)
    # A stored matrix is slow to read a few rows at a time.
    max_to_rescan = 0 if is_stored else n // 4

    def renew(unproven: Indices) -> Candidates | None:
        nonlocal lists
        is_small = forest.n_components <= tuning.current.trees_per_root * math.isqrt(n)
        if is_small and space is problem.space and len(unproven) > max_to_rescan:
            return None
        if len(unproven) > 2 * max_to_rescan:
            lists = nearest_lists(space, length, job, forest.labels, threshold, problem.is_shuffled)
        else:
            renew_lists(lists, unproven, forest.labels, threshold, problem.is_shuffled, job)
        return lists

    if run_rounds(forest, renew, job):
        return Merges(*forest.edges())
    return _completed_on_matrix(problem, Merges(*forest.edges()), job)


def run_rounds(forest: Forest, renew: Callable[[Indices], Candidates | None], job: Job) -> bool:
    """Grow the forest from the lists that it uses, and return whether it is complete.

    ``renew(items)`` gives lists in which at least those items' are new, or None to stop.
    """
    while len(unproven := _grow_forest(forest, job)):
        if (lists := renew(unproven)) is None:
            return False
        forest.use_lists(lists)
    return True


def _grow_forest(forest: Forest, job: Job) -> Indices:
    """Add the edges that the exact lists prove. Returns the items that need new lists to go on.

    The last edge of a spanning tree can be found from either end, so one component need not search.
    The component with the most such items is left out.
    """
    while True:
        choose_exits(forest, job)
        forest.drop_unproven()
        if not forest.join():
            break
    unproven = forest.unproven_items()
    labels = forest.labels[unproven]
    return unproven.compress(labels != np.bincount(labels, minlength=1).argmax())


def choose_exits(forest: Forest, job: Job) -> None:
    """Find the lightest listed edge out of each component."""
    job.map(forest.skip_inner_edges, even_ranges(len(forest.labels), 10 * len(forest.labels)))
    forest.choose_exits()


def _completed_on_matrix(problem: Problem, merges: Merges, job: Job) -> Merges:
    """Span the trees by their matrix, and find the closest two members for each edge."""
    trees = GroupSpace(problem.space, problem.method.linkage, problem.sizes, *merges)
    edges, weights = prim(materialize(trees, job))
    ranges = even_ranges(len(edges), 4 * trees.cost * len(edges))
    job.map(
        partial(locate_edges, trees.base, trees.members, trees.starts),
        [(edges[first:last], weights[first:last], True) for first, last in ranges],
    )
    return merges.then(Merges(edges, weights), np.arange(problem.space.size))
