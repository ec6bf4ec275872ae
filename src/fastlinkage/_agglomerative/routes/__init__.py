"""The routes from a problem to its merges. `_plan` chooses among them."""

from dataclasses import replace
from functools import partial

from fastlinkage._agglomerative.merges import NO_MERGES, Merges
from fastlinkage._agglomerative.plan import choose_route
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._agglomerative.routes.islands import by_islands
from fastlinkage._agglomerative.routes.kdtree import by_kdtree
from fastlinkage._agglomerative.routes.levels import by_heap, by_lists, by_scan
from fastlinkage._agglomerative.routes.means import by_means
from fastlinkage._agglomerative.routes.parts import Solver
from fastlinkage._agglomerative.routes.spanning import by_boruvka, by_prim
from fastlinkage._kernels.distance.matrix import MatrixSpace
from fastlinkage._kernels.distance.space import whole_of
from fastlinkage._neighbors import all_pairs
from fastlinkage._runtime.job import Job
from fastlinkage._util.sampling import sample_of


def run_route(route: str, problem: Problem, job: Job) -> Merges:
    return RUNNERS[route](problem, job) if problem.space.size > 1 else NO_MERGES


def by_best_route(problem: Problem, job: Job) -> Merges:
    return run_route(choose_route(problem, "auto", job), problem, job)


def _shuffled(solve: Solver, problem: Problem, job: Job) -> Merges:
    """Solve in random order, which spares the lists most insertions and any order's worst case."""
    n = problem.space.size
    if n <= 2 * all_pairs.BLOCK_ITEMS or isinstance(whole_of(problem.space), MatrixSpace):
        return solve(problem, job)
    order = sample_of(n, n)
    return NO_MERGES.then(solve(replace(problem.among(order), is_shuffled=True), job), order)


RUNNERS: dict[str, Solver] = {
    "heap": by_heap,
    "lists": partial(_shuffled, by_lists),
    "scan": by_scan,
    "means": partial(_shuffled, by_means),
    "tree": by_kdtree,
    "islands": partial(by_islands, by_best_route),
    "prim": by_prim,
    "boruvka": partial(_shuffled, by_boruvka),
}
