"""The routes from a task to its merges. `_plan` chooses among them."""

from functools import partial

from fastlinkage._job import Job
from fastlinkage._merges import NO_MERGES, Merges
from fastlinkage._plan import choose_route
from fastlinkage._routes.islands import by_islands
from fastlinkage._routes.levels import by_heap, by_lists, by_scan
from fastlinkage._routes.means import by_means
from fastlinkage._routes.parts import Solver
from fastlinkage._routes.spanning import by_boruvka, by_prim
from fastlinkage._routes.tree import by_tree
from fastlinkage._tasks import Task


def run_route(route: str, task: Task, job: Job) -> Merges:
    return RUNNERS[route](task, job) if task.space.size > 1 else NO_MERGES


def by_best_route(task: Task, job: Job) -> Merges:
    return run_route(choose_route(task, "auto", job), task, job)


RUNNERS: dict[str, Solver] = {
    "heap": by_heap,
    "lists": by_lists,
    "scan": by_scan,
    "means": by_means,
    "tree": by_tree,
    "islands": partial(by_islands, by_best_route),
    "prim": by_prim,
    "boruvka": by_boruvka,
}
