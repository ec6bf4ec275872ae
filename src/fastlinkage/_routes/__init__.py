"""The routes from a task to its merges. `_plan` chooses among them."""

from collections.abc import Callable

from fastlinkage._job import Job
from fastlinkage._merges import Merges
from fastlinkage._routes.levels import by_heap, by_lists, by_scan
from fastlinkage._routes.means import by_means
from fastlinkage._routes.spanning import by_boruvka, by_prim
from fastlinkage._routes.tree import by_tree
from fastlinkage._tasks import Task

RUNNERS: dict[str, Callable[[Task, Job], Merges]] = {
    "heap": by_heap,
    "lists": by_lists,
    "scan": by_scan,
    "means": by_means,
    "tree": by_tree,
    "prim": by_prim,
    "boruvka": by_boruvka,
}
