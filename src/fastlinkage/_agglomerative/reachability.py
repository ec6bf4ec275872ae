"""Single linkage on mutual reachability, which is the tree of HDBSCAN.

A row's core distance is the least within which it has `min_samples` rows, itself included. No edge
is lighter than the core distance of either end, so a thin bridge of rows is joined late.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from fastlinkage._agglomerative import footprints
from fastlinkage._agglomerative.build import without_copies
from fastlinkage._agglomerative.graph_hierarchy import ROUTE, graph_spanning_edges
from fastlinkage._agglomerative.merges import NO_MERGES, Merges, in_height_order
from fastlinkage._agglomerative.methods import METHODS
from fastlinkage._agglomerative.plan import choose_route, shuffling_order
from fastlinkage._agglomerative.problem import Problem
from fastlinkage._agglomerative.routes.kdtree import span_by_searches
from fastlinkage._agglomerative.routes.spanning import by_prim, span_from_lists
from fastlinkage._input.dataset import Dataset
from fastlinkage._input.graph import Graph
from fastlinkage._kernels.distance.candidates import Candidates
from fastlinkage._kernels.distance.space import Space
from fastlinkage._kernels.graph.boruvka import Forest
from fastlinkage._kernels.graph.reachability import (
    ReachabilitySpace,
    find_cores,
    listed_cores,
    relist,
)
from fastlinkage._neighbors.all_pairs import nearest_lists
from fastlinkage._neighbors.filters import Query, filtered
from fastlinkage._neighbors.kdtree import kdtree_of, leaf_ranges
from fastlinkage._runtime import tuning
from fastlinkage._runtime.job import Job, even_ranges
from fastlinkage._util import arguments
from fastlinkage._util.types import Floats

# Lists that are longer than the core needs leave fewer rows to be searched again.
_SPARE_NEIGHBORS = 4
_BYTES_PER_EDGE = 120
# Weights that are not whole may add up to a little less than they should.
_ALMOST = 1 - 1e-12


def reachability_edges(
    given: Dataset | Graph,
    min_samples: int,
    algorithm: str,
    job: Job,
    weights: Floats | None = None,
    alpha: float = 1,
) -> tuple[Merges, str]:
    """A minimum spanning tree, lightest edge first, and its route. `alpha` divides distances."""
    sizes = np.ones(given.size) if weights is None else weights
    min_samples = arguments.integer("min_samples", min_samples, 1)
    if min_samples > (total := float(sizes.sum())) * (1 + 1e-13):
        what = "number" if total == given.size else "total weight"
        raise ValueError(
            f"min_samples must be at most the {what} of the rows, {total:.15g}, not {min_samples}"
        )
    if isinstance(given, Graph):
        graph = _reachability_graph(given, sizes, min_samples, alpha, job)
        return graph_spanning_edges(graph, algorithm, job), ROUTE
    arguments.one_of("with min_samples, algorithm", algorithm, ("auto", "tree", "boruvka", "prim"))
    distinct = without_copies(given, METHODS["single"], sizes)
    problem = distinct.problem
    with job.memory.holding(distinct.bytes_of_copies):
        route = choose_route(problem, algorithm, job).name
        if problem.space.size == 1:
            edges, cores = NO_MERGES, np.zeros(1)
        elif route == "tree":
            edges, cores = _by_kdtree(problem, min_samples, alpha, job)
        else:
            route = "prim" if route == "prim" else "boruvka"
            edges, cores = _by_lists(problem, min_samples, alpha, route, job)
    pairs, heights = edges.pairs, edges.heights / alpha
    if distinct.rows is not None:
        # Copies join one at a time, after any tie, so that they make no cluster of their own.
        copies = distinct.copies.pairs
        pairs = np.concatenate([distinct.rows[pairs], copies])
        heights = np.append(heights, cores[distinct.rows.searchsorted(copies[:, 0])] / alpha)
    return in_height_order(Merges(pairs, heights), problem.method), route


def _neighbors_needed(sizes: Floats, min_samples: int) -> int:
    """The most others that a row can need, which is when they are the lightest."""
    count = np.sort(sizes).cumsum().searchsorted(_ALMOST * min_samples)
    return max(1, min(int(count), len(sizes) - 1))


def _by_kdtree(problem: Problem, min_samples: int, alpha: float, job: Job) -> tuple[Merges, Floats]:
    """The edges and the core distances, both times `alpha`."""
    tree = kdtree_of(problem.space, job)
    names, ranges = tree.renumber(), leaf_ranges(tree, problem.space)
    length, rdists = _neighbors_needed(problem.sizes, min_samples), np.empty(tree.size)
    task = partial(find_cores, tree, problem.sizes[names], min_samples, length, rdists)
    job.map(task, ranges, "neighbours", 256 * length)
    cores = rdists.copy()
    tree.to_distances(cores)
    if alpha != 1:
        cores *= alpha
        rdists = np.array([tree.rdist_above(core) if core else 0 for core in cores.tolist()], float)
    lists, forest = Candidates(problem.space, 1), Forest(tree.size)
    lists.arrays()[2][:] = rdists
    forest.consult(lists)
    pairs, heights = span_by_searches(tree, forest, lists, ranges, job, rdists)
    by_item = np.empty_like(cores)
    by_item[names] = cores
    return Merges(names[pairs], heights), by_item


def _by_lists(
    problem: Problem, min_samples: int, alpha: float, route: str, job: Job
) -> tuple[Merges, Floats]:
    """The same. The lists that give the core distances are also Borůvka's first."""
    n, order = problem.space.size, shuffling_order(problem)
    problem = problem if order is None else problem.shuffled(order)
    length = min(_neighbors_needed(problem.sizes, min_samples) + _SPARE_NEIGHBORS, n - 1)
    kept = tuning.current.spanning_list_length
    n_bytes = footprints.lists_memory(n, length + kept)
    job.memory.require(n_bytes, "Finding core distances", n, 1, "Lower min_samples.")
    with job.memory.holding(n_bytes):
        space = filtered(problem.space, Query.nearest(n, length), job)
    nearest = nearest_lists(space, length, job, is_shuffled=problem.is_shuffled)
    cores = alpha * _cores(space, nearest, problem.sizes, min_samples, job)
    plain = ReachabilitySpace(problem.space, cores)
    if route == "prim":
        del nearest
        edges = by_prim(replace(problem, space=plain), job)
    else:
        space = plain if space is problem.space else ReachabilitySpace(space, cores)
        lists = Candidates(space, kept)
        job.map(partial(relist, nearest, cores, lists), even_ranges(n, 20 * n * length))
        del nearest
        is_stored = problem.profile.is_matrix
        edges = span_from_lists(replace(problem, space=plain), space, lists, is_stored, job)
    return (
        (edges, cores) if order is None else (NO_MERGES.then(edges, order), cores[order.argsort()])
    )


