"""The route for points in low dimension, whose neighbours a kd-tree finds."""

from dataclasses import replace
from functools import partial

import numpy as np

from fastlinkage._engines import run_heap, run_rounds
from fastlinkage._job import Job
from fastlinkage._kernels.candidates import Candidates
from fastlinkage._kernels.complete_clusters import CompleteClusters
from fastlinkage._kernels.forest import Forest
from fastlinkage._kernels.kdtree import KdTree
from fastlinkage._kernels.mean_clusters import AverageClusters, MeanClusters
from fastlinkage._kernels.tree_minimax import TreeMinimax
from fastlinkage._kernels.tree_queries import find_exits, list_nearest, mark_components
from fastlinkage._merges import Merges
from fastlinkage._plan import has_means
from fastlinkage._routes.levels import in_levels
from fastlinkage._routes.spanning import survey
from fastlinkage._tasks import Task
from fastlinkage._trees import leaf_ranges, tree_of

_LIST_LENGTH = 3


def by_tree(task: Task, job: Job) -> Merges:
    tree = tree_of(task.space, job)
    # From here on, neighbours in space are neighbours in memory.
    names = tree.renumber()
    pairs, heights = _merge(tree, replace(task, sizes=task.sizes[names]), job)
    return Merges(names[pairs], heights)


def _merge(tree: KdTree, task: Task, job: Job) -> Merges:
    method = task.method
    if method.name == "single":
        return _span(tree, task, job)
    if method.name == "minimax":
        return run_heap(TreeMinimax(tree), task.ceiling, job)
    if method.name == "complete":
        return run_rounds(CompleteClusters(tree, task.sizes), task.ceiling, job)
    if not has_means(task):
        return _average(tree, task, job)
    run = run_rounds if method.is_reducible else run_heap
    return run(MeanClusters(tree, method.formula, task.sizes), task.ceiling, job)


def _average(tree: KdTree, task: Task, job: Job) -> Merges:
    """Exact heights need every distance. The tree would measure the far pairs more than once."""
    clusters = AverageClusters(tree, task.method.formula, task.sizes)
    n_left = int((0.6 * tree.size**2) ** (1 / 3)) if np.isinf(task.ceiling) else 1
    merges = run_rounds(clusters, task.ceiling, job, n_left)
    if clusters.is_finished():
        return merges
    rest = replace(task, space=clusters.space)
    del clusters
    return in_levels(rest, merges, job)


def _span(tree: KdTree, task: Task, job: Job) -> Merges:
    """Borůvka's rounds. A point searches the tree again only when its list is used up."""
    ceiling = tree.gauge_above(task.ceiling)
    lists = Candidates(task.space, _LIST_LENGTH, None, ceiling)
    ranges = leaf_ranges(tree, task.space)
    job.map(
        partial(list_nearest, tree, lists), [(np.arange(*ends),) for ends in ranges], "neighbours"
    )
    forest = Forest(tree.size, ceiling)
    forest.consult(lists)
    job.progress.begin("merging", tree.size - 1, lambda: tree.size - forest.n_components)
    survey(forest, job)
    while forest.join() and forest.n_components > 1:
        survey(forest, job)
        mark_components(tree, forest)
        forest.offer(np.concatenate(job.map(partial(find_exits, tree, forest, lists), ranges)))
    edges, gauges = forest.edges()
    tree.to_distances(gauges)
    return Merges(edges, gauges)
