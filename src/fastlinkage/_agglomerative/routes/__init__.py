"""The routes from a problem to its merges. `_plan` chooses among them."""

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
from fastlinkage._runtime.job import Job


def run_route(route: str, problem: Problem, job: Job) -> Merges:
    return RUNNERS[route](problem, job) if problem.space.size > 1 else NO_MERGES


def by_best_route(problem: Problem, job: Job) -> Merges:
    return run_route(choose_route(problem, "auto", job), problem, job)


RUNNERS: dict[str, Solver] = {
    "heap": by_heap,
    "lists": by_lists,
    "scan": by_scan,
    "means": by_means,
    "tree": by_kdtree,
    "islands": partial(by_islands, by_best_route),
    "prim": by_prim,
    "boruvka": by_boruvka,
}
