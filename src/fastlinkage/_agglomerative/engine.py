"""Following a plan."""

from collections.abc import Callable

import numpy as np

from fastlinkage._agglomerative import parts
from fastlinkage._agglomerative.balls import merges_in_balls
from fastlinkage._agglomerative.merges import NO_MERGES, Merges
from fastlinkage._agglomerative.plan import Plan
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._agglomerative.routes.boruvka import by_boruvka
from fastlinkage._agglomerative.routes.heap import by_heap
from fastlinkage._agglomerative.routes.kdtree import by_kdtree
from fastlinkage._agglomerative.routes.lists import by_lists
from fastlinkage._agglomerative.routes.means import by_means
from fastlinkage._agglomerative.routes.minimax import by_minimax
from fastlinkage._agglomerative.routes.prim import by_prim
from fastlinkage._agglomerative.routes.scan import by_scan
from fastlinkage._agglomerative.rules import make_plan
from fastlinkage._agglomerative.stages import planned_stages
from fastlinkage._kernels.merge.clusters import OverBudget
from fastlinkage._neighbors.components import threshold_components
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job
from fastlinkage._util.log import logger
from fastlinkage._util.sampling import sample_of

# It is given the merges that have been made, and returns them with the rest.
Route = Callable[[Problem, Plan, Job, Merges], Merges]

# A component with more than this share of the items is no island or clump, but a chain of them.
_MAX_SHARE_IN_PART = 0.8


def take_route(problem: Problem, plan: Plan, job: Job, made: Merges) -> Merges:
    """Only the "tree", "lists" and "means" routes can go on from merges that were `made`."""
    match plan.route:
        case "tree":
            return by_kdtree(problem, plan, job, made)
        case _ if problem.method.has_prototypes:
            return by_minimax(problem, plan, job)
        case "lists":
            return by_lists(problem, plan, job, made)
        case "means":
            return by_means(problem, plan, job, made)
        case "scan":
            return by_scan(problem, plan, job)
        case "boruvka":
            return by_boruvka(problem, plan, job)
        case "prim":
            return by_prim(problem, plan, job)
    return by_heap(problem, job)


def solve(problem: Problem, plan: Plan, job: Job, route: Route = take_route) -> Merges:
    """The merges up to the problem's threshold, and perhaps some above it."""
    return follow_plan(problem, plan, job, route)[0]


def follow_plan(
    problem: Problem, plan: Plan, job: Job, route: Route = take_route
) -> tuple[Merges, str]:
    """The same merges, and the name of the route that made them, which may be the fallback's."""
    n = problem.space.size
    if n < 2:
        return NO_MERGES, plan.route
    if n < tuning.current.min_size_to_plan and plan.route in ("heap", "prim"):
        # Such a plan has one step, and counting its stages and bytes would add a tenth to its time.
        return route(problem, plan, job, NO_MERGES), plan.route
    with job.progress.expecting(planned_stages(problem, plan)):
        if plan.route == "components":
            return _by_components(problem, job), plan.route
        if not plan.shuffles:
            return _solve_in_order(problem, plan, job, route)
        order = sample_of(n, n)
        merges, name = _solve_in_order(problem.shuffled(order), plan, job, route)
        return merges.renamed(order), name


def solve_part(part: Problem, job: Job) -> Merges:
    """Plan and solve a part of a problem, which no merge below its threshold joins to the rest."""
    return solve(part, make_plan(part, "auto", job, is_part=True), job)


def _solve_in_order(problem: Problem, plan: Plan, job: Job, route: Route) -> tuple[Merges, str]:
    made = merges_in_balls(problem, job) if plan.merges_balls else NO_MERGES
    if len(made.pairs) == problem.space.size - 1:
        return made, plan.route
    for height in (plan.island_height, plan.clump_height):
        if height and not len(made.pairs):
            made = _merges_below(problem, height, job)
    try:
        with job.memory.holding(plan.n_bytes):
            return route(problem, plan, job, made), plan.route
    except OverBudget:
        if plan.fallback is None:
            raise
    logger.debug('"%s" has spent its budget, so "%s" starts again', plan.route, plan.fallback.route)
    return follow_plan(problem, plan.fallback, job, route)


def _by_components(problem: Problem, job: Job) -> Merges:
    """Solve each component of the graph of close pairs on its own."""
    if problem.method.is_single:
        return parts.spanning_merges(threshold_components(problem.space, problem.threshold, job))
    labels = threshold_components(problem.space, problem.link_distance(), job)
    return parts.merges_in_components(problem, parts.parts_of(labels), solve_part, job)


def _merges_below(problem: Problem, height: float, job: Job) -> Merges:
    """The merges within islands, or within clumps of near-copies, each solved on its own.

    That spares the pairs between islands. A clump is then quantized about its own centre, where 16
    bits can tell its rows apart.
    """
    low = problem._replace(threshold=height, is_flat=False)
    labels = threshold_components(problem.space, low.link_distance(), job)
    if np.bincount(labels).max() > _MAX_SHARE_IN_PART * len(labels):
        return NO_MERGES
    return parts.merges_in_components(low, parts.parts_of(labels), solve_part, job)
