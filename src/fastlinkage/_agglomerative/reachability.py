"""Single linkage on mutual reachability, which is the tree of HDBSCAN.

No edge is lighter than the core distance of either end, so a thin bridge of rows is joined late.
Once the core distances are known, the routes of single linkage span the rows. As in the extended
spanning tree of Campello et al. (2013), each route also returns an edge from every row to itself,
whose weight is its core distance.

HDBSCAN's `alpha` divides the distances but not the core distances. Here the core distances are
multiplied by it instead, and the heights are divided at the end.
"""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fastlinkage._agglomerative import core_distances, engine
from fastlinkage._agglomerative.build import Distinct, Hierarchy, without_copies
from fastlinkage._agglomerative.core_distances import CorePlan
from fastlinkage._agglomerative.graph_hierarchy import ROUTE, graph_spanning_edges
from fastlinkage._agglomerative.merges import Merges, merges_with_firsts, stable_order
from fastlinkage._agglomerative.methods import METHODS
from fastlinkage._agglomerative.plan import Plan
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._agglomerative.routes.boruvka import span_from_lists
from fastlinkage._agglomerative.routes.kdtree import span_by_searches
from fastlinkage._agglomerative.routes.prim import by_prim
from fastlinkage._agglomerative.rules import make_plan
from fastlinkage._input.arrays import Table
from fastlinkage._input.dataset import Dataset, describe_features, features_for
from fastlinkage._input.graph import Graph
from fastlinkage._input.measurement import Measurement
from fastlinkage._input.metrics import resolve_metric
from fastlinkage._kernels.dendrogram import linkage_matrix
from fastlinkage._kernels.distance.candidates import Candidates
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.graph.boruvka import Forest
from fastlinkage._kernels.graph.reachability import ReachabilitySpace, first_at_zero, relist
from fastlinkage._kernels.graph.spanning_forest import spanning_forest
from fastlinkage._kernels.kdtree.kdtree import KdTree
from fastlinkage._kernels.merge.clusters import OverBudget
from fastlinkage._neighbors.all_pairs import nearest_lists
from fastlinkage._neighbors.filters import Query, filtered
from fastlinkage._neighbors.kdtree import kdtree_of, leaf_ranges
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util import arguments
from fastlinkage._util.log import logger
from fastlinkage._util.types import Floats, Indices


class ReachabilityTree(NamedTuple):
    """A minimum spanning tree under mutual reachability."""

    edges: Merges  # lightest first
    route: str
    # The places of the edges that join equal rows. Each weighs the core distance of those rows.
    copy_merges: Indices

    def hierarchy(self) -> Hierarchy:
        return Hierarchy(linkage_matrix.build(*self.edges), self.route, None, self.copy_merges)


def reachability_tree(
    given: Dataset | Graph,
    min_samples: int,
    algorithm: str,
    job: Job,
    weights: Floats | None = None,
    alpha: float = 1,
    max_distance: float = math.inf,
) -> ReachabilityTree:
    """Merge equal rows, plan, span the distinct rows, and put the copies back.

    `max_distance` is the weight of a graph's edge from a row that has too few neighbours.
    """
    sizes = np.ones(given.size) if weights is None else weights
    min_samples = checked_min_samples(min_samples, sizes)
    if isinstance(given, Graph):
        return _span_graph(given, sizes, min_samples, alpha, max_distance, algorithm, job)
    arguments.one_of("with min_samples, algorithm", algorithm, ("auto", "tree", "boruvka", "prim"))

    given = _refitted_in_sorted_order(given, job)
    distinct = without_copies(given, METHODS["single"], sizes)
    problem = distinct.problem
    with job.memory.holding(distinct.bytes_of_copies):
        plan = make_plan(problem, algorithm, job)
        try:
            extended = _follow(plan, problem, min_samples, alpha, job)
        except OverBudget:
            assert plan.fallback is not None
            plan = plan.fallback
            logger.debug('the kd-tree has spent its budget, so "%s" starts again', plan.route)
            extended = _follow(plan, problem, min_samples, alpha, job)
    matrix = given.space if given.features is None else None
    return tree_of_all_rows(extended, distinct, given.size, plan.route, alpha, matrix)