def _cores(space: Space, nearest: Candidates, sizes: Floats, min_samples: int, job: Job) -> Floats:
    cores = listed_cores(nearest, sizes, min_samples)
    # In shuffled order, a list is cut short by a guess, which is sometimes wrong.
    if len(short := np.flatnonzero(np.isinf(cores))):
        rescan = partial(nearest.rescan, np.arange(space.size), math.inf, False)
        ranges = even_ranges(len(short), len(short) * space.size * space.cost, least=64)
        job.map(rescan, [(short[a:b],) for a, b in ranges], "neighbours")
        cores = listed_cores(nearest, sizes, min_samples)
    return cores


def _reachability_graph(
    graph: Graph, sizes: Floats, min_samples: int, alpha: float, job: Job
) -> Graph:
    """A row with too few edges has the core distance of an absent pair."""
    n, edges = graph.size, graph.edges
    job.memory.require(_BYTES_PER_EDGE * len(edges), "Finding core distances", n, 1)
    rows, others, lengths = edges.ravel(), edges[:, ::-1].ravel(), graph.lengths.repeat(2)
    order = np.lexsort((lengths, rows))
    degrees = np.bincount(rows, minlength=n)
    starts = degrees.cumsum() - degrees
    totals, cores = sizes.copy(), np.zeros(n)
    short, rank = np.arange(n), 0
    while len(short := short[totals[short] < _ALMOST * min_samples]):
        cores[short] = graph.missing
        short = short[degrees[short] > rank]
        places = order[starts[short] + rank]
        cores[short] = lengths[places]
        totals[short] += sizes[others[places]]
        rank += 1
    lengths = np.maximum(graph.lengths / alpha, cores[edges].max(axis=1))
    is_kept = lengths < math.inf
    return replace(graph, edges=edges[is_kept], lengths=lengths[is_kept])