def tree_of_all_rows(
    extended: Merges,
    distinct: Distinct,
    n: int,
    route: str,
    alpha: float = 1,
    matrix: Space | None = None,
) -> ReachabilityTree:
    """Put the copies into the distinct rows' tree with loops. A `matrix` holds given distances."""
    if distinct.rows is not None:
        extended = extended.renamed(distinct.rows)
    edges, cores = _without_loops(extended, n)
    copies = distinct.copies.pairs if matrix is None else _copies_in(matrix, cores)
    edges, copy_merges = _with_copies_first(edges, Merges(copies, cores[copies[:, 0]]), n)
    heights = edges.heights / alpha
    if np.isinf(heights[-1:]).any():
        raise distinct.problem.method.overflow_error()
    return ReachabilityTree(Merges(edges.pairs, heights), route, copy_merges)


def checked_min_samples(min_samples: int, sizes: Floats) -> int:
    count, total = arguments.integer("min_samples", min_samples, 1), float(sizes.sum())
    # The other half of the margin is for the searches, which add the weights in another order.
    if count > total * (1 + core_distances.WEIGHT_MARGIN / 2):
        what = "number" if total == len(sizes) else "total weight"
        raise ValueError(
            f"min_samples must be at most the {what} of the rows, {total:.15g}, not {count}"
        )
    return count


def _refitted_in_sorted_order(dataset: Dataset, job: Job) -> Dataset:
    """The same distances, with last bits that do not depend on the order of the rows.

    Weighted, standardized and Mahalanobis distance take a centre and sums from the rows. Their
    rounding decides which distances tie, and density clusters depend on every tie.
    """
    rows, metric = dataset.rows, dataset.metric
    if rows is None or metric is None or metric.function or "center" not in metric.parameters:
        return dataset
    job.memory.require(rows.nbytes + 8 * rows.size, "Fitting the metric", len(rows), 1)
    in_order = np.array(rows, order="C")
    # Any fixed order will do, and that of the rows' bytes is the quickest to sort by.
    in_order.view(f"V{in_order[0].nbytes}").sort(axis=0)
    name, parameters, _ = Measurement.of_fitted(metric, rows)
    metric = resolve_metric(name, parameters)
    metric = metric.fitted(features_for(metric, Table(in_order), job))
    del in_order
    return describe_features(Table(rows), metric, job)


def _with_copies_first(edges: Merges, copies: Merges, n: int) -> tuple[Merges, Indices]:
    """Sort a spanning tree that includes the edges between `copies`, and say where those went.

    No edge of a row is lighter than one to its copy. So if those edges come first among their
    ties, equal rows form a subtree of their own, which a cut can keep whole.
    """
    pairs = np.concatenate([copies.pairs, edges.pairs])
    heights = np.concatenate([copies.heights, edges.heights])
    order = stable_order(heights)
    # Where distances were given, `edges` span the copies too, and some now close a cycle.
    if len(order) > n - 1:
        ranks = np.arange(len(order), dtype=np.float64)
        order = order[np.sort(spanning_forest(n, pairs.take(order, axis=0), ranks))]
    copy_merges = np.flatnonzero(order < len(copies.heights))
    return Merges(pairs.take(order, axis=0), heights[order]), copy_merges


def _follow(plan: Plan, problem: Problem, min_samples: int, alpha: float, job: Job) -> Merges:
    """The spanning tree with its loops, times `alpha`. A kd-tree may raise `OverBudget`."""
    core_plan = core_distances.plan_cores(problem, plan, min_samples, job)
    plan = plan._replace(n_bytes=core_plan.n_bytes, fallback=None)
    span = _span_kdtree if plan.route == "tree" else _span_all_pairs
    return engine.solve(problem, plan, job, partial(span, core_plan, alpha))


def _span_kdtree(
    core_plan: CorePlan, alpha: float, problem: Problem, plan: Plan, job: Job, _: Merges
) -> Merges:
    tree = kdtree_of(problem.space, job)
    items = tree.renumber()
    rdists = core_distances.core_rdists(tree, problem.space, problem.sizes[items], core_plan, job)
    if alpha != 1:
        rdists = _rdists_reaching(tree, alpha * _distances(tree, rdists))

    # The lists start empty, and no edge of a row can be lighter than its core distance.
    lists, forest = Candidates(problem.space, 1), Forest(tree.size)
    lower_bounds = lists.arrays()[2]
    lower_bounds[:] = rdists
    forest.use_lists(lists)
    ranges = leaf_ranges(tree, problem.space)
    edges = span_by_searches(tree, forest, lists, ranges, job, rdists, plan.max_work)
    return with_loops(edges, _distances(tree, rdists)).renamed(items)


def _distances(tree: KdTree, rdists: Floats) -> Floats:
    distances = rdists.copy()
    tree.to_distances(distances)
    return distances


def _rdists_reaching(tree: KdTree, distances: Floats) -> Floats:
    """The least reduced distances that are as far as these, so that ties stay exact.

    Floats that are not negative have the order of their bits, so this bisects the bits.
    """
    low = np.zeros(len(distances), np.int64)
    high = np.full(len(distances), np.finfo(np.float64).max).view(np.int64)
    while (low < high).any():
        middle = low + (high - low) // 2
        is_short = (_distances(tree, middle.view(np.float64)) < distances) & (low < high)
        low, high = np.where(is_short, middle + 1, low), np.where(is_short, high, middle)
    return low.view(np.float64)


def _span_all_pairs(
    core_plan: CorePlan, alpha: float, problem: Problem, plan: Plan, job: Job, _: Merges
) -> Merges:
    """By Prim's or Borůvka's algorithm. One filter serves the core distances and the rounds."""
    n, length = problem.space.size, core_plan.list_length
    space = filtered(problem.space, Query.nearest(n, length or plan.list_length), job)
    if length:
        cores, nearest = core_distances.cores_from_lists(problem, space, core_plan, job)
    else:
        cores, nearest = core_distances.cores_by_selection(problem, core_plan, job), None
    cores *= alpha
    reachable = problem._replace(space=ReachabilitySpace(problem.space, cores))
    if plan.route == "prim":
        return with_loops(by_prim(reachable, plan, job), cores)

    space = reachable.space if space is problem.space else ReachabilitySpace(space, cores)
    if nearest is None:
        lists = nearest_lists(space, plan.list_length, job, is_shuffled=problem.is_shuffled)
    else:
        # The lists that gave the core distances spare Borůvka's algorithm its first pass.
        lists = Candidates(space, plan.list_length)
        job.map(partial(relist, nearest, cores, lists), even_ranges(n, 20 * n * length))
        del nearest
    edges = span_from_lists(reachable, space, lists, problem.space.is_stored, job)
    return with_loops(edges, cores)


def with_loops(edges: Merges, cores: Floats) -> Merges:
    items = np.arange(len(cores))
    loops = np.column_stack([items, items])
    return Merges(np.concatenate([edges.pairs, loops]), np.concatenate([edges.heights, cores]))


def _without_loops(extended: Merges, n: int) -> tuple[Merges, Floats]:
    """The spanning tree and the core distances.

    A lone distinct row is not spanned and so has no loop, but its core distance is zero.
    """
    pairs, heights = extended
    n_edges, cores = len(heights) // 2, np.zeros(n)
    cores[pairs[n_edges:, 0]] = heights[n_edges:]
    return Merges(pairs[:n_edges], heights[:n_edges]), cores


def _copies_in(matrix: Space, cores: Floats) -> Indices:
    """Where distances are given, equal rows are those at zero with one core distance."""
    firsts = first_at_zero(matrix, cores, cores.argsort(kind="stable"))
    return merges_with_firsts(firsts).pairs


def _span_graph(
    graph: Graph,
    sizes: Floats,
    min_samples: int,
    alpha: float,
    max_distance: float,
    algorithm: str,
    job: Job,
) -> ReachabilityTree:
    cores = core_distances.cores_of_graph(graph, sizes, min_samples, job)[graph.edges]
    lengths = np.maximum(graph.lengths / alpha, cores.max(axis=1))
    lengths[np.isinf(lengths)] = max_distance
    is_edge = lengths < math.inf
    reachable = replace(graph, edges=graph.edges[is_edge], lengths=lengths[is_edge])
    edges = graph_spanning_edges(reachable, algorithm, job)

    is_copy = is_edge & (graph.lengths == 0) & (cores[:, 0] == cores[:, 1])
    copies = Merges(graph.edges[is_copy], lengths[is_copy])
    edges, copy_merges = _with_copies_first(edges, copies, graph.size)
    return ReachabilityTree(edges, ROUTE, copy_merges)
